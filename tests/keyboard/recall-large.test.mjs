/** A large session is read and indexed off the thread that draws the TUI. */

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MB, SessionWriter, SHAPES, user, WINDOW_BYTES } from "../../bench/sessions.mjs";
import { startPi } from "../../harness/pi.mjs";
import { loadLibrary } from "../../scripts/native.mjs";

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

/** What `step` gives, after checking that it left a job to another thread. */
async function offThread(step) {
	const work = vi.spyOn(loadLibrary().library.Engine.prototype, "work");
	onTestFinished(() => work.mockRestore());
	work.mockClear();
	const value = await step();
	expect(work).toHaveBeenCalled();
	return value;
}

test("recalling a large session, ranking it and searching it after a reopen leave the event loop free", async () => {
	const pi = await startPi();
	writeSession(pi, 20);
	await pi.prompt("Hello.", "ok");
	const find = (query) => () => pi.call("history_search_contents", { query, agent_name: "/recalled/large" });
	expect(await pi.command("/recall")).toContain("Feed the quokka.");
	await offThread(() => pi.command("/recall large"));
	expect((await find("quokka")()).items).toHaveLength(1);
	expect((await offThread(find("Quokkas feeding"))).related[0].truncated_content).toBe("Feed the quokka.");
	await pi.reopen();
	expect((await offThread(find("quokka"))).items).toHaveLength(1);
});
