/** How we get into the children of pi-subagents, and when we stay out. */

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createTokenBudgetExtension } from "pi-rollover/api";
import { registerRequiredChildExtensions } from "pi-subagents/required-child-extensions";
import { expect, onTestFinished, test, vi } from "vitest";
import { ROOT } from "../../harness/host.mjs";
import { call, hang, isFenced, json, last, roll, search, startPi, text, windowOf, write } from "../../harness/pi.mjs";
import { agentOf, launch, SUBAGENTS, startTeam } from "./subagents.mjs";
import { append, filesHolding, read, status, temporaryTasks } from "./tools.mjs";

const moduleOf = (name) => createRequire(import.meta.url).resolve(`pi-subagents/${name}`);
const toolsOf = (request) => request.tools.map(({ name }) => name);
const other = (sessionId) =>
	registerRequiredChildExtensions({ sessionId, extensions: [{ id: "other", path: import.meta.filename }] });

/** pi-subagents takes one registration for a session, so a second one shows whether there is a first. */
function isRegistered(sessionId) {
	try {
		other(sessionId).dispose();
		return false;
	} catch (error) {
		return /already registered/.test(error.message);
	}
}

function nameModule(path) {
	vi.stubEnv("PI_TOKEN_BUDGET_SUBAGENTS_MODULE", path);
	onTestFinished(() => vi.unstubAllEnvs());
}

test.each([
	["directory", SUBAGENTS],
	["module", moduleOf("required-child-extensions")],
])("the variable names its %s, and the registration follows the session", async (_kind, path) => {
	nameModule(path);
	const pi = await startPi();
	const first = pi.session.sessionId;
	await pi.prompt("Goal.", [write("plan.md", "Plan."), status, roll], "Done.");
	expect(isRegistered(first)).toBe(true);
	expect(readdirSync(join(pi.directory, "sessions")), "no task directory").toEqual([expect.stringMatching(/jsonl$/)]);
	await pi.runtime.newSession();
	expect([first, pi.session.sessionId].map(isRegistered)).toEqual([false, true]);
	expect(pi.notices).toEqual([]);
});

test("a path that leads nowhere is one warning", async () => {
	nameModule(join(SUBAGENTS, "missing"));
	const pi = await startPi();
	await pi.prompt("Goal.", roll, "Done.");
	expect(pi.notices).toEqual([expect.stringMatching(/Subagents will not share.*missing/)]);
});

test.each([
	[{ modulePath: SUBAGENTS }, true],
	[{ modulePath: SUBAGENTS, enabled: false }, false],
])("the API's options %#", async (subagents, registered) => {
	const pi = await startPi({ entries: [], extensions: [createTokenBudgetExtension({ subagents })] });
	expect(isRegistered(pi.session.sessionId)).toBe(registered);
});

test("switched off, we register nothing", async () => {
	nameModule(SUBAGENTS);
	const pi = await startPi({ settings: { tokenBudget: { enabled: false } } });
	expect(isRegistered(pi.session.sessionId)).toBe(false);
});

test("another component's registration stands, also when it loads after us", async () => {
	nameModule(SUBAGENTS);
	let theirs;
	const host = (api) =>
		api.on("session_start", (_event, ctx) => {
			theirs = other(ctx.sessionManager.getSessionId());
		});
	const pi = await startPi({ extensions: [host] });
	await pi.prompt("Goal.", "Done.");
	expect(pi.notices).toEqual([expect.stringMatching(/Subagents will not share.*already registered/)]);
	theirs.dispose();
	expect(isRegistered(pi.session.sessionId)).toBe(false);
});

test("under denyExtensions a child starts without us, and the next one joins once that is lifted", async () => {
	const team = await startTeam();
	const policy = team.put(
		"policy.mjs",
		`import { registerSubagentCapabilityCeiling as restrict } from ${JSON.stringify(moduleOf("capability-ceiling"))};
		export default (pi) => {
			let held;
			pi.on("agent_start", (_event, ctx) => {
				held = restrict({ sessionId: ctx.sessionManager.getSessionId(), source: "plan", ceiling: { denyExtensions: true } });
			});
			pi.on("tool_result", () => held.dispose());
		};`,
	);
	const root = team.play("root", launch("denied"), launch("allowed"), status, "Done.");
	const [denied, allowed] = ["denied", "allowed"].map((name) => team.play(name, `The ${name} answer.`));
	expect(await team.run(["-e", policy, "-p", "Goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });
	expect(last(root[1])).toContain("The denied answer.");
	expect(toolsOf(denied[0])).not.toContain("new_context");
	expect(json(root[3]).agents).toEqual(["/root", agentOf(allowed)]);
});

test("a built-in agent's allowlist leaves it to Pi's compaction, and the manual's lines give it our tools", async () => {
	const manual = readFileSync(join(ROOT, "docs/teams.md"), "utf8");
	const { subagents } = JSON.parse(manual.match(/```json\n([^`]+)```/)[1]);
	const team = await startTeam({ window: 60_000, settings: { subagents } });
	const enabled = Object.keys(subagents.agentOverrides);
	const large = call("bash", { command: "seq 100000 101999 | sed 's/$/ lorem ipsum dolor/'" });
	const root = team.play(
		"root",
		launch("hidden", { agent: "oracle", options: { context: "fresh" } }),
		...enabled.map((agent) => launch(agent, { agent, options: { context: "fresh" } })),
		status,
		(request) => search("Hidden answer.", json(request).agents[1]),
		"Done.",
	);
	const hidden = team.play("hidden", large, large, large, large, "Hidden answer.");
	const children = enabled.map((name) => team.play(name, [write("own.md", "Mine."), roll], "Answer."));
	expect(await team.run(["-p", "Goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });

	expect(toolsOf(hidden[0]).join()).not.toMatch(/notes_|history_|context/);
	expect(hidden.some(isFenced)).toBe(false);
	expect(text(hidden.at(-1))).toContain("Pi's summary.");
	expect(json(root.at(-1)).items).toMatchObject([{ window_id: "w2" }]);
	for (const requests of children) expect(requests.map(windowOf)).toEqual([1, 2]);
});

test("under --no-session children join, and no conversation stays in the task directory", async () => {
	const team = await startTeam();
	const root = team.play(
		"root",
		write("plan.md", "Private plan."),
		() => ({ text: `Directories so far: ${temporaryTasks(team).length}.`, calls: [launch("child")] }),
		launch("detached", { async: true }),
		"Waiting.",
		() => [read("plan.md"), search("Child's answer.", agentOf(child))],
		"Done.",
	);
	const child = team.play("child", search("Directories", "/root"), launch("nested"), "Child's answer.");
	const [, detached] = ["nested", "detached"].map((name) =>
		team.play(name, append("/root/notes/plan.md", ` ${name}`), roll, "Answer."),
	);
	expect(await team.run(["--no-session", "-p", "Private goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });

	expect(json(child[1]).items[0].truncated_content).toContain("Directories so far: 0.");
	expect(detached.map(windowOf)).toEqual([1, 1, 2]);
	expect(json(root[5]).text).toBe("Private plan. nested detached");
	expect(json(root[5], 1).items).toHaveLength(1);
	const [taskDir] = temporaryTasks(team);
	expect(readdirSync(taskDir)).toEqual(["child-root.ts"]);
	expect(filesHolding(taskDir, "Private")).toEqual([]);
});

const REQUESTS = `export default (pi) => {
	const child = { agent: "helper", task: "Play <child>.", context: "fresh" };
	const on = (name, channel, payload) => pi.registerCommand(name, { handler: async () => pi.events.emit(channel, payload) });
	on("spawn", "subagents:rpc:v1:request", { version: 1, requestId: "1", method: "spawn", params: child });
	const owned = { requestId: "1", ownerRunId: "1", nodeId: "1", cwd: process.cwd(), result: { kind: "text" } };
	on("delegate", "prompt-template:subagent:request", { ...child, ...owned });
};`;

test.each([
	["/run helper Play <child>.", []],
	["/run helper Play <child>.", ["--no-session"]],
	["/spawn", ["--no-session"]],
	["/delegate", ["--no-session"]],
])("a child that no tool call started joins: %s %s", async (message, flags) => {
	const team = await startTeam();
	const { promise: asked, resolve } = Promise.withResolvers();
	const child = team.play("child", call("history_list_windows", { agent_name: "/root" }), hang(resolve));
	await team.rpc("-e", team.put("requests.mjs", REQUESTS), ...flags).send({ type: "prompt", message });
	await asked;
	expect(json(child[1]).windows).toMatchObject([{ window_id: "w1" }]);
});
