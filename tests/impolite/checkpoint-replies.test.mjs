/** A model that answers the checkpoint request in text, or whose save the output limit cuts. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, emit, filler, isFenced, startCli, startPi, text, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, SETS, SIDES, save, steps } from "./task.mjs";

const STATUS = "Some files are done, and I will go on with the rest.";

/** Runs `pi -p` on a task of twenty reads, which fills a 64k window twice. */
async function printTask(entries, atFence) {
	const cli = await startCli({ entries, window: 64_000 });
	let reads = 0;
	const read = (tag) => {
		reads++;
		writeFileSync(join(cli.cwd, tag), filler(5000, tag));
		return call("read", { path: tag });
	};
	cli.model.fallback = obedient(steps(20, read), atFence);
	const outcome = await cli.run(["-p", "Read all twenty files."]);
	return { ...outcome, reads, requests: cli.requests };
}

test.each(SIDES)("a mere status does not end `pi -p` with %s", async (_side, entries) => {
	const { code, stdout, reads } = await printTask(entries, () => STATUS);
	expect(reads).toBe(20);
	expect(stdout).toBe(`${ANSWER}\n`);
	expect(code).toBe(0);
});

describe.each(SETS)("with the %s set", (set) => {
	/** Reads until the first window ends, and answers in the second. */
	async function workThroughFence(atFence) {
		const work = (request) => (windowOf(request) === 1 ? emit(4000) : ANSWER);
		const pi = await startPi({
			api: "openai-completions",
			entries: [set],
			window: 128_000,
			main: { reasoning: true, maxTokens: 32_000 },
			model: obedient(work, atFence),
		});
		await pi.prompt("Goal.");
		return pi;
	}

	test("a status is in view in the next window", async () => {
		const pi = await workThroughFence(() => STATUS);
		expect(windowOf(pi.request)).toBe(2);
		expect(text(pi.request)).toContain(STATUS);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("a model that is really done is asked to go on only once", async () => {
		const pi = await workThroughFence(() => ANSWER);
		expect(pi.requests.slice(pi.requests.findIndex(isFenced)).map(windowOf)).toEqual([1, 2]);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("a save that is cut after long thinking gets one more try", async () => {
		const longSave = (request) => ({ thinking: filler(12_000), calls: [save(request, filler(6000, "checkpoint"))] });
		const shortSave = (request) => save(request, filler(500, "checkpoint"));
		let tries = 0;
		const pi = await workThroughFence((request) => (++tries === 1 ? longSave(request) : shortSave(request)));
		expect(windowOf(pi.request)).toBe(2);
		expect(text(pi.request)).toContain("checkpoint ends");
		expect(pi.answer()).toBe(ANSWER);
	});

	test("a save that is cut every time does not end `pi -p`, and the person is told", async () => {
		const { code, stdout, stderr } = await printTask([set], (request) => save(request, filler(6000)));
		expect(stdout).toBe(`${ANSWER}\n`);
		expect(code).toBe(0);
		expect(stderr).toMatch(/checkpoint/i);
	});
});

test("`pi -p` prints a long final report that came in answer to the fence, whole", async () => {
	const report = filler(5000, "report");
	const repeatIfInView = (request) => (text(request).includes(report) ? report : "I cannot see all of it.");
	const cli = await startCli({ window: 128_000, main: { maxTokens: 16_000 } });
	cli.model.steps.push({ calls: [call("bash", { command: "true" })], usage: 108_000 }, report, repeatIfInView);
	const { stdout } = await cli.run(["-p", "Write the report."]);
	expect(stdout === `${report}\n`).toBe(true);
});

test("a reply that the output limit cuts at the fence stays in history", async () => {
	const pi = await startPi({ window: 128_000 });
	const cut = { text: "The cause is a stale lock, and", cut: true };
	await pi.prompt("Goal.", { calls: [emit(5)], usage: 108_000 }, cut, (request) => save(request, "saved"), ANSWER);
	const { items } = await pi.call("history_search_contents", { query: "stale lock" });
	expect(items).toMatchObject([{ role: "assistant" }]);
});

test("a failed write at the fence is tried again, although a neighbour rewrites every error", async () => {
	const prefix = (api) =>
		api.on("tool_result", ({ isError, content }) =>
			isError ? { content: [{ type: "text", text: `Oops: ${content[0].text}` }] } : undefined,
		);
	const pi = await startPi({ window: 128_000, extensions: [prefix] });
	const writes = ["../plan.md", "plan.md"].map((path) => call("notes_write_file", { path, text: "saved" }));
	await pi.prompt("Goal.", { calls: [emit(5)], usage: 108_000 }, ...writes, ANSWER);
	expect(pi.rollovers().map(({ details }) => details.cause)).toEqual(["checkpoint"]);
	expect(pi.notices).toEqual([]);
});
