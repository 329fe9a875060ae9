/** Writes the licences of the crates in the native library, which a tarball must carry with it. */

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ROOT } from "./native.mjs";

/** @typedef {{ name: string, version: string, license: string, authors: string[], repository: string, source: string | null, manifest_path: string }} Crate */

/** What the compiler links in beside the crates. */
const RUNTIME = `=== Rust's standard library, MIT OR Apache-2.0

The Rust Project Developers
https://github.com/rust-lang/rust/blob/master/COPYRIGHT

The libraries for other platforms may also hold parts of LLVM's libunwind and compiler-rt (Apache-2.0 WITH LLVM-exception),
of Zig's runtime (MIT) and, on Windows, of the mingw-w64 runtime (ZPL-2.1).`;

/** @param {string} line */
const cargo = (line) => execFileSync("cargo", line.split(" "), { cwd: ROOT, encoding: "utf8", maxBuffer: 1 << 26 });

/**
 * Files below the crate's top count too, because a C library that it builds has a licence of its own.
 * @param {Crate} crate
 * @returns {string}
 */
function notice({ name, version, license, authors, repository, manifest_path }) {
	const directory = dirname(manifest_path);
	const files = readdirSync(directory, { recursive: true, encoding: "utf8" });
	const licences = files.filter((file) => /^(licen[cs]e|copying)([-.]|$)/i.test(basename(file))).sort();
	const texts = licences.map((file) => `--- ${file}\n\n${readFileSync(join(directory, file), "utf8")}`);
	return [`=== ${name} ${version}, ${license}`, [...authors, repository].join("\n"), ...texts].join("\n\n");
}

const linked = cargo("tree --locked -p rollover-node -e normal,no-proc-macro --target all --prefix none").split("\n");
const { packages } = /** @type {{ packages: Crate[] }} */ (JSON.parse(cargo("metadata --locked --format-version 1")));
const crates = packages.filter(
	({ name, version, source }) => source && linked.some((line) => `${line} `.startsWith(`${name} v${version} `)),
);
writeFileSync(join(ROOT, "NOTICES.txt"), [RUNTIME, ...crates.map(notice)].join("\n\n"));
