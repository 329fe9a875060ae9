/** `npm run dist [-- PLATFORM…]`: cross-builds the libraries on one Linux machine, and packs them into one tarball. */

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { placeLibrary, removeLibrariesExcept } from "./cargo.mjs";
import { currentSuffix, ROOT, thisPlatform } from "./native.mjs";
import { OLDEST_GLIBC, OLDEST_MACOS, PLATFORMS } from "./platforms.mjs";

/** @import { Platform } from "./platforms.mjs" */

const ZIG_VERSION = "0.15.2";

/** @param {string[]} names */
function dist(names) {
	const platforms = names.length > 0 ? names.map(platformNamed) : PLATFORMS;
	const missing = missingTools(platforms);
	if (missing.length > 0) throw new Error(["Some tools are missing.", ...missing].join("\n- "));

	const suffix = currentSuffix();
	const targetDir = JSON.parse(outputOf("cargo", "metadata", "--no-deps", "--format-version=1")).target_directory;
	/** @type {NodeJS.ProcessEnv} */
	const env = { MACOSX_DEPLOYMENT_TARGET: OLDEST_MACOS, LIBNODE_PATH: writeEmptyLibnode(targetDir) };
	// A stable cargo needs this for `-Zbuild-std`. Every platform gets it, because a change recompiles the macros.
	if (!platforms.every(hasStandardLibrary)) env.RUSTC_BOOTSTRAP = "1";

	for (const platform of platforms) {
		console.error(`pi-rollover: building ${platform.name}…`);
		run("cargo", cargoArguments(platform), env);
	}
	if (currentSuffix() !== suffix) throw new Error("The Rust sources changed during the build. Run it again.");
	pack(platforms, targetDir, suffix);
}

/**
 * The other platforms' libraries are in the checkout only while it is packed.
 * @param {Platform[]} platforms
 * @param {string} targetDir
 * @param {string} suffix
 */
function pack(platforms, targetDir, suffix) {
	try {
		for (const platform of platforms) {
			placeLibrary(join(targetDir, platform.target, "release", libraryName(platform)), `${platform.name}${suffix}`);
		}
		removeLibrariesExcept(suffix);
		// This builds `pi-rollover/api`, and this machine's library only if it is not among those above.
		run(process.execPath, ["scripts/setup.mjs"]);
		run("npm", ["pack", "--loglevel=warn"]);
	} finally {
		removeLibrariesExcept(`${thisPlatform()}${suffix}`);
	}
}

/**
 * @param {string} name
 * @returns {Platform}
 */
function platformNamed(name) {
	const platform = PLATFORMS.find((known) => known.name === name);
	if (platform) return platform;
	throw new Error(`There is no platform ${name}. Use any of: ${PLATFORMS.map((known) => known.name).join(", ")}.`);
}

/**
 * @param {Platform[]} platforms
 * @returns {string[]} Each tool that is missing, and how to get it.
 */
function missingTools(platforms) {
	const missing = [];
	const hasRust = starts("cargo", "--version") && starts("rustc", "--version");
	if (!hasRust) missing.push("Rust: see https://rustup.rs");
	if (!starts("cc", "--version")) missing.push("a C compiler: install gcc or clang");
	if (!starts("cargo-zigbuild", "--version")) missing.push("cargo-zigbuild: pip install cargo-zigbuild");
	// cargo-zigbuild looks in both places.
	if (!starts("python3", "-m", "ziglang", "version") && !starts("zig", "version")) {
		missing.push(`Zig: pip install ziglang==${ZIG_VERSION}`);
	}
	if (hasRust && !existsSync(join(rustLibraries(), "src", "rust", "library"))) {
		const targets = platforms.filter((platform) => !hasStandardLibrary(platform)).map(({ target }) => target);
		if (targets.length > 0) missing.push(`Rust's standard libraries: rustup target add ${targets.join(" ")}`);
	}
	return missing;
}

/**
 * @param {Platform} platform
 * @returns {string[]}
 */
function cargoArguments(platform) {
	const target = platform.target.endsWith("-linux-gnu") ? `${platform.target}.${OLDEST_GLIBC}` : platform.target;
	const args = ["zigbuild", "--release", "--locked", "-p", "rollover-node", "--target", target];
	// Windows ties an import to one program's name. Looked up at load, Node-API is found in Node and in Bun alike.
	if (target.includes("-windows-")) args.push("--features", "napi/dyn-symbols");
	if (!hasStandardLibrary(platform)) args.push("-Zbuild-std");
	return args;
}

/**
 * @param {Platform} platform
 * @returns {string} What cargo calls the library.
 */
function libraryName({ target }) {
	if (target.includes("-windows-")) return "rollover_node.dll";
	return target.endsWith("-darwin") ? "librollover_node.dylib" : "librollover_node.so";
}

/**
 * On Windows without MSVC, napi insists on linking against `libnode`, even when it imports nothing from it.
 * @param {string} targetDir
 * @returns {string} A directory with a `libnode` that has no symbols.
 */
function writeEmptyLibnode(targetDir) {
	const directory = join(targetDir, "libnode");
	mkdirSync(directory, { recursive: true });
	writeFileSync(join(directory, "libnode.dll"), "");
	writeFileSync(join(directory, "libnode.a"), "!<arch>\n");
	return directory;
}

/** @param {Platform} platform */
function hasStandardLibrary({ target }) {
	return existsSync(join(rustLibraries(), target, "lib"));
}

function rustLibraries() {
	return join(outputOf("rustc", "--print", "sysroot").trim(), "lib", "rustlib");
}

/**
 * @param {string} command
 * @param {string[]} args
 */
function starts(command, ...args) {
	return spawnSync(command, args, { cwd: ROOT, stdio: "ignore" }).status === 0;
}

/**
 * @param {string} command
 * @param {string[]} args
 */
function outputOf(command, ...args) {
	return execFileSync(command, args, { cwd: ROOT, encoding: "utf8" });
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env] What to add to the environment.
 */
function run(command, args, env) {
	execFileSync(command, args, { cwd: ROOT, env: { ...process.env, ...env }, stdio: "inherit" });
}

try {
	dist(process.argv.slice(2));
} catch (error) {
	console.error(`pi-rollover: ${/** @type {Error} */ (error).message}`);
	process.exitCode = 1;
}
