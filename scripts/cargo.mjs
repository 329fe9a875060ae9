/** Builds the native library with cargo, and puts it where `native.mjs` looks. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { currentSuffix, LIBRARIES, loadLibrary, PLATFORM, ROOT, thisPlatform } from "./native.mjs";

/**
 * @typedef {object} BuildOptions
 * @property {boolean} [quiet] Shows cargo's output only if it fails.
 * @property {"checkout" | "release"} [profile] A profile of `Cargo.toml`. The first is the default.
 * @property {string} [targetDir] Where cargo works.
 */

/**
 * Resolves to the loaded library.
 * @param {BuildOptions} [options]
 * @returns {Promise<unknown>}
 */
export async function buildLibrary(options = {}) {
	const suffix = currentSuffix();
	const built = await runCargo(options);
	// Another Pi may have built it meanwhile, and be holding it.
	if (!loadLibrary(suffix).library) {
		placeLibrary(built, `${thisPlatform()}${suffix}`);
		removeLibrariesExcept(suffix);
	}
	const { library, failure } = loadLibrary(suffix);
	if (!library) throw new Error(`cargo built a library that does not load on ${PLATFORM} (${failure}).`);
	return library;
}

/**
 * @param {BuildOptions} options
 * @returns {Promise<string>} The path of the shared library.
 */
async function runCargo({ quiet = false, profile = "checkout", targetDir }) {
	const args = ["build", "--profile", profile, "--locked", "-p", "rollover-node"];
	args.push("--message-format=json-render-diagnostics");
	if (targetDir) args.push("--target-dir", targetDir);
	const cargo = spawn("cargo", args, { cwd: ROOT, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
	await once(cargo, "spawn").catch(() => {
		throw new Error(
			"Its native library must be built, and cargo was not found. " +
				"Install Rust (https://rustup.rs) and try again, or install a release tarball, which needs no Rust.",
		);
	});
	console.error("pi-rollover: building its native library, which takes a minute or two the first time…");
	if (!quiet) cargo.stderr.pipe(process.stderr);
	const [[code], messages, log] = await Promise.all([
		once(cargo, "close"),
		text(cargo.stdout),
		quiet ? text(cargo.stderr) : "",
	]);
	if (code !== 0) {
		const advice = "It needs a recent Rust (`rustup update`) and a C compiler.";
		throw new Error(`cargo could not build its native library in ${ROOT}. ${advice}\n${log.slice(-2000)}`.trim());
	}

	const built = messages
		.split("\n")
		.filter((line) => line.startsWith("{"))
		.map((line) => /** @type {{ target?: { name: string }, filenames?: string[] }} */ (JSON.parse(line)))
		.flatMap(({ target, filenames }) => (target?.name === "rollover_node" && filenames) || [])
		.find((file) => /\.(so|dylib|dll)$/.test(file));
	if (!built) throw new Error("cargo built no shared library.");
	return built;
}

/**
 * @param {string} built
 * @param {string} name
 */
export function placeLibrary(built, name) {
	const path = join(LIBRARIES, name);
	// A Pi that starts meanwhile must not load half a file.
	const temporary = `${path}.${process.pid}`;
	mkdirSync(LIBRARIES, { recursive: true });
	copyFileSync(built, temporary);
	renameSync(temporary, path);
}

/** @param {string} suffix How the names of the libraries to keep end. */
export function removeLibrariesExcept(suffix) {
	for (const file of readdirSync(LIBRARIES).filter((name) => name.endsWith(".node") && !name.endsWith(suffix))) {
		try {
			rmSync(join(LIBRARIES, file));
		} catch {
			// Windows keeps a library that is in use. The next build removes it.
		}
	}
}
