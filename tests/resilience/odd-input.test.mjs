/** Input that nobody planned for. The real command runs it, with a small heap, within the test's time limit. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, isSummary, json, results, roll, search, startCli, text, windowOf, write } from "../../harness/pi.mjs";

const GOAL = "Port the parser.";
const HEAP_MB = 512;
const RESIDENT_MB = 1536;
const readPlan = call("notes_read_file", { path: "plan.md" });

/** `extension` is the source of another extension's body. */
async function startCapped({ extension, ...options } = {}) {
	const cli = await startCli(options);
	cli.env.NODE_OPTIONS = `--max-old-space-size=${HEAP_MB}`;
	const other = join(cli.directory, "other.mjs");
	const body = `writeFileSync("pid", String(process.pid)); ${extension ?? ""}`;
	writeFileSync(other, `import { writeFileSync } from "node:fs"; export default (pi) => { ${body} }`);
	/** Returns the requests, and what the person was told. */
	cli.ask = async (message, ...steps) => {
		const before = cli.requests.length;
		let peak = 0;
		const answer = () => {
			// The heap limit does not cover the core's own memory.
			const status = `/proc/${readFileSync(join(cli.cwd, "pid"))}/status`;
			if (existsSync(status)) peak = readFileSync(status, "utf8").match(/VmHWM:\s*(\d+)/)[1] / 1024;
			return "Done.";
		};
		const { stdout, stderr, code } = await cli.run(["-e", other, "--continue", "-p", message], ...steps, answer);
		expect([code, stdout], stderr).toEqual([0, "Done.\n"]);
		expect(peak).toBeLessThan(RESIDENT_MB);
		return { requests: cli.requests.slice(before), told: stderr.split("\n").filter(Boolean) };
	};
	cli.rewrite = (change) => {
		const lines = change(cli.entries()).map((line) => (typeof line === "string" ? line : JSON.stringify(line)));
		writeFileSync(cli.files()[0], `${lines.join("\n")}\n`);
	};
	/** Adds entries to the end of the branch. */
	cli.add = (added) =>
		cli.rewrite((entries) => {
			const { id: leaf, timestamp } = entries.at(-1);
			const link = (index) => ({ id: `odd${index}`, parentId: index > 0 ? `odd${index - 1}` : leaf, timestamp });
			return [...entries, ...added.map((entry, index) => ({ ...link(index), ...entry }))];
		});
	return cli;
}

async function startUsed(options) {
	const cli = await startCapped(options);
	await cli.ask(GOAL, [write("plan.md", "the plan"), roll]);
	return cli;
}

const ours = (kind, data) => ({ type: "custom", customType: `pi-rollover:${kind}`, data });
const noteEntry = (path, text, piRollover = 1) => ours("note", { piRollover, path, text, at: 1 });

describe("a session file", () => {
	test("with unknown and damaged entries works, and says what it skipped", async () => {
		const cli = await startUsed();
		const deep = JSON.parse(`${"[".repeat(500)}${"]".repeat(500)}`);
		cli.add([
			{ type: "from_the_future", payload: deep },
			{ type: "message", message: { role: "oracle", content: 7 } },
			{ type: "custom", customType: "line\nbreak\tand\ttabs\nx\tuser\t", data: deep },
			{ type: "custom", customType: null },
			{ type: "context_edit", targetId: "nowhere", replacement: null },
			{ type: "message", message: { role: "user", content: "Half a pair: \ud83d", timestamp: 1 } },
			{ type: "message", message: { role: "user", content: "An odd clock.", timestamp: "noon" } },
			{ type: "custom_message", customType: "pi-rollover:reminder", content: "Old.", details: 7 },
			ours("note", null),
			ours("note", { piRollover: 1, path: 7, text: [] }),
			ours("refit", { piRollover: 1, text: "short", layout: {}, at: -1 }),
			ours("member", { piRollover: 1 }),
			ours("unheard-of", {}),
		]);
		cli.rewrite((entries) => [...entries.slice(0, 3), "", "not JSON", '{"torn":', "\0\0\0", ...entries.slice(3)]);
		const { requests, told } = await cli.ask("Go on.", [search("parser"), readPlan], roll);
		expect(told).toEqual([expect.stringMatching(/Skipped our session entry odd\d+: it is damaged\. And 3 more/)]);
		expect([json(requests[1], 0).items.length, json(requests[1], 1).text]).toEqual([1, "the plan"]);
		expect(text(requests[2])).toMatch(/w3[\s\S]*Port the parser[\s\S]*Half a pair[\s\S]*An odd clock[\s\S]*the plan/);
	});

	test.each([
		["is damaged", (details) => ({ ...details, opening: { ...details.opening, parts: 7 } }), /it is damaged/],
		["is in a newer format", () => ({ piRollover: 99, shape: "new" }), /format 99.*update pi-rollover/],
	])("whose rollover %s still gives the model the opening's text", async (_case, change, warning) => {
		const cli = await startUsed();
		cli.rewrite((entries) =>
			entries.map((entry) => (entry.type === "compaction" ? { ...entry, details: change(entry.details) } : entry)),
		);
		const { requests, told } = await cli.ask("Go on.", roll);
		expect(told).toEqual([expect.stringMatching(warning)]);
		expect(requests.map(windowOf)).toEqual([2, 3]);
		for (const request of requests) expect(text(request)).toMatch(/Port the parser[\s\S]*the plan/);
	});

	test("with a note in a newer format keeps the older one, and says to update", async () => {
		const cli = await startUsed();
		cli.add([noteEntry("plan.md", "not for us", 99)]);
		const { requests, told } = await cli.ask("Go on.", readPlan);
		expect([json(requests[1]).text, told]).toEqual(["the plan", [expect.stringMatching(/format 99.*update/)]]);
	});

	test("that has lost a line in the middle says so, and goes on with the rest", async () => {
		const cli = await startUsed();
		cli.rewrite((entries) => entries.map((entry) => (entry.customType === "pi-rollover:note" ? "garbage" : entry)));
		const { requests, told } = await cli.ask("Go on.", call("get_context_remaining"));
		expect(told).toEqual([expect.stringMatching(/line before entry \w+ in the session file is damaged/)]);
		expect(text(requests[1])).toMatch(/Port the parser[\s\S]*the plan/);
	});

	test("with ten thousand notes lists, searches and rolls over within its bounds", async () => {
		const cli = await startUsed();
		cli.add(Array.from({ length: 10_000 }, (_, index) => noteEntry(`many/${index}.md`, `fact number ${index}.`)));
		const find = (query) => call("notes_search_contents", { query });
		const batch = [call("notes_list_files_by_prefix"), find("number 7777."), find("fact")];
		const { requests, told } = await cli.ask("Go on.", batch, roll);
		expect(Math.max(...results(requests[1]).map(({ text }) => text.length))).toBeLessThanOrEqual(12_000);
		expect(json(requests[1], 1).files).toMatchObject([{ path: "/root/notes/many/7777.md" }]);
		expect(text(requests[2])).toMatch(/fact number 9999\.[\s\S]*9976 note files not listed/);
		expect([requests[2].tokens < 15_000, told]).toEqual([true, []]);
	});
});

test.each([
	["words", `"lorem ipsum dolor\\n".repeat(25e6 / 18)`],
	["one unbroken word", `"a".repeat(25e6)`],
])("a 50 MB result of %s gets its checkpoint, and can be searched and read", async (_kind, half) => {
	const cli = await startCapped({
		extension: `pi.registerTool({ name: "dump", description: "Dumps.", parameters: { type: "object", properties: {} },
			execute: async () => ({ content: [{ type: "text", text: ${half} + " the needle " + ${half} }] }) })`,
	});
	const readHit = (request) => {
		const [{ window_id, item_id, regions }] = json(request).items;
		const { offset_chars, limit_chars } = regions[0];
		return call("history_read_item", { window_id, item_id, offset_chars, limit_chars });
	};
	const finds = [search("the needle"), search("Needles")];
	const { requests, told } = await cli.ask(GOAL, call("dump"), write("plan.md", "dumped"), finds, readHit);
	expect([requests.map(windowOf), requests.filter(({ refused }) => refused), told]).toEqual([[1, 1, 2, 2, 2], [], []]);
	expect(json(requests[3], 1).related.map(({ item_id }) => item_id)).toContain(json(requests[3]).items[0].item_id);
	expect(json(requests[4]).text).toContain("the needle");
});

test("a 1 MB argument to any tool that reads is refused in a few words", async () => {
	const huge = "needle ".repeat(150_000);
	const cli = await startCapped({ entries: ["full", "simple"], window: 8e6, main: { maxTokens: 8e6 } });
	const batch = [
		search(huge),
		call("history_search", { query: huge }),
		call("notes_search_contents", { query: huge }),
		call("notes_read_file", { path: huge }),
		call("notes_list_files_by_prefix", { prefix: huge }),
		call("history_read_item", { window_id: "w1", item_id: huge }),
		call("history_list_items", { agent_name: huge }),
		call("history_list_items", { role: huge }),
		call("history_list_items", { limit: huge }),
		call("history_list_items", { [huge]: 1 }),
	];
	const { requests } = await cli.ask(GOAL, batch);
	const brief = results(requests[1]).map(({ text }) =>
		text.length < 1000 ? text : `${text.length}: ${text.slice(0, 200)}`,
	);
	expect(brief).toEqual(batch.map(() => expect.stringMatching(/^\{"error":".{20,}/)));
});

describe("another extension that also compacts", () => {
	const work = call("bash", { command: "seq 1 1500 | sed 's/$/ lorem ipsum dolor sit amet/'" });
	const draft = `{ type: "compaction", summary: "Theirs.", firstKeptEntryId: null }`;
	const theirs = {
		"at the end of every turn": `pi.on("turn_end", ({ entries, toolResults }) =>
			toolResults.length > 0 ? { entries: [...entries, ${draft}], continue: true } : undefined)`,
		"in place of our rollover, once": `let done; pi.on("turn_end", ({ entries }) =>
			entries.some(({ type }) => type === "compaction") && !done && (done = { entries: [${draft}] }) || undefined)`,
		"in Pi's hook": `pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) =>
			({ compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore } }))`,
	};

	test.each(Object.keys(theirs))("%s leaves the goal in the history, and the notes whole", async (how) => {
		const cli = await startCapped({ extension: theirs[how], window: 64_000 });
		const steps = [write("plan.md", "the plan"), work, work, work, roll, work, roll, [readPlan, search("parser")]];
		const { requests, told } = await cli.ask(GOAL, ...steps);
		expect(requests.filter((request) => request.refused || isSummary(request))).toEqual([]);
		expect(told).toEqual([expect.stringContaining("another extension writes this session's summaries")]);
		// Its summary stands for the goal, as it does with Pi alone.
		expect(requests.filter((request) => !text(request).includes(GOAL) && !text(request).includes("Theirs."))).toEqual(
			[],
		);
		const [plan, found] = cli
			.entries()
			.filter(({ message }) => message?.role === "toolResult")
			.slice(-2);
		expect(JSON.parse(plan.message.content[0].text).text).toBe("the plan");
		expect(JSON.parse(found.message.content[0].text).items).toMatchObject([{ window_id: "w1", role: "user" }]);
	});
});
