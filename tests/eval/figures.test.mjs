/** The evaluation's figures: what is counted in a session, what a call costs, and the table. */

import { expect, onTestFinished, test, vi } from "vitest";
import { outsidePlayer } from "../../eval/players.mjs";
import { measure } from "../../eval/session.mjs";
import { printReport } from "../../eval/table.mjs";
import { filler, scriptedModel } from "../../harness/script.mjs";

const called = (name, args = {}) => ({
	type: "message",
	message: { role: "assistant", content: [{ type: "toolCall", name, arguments: args }] },
});
const returned = (toolName, content) => ({ type: "message", message: { role: "toolResult", toolName, content } });
const control = (type) => ({ type: "custom_message", customType: `pi-rollover:${type}` });
const boundary = { type: "compaction" };

test("a reminder is heeded only by a save before the fence", () => {
	const save = called("notes_write_file");
	const figures = measure(
		[control("reminder"), save, boundary, save, control("reminder"), control("checkpoint"), save],
		[],
	);
	expect(figures).toMatchObject({ reminders: 2, remindersHeeded: 1 });
});

test("a look into the session file is a search, as one into history is", () => {
	const calls = [called("bash", { command: "grep PX1 $PI_SESSION_FILE" }), called("history_search"), called("read")];
	expect(measure(calls, []).searches).toBe(2);
});

test("only what an earlier window had is read again", () => {
	const read = returned("read", filler(1000));
	expect(measure([read, read, boundary, returned("read", "new")], []).tokensReadAgain).toBe(0);
	expect(measure([read, boundary, read], []).tokensReadAgain).toBeCloseTo(1000, -2);
});

test("an outside player pays the cache's price for what it sent before", async () => {
	const { runtime, model, dollarsOf } = await outsidePlayer("ceiling", scriptedModel("ok"));
	const context = { messages: [{ role: "user", content: filler(10_000), timestamp: 0 }] };
	expect(dollarsOf(await runtime.completeSimple(model, context))).toBeCloseTo(0.0375, 3);
	expect(dollarsOf(await runtime.completeSimple(model, context))).toBeCloseTo(0.003, 3);
});

test("the table pairs the arms by seed, marks what may be chance, and leaves a short run unscored", () => {
	const status = (arm, seed, passed, dollars, windows = 6) => {
		const checks = Object.fromEntries(["a", "b", "c", "d"].map((name, index) => [name, index < passed]));
		return { model: "m", result: { ...measure([], []), arm, seed, checks, dollars, windows } };
	};
	const log = vi.spyOn(console, "log").mockImplementation(() => {});
	onTestFinished(() => log.mockRestore());
	printReport([
		...[1, 2, 3, 4].map((seed) => status("pi", seed, 1, 2)),
		...[1, 2, 3].map((seed) => status("rollover", seed, seed + 1, 1)),
		status("rollover", 4, 0, 9, 4),
	]);
	const [[table]] = log.mock.calls;
	expect(table).toContain("| rollover | 4 (not scored) | 0.0 |");
	expect(table).toContain("| **rollover** | mean of 3 | 3.0 ± 2.5 |");
	expect(table).toContain("| **rollover − pi** | 3 paired | 2.0 ± 2.5 ~ | -1.00 ± 0.00 |");
});
