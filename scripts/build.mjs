/** Builds the native library and, where the dev dependencies are installed, `pi-rollover/api` as JavaScript. */

import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buildLibrary } from "./cargo.mjs";
import { loadLibrary, ROOT } from "./native.mjs";

const TSC = join(ROOT, "node_modules", "typescript", "bin", "tsc");

async function buildForDevelopment() {
	if (!loadLibrary().library) await buildLibrary();
	execFileSync(process.execPath, [TSC, "-p", "tsconfig.api.json"], { cwd: ROOT, stdio: "inherit" });
}

/** Pi cleans a git install at each update, so cargo's 200 MB of work files would never be used again. */
async function buildForInstall() {
	if (loadLibrary().library) return;
	const targetDir = join(ROOT, "target", "install");
	await buildLibrary({ profile: "release", targetDir });
	rmSync(targetDir, { recursive: true, force: true, maxRetries: 5 });
}

try {
	await (existsSync(TSC) ? buildForDevelopment() : buildForInstall());
} catch (error) {
	console.error(`pi-rollover: ${/** @type {Error} */ (error).message}`);
	process.exitCode = 1;
}
