/** Installs the dev dependencies if they are missing or out of date, and builds. They bring Pi and the Node it needs. */

import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./native.mjs";

/** @param {string} file */
const changed = (file) => statSync(join(ROOT, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changed("node_modules/.package-lock.json") < changed("package-lock.json") || !changed("node_modules/vitest")) {
	// Its `prepare` step is the build.
	execSync("npm ci --include=dev --foreground-scripts --loglevel=error", { cwd: ROOT, stdio: "inherit" });
} else {
	await import("./build.mjs");
}
