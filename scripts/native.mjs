/**
 * Names, finds and loads the native library. A git install runs this with Node alone, so it is plain JavaScript.
 *
 * A library is `native/<platform>-<arch>[-musl].<hash of its sources>.node`. So a copied checkout stays built, and a
 * new build never takes the name of one that a running Pi holds: Windows forbids that, and `/reload` would miss it.
 */

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const LIBRARIES = join(ROOT, "native");
export const PLATFORM = `${process.platform}-${process.arch}`;

/** @returns {string} How the name of this machine's library begins. */
export function thisPlatform() {
	return isMusl() ? `${PLATFORM}-musl` : PLATFORM;
}

/** Whether this is Linux, and the process has not loaded glibc. `process.report` knows too, but is slow. */
function isMusl() {
	if (process.platform !== "linux") return false;
	try {
		return !/\/libc(\.so\.6|-[\d.]+\.so)\b/.test(readFileSync("/proc/self/maps", "latin1"));
	} catch {
		return false;
	}
}

/** @returns {boolean} */
export function isSourceCheckout() {
	return existsSync(join(ROOT, "Cargo.toml"));
}

/**
 * How the name of a library built from this checkout ends. It is the same on every platform.
 * @returns {string}
 */
export function currentSuffix() {
	const hash = createHash("sha256");
	for (const file of [".cargo/config.toml", "Cargo.toml", "Cargo.lock", ...sourcesIn("crates").sort()]) {
		hash.update(`\0${file}\0`).update(readFileSync(join(ROOT, file)));
	}
	return `.${hash.digest("hex").slice(0, 12)}.node`;
}

/**
 * @param {string} directory
 * @returns {string[]}
 */
function sourcesIn(directory) {
	return readdirSync(join(ROOT, directory), { withFileTypes: true }).flatMap((entry) => {
		const path = `${directory}/${entry.name}`;
		if (entry.isDirectory()) return sourcesIn(path);
		return entry.name.startsWith(".") || entry.name === "tests.rs" ? [] : path;
	});
}

/**
 * Loads this platform's library: in a checkout, only one built from the sources as they are now.
 * A release has two for Linux. musl can load the one for glibc, whose structures differ, so it is never offered.
 * @param {string} [suffix]
 * @returns {{ library?: unknown, failure?: string }} Neither, if there is none to try.
 */
export function loadLibrary(suffix = isSourceCheckout() ? currentSuffix() : ".node") {
	const files = existsSync(LIBRARIES) ? readdirSync(LIBRARIES).filter((file) => file.endsWith(suffix)) : [];
	let failure;
	// The second is for a sandbox that hides which C library this is.
	for (const platform of new Set([thisPlatform(), `${PLATFORM}-musl`])) {
		const file = files.find((name) => name.startsWith(`${platform}.`));
		try {
			if (file) return { library: createRequire(import.meta.url)(join(LIBRARIES, file)) };
		} catch (error) {
			failure ??= /** @type {Error} */ (error).message.split(/\r?\n/, 1).join();
		}
	}
	return { failure };
}
