/** A team whose sessions folder is moved or copied. */

import { copyFileSync, cpSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { json, roll, search, startPi, text, write } from "../../harness/pi.mjs";
import { startAgent, startBelow } from "./agents.mjs";
import { agentOf, launch, startTeam } from "./subagents.mjs";
import { append, filesHolding, read, status } from "./tools.mjs";

const copyFolder = (from, to) => cpSync(from, to, { recursive: true });
const contentsOf = (folder) => filesHolding(folder, "").map((file) => [file, readFileSync(file, "base64")]);

test.each([
	["moved", renameSync],
	["copied", copyFolder],
])("a sessions folder that is %s keeps its team", async (_name, transfer) => {
	const team = await startTeam();
	team.play("root", write("plan.md", "Plan."), launch("child"), "Done.");
	const child = team.play("child", write("own.md", "Mine."), "Child's first answer.");
	await team.run(["-p", "Goal."]);
	const name = agentOf(child);
	const before = contentsOf(team.sessions);
	const [rootFile] = team.files();
	const childFile = filesHolding(team.sessions, `"agent":"${name}"`).find((file) => file !== rootFile);
	const folder = join(team.directory, "elsewhere");
	transfer(team.sessions, folder);
	const resume = (file) =>
		team.run(["--session-dir", folder, "--session", file.replace(team.sessions, folder), "-p", "Go on."]);

	const resumed = team.play(
		"child",
		[status, append("/root/notes/plan.md", " Seen."), append("own.md", " Still mine."), roll],
		search("Goal.", "/root"),
		"Child's second answer.",
	);
	expect(await resume(childFile)).toMatchObject({ stderr: "", code: 0 });
	expect(agentOf(resumed)).toBe(name);
	expect(text(resumed[1]), "the child's own messages stay its own").not.toContain("background");
	expect(json(resumed[2]).items).toHaveLength(1);

	const root = team.play(
		"root",
		[read("plan.md"), read(`${name}/notes/own.md`), search("Child's second answer.", name)],
		append(`${name}/notes/own.md`, " Queued."),
		launch("next"),
		status,
		"Done.",
	);
	const next = team.play("next", read(`${name}/notes/own.md`), "Answer.");
	expect(await resume(rootFile)).toMatchObject({ stderr: "", code: 0 });
	expect(json(root[1], 0).text).toBe("Plan. Seen.");
	expect(json(root[1], 1).text).toBe("Mine. Still mine.");
	expect(json(root[1], 2).items).toHaveLength(1);
	expect(json(next[1]).text).toBe("Mine. Still mine. Queued.");
	expect(json(root[4]).agents).toEqual(["/root", name, agentOf(next)]);
	if (transfer === copyFolder) expect(contentsOf(team.sessions)).toEqual(before);
});

test.each([
	["the root's own task", () => undefined],
	["a task that the host put in the folder", (folder) => ({ runId: "run", taskDir: join(folder, "tasks/one") })],
])("an SDK team follows two moves, with %s", async (_name, taskIn) => {
	const { directory } = await startPi({ entries: [] });
	const [first, second, third] = ["sessions", "second", "third"].map((name) => join(directory, name));
	const root = await startAgent(taskIn(first), { directory });
	await root.prompt("Goal.", "Done.");
	const stored = await startBelow(root, "stored", { directory });
	const journaled = await startBelow(root, "journaled", { session: "memory" });
	for (const pi of [stored, journaled]) await pi.prompt("Goal.", write("a.md", "Kept."), "Done.");
	for (const pi of [root, stored, journaled]) await pi.runtime.dispose();

	for (const [from, to] of [
		[first, second],
		[second, third],
	]) {
		renameSync(from, to);
		for (const { file } of [root, stored]) {
			const pi = await startAgent(undefined, { directory, session: file.replace(first, to) });
			for (const name of ["stored", "journaled"]) {
				expect(await pi.call("notes_read_file", { path: `/root/${name}/notes/a.md` })).toMatchObject({ text: "Kept." });
			}
			await pi.runtime.dispose();
		}
	}
});

test("a child's file that is copied without its task goes on alone, and one that is moved keeps its place", async () => {
	const root = await startAgent();
	await root.prompt("Goal.", "Done.");
	const child = await startBelow(root, "child");
	await child.prompt("Goal.", write("a.md", "Original."), "Done.");
	await child.runtime.dispose();
	const noteOfChild = async () => (await root.call("notes_read_file", { path: "/root/child/notes/a.md" })).text;

	const copyFile = join(child.directory, "copy.jsonl");
	copyFileSync(child.file, copyFile);
	const copy = await startAgent(undefined, { session: copyFile });
	await copy.prompt("Go on.", write("a.md", "Copy."), "Done.");
	expect(copy.notices).toEqual([expect.stringContaining(`It is a copy of ${child.file}`)]);
	expect(await noteOfChild()).toBe("Original.");

	const movedFile = join(child.directory, "moved.jsonl");
	renameSync(child.file, movedFile);
	const moved = await startAgent(undefined, { session: movedFile });
	await moved.prompt("Go on.", write("a.md", "Moved."), "Done.");
	expect(await noteOfChild()).toBe("Moved.");
});
