/** Installs the dev dependencies if they are missing or out of date, and builds. They bring Pi and the Node it needs. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./native.mjs";

/**
 * @param {string} lockfile
 * @returns {Record<string, { version: string, optional?: boolean }>}
 */
function packagesIn(lockfile) {
	const path = join(ROOT, lockfile);
	return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

const installed = packagesIn("node_modules/.package-lock.json");
const isInstalled = Object.entries(packagesIn("package-lock.json")).every(
	([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
);

if (isInstalled) {
	await import("./build.mjs");
} else {
	// Its `prepare` step is the build. On Windows npm is a batch file, which needs a shell.
	const command = "npm ci --include=dev --foreground-scripts --loglevel=error";
	process.exitCode = spawnSync(command, { cwd: ROOT, shell: true, stdio: "inherit" }).status ?? 1;
}
