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
const result = (text, rest) => call("emit", { text, ...rest });

describe("the five tools", () => {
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

describe("history", () => {
	test("returns an old image as an image, or a line about it to a text-only model", async () => {
		const pi = await startPi({ models: [{ id: "plain", contextWindow: 200_000, input: ["text"] }] });
		await pi.prompt({ text: "Goal.", images: [PIXEL] }, roll, "Done.");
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
	["notes_write_file", { path: "a", text: null }, /text is missing/],
	["notes_write_file", { path: "a", text: "", mode: "append" }, /Unknown argument "mode".*takes path, text/],
	["notes_read_file", { path: "a", limit_chars: "many" }, /limit_chars must be a whole number/],
	["new_context", { reason: "full" }, /takes no arguments/],
])("%s %j is refused with its next move, and changes nothing", async (name, args, error) => {
	const pi = await startPi({ settings: { tokenBudget: { notesMaxFileBytes: 100 } } });
	await pi.prompt("Goal.", [write("a", "one\ntwo"), roll], "Done.");
	const stored = () => pi.branch().filter(({ type }) => type !== "message").length;
	const before = stored();
	expect(await pi.call(name, args)).toEqual({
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
