/** What a `--no-session` team leaves in the temporary directory, and who removes it. */

import { once } from "node:events";
import { chownSync, existsSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { call, hang, json, roll, search, windowOf, write } from "../../harness/pi.mjs";
import { agentOf, launch, startTeam } from "./subagents.mjs";
import { append, filesHolding, read, temporaryTasks } from "./tools.mjs";

const PATIENCE = { timeout: 60_000 };
const privateFiles = (team) => temporaryTasks(team).flatMap((task) => filesHolding(task, "Private"));

/** Starts another Pi, which has nothing to do with the team, and lets it end. */
async function startAnotherPi(team) {
	team.play("other", "Hello.");
	expect(await team.run(["-p", "Play <other>."])).toEqual({ stdout: "Hello.\n", stderr: "", code: 0 });
}

/** Stops a Pi while its child works, with the root's journal and a queued write on disk. */
async function interruptTeam(team, signal) {
	const working = Promise.withResolvers();
	team.play("root", launch("child"));
	team.play("child", append("/root/notes/plan.md", "Private write."), hang(working.resolve));
	const pi = team.spawn(["--no-session", "-p", "Private goal."], { stdio: "ignore" });
	await working.promise;
	pi.kill(signal);
	await once(pi, "exit");
}

test.each(["SIGINT", "SIGKILL"])("what %s leaves is gone after the next start", async (signal) => {
	const team = await startTeam();
	await interruptTeam(team, signal);
	expect(privateFiles(team)).toHaveLength(2);
	await startAnotherPi(team);
	expect(privateFiles(team)).toEqual([]);
});

test("a clean exit removes a write that is still queued", async () => {
	const team = await startTeam();
	team.play("root", launch("child"), () => write(`${agentOf(child)}/notes/a.md`, "Private write."), "Done.");
	const child = team.play("child", "Answer.");
	expect(await team.run(["--no-session", "-p", "Private goal."])).toMatchObject({ stdout: "Done.\n", stderr: "" });
	expect(privateFiles(team)).toEqual([]);
});

test("a live root keeps its task through another Pi's start, also in the middle of a reload", async () => {
	const team = await startTeam();
	const [reloading, mayGoOn] = ["reloading", "may-go-on"].map((name) => join(team.directory, name));
	const slowReload = team.put(
		"slow-reload.mjs",
		`import { existsSync, writeFileSync } from "node:fs";
		import { setTimeout } from "node:timers/promises";
		export default (pi) => {
			pi.registerCommand("again", { handler: (_args, ctx) => ctx.reload() });
			pi.on("session_shutdown", async ({ reason }) => {
				if (reason !== "reload") return;
				writeFileSync(${JSON.stringify(reloading)}, "");
				while (!existsSync(${JSON.stringify(mayGoOn)})) await setTimeout(20);
			});
		};`,
	);
	team.play("root", launch("child"), "Done.");
	const child = team.play("child", write("own.md", "Mine."), "Answer.");
	const pi = team.rpc("--no-session", "-e", slowReload);
	await pi.prompt("Private goal.");
	await startAnotherPi(team);
	const reloaded = pi.send({ type: "prompt", message: "/again" });
	await expect.poll(() => existsSync(reloading), PATIENCE).toBe(true);
	await startAnotherPi(team);
	writeFileSync(mayGoOn, "");
	await reloaded;

	const root = team.play("root", read(`${agentOf(child)}/notes/own.md`), "Done.");
	await pi.prompt("Go on.");
	expect(json(root[1]).text).toBe("Mine.");
	await pi.send({ type: "new_session" });
	expect(privateFiles(team)).toEqual([]);
});

test.each([
	["is killed", (pi) => pi.kill("SIGKILL")],
	["exits", (pi) => pi.stdin.end()],
])("a detached child keeps the task after its root %s, and removes it when it ends", async (_name, stop) => {
	const team = await startTeam();
	const working = Promise.withResolvers();
	const mayGoOn = Promise.withResolvers();
	team.play("root", launch("child", { async: true }), "Waiting.");
	const waitThenSearch = async () => {
		working.resolve();
		await mayGoOn.promise;
		return search("Private goal.", "/root");
	};
	const child = team.play("child", waitThenSearch, "Answer.");
	const pi = team.rpc("--no-session");
	await Promise.all([pi.prompt("Private goal."), working.promise]);
	stop(pi.child);
	await once(pi.child, "exit");
	await startAnotherPi(team);

	mayGoOn.resolve();
	await expect.poll(() => child.length, PATIENCE).toBe(2);
	expect(json(child[1]).items).toHaveLength(1);
	await expect.poll(() => privateFiles(team), PATIENCE).toEqual([]);
});

test("a child that starts after its task is gone runs alone, and its entry file goes a day later", async () => {
	const team = await startTeam();
	await interruptTeam(team, "SIGKILL");
	await startAnotherPi(team);
	const [task] = temporaryTasks(team);
	const late = team.play("late", roll, call("get_context_remaining"), "Answer.");
	const { stdout, stderr } = await team.run(["-e", join(task, "child-root.ts"), "--no-session", "-p", "Play <late>."]);
	expect(stdout).toBe("Answer.\n");
	expect(stderr).toMatch(/^[^\n]*goes on alone[^\n]*\n$/);
	expect(stderr).not.toContain("Extension error");
	expect(windowOf(late[2])).toBe(2);

	const twoDaysAgo = new Date(Date.now() - 48 * 3600 * 1000);
	utimesSync(task, twoDaysAgo, twoDaysAgo);
	await startAnotherPi(team);
	expect(temporaryTasks(team)).toEqual([]);
});

test("a start removes no file that is not ours, and follows no link", async () => {
	const team = await startTeam();
	await interruptTeam(team, "SIGKILL");
	const [task] = temporaryTasks(team);
	const [linked, misnamed] = [join(team.directory, "linked"), join(dirname(task), "keep")];
	for (const directory of [linked, misnamed]) mkdirSync(directory);
	symlinkSync(linked, join(dirname(task), "0123456789abcdef"), "junction");
	const others = [join(task, "report.txt"), join(linked, "task.db"), join(misnamed, "task.db")];
	for (const file of others) writeFileSync(file, "Someone else's.");
	await startAnotherPi(team);
	expect(filesHolding(task, "Private")).toEqual([]);
	expect(others.filter((file) => existsSync(file))).toEqual(others);
});

test.runIf(process.getuid?.() === 0)("another user's folder is neither cleared nor used", async () => {
	const team = await startTeam();
	await interruptTeam(team, "SIGKILL");
	const before = privateFiles(team);
	chownSync(dirname(temporaryTasks(team)[0]), 12345, 12345);
	team.play("root", launch("child"), "Done.");
	team.play("child", "Answer.");
	const { stdout, stderr } = await team.run(["--no-session", "-p", "Private goal."]);
	expect(stdout).toBe("Done.\n");
	expect(stderr).toMatch(/Subagents will not share.*is not a private folder of this user/);
	expect(privateFiles(team)).toEqual(before);
});
