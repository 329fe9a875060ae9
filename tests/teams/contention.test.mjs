import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { placeBelow, startAgent, startBelow } from "./agents.mjs";
import { run } from "./tools.mjs";

const [WRITERS, LINES] = [8, 500];
const upTo = (count) => [...Array(count).keys()];

function startWriter(root, name) {
	const args = [JSON.stringify(placeBelow(root, name)), join(root.directory, name), LINES];
	const child = spawn(process.execPath, [join(import.meta.dirname, "writer.mjs"), ...args], {
		stdio: ["pipe", "pipe", "inherit"],
	});
	const lines = createInterface(child.stdout);
	const closed = once(child, "close");
	const writer = { name, child, lines, closed, ready: Promise.race([once(lines, "line"), closed]), acknowledged: 0 };
	lines.on("line", (line) => {
		if (line !== "ready") writer.acknowledged++;
	});
	onTestFinished(() => child.kill("SIGKILL") && closed);
	return writer;
}

test("eight processes append to one note, while one is killed and the owner lands their writes", async () => {
	const settings = { tokenBudget: { maxToolOutputChars: 100_000 } };
	const root = await startAgent(undefined, { settings });
	await root.prompt("Goal.", "Done.");
	const writers = upTo(WRITERS).map((index) => startWriter(root, `w${index}`));
	await Promise.all(writers.map(({ ready }) => ready));
	const [victim] = writers;
	victim.lines.on("line", (line) => line === "100" && victim.child.kill("SIGKILL"));
	for (const { child } of writers) child.stdin[child === victim.child ? "write" : "end"]("go\n");

	// The owner works through the first half, so the rest stays queued.
	let own = 0;
	const isUnderWay = ({ child }) => child.exitCode === null && child.signalCode === null;
	while (writers.some((writer) => isUnderWay(writer) && writer.acknowledged < LINES / 2)) {
		// However slow the others are, the note stays within one page.
		if (own < LINES) await run(root, "notes_append_to_file", { path: "log.md", text: `root ${own++}\n` });
		else await run(root, "get_context_remaining", {});
		await setImmediate();
	}
	const ends = await Promise.all(writers.map(({ closed }) => closed));
	expect(ends).toEqual([[null, "SIGKILL"], ...Array(WRITERS - 1).fill([0, null])]);

	const late = await startBelow(root, "late", { settings });
	await run(late, "notes_append_to_file", { path: "/root/notes/log.md", text: "late 0\n" });
	const { text } = await run(late, "notes_read_file", { path: "/root/notes/log.md" });
	const numbers = (name) => text.match(new RegExp(`(?<=^${name} )\\d+$`, "gm")).map(Number);
	// The kill may fall between a write and its acknowledgement.
	expect(numbers(victim.name)).toBeOneOf([upTo(victim.acknowledged), upTo(victim.acknowledged + 1)]);
	for (const { name } of writers.slice(1)) expect(numbers(name), name).toEqual(upTo(LINES));
	expect([numbers("root"), numbers("late")]).toEqual([upTo(own), [0]]);
	await root.reopen();
	expect((await run(root, "notes_read_file", { path: "log.md" })).text).toBe(text);
});
