/** What a note said before it was replaced can be found, and the model knows the sizes that it works with. */

import { describe, expect, test } from "vitest";
import { call, note, roll, startPi, startSimple, text, write } from "../../harness/pi.mjs";

describe("a decision that a replaced note held", () => {
	async function startReplaced() {
		const pi = await startPi();
		const versions = ["We chose SQLite for the queue.", "We chose SQLite for the queue. Next: tests.", "All done."];
		await pi.prompt("Goal.", ...versions.map((version) => write("plan.md", version)), roll, "Done.");
		return pi;
	}

	test("is found once, marked as an earlier version, and can be read", async () => {
		const pi = await startReplaced();
		const { items } = await pi.call("history_search_contents", { query: "chose SQLite" });
		expect(items).toMatchObject([{ source: "earlier version of note plan.md" }]);
		const { window_id, item_id } = items[0];
		expect((await pi.call("history_read_item", { window_id, item_id })).text).toContain("Next: tests.");
	});

	test("is found by other words too", async () => {
		const pi = await startReplaced();
		const { related } = await pi.call("history_search_contents", { query: "which queues use sqlite" });
		expect(related.filter(({ source }) => source?.startsWith("earlier version"))).toHaveLength(1);
	});

	test("is not listed, and the note's present text is not found as history", async () => {
		const pi = await startReplaced();
		expect(JSON.stringify(await pi.call("history_list_items"))).not.toContain("SQLite");
		expect((await pi.call("history_search_contents", { query: "All done" })).items).toEqual([]);
	});

	test("is gone once the note has been cleared", async () => {
		const pi = await startSimple();
		await pi.prompt(
			"Goal.",
			note("We chose SQLite."),
			note("Later."),
			note(""),
			note("Fresh start."),
			note("End."),
			"Done.",
		);
		expect(JSON.stringify(await pi.call("history_search", { query: "chose SQLite" }))).not.toContain("SQLite");
		expect((await pi.call("history_search", { query: "fresh start" })).items).toHaveLength(1);
	});
});

test.each(["full", "simple"])(
	"the model knows its window's size, and that replies do not carry over (%s)",
	async (set) => {
		const pi = await startPi({ entries: [set], window: 128_000 });
		const requests = await pi.prompt("Goal.", roll, "Done.");
		for (const request of requests) expect(text(request)).toMatch(/^\[Context window w\d.*about 107000 tokens/);
		expect(pi.request.system).toContain("Most replies and tool output stay behind");
	},
);

test.each([
	[undefined, 12_000],
	[5000, 5000],
])("the read tools state their page size, with maxToolOutputChars %s", async (maxToolOutputChars, page) => {
	const pi = await startPi({ settings: { tokenBudget: { maxToolOutputChars } } });
	await pi.prompt("Goal.", call("get_context_remaining"), "Done.");
	const stating = pi.request.tools.filter(({ description }) => description.includes(`${page} characters a page`));
	expect(stating.map(({ name }) => name).sort()).toEqual(["history_read_item", "notes_read_file"]);
});
