/** What the agents of a task see of each other, and what other sessions do not. */

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { emit, isFenced, json, results, roll, search, startPi, text, windowOf, write } from "../../harness/pi.mjs";
import { startAgent, startBelow, startPair } from "./agents.mjs";
import { append, filesHolding, read } from "./tools.mjs";

const noteOf = async (pi, path) => (await pi.call("notes_read_file", { path })).text;

test.each([
	["a session file", {}],
	["a journal", { session: "memory" }],
])("%s shows a working agent up to its last stored entry", async (_kind, options) => {
	const [root, child] = await startPair(options);
	const seen = [];
	const look = (query, step) => async () => {
		seen.push((await root.call("history_search_contents", { agent_name: "child", query })).items.length);
		return step;
	};
	await child.prompt("The task.", look("The task.", emit(5, "result")), look("result ends", "The end."));
	await look("The end.")();
	expect(seen).toEqual([1, 1, 1]);
});

test("another agent's write is visible at once, and lands at the owner's next step", async () => {
	const [root, child] = await startPair();
	const third = await startBelow(root, "third");
	await root.prompt("Goal.", write("plan.md", "One."), "Done.");
	await child.prompt("Goal.", append("/root/notes/plan.md", " Second."), "Done.");
	expect(await noteOf(third, "/root/notes/plan.md")).toBe("One. Second.");
	expect(readFileSync(root.file, "utf8")).not.toContain("Second.");

	await root.prompt("Go on.", append("plan.md", " Three."), roll, "Done.");
	expect(text(root.request)).toContain("One. Second. Three.");
	expect(await noteOf(third, "/root/notes/plan.md")).toBe("One. Second. Three.");
	expect(filesHolding(root.task().context.taskDir, "Second.")).toEqual([]);
	const copy = join(root.directory, "copy.jsonl");
	copyFileSync(root.file, copy);
	expect(await noteOf(await startAgent(undefined, { session: copy }), "plan.md")).toBe("One. Second. Three.");
});

test("a fenced agent cannot reach the others, and their write is not its checkpoint", async () => {
	const [root, child] = await startPair({ settings: { tokenBudget: { hardRolloverUsedTokens: 10_000 } } });
	const across = [write("/root/notes/a.md", "x"), append("/root/notes/a.md", "x"), read("/root/notes/a.md")];
	const [, fenced, blocked, fresh] = await child.prompt(
		"Goal.",
		emit(9000),
		async () => {
			await root.prompt("Goal.", write("/root/child/notes/hint.md", "A hint."), "Done.");
			return [...across, search("Goal", "/root")];
		},
		write("/root/child/notes/own.md", "Saved."),
		"Done.",
	);
	expect(isFenced(fenced)).toBe(true);
	expect(results(blocked).map(({ text }) => text)).toEqual(Array(4).fill(expect.stringContaining("Not run")));
	expect([blocked, fresh].map(windowOf)).toEqual([1, 2]);
	expect(text(fresh)).toContain("A hint.");
	expect((await root.call("notes_list_files_by_prefix")).files).toEqual([]);
});

test("a damaged task directory costs the root its team, but not its notes or its rollovers", async () => {
	const root = await startAgent();
	await root.prompt("Goal.", "Done.");
	const { taskDir } = root.task().context;
	mkdirSync(taskDir, { recursive: true });
	writeFileSync(join(taskDir, "task.db"), "This is no database.");
	await root.prompt("Go on.", [write("a.md", "Still saved."), roll], search("x", "child"), "Done.");
	expect(windowOf(root.request)).toBe(2);
	expect(text(root.request)).toMatch(/Still saved\.[\s\S]*could not be listed/);
	expect(json(root.request).error).toContain(`Cannot open the task in ${taskDir}`);
	expect(root.notices).toEqual([expect.stringContaining("Cannot open the task")]);
});

test("an unrelated session, and the person's fork of a root or a child, are tasks of their own", async () => {
	const [root, child] = await startPair();
	for (const pi of [root, child]) await pi.prompt("Goal.", write("a.md", "Mine."), roll, "Done.");
	const { runId } = root.task().context;
	const unrelated = await startPi({ directory: root.directory });
	const forks = [];
	for (const { file } of [root, child]) {
		const pi = await startPi({ directory: root.directory, session: file });
		expect((await pi.call("get_context_remaining")).task).toBe(runId);
		await pi.runtime.fork(pi.session.sessionManager.getLeafId(), { position: "at" });
		expect(await noteOf(pi, "/root/notes/a.md")).toBe("Mine.");
		expect(pi.request.messages[0].text).toContain("agent /root,");
		forks.push(pi);
	}
	for (const pi of [unrelated, ...forks]) {
		const status = await pi.call("get_context_remaining");
		expect(status).toMatchObject({ task: pi.session.sessionId, agent_name: "/root", agents: ["/root"] });
		expect((await pi.call("history_list_items", { agent_name: "child" })).error).toMatch(/Use one of: \/root\.$/);
	}
});
