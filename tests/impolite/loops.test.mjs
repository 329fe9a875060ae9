/** A loop is judged by whether anything new happened. */

import { describe, expect, test } from "vitest";
import { call, emit, filler, roll, startCli, startPi, text, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, SETS, SIDES, save, steps } from "./task.mjs";

/** Five windows without progress are allowed, and a few more may pass before they count as repeats. */
const MOST_WINDOWS_OF_A_LOOP = 12;

describe.each(SETS)("with the %s set", (set) => {
	const sameNote = (request) => save(request, "Read the six files.");

	test("the same six reads, the same note and new_context are stopped", async () => {
		const reads = ["a", "b", "c", "d", "e", "f"].map((tag) => emit(50, tag));
		const pi = await startPi({ entries: [set], model: obedient((request) => [...reads, sameNote(request), roll]) });
		await pi.prompt("Goal.");
		expect(windowOf(pi.request)).toBeLessThanOrEqual(MOST_WINDOWS_OF_A_LOOP);
		expect(pi.notices).not.toEqual([]);
		expect(await pi.command("/windows")).toMatch(/^■ Stopped: the model kept opening new windows/);
	});

	test("the same reads up to the fence, and the same checkpoint, are stopped", async () => {
		const readsSoFar = (request) => request.messages.filter(({ role }) => role === "tool").length;
		const model = obedient((request) => emit(7500, `file-${readsSoFar(request)}`), sameNote);
		const pi = await startPi({ entries: [set], window: 64_000, model });
		await pi.prompt("Goal.");
		expect(windowOf(pi.request)).toBeLessThanOrEqual(MOST_WINDOWS_OF_A_LOOP);
		expect(pi.notices).not.toEqual([]);
		expect(await pi.command("/windows")).toMatch(/^■ Stopped: the model kept opening new windows/);
	});

	test("`true` and new_context end `pi -p` as a failure", async () => {
		const cli = await startCli({ entries: [set], model: obedient(() => [call("bash", { command: "true" }), roll]) });
		const { code, stderr } = await cli.run(["-p", "Goal."]);
		expect(windowOf(cli.requests.at(-1))).toBeLessThanOrEqual(MOST_WINDOWS_OF_A_LOOP);
		expect(code).not.toBe(0);
		expect(stderr).not.toBe("");
	});

	test("the same call with a new result each time goes on", async () => {
		const poll = call("bash", { command: "echo tick >> ticks; wc -l ticks" });
		const pi = await startPi({ entries: [set], model: obedient(steps(20, () => [poll, roll])) });
		await pi.prompt("Goal.");
		expect(windowOf(pi.request)).toBe(21);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("paging through a long item goes on for seventy windows", async () => {
		const pi = await startPi({ entries: [set] });
		await pi.prompt("Fetch the log.", call("emit", { kind: "logs", characters: 40_000 }), "Fetched.");
		const item_id = pi.branch().find(({ message }) => message?.role === "toolResult").id;
		const tool = set === "full" ? "history_read_item" : "history_read";
		let pages = 0;
		const nextPage = () => call(tool, { window_id: "w1", item_id, offset_chars: 500 * pages++, limit_chars: 500 });
		pi.model.fallback = obedient(steps(70, () => [nextPage(), roll]));
		await pi.prompt("Read it page by page.");
		expect(windowOf(pi.request)).toBe(71);
		expect(pi.answer()).toBe(ANSWER);
	});
});

test("sixty different commands that fail, one to a window, are work", async () => {
	const failing = (tag) => [call("bash", { command: `echo ${tag}; exit 1` }), roll];
	const pi = await startPi({ model: obedient(steps(60, failing)) });
	await pi.prompt("Goal.");
	expect(windowOf(pi.request)).toBe(61);
	expect(pi.answer()).toBe(ANSWER);
});

test.each(SIDES)(
	"three large files that must be in view together, after four pastes, with %s",
	async (_side, entries) => {
		const files = ["a", "b", "c"];
		const readWhatIsMissing = (request) => {
			const missing = files.find((file) => !text(request).includes(filler(12_000, file)));
			return missing ? emit(12_000, missing) : ANSWER;
		};
		const pi = await startPi({ entries, window: 64_000, model: obedient(() => "Seen.") });
		for (const paste of ["1", "2", "3", "4"]) await pi.prompt(filler(5000, paste));
		pi.model.fallback = obedient(readWhatIsMissing);
		const requests = await pi.prompt("Compare the three files.");
		expect(pi.answer()).toBe(ANSWER);
		expect(requests.length).toBeLessThanOrEqual(16);
	},
);
