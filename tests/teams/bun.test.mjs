/** Teams under Bun: as the runtime of the `pi` command, and compiled as Pi's standalone binary is. */

import { execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CLI, ROOT } from "../../harness/host.mjs";
import { json, roll, search, text, windowOf, write } from "../../harness/pi.mjs";
import { agentOf, launch, startTeam } from "./subagents.mjs";
import { append, filesHolding, read, temporaryTasks } from "./tools.mjs";

/** Bun's install script is not allowed to run, so its binary is still in the package for this platform. */
const [BUN] = globSync(join(ROOT, "node_modules/@oven/bun-*/bin/bun*"));

/** Builds the standalone binary with the flags of Pi's `build:binary`, and returns the command that starts it. */
function compilePi({ directory, env }) {
	let piPackage = dirname(CLI);
	while (!existsSync(join(piPackage, "package.json"))) piPackage = dirname(piPackage);
	const binary = join(directory, "standalone/pi");
	const flags = ["--no-compile-autoload-bunfig", "--no-compile-autoload-dotenv", "--compile-autoload-package-json"];
	const entry = join(piPackage, "dist/bun/cli.js");
	execFileSync(BUN, ["build", "--compile", ...flags, entry, "--outfile", binary], { cwd: directory, env });
	cpSync(join(piPackage, "package.json"), join(directory, "standalone/package.json"));
	cpSync(join(piPackage, "dist/modes/interactive/theme"), join(directory, "standalone/theme"), { recursive: true });
	return [binary];
}

test.each([
	["Bun", () => [BUN, CLI], []],
	["the standalone binary", compilePi, []],
	["the standalone binary with no session", compilePi, ["--no-session"]],
])("under %s, children join and everyone rolls over", async (_name, commandFor, flags) => {
	const team = await startTeam();
	const command = commandFor(team);
	const [_node, _cli, ...options] = team.argv();
	team.argv = (...args) => [...command, ...options, ...args];
	team.env.DO_NOT_TRACK = "1";
	const root = team.play(
		"root",
		[write("plan.md", "Plan."), roll],
		launch("foreground"),
		launch("detached", { async: true }),
		"Waiting.",
		() => [read("plan.md"), search("Child's answer.", agentOf(children[1]))],
		"Done.",
	);
	const children = ["foreground", "detached"].map((name) =>
		team.play(name, [append("/root/notes/plan.md", ` ${name}`), write("own.md", "Mine."), roll], "Child's answer."),
	);
	expect(await team.run([...flags, "-p", "A unique goal."])).toEqual({ stdout: "Done.\n", stderr: "", code: 0 });

	expect(windowOf(root[1])).toBe(2);
	expect(text(root[1])).toContain("Plan.");
	for (const requests of children) {
		expect(requests.map(windowOf)).toEqual([1, 2]);
		expect(text(requests[1])).toContain("Mine.");
	}
	expect(json(root[5]).text).toBe("Plan. foreground detached");
	expect(json(root[5], 1).items).toMatchObject([{ window_id: "w2" }]);
	for (const task of temporaryTasks(team)) expect(filesHolding(task, "A unique goal.")).toEqual([]);
});
