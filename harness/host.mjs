/** The Pi under test: the dev dependency, or the install whose `node_modules` lies in PI_UNDER_TEST. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const ENTRIES = {
	full: ROOT,
	simple: join(ROOT, "packages/coding-agent/examples/extensions/context-management/index.ts"),
};

const packages = join(process.env.PI_UNDER_TEST ?? ROOT, "node_modules/@earendil-works");
const load = (file) => import(pathToFileURL(join(packages, file)).href);

const manifest = JSON.parse(readFileSync(join(packages, "pi-coding-agent/package.json")));

export const CLI = join(packages, "pi-coding-agent", manifest.bin.pi);
/** Whether this is the oldest Pi that we support, on which `npm run test:versions` runs the main scenarios. */
export const IS_OLDEST_PI = manifest.version === "1.3.0";
/** Whether scenarios also run without us, to show what Pi does alone. That changes only with Pi: `npm run test:twins`. */
export const RUNS_TWINS = process.env.TWINS === "1";
/** The twin's row, to spread into a table of scenarios. It is left out unless twins run. */
export const piAlone = (...columns) => (RUNS_TWINS ? [["Pi alone", ...columns]] : []);
export const loadSdk = () => load("pi-coding-agent/dist/index.js");
export const loadAi = () => load("pi-ai/dist/compat.js");
