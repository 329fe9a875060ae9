/** The command line of a check. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** One absolute path for each of `names`. They are relative to where `npm run` was typed, which it has since left. */
export function pathArguments(...names) {
	const paths = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? ".", path));
	const absent = paths.filter((path) => !existsSync(path));
	if (paths.length === names.length && absent.length === 0) return paths;
	for (const path of absent) console.error(`${path} does not exist.`);
	console.error(`Usage: npm run ${process.env.npm_lifecycle_event} -- ${names.join(" ")}`);
	process.exit(2);
}
