/** A provider whose usage is missing, always two million, a running total, or next to nothing. */

import { describe, expect, test } from "vitest";
import { controls, emit, emitDense, startCli, startPi, WRONG_USAGES, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS, SIDES, steps, unseenSteps, windowsWithoutCheckpoint } from "./task.mjs";

const api = "openai-completions";

describe.each(WRONG_USAGES)("with the usage %s", (reportedUsage) => {
	const start = (entries, work) => startPi({ api, reportedUsage, entries, window: 128_000, model: obedient(work) });
	const smallSteps = () => steps(30, (tag) => emit(300, tag));

	test.each(SETS)("the model sees every result of a small task (%s)", async (set) => {
		const pi = await start([set], smallSteps());
		await pi.prompt("Goal.");
		expect(unseenSteps(pi.requests, 30)).toEqual([]);
		expect(pi.answer()).toBe(ANSWER);
	});

	test.each(SETS)("a small task gets no reminder and no rollover (%s)", async (set) => {
		const pi = await start([set], smallSteps());
		await pi.prompt("Goal.");
		await pi.reopen();
		await pi.prompt("Anything else?");
		expect(windowOf(pi.request)).toBe(1);
		expect(pi.requests.flatMap(controls)).toEqual([]);
	});

	test.each([
		["prose", (tag) => emit(6000, tag)],
		["logs", (tag) => emitDense("logs", 13_500, tag)],
	])("240,000 tokens of %s take a few windows, each with its checkpoint", async (_kind, step) => {
		const pi = await start(["full"], steps(40, step));
		await pi.prompt("Goal.");
		expect(pi.answer()).toBe(ANSWER);
		expect(windowOf(pi.request)).toBeLessThanOrEqual(4);
		expect(windowsWithoutCheckpoint(pi.requests)).toEqual([]);
		expect(refusals(pi.requests)).toEqual([]);
	});

	test.each(SIDES)("`pi -p` prints the answer with %s", async (_side, entries) => {
		const cli = await startCli({ reportedUsage, entries, model: obedient(() => ANSWER) });
		const { code, stdout } = await cli.run(["-p", "hello"]);
		expect(code).toBe(0);
		expect(stdout).toBe(`${ANSWER}\n`);
	});
});

test("a running total makes Pi alone summarise a task that fits its window, and not us", async () => {
	const newWindowsWith = async (entries) => {
		const work = steps(8, (tag) => emit(10_000, tag));
		const pi = await startPi({ api, reportedUsage: "cumulative", entries, window: 128_000, model: obedient(work) });
		await pi.prompt("Goal.");
		expect(pi.answer()).toBe(ANSWER);
		return pi.rollovers().length;
	};
	expect(await newWindowsWith([])).toBeGreaterThan(1);
	expect(await newWindowsWith(["full"])).toBe(0);
});
