/**
 * A second pinned file of format 1, with the entries and keys that the first lacks. It is never written again.
 *
 * In w1 the person recalls the session of `format-1.jsonl`, pins an instruction and forgets a message. An overflow ends
 * that window with unsaved work. In w2 the model is reminded of the cost, and a run that starts after a crash
 * is left unfinished.
 */

import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { controls, emit, json, roll, search, startPi, text, windowOf } from "../../harness/pi.mjs";

const FIXTURE = new URL("fixtures/format-1-more-keys.jsonl", import.meta.url);
const RECALLED_FIXTURE = new URL("fixtures/format-1.jsonl", import.meta.url);
const RECALLED_FILE = "2027-01-02T10-22-15-982Z_01a2d5eb-e3ad-7247-9dfa-aaace56a0974.jsonl";
const PRICED_MODEL = { window: 1_000_000, main: { cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } } };

async function openFixture(options = PRICED_MODEL) {
	const { directory } = await startPi({ entries: [] });
	const session = join(directory, "session.jsonl");
	copyFileSync(FIXTURE, session);
	copyFileSync(RECALLED_FIXTURE, join(directory, RECALLED_FILE));
	return startPi({ api: "openai-completions", directory, session, ...options });
}

test("the stored opening is sent as it is, with its pin, its notes and its recent work", async () => {
	const pi = await openFixture();
	const [request] = await pi.prompt("Go on.", "Done.");
	const { summary } = pi.rollovers()[0];

	expect(pi.notices).toEqual([]);
	expect(request.messages[0].text).toBe(summary.replace("␛", "\x1b"));
	expect(summary).toContain("a standing instruction]\nNever touch the vendor folder.");
	expect(summary).toContain('Your note "recalled/e56a0974/plan.md"');
	expect(summary).toContain("3 tests fail in strings");
});

test("the next opening has the work log, the files read, the pin, and the run that began after the crash", async () => {
	const pi = await openFixture();
	const [, opened] = await pi.prompt("Go on.", roll, "Done.");

	expect(windowOf(opened)).toBe(3);
	expect(text(opened)).toMatch(/^w1 item \w+: read .*lexer\.txt/m);
	expect(text(opened)).toContain('Other files you read, latest first: "lexer.txt"');
	expect(text(opened)).toContain("Never touch the vendor folder.");
	// Without the mark of a new run, this message would be labelled as a steer.
	expect(text(opened)).toContain("[User, w2, in progress]\nNow write the docs.");
});

test("the forgotten message is in no opening and no search", async () => {
	const pi = await openFixture();
	const [, searched, opened] = await pi.prompt("Go on.", search("The password"), roll, "Done.");

	expect(JSON.stringify(json(searched))).not.toContain("hunter2");
	expect(text(opened)).not.toContain("hunter2");
	expect(text(opened)).not.toContain("removed this item");
});

test("the recalled session is found beside the file, and can be searched", async () => {
	const pi = await openFixture();
	const [, searched] = await pi.prompt("Go on.", search("Port the parser", "/recalled/e56a0974"), "Done.");

	expect(JSON.stringify(json(searched))).toContain("Port the parser.");
});

test("the reminder of the cost is not given twice", async () => {
	const pi = await openFixture();
	const costlyTurn = { usage: 202_000, calls: [emit(5)] };
	await pi.prompt("Go on.", costlyTurn, costlyTurn, "Done.");

	expect(controls(pi.request).filter(({ text }) => text.includes("plenty of room left"))).toHaveLength(1);
});

test("an opening that has lost a tool is fitted again with the work that it carried", async () => {
	const tools = ["notes_write_file", "history_read_item", "new_context"];
	const pi = await openFixture({ ...PRICED_MODEL, tools });
	const [request] = await pi.prompt("Go on.", "Done.");

	expect(request.messages[0].text).not.toContain("history_search_contents");
	expect(request.messages[0].text).toContain("3 tests fail in strings");
});

test("the first window states the size that was stored, whatever the model is now", async () => {
	const entries = readFileSync(FIXTURE, "utf8").trim().split("\n").map(JSON.parse);
	const firstWindow = entries.slice(0, entries.findIndex((entry) => entry.message?.role === "assistant") + 1);
	const pi = await startPi({ window: 128_000, session: firstWindow });
	const [request] = await pi.prompt("Go on.", "Done.");

	expect(request.messages[0].text).toMatch(/^\[Context window w1, agent \/root, about 979000 tokens/);
});
