/** Beside @gotgenes/pi-permission-system: its rules hold for our tools, and a blocked save loses no work. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, RUNS_TWINS } from "../../harness/host.mjs";
import {
	call,
	emit,
	isFenced,
	isSummary,
	json,
	last,
	roll,
	search,
	text,
	windowOf,
	worker,
	write,
} from "../../harness/pi.mjs";
import { HOSTS, installed, occurrences, startBeside, startCommand } from "./neighbours.mjs";

const PERMISSIONS = installed("@gotgenes/pi-permission-system");
const GOAL = "Port the parser.";
const save = write("plan.md", "Half done.");

const rules = (permission) => ({ "extensions/pi-permission-system/config.json": { permission } });
const savedNotes = (entries) => entries.filter(({ customType }) => customType === "pi-rollover:note");

const PAGE = readFileSync(join(ROOT, "docs/extensions.md"), "utf8");
const DOCUMENTED_RULE = JSON.parse(PAGE.match(/```json\r?\n(.*?)```/s)[1]).permission;
const DOCUMENTED_PATH_RULE = JSON.parse(`{${PAGE.match(/`("external_directory".*?)`/)[1]}}`);

/** The person refuses whatever is asked. `pi.asked` has the questions. */
async function start(entries, permission, options) {
	const asked = [];
	const select = async (title) => void asked.push(title);
	const pi = await startBeside({ entries, config: rules(permission), dialogs: { select }, ...options });
	return Object.assign(pi, { asked });
}

test.each(HOSTS)("%s: a command that the person refuses does not run", async (_host, entries) => {
	const pi = await start([...entries, PERMISSIONS], { "*": "ask" });
	await pi.prompt(GOAL, call("bash", { command: "echo $((6 * 7))" }), "Refused.");
	expect(pi.asked).toHaveLength(1);
	expect(last(pi.request)).toMatch(/denied/i);
});

test.runIf(RUNS_TWINS)("Pi alone: a long task finishes on summaries, which no rule blocks", async () => {
	const work = worker({ steps: 14, tokens: 5000 });
	const model = (request) => (isSummary(request) ? "Pi's summary." : work(request));
	const pi = await start([PERMISSIONS], { "*": "ask", emit: "allow" }, { window: 64_000, model });
	await pi.prompt(GOAL);
	expect(pi.answer()).toBe("All done.");
	expect(pi.asked).toEqual([]);
});

describe.each([
	["before us", [PERMISSIONS, "full"]],
	["after us", ["full", PERMISSIONS]],
])("loaded %s", (_order, entries) => {
	test("a refused save stores no note, the recent work is carried, and the user is told once", async () => {
		const model = worker({ steps: 24, tokens: 5000 });
		const pi = await start(entries, { "*": "ask", emit: "allow" }, { window: 64_000, model });
		await pi.prompt(GOAL);

		expect(pi.answer()).toBe("All done.");
		expect(savedNotes(pi.branch())).toEqual([]);
		expect(pi.rollovers().length).toBeGreaterThan(1);
		const lastStep = text(pi.requests.find(isFenced))
			.match(/step-\d+ ends/g)
			.at(-1);
		const opened = pi.requests.find((request) => windowOf(request) === 2);
		expect(text(opened)).toContain(GOAL);
		expect(text(opened)).toContain(lastStep);
		const [first, ...others] = pi.notices;
		expect(first).toMatch(/blocked the model from saving.*notes_write_file/);
		expect(others).toEqual(pi.rollovers().map(() => expect.stringContaining("with no checkpoint")));
	});

	test("a refused new_context opens no window, and a refused search shows nothing", async () => {
		const pi = await start(entries, { "*": "ask" });
		await pi.prompt(GOAL, roll, search("parser"), "Refused.");
		expect(pi.asked).toHaveLength(2);
		expect(pi.rollovers()).toEqual([]);
		expect(last(pi.request)).toMatch(/denied/i);
	});
});

test("under -p, where nobody can be asked, stderr says once what to allow", async () => {
	const cli = await startCommand({
		entries: ["full", PERMISSIONS],
		config: rules({ "*": "ask", bash: "allow" }),
		settings: { tokenBudget: { defaults: { hardRolloverUsedTokens: 20_000 } } },
		model: (request) => (isFenced(request) ? save : "All done."),
	});
	const big = (tag) => call("bash", { command: `seq -f '%g ${tag} ipsum dolor sit amet' 1500` });
	const { stdout, stderr } = await cli.run(["-p", GOAL], big("first"), big("second"));

	expect(stdout).toBe("All done.\n");
	expect(occurrences(stderr, "blocked the model from saving")).toBe(1);
	expect(savedNotes(cli.entries())).toEqual([]);
	expect(windowOf(cli.requests.at(-1))).toBe(2);
	expect(text(cli.requests.at(-1))).toContain("1500 second ipsum");
});

describe("the rule in the docs", () => {
	test("lets the full set work with no question", async () => {
		const pi = await start(["full", PERMISSIONS], DOCUMENTED_RULE);
		await pi.prompt(
			GOAL,
			[call("get_context_remaining"), save, call("notes_append_to_file", { path: "plan.md", text: " More." }), roll],
			[
				search("parser"),
				call("history_list_windows"),
				call("history_list_items"),
				call("notes_list_files_by_prefix"),
				call("notes_search_contents", { query: "Half" }),
			],
			() => call("history_read_item", { window_id: "w1", item_id: json(pi.request).items[0].item_id }),
			call("notes_read_file", { path: "plan.md" }),
			"Done.",
		);
		expect(pi.asked).toEqual([]);
		expect(json(pi.request).text).toBe("Half done. More.");
		expect(savedNotes(pi.branch())).toHaveLength(2);
		expect(windowOf(pi.request)).toBe(2);
	});

	test("lets the simple set work with no question", async () => {
		const pi = await start(["simple", PERMISSIONS], DOCUMENTED_RULE);
		await pi.prompt(
			GOAL,
			[call("notes_write", { text: "Half done." }), roll],
			call("history_search", { query: "parser" }),
			() => call("history_read", { window_id: "w1", item_id: json(pi.request).items[0].item_id }),
			call("notes_read"),
			"Done.",
		);
		expect(pi.asked).toEqual([]);
		expect(json(pi.request).text).toBe("Half done.");
	});

	test.each([
		["is asked about", {}, 1],
		["is not asked about with the further rule", DOCUMENTED_PATH_RULE, 0],
	])("a note's whole path %s", async (_what, further, questions) => {
		const pi = await start(["full", PERMISSIONS], { ...DOCUMENTED_RULE, ...further });
		await pi.prompt(GOAL, write("/root/notes/plan.md", "Half done."), "Done.");
		expect(pi.asked).toHaveLength(questions);
	});

	test("still asks about other tools", async () => {
		const pi = await start(["full", PERMISSIONS], DOCUMENTED_RULE);
		await pi.prompt(GOAL, emit(5), "Refused.");
		expect(pi.asked).toHaveLength(1);
	});
});

test("the opening gives no note a path that looks like a file outside the project", async () => {
	const pi = await start(["full", PERMISSIONS], { "*": "allow", external_directory: "ask" });
	await pi.prompt(GOAL, [write("older.md", "Older."), save, roll], "Done.");
	expect(text(pi.request)).toContain("older.md");
	expect(text(pi.request)).not.toContain("/root/notes");
});
