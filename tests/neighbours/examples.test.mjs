/** Pi's own example extensions, with Pi alone as the control. */

import { describe, expect, test } from "vitest";
import { piAlone } from "../../harness/host.mjs";
import { call, emit, isFenced, isSummary, last, results, roll, text, write } from "../../harness/pi.mjs";
import { COMPACTS_ANYTHING, endWindow, example, HOSTS, startBeside } from "./neighbours.mjs";

const GOAL = "Port the parser.";
const save = write("plan.md", "Half done.");
const start = (entries, name, options) =>
	startBeside({ entries: [...entries, example(name)], settings: COMPACTS_ANYTHING, ...options });

describe("plan-mode", () => {
	const BAN = "[PLAN MODE ACTIVE]";
	const PLAN = "Plan:\n1. Rewrite the lexer module\n2. Rewrite the parser module";
	const planMode = example("plan-mode/index.ts");

	test.each([
		...piAlone([planMode], []),
		["loaded before us", [planMode, "full"], [[save, roll]]],
		["loaded after us", ["full", planMode], [[save, roll]]],
	])("%s: the ban on edits holds while planning, and ends with the approval", async (_host, entries, rollover) => {
		const pi = await startBeside({ entries, dialogs: { select: async (_title, [execute]) => execute } });
		await pi.command("/plan");
		const requests = await pi.prompt(GOAL, emit(5), ...rollover, PLAN, "Seen.", "Done. [DONE:1] [DONE:2]");
		// The example sends the list of steps as a message of its own, between these two.
		const [planning, , executing] = requests.slice(-3);

		expect(pi.rollovers()).toHaveLength(rollover.length);
		expect(text(planning)).toContain(BAN);
		expect(text(executing)).not.toContain(BAN);
		expect(text(executing)).toContain(GOAL);
		expect(last(executing)).toContain("Execute the plan.");
	});
});

describe("todo", () => {
	const add = call("todo", { action: "add", text: "Port the lexer" });

	test.each(HOSTS)("%s: the list outlasts the window and a reopen", async (_host, entries) => {
		const pi = await start(entries, "todo.ts");
		await pi.prompt(GOAL, add, "Added.");
		await endWindow(pi);
		await pi.reopen();
		await pi.prompt("What is left?", call("todo", { action: "list" }), "The lexer.");
		expect(results(pi.request)[0].text).toContain("[ ] #1: Port the lexer");
	});

	test("an open todo is in the work log", async () => {
		const pi = await start(["full"], "todo.ts");
		await pi.prompt(GOAL, add, emit(5), [save, roll], "Done.");
		expect(text(pi.request)).toMatch(/: todo `.*Port the lexer/);
	});
});

describe("question", () => {
	const ask = call("question", { question: "Which database?", options: [{ label: "SQLite" }, { label: "Postgres" }] });

	function startAnswering(entries) {
		const dialogs = { custom: async () => ({ answer: "DuckDB, in memory", wasCustom: true }) };
		return start(entries, "question.ts", { dialogs, mode: "tui" });
	}

	test.each(HOSTS)("%s: the model gets the answer", async (_host, entries) => {
		const pi = await startAnswering(entries);
		await pi.prompt(GOAL, ask, "Noted.");
		expect(last(pi.request)).toContain("User wrote: DuckDB, in memory");
	});

	test("the answer is carried as the user's words, with its question, from window to window", async () => {
		const pi = await startAnswering(["full"]);
		await pi.prompt(GOAL, ask, [save, roll], emit(5), [write("plan.md", "More done."), roll], "Done.");
		expect(text(pi.request)).toMatch(/Which database\?.*\[User[^\]]*\]\nUser wrote: DuckDB, in memory/s);
	});
});

describe("preset", () => {
	const OUR_TOOLS = /\b(notes_|history_|new_context|get_context_remaining)\w*/g;

	function startWithPresets(entries) {
		const config = { "presets.json": { narrow: { tools: ["read", "emit"] } } };
		return start(entries, "preset.ts", { window: 64_000, settings: {}, config });
	}

	test.each(HOSTS)("%s: without our tools, Pi compacts a long task", async (_host, entries) => {
		const pi = await startWithPresets(entries);
		await pi.command("/preset narrow");
		pi.model.fallback = (request) =>
			isSummary(request) ? "Pi's summary." : pi.requests.length < 8 ? emit(10_000) : "Done.";
		await pi.prompt(GOAL);
		expect(pi.answer()).toBe("Done.");
		expect(text(pi.request)).toContain("Pi's summary.");
		expect(pi.requests.filter(isFenced)).toEqual([]);
	});

	test("in a later window the user is told once, and the opening keeps the goal and names no tool that is gone", async () => {
		const pi = await startWithPresets(["full"]);
		await pi.prompt(GOAL, emit(5), [emit(9000), save, roll], "So far.");
		expect(text(pi.request)).toMatch(OUR_TOOLS);
		await pi.command("/preset narrow");
		await pi.prompt("Go on.", emit(5), "Further.");
		await pi.prompt("Finish.", "Done.");

		expect(pi.notices.filter((notice) => notice.includes("stands aside"))).toHaveLength(1);
		expect(text(pi.request)).toContain(GOAL);
		expect(text(pi.request)).toContain("Half done.");
		expect(text(pi.request).match(OUR_TOOLS)).toBeNull();
		expect(pi.request.system.match(OUR_TOOLS)).toBeNull();
	});
});
