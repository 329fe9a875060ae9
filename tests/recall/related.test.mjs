import { describe, expect, test } from "vitest";
import { call, filler, roll, startPi } from "../../harness/pi.mjs";

const output = (text) => call("emit", { text });

/** A Pi in which each text was said, with enough between them that none is another's neighbour. */
async function having(...texts) {
	const pi = await startPi();
	for (const text of texts) {
		await pi.prompt(text, "Noted.");
		await pi.prompt("Next.", "Noted.");
	}
	return pi;
}

async function related(pi, query, filters) {
	const result = await pi.call("history_search_contents", { query, ...filters });
	expect(result.items).toEqual([]);
	return result.related;
}

const previews = async (...args) => (await related(...args)).map((row) => row.truncated_content);

describe("a query with no literal match finds", () => {
	const SAID = [
		"The deploy failed with Connection Refused.",
		"We are migrating the invoices tonight.",
		"Call parseHTTPResponse first.",
		"Raise MAX_RETRY_COUNT to 9.",
		"It lives in src/billing/tax-rates.ts now.",
		"数据库连接超时了，请重试。",
		"設定ファイルを読み込めません。",
		"Откройте Журнал событий.",
		"Set the sidebar bg in the cfg.",
	];

	test.each([
		["another case", "connection refused", 0],
		["another word order", "Refused Connection", 0],
		["other forms of its words", "invoice migration", 1],
		["the parts of a camel-case name", "http response parse", 2],
		["a snake-case name by its camel case", "maxRetryCount", 3],
		["the parts of a path", "billing rates", 4],
		["Chinese", "连接数据库", 5],
		["Japanese", "ファイルの設定", 6],
		["another case outside ASCII", "журнал откройте", 7],
		["words that code shortens", "background configuration", 8],
	])("%s", async (_, query, index) => {
		expect((await previews(await having(...SAID), query))[0]).toBe(SAID[index]);
	});

	test("nothing, if the history has none of its words", async () => {
		expect(await related(await having(...SAID), "zebra xylophone")).toEqual([]);
	});
});

test("a literal match leaves no room for related ones", async () => {
	const pi = await having("red apple", "apple, red");
	const result = await pi.call("history_search_contents", { query: "red apple" });
	expect(result.items).toHaveLength(1);
	expect(result.related ?? []).toEqual([]);
});

test("words that stand together beat the same words far apart", async () => {
	const padding = "lorem ipsum dolor ".repeat(10);
	const pi = await having(`Stale Lock File ${padding}${padding}`, `Stale ${padding}Lock ${padding}File`);
	expect((await previews(pi, "stale lock file"))[0]).toMatch(/^Stale Lock File/);
});

test("an answer is found by the words of its question", async () => {
	const pi = await having("Unrelated.");
	await pi.prompt("Which port does staging use?", "It is 8443.");
	expect((await previews(pi, "staging port")).slice(0, 2)).toEqual(["Which port does staging use?", "It is 8443."]);
});

test("filters apply before the limit", async () => {
	const pi = await startPi();
	await pi.prompt("Check the Disk Quota.", output("Quota of the disk: 80%"), roll, "Checked.");
	for (let count = 0; count < 25; count++) await pi.prompt("Disk Quota", "Disk Quota");
	const rows = (filters) => related(pi, "quota disk", filters);
	expect(await rows()).toHaveLength(10);
	expect(await rows({ limit: 3 })).toHaveLength(3);
	expect(await rows({ role: "tool" })).toMatchObject([{ truncated_content: "Quota of the disk: 80%" }]);
	expect((await rows({ tool_name: "emit" })).map((row) => row.source)).toEqual(["emit", "emit"]);
	expect(new Set((await rows({ window_id: "w1" })).map((row) => row.window_id))).toEqual(new Set(["w1"]));
});

test("a long record shows its best passage, and its region reads it", async () => {
	const pi = await startPi();
	const wanted = "Error: the Certificate has Expired";
	await pi.prompt(`A certificate. 😀\n${filler(5000)}\n${wanted}\n${filler(5000)}\nExpired.`, "Noted.");
	const [{ window_id, item_id, truncated_content, regions }] = await related(pi, "expired certificate error");
	expect(truncated_content).toContain(wanted);
	const { offset_chars, limit_chars } = regions[0];
	expect((await pi.call("history_read_item", { window_id, item_id, offset_chars, limit_chars })).text).toContain(
		wanted,
	);
});

test("ten long records fit the cap", async () => {
	const pi = await having(...Array.from({ length: 12 }, () => `"Quoted"\t"Path"\n`.repeat(200)));
	const result = await pi.call("history_search_contents", { query: "path quoted" });
	expect(result.related).toHaveLength(10);
	expect(JSON.stringify(result).length).toBeLessThanOrEqual(6000);
});

test("records added after a search are found, and the search itself is not", async () => {
	const pi = await having("Unrelated.");
	expect(await related(pi, "walrus purple")).toEqual([]);
	expect(await related(pi, "purple walrus")).toEqual([]);
	await pi.prompt("A Purple Walrus.", "Noted.");
	expect((await previews(pi, "walrus purple"))[0]).toBe("A Purple Walrus.");
});

test("a history too large to index at once is searched whole", async () => {
	const pi = await startPi({ window: 2_000_000 });
	await pi.prompt("First Needle.", call("emit", { tokens: 400_000 }), "Last Thimble.");
	expect((await previews(pi, "needle first"))[0]).toBe("First Needle.");
	expect((await previews(pi, "thimble last"))[0]).toBe("Last Thimble.");
});

test("after /tree, only the new branch is searched", async () => {
	const pi = await having("Unrelated.");
	const fork = pi.branch().at(-1).id;
	await pi.prompt("Use the Postgres Driver.", "Noted.");
	expect((await previews(pi, "driver postgres"))[0]).toBe("Use the Postgres Driver.");
	await pi.session.navigateTree(fork);
	await pi.prompt("Use the Sqlite Driver.", "Noted.");
	const found = await previews(pi, "driver postgres");
	expect(found[0]).toBe("Use the Sqlite Driver.");
	expect(found.join()).not.toContain("Postgres");
});
