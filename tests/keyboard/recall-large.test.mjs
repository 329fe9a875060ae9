import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { MB, SessionWriter, SHAPES, user, WINDOW_BYTES } from "../../bench/sessions.mjs";
import { startPi } from "../../harness/pi.mjs";

/** Far above what it takes, so that a busy machine passes, and far below what reading 100 MB takes. */
const LONGEST_STALL_MS = 400;

function writeSession(pi, megabytes) {
	mkdirSync(dirname(pi.file), { recursive: true });
	const writer = new SessionWriter(join(dirname(pi.file), "large.jsonl"));
	const header = { ...JSON.parse(readFileSync(writer.file, "utf8")), id: "large", cwd: pi.cwd };
	writeFileSync(writer.file, `${JSON.stringify(header)}\n`);
	writer.add([user("Feed the quokka.")]);
	for (const request of SHAPES.coding.requests()) {
		if (writer.bytes >= megabytes * MB) return;
		if (writer.windowBytes > WINDOW_BYTES) writer.compact();
		writer.add(request);
	}
}

/** What `work` gives, how long it takes, and the longest time for which it keeps the event loop waiting. */
async function timed(work) {
	const start = performance.now();
	let tick = start;
	let stall = 0;
	const onTick = () => {
		stall = Math.max(stall, performance.now() - tick);
		tick = performance.now();
	};
	const timer = setInterval(onTick, 1);
	const value = await work();
	clearInterval(timer);
	onTick();
	return { value, ms: Math.round(tick - start), stall: Math.round(stall) };
}

test.each([1, 100])("recalling and searching %i MB keeps the event loop live", async (megabytes) => {
	const pi = await startPi();
	writeSession(pi, megabytes);
	await pi.prompt("Hello.", "ok");
	const find = (query) => () => pi.call("history_search_contents", { query, agent_name: "/recalled/large" });
	const steps = {
		list: await timed(() => pi.command("/recall")),
		recall: await timed(() => pi.command("/recall large")),
		search: await timed(find("quokka")),
		"first ranked search": await timed(find("Quokkas feeding")),
	};
	await pi.reopen();
	steps["search after a reopen"] = await timed(find("quokka"));
	if (process.env.RECALL_TIMES) console.table(steps, ["ms", "stall"]);

	expect(steps.list.value).toContain("Feed the quokka.");
	expect(steps.search.value.items).toHaveLength(1);
	expect(steps["first ranked search"].value.related[0].truncated_content).toBe("Feed the quokka.");
	expect(steps["search after a reopen"].value.items).toHaveLength(1);
	for (const [name, { stall }] of Object.entries(steps)) expect(stall, name).toBeLessThan(LONGEST_STALL_MS);
});
