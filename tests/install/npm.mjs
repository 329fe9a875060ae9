/** Runs npm, for the checks that `npm run` starts. */

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Returns its output. npm's own script is run, because on Windows the command is a batch file. */
export function npm(cwd, ...args) {
	if (!process.env.npm_execpath) throw new Error("Start this check with `npm run`.");
	const options = { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
	return execFileSync(process.execPath, [process.env.npm_execpath, ...args, "--loglevel=error"], options);
}

/** Makes `directory` a project with this version of Pi, fit for PI_UNDER_TEST. */
export function installPi(directory, version) {
	const dependencies = { "@earendil-works/pi-coding-agent": version };
	mkdirSync(directory, { recursive: true });
	writeFileSync(join(directory, "package.json"), JSON.stringify({ private: true, type: "module", dependencies }));
	npm(directory, "install", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund");
}
