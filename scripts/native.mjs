/** Builds the native library. A git install runs this with Node and cargo alone, so it is plain JavaScript. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
const LIBRARY = join(ROOT, "native", `${process.platform}-${process.arch}.node`);

/**
 * The libraries to try, in order. A release has two for Linux, and the one for the other C library fails to load.
 * @returns {string[]}
 */
export function libraryPaths() {
	return process.platform === "linux" ? [LIBRARY, LIBRARY.replace(/\.node$/, "-musl.node")] : [LIBRARY];
}

/** @returns {boolean} */
export function isSourceCheckout() {
	return existsSync(join(ROOT, "Cargo.toml"));
}

/**
 * Whether the library is missing, or older than its source, as after a `git pull`.
 * @returns {boolean}
 */
export function isStale() {
	const built = statSync(LIBRARY, { throwIfNoEntry: false })?.mtimeMs ?? -1;
	const sources = readdirSync(join(ROOT, "crates"), { recursive: true, encoding: "utf8" })
		.filter((file) => file.endsWith(".rs") && !file.endsWith("tests.rs"))
		.map((file) => join("crates", file));
	return [...sources, "Cargo.lock"].some((file) => statSync(join(ROOT, file)).mtimeMs > built);
}

/**
 * @param {{ quiet?: boolean }} [options] `quiet` shows cargo's output only if it fails.
 * @returns {Promise<void>}
 */
export async function buildNative({ quiet = false } = {}) {
	const args = ["build", "--release", "--locked", "-p", "rollover-node", "--message-format=json-render-diagnostics"];
	const cargo = spawn("cargo", args, { cwd: ROOT, stdio: ["ignore", "pipe", "pipe"] });
	if (!quiet) cargo.stderr.pipe(process.stderr);
	const exit = once(cargo, "close").catch(() => {
		throw new Error(
			"Its native library must be built, and cargo was not found. " +
				`Install Rust (https://rustup.rs), then run \`npm run build\` in ${ROOT}`,
		);
	});
	const [[code], messages, log] = await Promise.all([exit, text(cargo.stdout), quiet ? text(cargo.stderr) : ""]);
	if (code !== 0) throw new Error(`cargo could not build its native library in ${ROOT}\n${log.slice(-2000)}`);

	/** @type {{ target?: { name: string }, filenames?: string[] }[]} */
	const artifacts = JSON.parse(`[${messages.trim().split("\n")}]`);
	const built = artifacts
		.flatMap(({ target, filenames }) => (target?.name === "rollover_node" && filenames) || [])
		.find((file) => /\.(so|dylib|dll)$/.test(file));
	if (!built) throw new Error("cargo built no shared library.");
	// Writing over a library that a running Pi has loaded would crash it.
	const temporary = `${LIBRARY}.${process.pid}`;
	mkdirSync(join(ROOT, "native"), { recursive: true });
	copyFileSync(built, temporary);
	utimesSync(temporary, new Date(), new Date());
	renameSync(temporary, LIBRARY);
}
