/** A history large enough to be loaded on another thread, while a batch of searches waits. */

import { expect, test } from "vitest";
import { call, json, roll, startPi } from "../../harness/pi.mjs";
import { dice } from "../../harness/random.mjs";

const WORDS = ["const", "Value", "ÉTÉ", "été", "日本語", "😀", "a\r\nb", '"quoted"', "back\\slash"];
const { between, pick } = dice("packed");
const texts = Array.from({ length: 90 }, (_, index) => {
	const line = `${pick(WORDS)} ${index === 7 ? "\u212aelvin" : pick(WORDS)} name_${between(0, 60)};\n`;
	return `<start ${index}>${line.repeat(index === 40 ? 20_000 : between(3, 1500))}<end ${index}>`;
});
const pieces = Array.from({ length: 12 }, () => [...pick(texts)].splice(between(0, 20), between(5, 20)).join(""));
const queries = [...WORDS, ...pieces, "<end 40>", "<END 9>", "<end 89>", "<end 3><start 4>", "kelvin", "absent"];

const show = {
	name: "show",
	label: "show",
	description: "Returns one of the texts.",
	parameters: { type: "object", properties: { index: { type: "number" } } },
	execute: async (_id, { index }) => ({ content: [{ type: "text", text: texts[index] }] }),
};

test.each([
	["full", undefined],
	["simple", "memory"],
])("a search of megabytes agrees with a plain scan (%s, %s)", async (set, session) => {
	const pi = await startPi({ entries: [set], window: 10_000_000, session, customTools: [show] });
	await pi.prompt("Go.", [...texts.map((_, index) => call("show", { index })), roll], "Done.");
	const ids = pi.branch().flatMap(({ id, message }) => (message?.toolName === "show" ? id : []));

	const [tool, flags, more] =
		set === "full" ? ["history_search_contents", "u", { recent_first: true }] : ["history_search", "iu"];
	await pi.prompt(
		"Go.",
		queries.map((query) => call(tool, { query, ...more })),
		"Done.",
	);
	for (const [index, query] of queries.entries()) {
		const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
		const expected = ids.filter((_, at) => pattern.test(texts[at])).reverse();
		const { items, remaining = 0 } = json(pi.request, index);
		expect(items.length + remaining, query).toBe(expected.length);
		expect(
			items.map((row) => row.item_id),
			query,
		).toEqual(expected.slice(0, items.length));
	}
});

test("Esc ends the wait for history to load, and the next search has all of it", async () => {
	let isImpatient = true;
	const pressEsc = (api) =>
		api.on("tool_call", ({ toolName }, ctx) => {
			if (isImpatient && toolName === "history_search_contents") setImmediate(() => ctx.abort());
		});
	const pi = await startPi({ window: 10_000_000, customTools: [show], extensions: [pressEsc] });
	await pi.prompt("Go.", [...texts.map((_, index) => call("show", { index })), roll], "Done.");
	await pi.prompt("Search.", call("history_search_contents", { query: "absent" }));
	const { message } = pi.branch().findLast(({ message }) => message?.role === "toolResult");
	expect(message.isError).toBe(true);
	expect(message.content[0].text).toContain("aborted");

	isImpatient = false;
	expect((await pi.call("history_search_contents", { query: "<end 89>" })).items).toHaveLength(1);
});
