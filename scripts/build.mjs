/** Builds the native library and, where the dev dependencies are installed, `pi-rollover/api` as JavaScript. */

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildNative, isStale, ROOT } from "./native.mjs";

try {
	if (isStale()) await buildNative();
	const tsc = join(ROOT, "node_modules", "typescript", "bin", "tsc");
	if (existsSync(tsc))
		execFileSync(process.execPath, [tsc, "-p", "tsconfig.api.json"], { cwd: ROOT, stdio: "inherit" });
} catch (error) {
	console.error(`pi-rollover: ${/** @type {Error} */ (error).message}`);
	process.exitCode = 1;
}
