/** Each kind of child that pi-subagents starts. */

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, isFenced, json, last, roll, search, text, windowOf, write } from "../../harness/pi.mjs";
import { agentOf, launch, startTeam } from "./subagents.mjs";
import { append, filesHolding, read, status } from "./tools.mjs";

test("a foreground child and its own child share notes and history with the root, and roll over", async () => {
	const team = await startTeam();
	const root = team.play(
		"root",
		write("plan.md", "From the root.\n"),
		{ text: "Delegating now.", calls: [launch("child")] },
		() => [status, read("plan.md"), search("Child's answer", agentOf(child)), read(`${agentOf(nested)}/notes/n.md`)],
		"Done.",
	);
	const child = team.play(
		"child",
		[search("Delegating now.", "/root"), append("/root/notes/plan.md", "From the child.\n")],
		[call("bash", { command: "echo mixed" }), write("own.md", "Child's note."), roll],
		launch("nested"),
		"Child's answer.",
	);
	const nested = team.play(
		"nested",
		() => [read("/root/notes/plan.md"), read(`${agentOf(child)}/notes/own.md`), write("n.md", "Nested note.")],
		roll,
		"Nested answer.",
	);
	expect(await team.run(["-p", "A unique goal."])).toEqual({ stdout: "Done.\n", stderr: "", code: 0 });

	expect(agentOf(child)).toMatch(/^\/root\/agent_[0-9a-f]{10}$/);
	expect([root, child, nested].map((requests) => requests.map(windowOf).join(""))).toEqual(["1111", "1122", "112"]);
	expect(json(child[1]).items).toMatchObject([{ agent_name: "/root", role: "assistant" }]);
	expect(text(child[2])).toMatch(/in progress\]\n<user-\w+>\nTask: Play <child>[\s\S]*Child's note/);
	expect(text(child[2])).not.toContain("From the root");
	const plan = "From the root.\nFrom the child.\n";
	expect([json(nested[1]).text, json(nested[1], 1).text]).toEqual([plan, "Child's note."]);
	expect(last(child[3])).toContain("Nested answer.");
	expect(last(root[2])).toContain("Child's answer.");
	expect([0, 1, 2, 3].map((index) => json(root[3], index))).toMatchObject([
		{ agent_name: "/root", agents: ["/root", agentOf(child), agentOf(nested)] },
		{ text: plan },
		{ items: [{ agent_name: agentOf(child), window_id: "w2" }] },
		{ text: "Nested note." },
	]);
	expect(filesHolding(team.sessions, "A unique goal.")).toEqual(team.files());
	expect(filesHolding(team.taskDir(), "")).toEqual([join(team.taskDir(), "task.db")]);
	expect(filesHolding(team.taskDir(), "From the child.")).toEqual([]);
});

test("a forked child has its own copy of the notes, and the parent's messages as background", async () => {
	const team = await startTeam();
	const fork = (name) => launch(name, { options: { context: "fork" } });
	const root = team.play(
		"root",
		write("plan.md", "Shared."),
		fork("early"),
		roll,
		fork("late"),
		read("plan.md"),
		"Done.",
	);
	const steps = () => [append("plan.md", " Mine."), roll, read("/root/notes/plan.md"), "Fork's answer."];
	const [early, late] = ["early", "late"].map((name) => team.play(name, ...steps()));
	expect(await team.run(["-p", "Goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });

	const marks = (request) => text(request).match(/(?<=^\[User, w\d, )[a-z ]+/gm);
	expect([early, late].map((requests) => requests.map(windowOf).join(""))).toEqual(["1122", "2233"]);
	expect(marks(root[3])).toEqual(["in progress"]);
	expect(marks(late[0])).toEqual(["background"]);
	expect(text(late[0])).not.toContain("Carry on with the request in progress");
	expect(new Set([root, early, late].map(agentOf)).size).toBe(3);
	for (const requests of [early, late]) {
		expect(marks(requests[2])).toEqual(["background", "in progress"]);
		expect(text(requests[2])).toContain("Shared. Mine.\n");
		expect(json(requests[3]).text).toBe("Shared.");
	}
	expect(last(root[4])).toContain("Fork's answer.");
	expect(json(root[5]).text).toBe("Shared.");
});

test("a child in a worktree meets its own fence, and still answers", async () => {
	const team = await startTeam({ settings: { tokenBudget: { hardRolloverUsedTokens: 20_000 } } });
	const git = (...args) => execFileSync("git", args, { cwd: team.cwd, env: team.env, stdio: "pipe" });
	git("init");
	git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start");
	const root = team.play("root", launch("child", { worktree: true }), read("where.md"), "Done.");
	const large = call("bash", { command: "seq 100000 101999 | sed 's/$/ lorem ipsum dolor/'" });
	const child = team.play(
		"child",
		call("bash", { command: "pwd" }),
		(request) => write("/root/notes/where.md", last(request).split("\n")[0]),
		[large, large],
		write("own.md", "Checkpoint."),
		"Child's answer.",
	);
	expect(await team.run(["-p", "Goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });
	expect(json(root[2]).text).toMatch(/worktree/);
	expect(child.map(isFenced)).toEqual([false, false, false, true, false]);
	expect(child.map(windowOf)).toEqual([1, 1, 1, 1, 2]);
	expect(last(root[1])).toContain("Child's answer.");
	expect(root.map(windowOf)).toEqual([1, 1, 1]);
});

test("a detached child joins beside the ambient copy, and keeps its name when both it and the root resume", async () => {
	const team = await startTeam({ ambient: true });
	const first = team.play("root", write("plan.md", "Plan."), launch("child", { async: true }), "Waiting.", "Done.");
	const child = team.play(
		"child",
		read("/root/notes/plan.md"),
		[write("own.md", "Mine."), roll],
		"First answer.",
		read("own.md"),
		"Second answer.",
	);
	expect(await team.run(["-p", "Goal."])).toMatchObject({ stderr: "", code: 0 });
	expect(json(child[1]).text).toBe("Plan.");
	expect(last(first.at(-1))).toContain("First answer.");

	const [, id] = last(first[2]).match(/Async: helper \[(.+)\]/);
	const second = team.play(
		"root",
		append(`${agentOf(child)}/notes/own.md`, " Left while you slept."),
		call("subagent", { action: "resume", id, message: "Go on." }),
		"Waiting.",
		[status, search("Second answer.", agentOf(child))],
		"Done.",
	);
	expect(await team.run(["-c", "-p", "Again."])).toMatchObject({ stderr: "", code: 0 });
	expect(child.map(windowOf)).toEqual([1, 1, 2, 2, 2]);
	expect(json(child[4]).text).toBe("Mine. Left while you slept.");
	expect(json(second[4]).agents).toEqual(["/root", agentOf(child)]);
	expect(json(second[4], 1).items).toHaveLength(1);
});

test("a forked child whose allowlist hides our tools is not told to carry on with its parent's request", async () => {
	const team = await startTeam();
	team.play("root", roll, launch("fork", { agent: "scout", options: { context: "fork" } }), "Done.");
	const fork = team.play("fork", "Fork's answer.");
	await team.run(["-p", "Goal."]);
	expect(text(fork[0])).toMatch(/background[^\n]*\nGoal\./);
	expect(text(fork[0])).not.toMatch(/in progress|history_read/);
});
