/** What a user's machine has: a fresh copy of the sources, and perhaps no Rust. */

import { cpSync, existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "../../scripts/native.mjs";

const NOT_SOURCE = [".git", ".pi-versions", "dist", "native", "node_modules", "target"];

/** Copies the working tree, without anything that is installed or built. */
export function copySources(to) {
	for (const name of readdirSync(ROOT).filter((name) => !NOT_SOURCE.includes(name))) {
		cpSync(join(ROOT, name), join(to, name), { recursive: true });
	}
}

export const PATH_WITHOUT_CARGO = process.env.PATH.split(delimiter)
	.filter((directory) => !["cargo", "cargo.exe"].some((name) => existsSync(join(directory, name))))
	.join(delimiter);
