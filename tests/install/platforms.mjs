/**
 * `npm run check:platforms`: what one Linux machine can tell about a release's tarball.
 * It inspects every library, and runs Pi in each runtime that `runtimes.sh` has fetched. It cannot run a Mac's.
 */

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { OLDEST_GLIBC, OLDEST_MACOS, PLATFORMS } from "../../scripts/platforms.mjs";
import { pathArguments } from "./arguments.mjs";
import { expectValidSignature } from "./signature.mjs";

/** Each runtime, and the library that it must load. */
const RUNTIMES = {
	"node-glibc-2.28": "linux-x64",
	"bun-glibc-2.17": "linux-x64",
	"node-musl": "linux-x64-musl",
	"node-wine": "win32-x64",
	"node-arm64": "linux-arm64",
	"node-arm64-musl": "linux-arm64-musl",
};

/** What every machine of a kind has, so that a user installs nothing else. */
const GLIBC = /^(lib(c|m|dl|pthread)|ld-linux-[\w-]+)\.so\.\d$/;
const MUSL = /^libc\.so$/;
const MACOS = /^\/usr\/lib\/lib(System\.B|iconv\.2|charset\.1)\.dylib$/;
const WINDOWS = /^(kernel32|ntdll|bcryptprimitives|api-ms-win-[\w-]+)\.dll$/i;

const EXPECTED = {
	"linux-x64": { format: "elf64-x86-64", system: GLIBC },
	"linux-arm64": { format: "elf64-littleaarch64", system: GLIBC },
	"linux-x64-musl": { format: "elf64-x86-64", system: MUSL },
	"linux-arm64-musl": { format: "elf64-littleaarch64", system: MUSL },
	"darwin-x64": { format: "mach-o 64-bit x86-64", system: MACOS },
	"darwin-arm64": { format: "mach-o arm64", system: MACOS },
	"win32-x64": { format: "coff-x86-64", system: WINDOWS },
};

const [tarball, runtimes] = pathArguments("TARBALL", "RUNTIMES");
if (spawnSync("llvm-objdump", ["--version"]).status !== 0) {
	console.error("Missing: llvm-objdump (apt-get install llvm)");
	process.exit(1);
}
// Importing these installs Pi.
const { directory } = await import("./user.mjs");
const { tour } = await import("./tour.mjs");

execFileSync("tar", ["-xzf", tarball, "-C", directory, "package/native"]);
const libraries = join(directory, "package", "native");

function libraryOf(platform) {
	const name = readdirSync(libraries).find((file) => file.startsWith(`${platform}.`));
	assert.ok(name, `The tarball has no library for ${platform}.`);
	return join(libraries, name);
}

function objdump(platform, ...options) {
	return execFileSync("llvm-objdump", [...options, libraryOf(platform)], { encoding: "utf8", maxBuffer: 1 << 26 });
}

/** The first group of each match. */
function captures(text, pattern) {
	return Array.from(text.matchAll(pattern), (match) => match[1]);
}

function exportedSymbols(platform) {
	if (platform.startsWith("darwin"))
		return captures(objdump(platform, "--macho", "--exports-trie"), /^0x\w+ +_(\S+)/gm);
	if (platform.startsWith("win32")) return captures(objdump(platform, "--private-headers"), /^ +\d+ +0x\w+ +(\S+)$/gm);
	return captures(objdump(platform, "--dynamic-syms"), / \.text\s.* (\S+)$/gm);
}

function linkedLibraries(platform) {
	const pattern = /(?:NEEDED|DLL Name:|cmd LC_(?:LOAD|LOAD_WEAK|REEXPORT)_DYLIB\n.*\n +name) +(\S+)/g;
	return captures(objdump(platform, "--private-headers"), pattern);
}

function expectNoneNewer(versions, oldest) {
	assert.notDeepEqual(versions, []);
	const newer = versions.filter((version) => version.localeCompare(oldest, "en", { numeric: true }) > 0);
	assert.deepEqual(newer, []);
}

test("the libraries are all built from the same sources", () => {
	const hashes = new Set(readdirSync(libraries).map((name) => name.split(".")[1]));
	assert.equal(hashes.size, 1);
});

for (const { name: platform } of PLATFORMS) {
	const { format, system } = EXPECTED[platform];

	describe(`the library for ${platform}`, () => {
		test(`is ${format}`, () => {
			assert.deepEqual(captures(objdump(platform, "--section-headers"), /file format (.*)/g), [format]);
		});

		test("exports the function that Node calls", () => {
			assert.ok(exportedSymbols(platform).includes("napi_register_module_v1"));
		});

		test("links only to the system's libraries", (t) => {
			const linked = linkedLibraries(platform);
			const others = linked.filter((name) => !system.test(name));
			assert.notDeepEqual(linked, []);
			assert.deepEqual(others, []);
			t.diagnostic(linked.join(" "));
		});

		if (system === GLIBC) {
			test(`needs no glibc newer than ${OLDEST_GLIBC}`, () => {
				expectNoneNewer(captures(objdump(platform, "--private-headers"), /GLIBC_([\d.]+)/g), OLDEST_GLIBC);
			});
		}

		if (system === MACOS) {
			test(`needs no macOS newer than ${OLDEST_MACOS}`, () => {
				expectNoneNewer(captures(objdump(platform, "--private-headers"), /minos ([\d.]+)/g), OLDEST_MACOS);
			});

			// The linker lets any symbol through to be looked up at load, so a missing one would show only on a Mac.
			test("leaves only Node's own functions to be found at load", () => {
				const symbols = captures(objdump(platform, "--macho", "--bind", "--lazy-bind"), /flat-namespace +_(\S+)/g);
				const others = symbols.filter((name) => !name.startsWith("napi_"));
				assert.notDeepEqual(symbols, []);
				assert.deepEqual(others, []);
			});
		}

		if (platform === "darwin-arm64") {
			test("has a valid signature", () => expectValidSignature(readFileSync(libraryOf(platform))));
		}
	});
}

for (const [name, platform] of Object.entries(RUNTIMES)) {
	test(name, (t) => tour(t, { tarball, runtime: join(runtimes, "bin", name), platform }));
}
