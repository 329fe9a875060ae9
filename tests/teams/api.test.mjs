/** `pi-rollover/api`: building a team, and what it refuses. */

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createTokenBudgetExtension, getTokenBudgetTask } from "pi-rollover/api";
import { expect, onTestFinished, test } from "vitest";
import { roll, startPi, text, write } from "../../harness/pi.mjs";
import { temporaryDirectory } from "../../harness/sdk.mjs";
import { placeBelow, startAgent, startBelow, startPair } from "./agents.mjs";
import { append, filesHolding } from "./tools.mjs";

function newTask(runId = "run") {
	const directory = temporaryDirectory();
	onTestFinished(() => rmSync(directory, { recursive: true }));
	return { runId, taskDir: join(directory, "task") };
}

const hits = async (pi, query, agent_name) => (await pi.call("history_search_contents", { query, agent_name })).items;

test("a team of three levels, whose middle agent has no session file", async () => {
	const context = newTask();
	const root = await startAgent(context);
	const lead = await startBelow(root, "lead", { session: "memory" });
	const coder = await startBelow(lead, "coder", { bind: false });
	await root.prompt("Root's goal.", "Root's answer.");
	await lead.prompt("Lead's goal.", [write("plan.md", "Lead's plan."), roll], "Lead's answer.");
	await coder.prompt("Coder's goal.", append("/root/lead/notes/plan.md", " Coded."), roll, roll, "Coder's answer.");

	const agents = ["/root", "/root/lead", "/root/lead/coder"];
	expect([root, lead, coder].map((pi) => pi.task())).toEqual(agents.map((agentName) => ({ context, agentName })));
	expect(await root.call("get_context_remaining")).toMatchObject({ task: "run", window_id: "w1", agents });
	expect(await hits(coder, "Root's answer", "/root")).toMatchObject([{ window_id: "w1" }]);
	expect(await hits(lead, "Coder's answer", "coder")).toMatchObject([{ window_id: "w3", agent_name: agents[2] }]);
	await lead.runtime.dispose();
	expect(await hits(root, "Lead's answer", "lead")).toMatchObject([{ window_id: "w2" }]);
	expect(await root.call("notes_read_file", { path: "/root/lead/notes/plan.md" })).toMatchObject({
		text: "Lead's plan. Coded.",
	});
	expect(filesHolding(context.taskDir, "Lead's goal")).toEqual([expect.stringContaining("journal")]);
	expect(["Root's goal", "Coder's goal"].flatMap((goal) => filesHolding(context.taskDir, goal))).toEqual([]);
});

test("a child with no name gets one that outlasts a resume", async () => {
	const root = await startAgent();
	const child = await startBelow(root);
	const { agentName } = child.task();
	expect(agentName).toMatch(/^\/root\/agent_[0-9a-f]{10}$/);
	await child.prompt("Goal.", "Done.");
	await child.reopen();
	expect(await child.call("get_context_remaining")).toMatchObject({
		agent_name: agentName,
		agents: ["/root", agentName],
	});
});

test("a root with no session file keeps its team across a reload, and the last agent to leave removes the task", async () => {
	const root = await startAgent(undefined, { session: "memory" });
	const child = await startBelow(root, "child", { session: "memory" });
	const { context } = root.task();
	await root.prompt("Before the reload.", "Done.");
	await root.session.reload();
	expect(root.task().context).toEqual(context);
	await root.prompt("After the reload.", "Done.");
	await root.runtime.dispose();
	expect(await hits(child, "the reload.", "/root")).toHaveLength(2);
	await child.runtime.dispose();
	expect(existsSync(context.taskDir)).toBe(false);
});

test("there is no task before the session starts, or when switched off", async () => {
	const seen = [];
	const ask = (api) => void seen.push(getTokenBudgetTask(api));
	await startPi({ entries: [], extensions: [createTokenBudgetExtension(), ask] });
	const context = newTask();
	const off = await startAgent(context, { settings: { tokenBudget: { enabled: false } } });
	expect([...seen, off.task()]).toEqual([undefined, undefined]);
	expect(existsSync(context.taskDir)).toBe(false);
});

test.each([
	["an unregistered parent", { parentAgentName: "/root/nobody" }, "The parent /root/nobody is not registered"],
	["a name below nobody", { agentName: "nobody/new" }, "The parent /root/nobody is not registered"],
	["a taken name", { agentName: "child" }, "/root/child is taken"],
	["a second root", { parentAgentName: undefined }, "/root is taken"],
	["a bad name", { agentName: "Bad-Name" }, "is not an agent name"],
	["another task's directory", { runId: "other" }, "belongs to another task"],
	["a relative directory", { taskDir: "task" }, "absolute taskDir"],
	["no run id", { runId: undefined }, "needs a runId"],
])("%s is an error, and the session goes on alone", async (_name, change, message) => {
	const [root] = await startPair();
	const refused = await startAgent({ ...placeBelow(root), ...change });
	expect(refused.errors.splice(0)).toEqual([expect.stringContaining(message)]);
	expect(refused.task()).toBeUndefined();
	await refused.prompt("Goal.", [write("plan.md", "Alone."), roll], "Done.");
	expect(text(refused.request)).toContain("Alone.");
	expect((await refused.call("get_context_remaining")).agents).toEqual(["/root"]);
	expect((await root.call("get_context_remaining")).agents).toEqual(["/root", "/root/child"]);
});

test("a session of another task is an error, be it that task's root or its child", async () => {
	const other = await startAgent(newTask());
	for (const pi of await startPair()) {
		await pi.prompt("Goal.", "Done.");
		const moved = await startBelow(other, "moved", { session: pi.file });
		expect(moved.errors.splice(0)).toEqual([expect.stringContaining("This session belongs to another task")]);
	}
	expect((await other.call("get_context_remaining")).agents).toEqual(["/root"]);
});
