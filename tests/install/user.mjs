/** A user's own Pi, outside the checkout. Importing this installs it, and it is removed when the process exits. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { ROOT } from "../../scripts/native.mjs";
import { PATH_WITHOUT_CARGO } from "./machine.mjs";
import { installPi } from "./npm.mjs";

export const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
export const directory = realpathSync(mkdtempSync(join(tmpdir(), "pi-rollover-install-")));
process.on("exit", () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));

export const project = join(directory, "project");
installPi(project, manifest.devDependencies["@earendil-works/pi-coding-agent"]);
process.env.PI_UNDER_TEST = project;
// The harness reads that variable as it loads.
const { CLI } = await import("../../harness/host.mjs");
const { openCli } = await import("../../harness/cli.mjs");

/** Runs `pi install` in a new Pi home. npm and cargo keep the user's settings. Later runs of Pi have no cargo. */
export async function piInstall(t, source, PATH) {
	const cli = await openCli({ entries: [] });
	t.after(cli.close);
	cli.env.PATH = PATH_WITHOUT_CARGO;
	const own = Object.entries(process.env).filter(([name]) => !/^(path$|npm_(?!config_registry$))/i.test(name));
	const env = { ...Object.fromEntries(own), PATH, PI_CODING_AGENT_DIR: cli.agentDir, PI_OFFLINE: "1" };
	const child = spawn(process.execPath, [CLI, "install", source], { cwd: cli.cwd, env });
	const [[code], ...output] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
	return { cli, code, output: output.join("") };
}
