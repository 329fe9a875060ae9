/** What happens while a rollover waits for a slow neighbour counts in the new window, and Esc ends that wait. */

import { describe, expect, test } from "vitest";
import { emit, roll, start128k, text, windowOf, write } from "../../harness/pi.mjs";
import { LOAD_ORDERS } from "../neighbours/neighbours.mjs";

const KEY = "sk-forget-me";
const save = write("plan.md", "checkpoint text");

describe.each(LOAD_ORDERS)("beside a slow neighbour, loaded %s", (_order, load) => {
	/** A session that is large enough for Pi to compact. `meanwhile` runs while the neighbour holds the compaction up. */
	async function start(meanwhile) {
		const pi = await start128k(load((api) => api.on("session_before_compact", () => meanwhile(pi).then(() => {}))));
		await pi.prompt(`The key is ${KEY}.`, "Noted.");
		await pi.prompt("Goal.", emit(15_000), emit(15_000), "Done.");
		return pi;
	}

	async function typeThings(pi) {
		const { id } = pi.branch().find(({ message }) => message?.role === "user");
		await pi.session.prompt(`/forget ${id}`);
		await pi.session.prompt("/pin Use tabs.");
		await pi.session.executeBash("echo typed-command");
	}

	test.each([
		["/rollover --now", (pi) => pi.prompt("/rollover --now")],
		["/compact", (pi) => pi.model.steps.push(save) && pi.session.compact()],
		["new_context", (pi) => pi.prompt("More.", roll, "Done.")],
	])("/forget, /pin and a command hold after %s", async (_how, rollOver) => {
		const pi = await start(typeThings);
		await rollOver(pi);
		await pi.prompt("Next.", "Done.");
		expect(windowOf(pi.request)).toBe(2);
		expect(text(pi.request)).not.toContain(KEY);
		expect(text(pi.request)).toContain("Use tabs.");
		expect(text(pi.request)).toContain("echo typed-command");
	});

	test("a prompt is answered in the new window", async () => {
		let prompting;
		const pi = await start(async (pi) => {
			prompting = pi.prompt("Typed meanwhile.", "Answered.");
			while (!pi.session.isStreaming) await new Promise(setImmediate);
		});
		await pi.prompt("/rollover --now");
		const requests = await prompting;
		expect(requests.map(windowOf)).toEqual([2]);
		expect(text(pi.request)).toContain("Typed meanwhile.");
		expect(pi.answer()).toBe("Answered.");
	});

	test.each([
		["/rollover --now", (pi) => pi.prompt("/rollover --now")],
		["/compact", (pi) => expect(pi.session.compact()).rejects.toThrow("cancelled")],
	])("Esc ends %s and keeps the window, even if the neighbour never answers", async (_how, rollOver) => {
		const pi = await start((pi) => new Promise(() => pi.session.abortCompaction()));
		await rollOver(pi);
		const requests = await pi.prompt("Next.", "Done.");
		expect(requests.map(windowOf)).toEqual([1]);
		expect(pi.notices).toEqual([]);
	});
});

test("a message that a neighbour stores at the end of the last turn is in the new window", async () => {
	const message = { type: "custom_message", customType: "todo", content: "Two todos are open.", display: false };
	const neighbour = (api) =>
		api.on("turn_end", ({ entries, toolResults }) =>
			toolResults.length > 0 ? { entries: [...entries, message] } : {},
		);
	const pi = await start128k({ earlierExtensions: [neighbour] });
	await pi.prompt("Goal.", roll, "Done.");
	expect(windowOf(pi.request)).toBe(2);
	expect(text(pi.request)).toContain("Two todos are open.");
});
