import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
	call,
	emit,
	filler,
	json,
	note,
	PIXEL,
	results,
	roll,
	startPi,
	startSimple,
	text,
	write,
} from "../../harness/pi.mjs";

const at = ({ window_id, item_id }, rest) => ({ window_id, item_id, ...rest });
const previews = ({ items }) => items.map((item) => item.truncated_content);
const paths = ({ files }) => files.map(({ path }) => path.replace("/root/notes/", ""));
const result = (text, rest) => call("emit", { text, ...rest });

describe("the five tools", () => {
	test("notes_write replaces, notes_read gives all of it, and empty text clears", async () => {
		const pi = await startSimple({ settings: { tokenBudget: { maxToolOutputChars: 200 } } });
		expect(await pi.call("notes_read")).toEqual({ text: "" });
		await pi.prompt("Goal.", note("first"), note(filler(5000)), "Done.");
		expect(await pi.call("notes_read")).toEqual({ text: filler(5000) });
		expect(await pi.call("notes_write", { text: "" })).toEqual({ saved: "/root/notes/notes.md", bytes: 0 });
		expect(await pi.call("notes_read")).toEqual({ text: "" });
	});

	test("history_search ignores case, runs newest first, and reaches further matches", async () => {
		const pi = await startSimple();
		for (const words of ["Étoile one", "éTOILE two", "ÉTOILE three"]) await pi.prompt(words, "ok");
		const page = await pi.call("history_search", { query: "étoile", limit: 2, cursor: "" });
		expect([previews(page), page.remaining]).toEqual([["ÉTOILE three", "éTOILE two"], 1]);
		await pi.prompt("étoile four", "ok");
		expect(previews(await pi.call("history_search", { query: "étoile", cursor: page.next_cursor }))).toEqual([
			"Étoile one",
		]);
	});

	test("history_read gives the whole original, its thinking and its images, and pages only when told to", async () => {
		const pi = await startSimple();
		const long = filler(20_000, "😀");
		await pi.prompt(
			"Goal.",
			{ thinking: "a thought", text: "Looking.", calls: [result(long, { image: true })] },
			roll,
			"Done.",
		);
		const [output, asked] = (await pi.call("history_search", { query: "😀 ends" })).items;
		expect(await pi.call("history_read", at(output))).toEqual({ text: long, total_chars: [...long].length });
		expect(results(pi.request)[0].images).toBe(1);
		expect(await pi.call("history_read", at(asked))).toMatchObject({
			text: `Looking.\nemit\ntext: ${long}\nimage: true`,
			thinking: "a thought",
		});
		expect(await pi.call("history_read", at(output, { offset_chars: 2, limit_chars: 6 }))).toMatchObject({
			text: "begins",
			next_offset_chars: 8,
		});
		expect((await pi.call("history_search", { query: "a thought" })).items).toEqual([]);
	});

	test("a record or a note too large for the window is an error with its size and the two ways on", async () => {
		const pi = await startSimple({ window: 64_000, main: { maxTokens: 64_000 } });
		await pi.prompt("Goal.", [emit(60_000, "huge"), roll], [note(filler(60_000, "notes")), roll], "Done.");
		const [item] = (await pi.call("history_search", { query: "huge ends" })).items;
		expect((await pi.call("history_read", at(item))).error).toMatch(
			new RegExp(`${item.chars} characters.*offset_chars.*new_context`),
		);
		const [, window_id, item_id] = (await pi.call("notes_read")).error.match(
			/history_read \((w\d) item (\w+).*new_context/,
		);
		expect((await pi.call("history_read", { window_id, item_id, limit_chars: 12 })).text).toBe("notes begins");
	});
});

describe("note files", () => {
	test("are written, appended to exactly, and read by lines and characters", async () => {
		const pi = await startPi();
		const append = (text) => call("notes_append_to_file", { path: "/root/notes/a/b.md", text });
		await pi.prompt("Goal.", [append("one\r\ntw"), append("o\n"), append("三😀\nfour"), write("empty", "")], "Done.");
		const read = async (args) => (await pi.call("notes_read_file", { path: "a/b.md", ...args })).text;
		expect(await read({ start_line: null, stop_line: "" })).toBe("one\r\ntwo\n三😀\nfour");
		expect(await read({ start_line: 2, stop_line: 3 })).toBe("two\n三😀\n");
		expect(await read({ start_line: -2 })).toBe("三😀\nfour");
		expect(await read({ start_line: -99, stop_line: -4 })).toBe("one\r\n");
		expect(await read({ start_line: "3", stop_line: 99, offset_chars: 1, limit_chars: 3 })).toBe("😀\nf");
		expect(await read({ path: "empty" })).toBe("");
	});

	test("are listed by prefix, in any order, a page at a time", async () => {
		const pi = await startPi();
		await pi.prompt(
			"Goal.",
			[write("b/2", "é"), write("a", ""), write("b/1", ""), write("bb", ""), write("a", "again")],
			"Done.",
		);
		const list = (args) => pi.call("notes_list_files_by_prefix", args);
		expect(paths(await list())).toEqual(["a", "b/1", "b/2", "bb"]);
		expect(paths(await list({ prefix: "b/" }))).toEqual(["b/1", "b/2"]);
		expect(paths(await list({ prefix: "/root/notes/b", file_order: "descending" }))).toEqual(["bb", "b/2", "b/1"]);
		expect(paths(await list({ prefix: "/root/", file_order_by: "updated_at" }))).toEqual(["b/2", "b/1", "bb", "a"]);
		const page = await list({ file_order_by: "created_at", max_results: 1 });
		const time = expect.stringMatching(/^\d{4}-.*Z$/);
		expect(page).toEqual({
			files: [{ path: "/root/notes/b/2", bytes: 2, created_at: time, updated_at: time }],
			remaining: 3,
			next_cursor: 1,
		});
		expect(paths(await list({ file_order_by: "created_at", cursor: 1 }))).toEqual(["a", "b/1", "bb"]);
	});

	test("are searched by line", async () => {
		const pi = await startPi();
		await pi.prompt(
			"Goal.",
			[write("z/old", "todo a todo\nTODO\r\ntodo b\r\ntodo c"), write("new", "\ntodo d")],
			"Done.",
		);
		const search = (args) => pi.call("notes_search_contents", { query: "todo", ...args });
		const old = {
			path: "/root/notes/z/old",
			matches: [
				{ line: 1, text: "todo a todo" },
				{ line: 3, text: "todo b" },
			],
		};
		expect(await search({ path_prefix: "z/", max_matches_per_file: 2 })).toEqual({
			files: [{ ...old, remaining: 1, next_cursor: 2 }],
		});
		expect((await search({ cursor: 2 })).files.map(({ matches }) => matches)).toEqual([
			[{ line: 4, text: "todo c" }],
			[{ line: 2, text: "todo d" }],
		]);
		expect(await search({ recent_file_first: true, max_files: 1 })).toMatchObject({
			files: [{ path: "/root/notes/new" }],
			remaining: 1,
		});
	});

	test("have their bloat warning in the listing and in get_context_remaining", async () => {
		const pi = await startPi({ settings: { tokenBudget: { notesMaxFileBytes: 1600 } } });
		await pi.call("notes_write_file", { path: "a", text: "x".repeat(100) });
		expect(await pi.call("notes_list_files_by_prefix")).not.toHaveProperty("warning");
		await pi.call("notes_append_to_file", { path: "a", text: "x" });
		expect((await pi.call("notes_list_files_by_prefix")).warning).toContain('"a" is 101 bytes');
		expect(await pi.call("get_context_remaining")).toEqual({
			tokens_left: expect.any(Number),
			tokens_to_fence: expect.any(Number),
			tokens_to_hard_trigger: null,
			window_id: "w1",
			agent_name: "/root",
			task: pi.session.sessionId,
			agents: ["/root"],
			warning: expect.stringContaining("101 bytes"),
		});
	});
});

describe("history", () => {
	async function startWithHistory(options) {
		const dotted = (api) => {
			api.registerTool({
				name: "db.query",
				description: "Query.",
				parameters: { type: "object", properties: {} },
				execute: async () => ({ content: [{ type: "text", text: "rows" }] }),
			});
			api.on(
				"before_agent_start",
				({ prompt }) => prompt === "Goal." && { message: { customType: "tickets", content: "ticket" } },
			);
		};
		const pi = await startPi({ extensions: [dotted], ...options });
		const first = { text: "Starting.", calls: [write("a", "private"), result("alpha")] };
		await pi.prompt({ text: "Goal.", images: [PIXEL] }, first, roll, call("db.query"), "Done.");
		return pi;
	}

	test("lists windows", async () => {
		const pi = await startWithHistory();
		expect(await pi.call("history_list_windows", { agent_name: "/root" })).toEqual({
			windows: [
				{ window_id: "w1", item_count: 4 },
				{ window_id: "w2", item_count: 4 },
			],
		});
		const page = await pi.call("history_list_windows", { limit: 1, recent_first: true });
		expect(page).toMatchObject({ windows: [{ window_id: "w2" }], remaining: 1 });
		expect(
			(await pi.call("history_list_windows", { recent_first: true, cursor: page.next_cursor })).windows,
		).toMatchObject([{ window_id: "w1" }]);
	});

	test("lists items without our own calls, by every filter", async () => {
		const pi = await startWithHistory({ settings: { tokenBudget: { historyItemPreviewChars: 30 } } });
		const list = (args) => pi.call("history_list_items", args);
		expect((await list({ window_id: "w1" })).items).toMatchObject([
			{ role: "user", truncated_content: "Goal.", chars: 5, image_count: 1 },
			{ role: "developer", source: "tickets" },
			{ role: "assistant", truncated_content: "Starting.\n\nemit\ntext: alpha" },
			{ role: "tool", source: "emit", truncated_content: "alpha" },
		]);
		expect(previews(await list({ role: "assistant", recent_first: true, limit: 2, max_chars_per_item: 3 }))).toEqual([
			"ok",
			"Don",
		]);
		expect(previews(await list({ tool_namespace: "db" }))).toEqual(["db.query", "rows"]);
		expect(previews(await list({ tool_name: "query", role: "tool" }))).toEqual(["rows"]);
		expect(previews(await list({ tool_name: "query", tool_namespace: "functions" }))).toEqual([]);
		expect(previews(await list({ tool_name: "write_file", role: "assistant" }))).toEqual([
			"Starting.\nnotes_write_file\npat",
		]);
		const own = await list({ tool_namespace: "history", role: "assistant" });
		expect(own.items).toHaveLength(6);
	});

	test("searches by every filter, and only our own call is hidden in a message", async () => {
		const pi = await startWithHistory();
		const roles = async (query, args) =>
			(await pi.call("history_search_contents", { query, ...args })).items.map(({ role }) => role);
		expect(await roles("alpha")).toEqual(["assistant", "tool"]);
		expect(await roles("Alpha")).toEqual([]);
		expect(await roles("alpha", { recent_first: true, limit: 1 })).toEqual(["tool"]);
		expect(await roles("alpha", { window_id: "w2" })).toEqual([]);
		expect(
			await roles("alpha", { role: "tool", tool_name: "emit", tool_namespace: "functions", agent_name: "/root" }),
		).toEqual(["tool"]);
		expect(await roles("private")).toEqual([]);
		expect(await roles("private", { tool_name: "notes_write_file" })).toEqual(["assistant"]);
	});

	test.each(["日本語のテキスト", "foo(bar[0])", 'C:\\Users\\me\\"a b".txt', "line one\nline two"])(
		"finds %j in an argument, without echoes, and its region reads it back",
		async (query) => {
			const pi = await startPi();
			await pi.prompt(
				"Goal.",
				call("emit", { tokens: 1, edits: [{ old: `${"😀".repeat(500)}${query}${filler(500)}` }] }),
				"Done.",
			);
			await pi.call("history_search_contents", { query });
			const { items } = await pi.call("history_search_contents", { query });
			expect(items).toMatchObject([{ truncated_content: expect.stringContaining(query), more_matches_in_item: false }]);
			const [
				{
					matches: [{ start, end }],
					...region
				},
			] = items[0].regions;
			const page = await pi.call("history_read_item", at(items[0], region));
			expect([...page.text].slice(start - region.offset_chars, end - region.offset_chars).join("")).toBe(query);
		},
	);

	test("reaches every item of a long window in bounded pages", async () => {
		const pi = await startPi();
		await pi.prompt(
			"Goal.",
			Array.from({ length: 300 }, (_, index) => emit(120, `common-${index}`)),
			roll,
			"Done.",
		);
		for (const [tool, args] of [["history_list_items"], ["history_search_contents", { query: "common" }]]) {
			const ids = new Set();
			for (let page = { next_cursor: 0 }; "next_cursor" in page; ) {
				page = await pi.call(tool, { ...args, window_id: "w1", role: "tool", limit: 999, cursor: page.next_cursor });
				expect(JSON.stringify(page).length).toBeLessThanOrEqual(6000);
				for (const { item_id } of page.items) ids.add(item_id);
				expect(ids.size + (page.remaining ?? 0)).toBe(300);
			}
		}
	});

	test("returns an old image as an image, or a line about it to a text-only model", async () => {
		const pi = await startWithHistory({ models: [{ id: "plain", contextWindow: 200_000, input: ["text"] }] });
		const [item] = (await pi.call("history_list_items", { role: "user" })).items;
		expect([await pi.call("history_read_item", at(item)), results(pi.request)[0].images]).toEqual([
			{ text: "Goal.", total_chars: 5 },
			1,
		]);
		await pi.setModel("plain");
		expect((await pi.call("history_read_item", at(item))).images).toBe(
			"1 image not shown: this model takes text only.",
		);
	});

	test("keeps a lone surrogate from spoiling its record", async () => {
		const pi = await startPi();
		await pi.prompt("half \ud83d here", [write("a", "half \ude00"), roll], "Done.");
		expect(previews(await pi.call("history_search_contents", { query: "half" }))).toEqual(["half \ufffd here"]);
		expect((await pi.call("notes_read_file", { path: "a" })).text).toBe("half \ufffd");
	});

	test.each([
		["full", "history_read_item"],
		["simple", "history_read"],
	])("five large reads just under the fence fit the window (%s)", async (set, tool) => {
		const pi = await startPi({ api: "openai-completions", window: 32_768, entries: [set] });
		await pi.prompt("Goal.", [emit(50_000), roll], "Done.");
		const [, window_id, item_id] = text(pi.request).match(/(w1) item (\w+) \(emit\)/);
		const reads = Array(5).fill(call(tool, { window_id, item_id, limit_chars: 12_000 }));
		const [, , read] = await pi.prompt("Read.", emit(12_000), reads, "Done.");
		expect([0, 1, 2, 3, 4].map((index) => json(read, index).next_offset_chars > 0)).toEqual(Array(5).fill(true));
		expect([read.refused, read.maxOutput > 1000]).toEqual([undefined, true]);
	});
});

test("with the full set, the request's copy of each recoverable message ends in its id", async () => {
	const pi = await startPi();
	await pi.session.executeBash("echo shell");
	await pi.prompt("Goal.", [result("same"), result("same"), write("a", "b")], "Done.");
	const ids = pi
		.branch()
		.filter(({ message }) => /user|bash/.test(message?.role) || message?.toolName === "emit")
		.map(({ id }) => id);
	const marks = pi.request.messages.map((message) => message.text.match(/\n\[id: (\w+)\]$/)?.[1]);
	expect(marks).toEqual([ids[0], ids[1], undefined, ids[2], ids[3], undefined]);
	expect(pi.request.messages[0].text).toMatch(/^\[Context window w1, agent \/root, about 179000 tokens\]\n/);
	expect(readFileSync(pi.file, "utf8")).not.toMatch(/\[id: \w/);
	const simple = await startSimple();
	await simple.prompt("Goal.", result("plain"), "Done.");
	expect(simple.request.messages.map((message) => message.text)).toEqual([
		expect.stringMatching(/tokens\]\nGoal\.$/),
		"",
		"plain",
	]);
});

test.each([
	["notes_write_file", { path: "a", text: "x".repeat(101) }, /Nothing was saved.*101 bytes.*limit is 100.*shorter/],
	["notes_append_to_file", { path: "a", text: "x".repeat(94) }, /Nothing was saved.*101 bytes/],
	["notes_write_file", { path: "a" }, /text is missing/],
	["notes_write_file", { path: "a", text: null }, /text is missing/],
	["notes_write_file", { path: "a", text: "", mode: "append" }, /Unknown argument "mode".*takes path, text/],
	...["", "a//b", "./a", "a/../b", "a/"].map((path) => ["notes_write_file", { path, text: "" }, /Give a plain path/]),
	...["a\\b", "a\0"].map((path) => ["notes_write_file", { path, text: "" }, /Separate its parts with/]),
	["notes_write_file", { path: "é".repeat(513), text: "" }, /at most 512 characters/],
	["notes_write_file", { path: "/tmp/a", text: "" }, /such as \/root\/notes\/plan.md/],
	["notes_write_file", { path: "/root/other/notes/a", text: "" }, /no agent \/root\/other.*Use one of: \/root/],
	["notes_read_file", { path: "b" }, /no note at.*notes_list_files_by_prefix/],
	["notes_read_file", { path: "a", start_line: 0 }, /Lines count from 1/],
	["notes_read_file", { path: "a", start_line: 3 }, /the note has 2/],
	["notes_read_file", { path: "a", start_line: 2, stop_line: 1 }, /in order/],
	["notes_read_file", { path: "a", offset_chars: 8 }, /has 7 characters. Choose a smaller/],
	["notes_read_file", { path: "a", offset_chars: -1 }, /offset_chars cannot be negative/],
	["notes_read_file", { path: "a", limit_chars: 0 }, /limit_chars must be at least 1/],
	["notes_read_file", { path: "a", limit_chars: "many" }, /limit_chars must be a whole number/],
	["notes_write_file", { path: "a", text: { plan: 1 } }, /text must be a string/],
	["history_list_items", { recent_first: "yes" }, /recent_first must be true or false/],
	["notes_list_files_by_prefix", { prefix: "../" }, /Give a plain path/],
	["notes_list_files_by_prefix", { file_order: "newest" }, /file_order must be one of ascending, descending/],
	["notes_search_contents", { query: "" }, /query is empty/],
	["history_search_contents", { query: "x".repeat(2001) }, /at most 2000 characters/],
	["history_list_items", { window_id: "w9" }, /Use one of w1 to w2/],
	["history_list_items", { agent_name: "helper" }, /no agent \/root\/helper/],
	["history_list_windows", { agent_name: "Root!" }, /not an agent name/],
	["history_read_item", { window_id: "w1", item_id: "nope" }, /no item "nope".*history_search_contents/],
	["history_read_item", { window_id: "w2", item_id: "first" }, /is in window w1. Call again/],
	["new_context", { reason: "full" }, /takes no arguments/],
])("%s %j is refused with its next move, and changes nothing", async (name, args, error) => {
	const pi = await startPi({ settings: { tokenBudget: { notesMaxFileBytes: 100 } } });
	await pi.prompt("Goal.", [write("a", "one\ntwo"), roll], "Done.");
	const item_id =
		args.item_id === "first" ? pi.branch().find(({ message }) => message?.role === "user").id : args.item_id;
	const stored = () => pi.branch().filter(({ type }) => type !== "message").length;
	const before = stored();
	expect(await pi.call(name, { ...args, ...(item_id && { item_id }) })).toEqual({
		error: expect.stringMatching(error),
	});
	expect([pi.branch().at(-2).message.isError, stored()]).toEqual([true, before]);
});

test("docs/tools.md lists exactly the tools and arguments that the model is given", async () => {
	const pi = await startPi({ tools: ["notes_*", "history_*", "*context*"] });
	await pi.prompt("Hello.", "Hi.");
	const declared = pi.request.tools.map(({ name, parameters: { properties, required = [] } }) => [
		name,
		Object.keys(properties)
			.map((key) => (required.includes(key) ? `${key}*` : key))
			.sort(),
	]);
	const rows = readFileSync(new URL("../../docs/tools.md", import.meta.url), "utf8").matchAll(
		/^\| `(\w+)` \|([^|\n]*)\|[^|\n]*\|$/gm,
	);
	const documented = [...rows].map(([, name, cell]) => [
		name,
		[...cell.matchAll(/`(\w+)`(\\\*)?/g)].map(([, key, star]) => key + (star ? "*" : "")).sort(),
	]);
	expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(declared));
	expect(declared).toHaveLength(15);
});
