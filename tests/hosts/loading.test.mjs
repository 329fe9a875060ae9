import {
	appendFileSync,
	cpSync,
	mkdirSync,
	mkdtempSync,
	readdirSync,
	rmSync,
	symlinkSync,
	writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, relative } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ENTRIES, ROOT } from "../../harness/host.mjs";
import { startCli } from "../../harness/pi.mjs";
import { currentSuffix, LIBRARIES } from "../../scripts/native.mjs";
import { expectOff, expectRollover } from "../install/expect.mjs";
import { copySources, PATH_WITHOUT_CARGO } from "../install/machine.mjs";

const LIBRARY = readdirSync(LIBRARIES).find((name) => name.endsWith(currentSuffix()));
const BUILDING = /^pi-rollover: building its native library.*\n$/;
const NO_CARGO = /^pi-rollover is off\. .*cargo was not found\. Install Rust \(https:\/\/rustup\.rs\).*\n$/;

/** A copy of the sources on a machine with no cargo. Its path has characters that a URL must escape. */
function checkout({ built = false } = {}) {
	const directory = mkdtempSync(join(tmpdir(), "pi-rollover é #"));
	onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
	const [root, bin] = ["checkout", "bin"].map((name) => join(directory, name));
	const native = join(root, "native");
	if (built) cpSync(LIBRARIES, native, { recursive: true });
	copySources(root);
	mkdirSync(bin);
	const cargo = (script) => writeFileSync(join(bin, "cargo"), `#!/usr/bin/env node\n${script}`, { mode: 0o755 });
	return {
		directory,
		root,
		native,
		cargo,
		/** Adds a cargo that hands over the library that is already built. */
		workingCargo() {
			const artifact = { target: { name: "rollover_node" }, filenames: [join(bin, "librollover_node.so")] };
			cpSync(join(LIBRARIES, LIBRARY), artifact.filenames[0]);
			cargo(`console.log(${JSON.stringify(JSON.stringify(artifact))});`);
		},
		async pi(entry = root) {
			const cli = await startCli({ entries: [entry] });
			cli.env.PATH = [bin, PATH_WITHOUT_CARGO].join(delimiter);
			return cli;
		},
	};
}

// The stand-in is a script, and Windows starts only an executable under the name `cargo`.
describe.skipIf(process.platform === "win32")("with cargo", () => {
	test("an unbuilt checkout says so and builds itself, once", async () => {
		const copy = checkout();
		copy.workingCargo();
		const cli = await copy.pi();
		expect(await expectRollover(cli)).toMatch(BUILDING);
		expect(await expectRollover(cli)).toBe("");
	});

	test.each([
		["folder", dirname],
		["file", (path) => path],
	])("so does the example, through a symlink to its %s in a Pi checkout", async (_, linked) => {
		const copy = checkout();
		copy.workingCargo();
		const example = relative(ROOT, ENTRIES.simple);
		const entry = join(copy.directory, "pi", example);
		mkdirSync(dirname(linked(entry)), { recursive: true });
		symlinkSync(linked(join(copy.root, example)), linked(entry));
		expect(await expectRollover(await copy.pi(entry))).toMatch(BUILDING);
		expect(readdirSync(copy.native)).toEqual([LIBRARY]);
	});

	test.each(["crates/core/src/lib.rs", "crates/core/Cargo.toml", "Cargo.lock", ".cargo/config.toml"])(
		"a library that is older than %s is replaced",
		async (file) => {
			const copy = checkout({ built: true });
			copy.workingCargo();
			appendFileSync(join(copy.root, file), "\n");
			expect(await expectRollover(await copy.pi())).toMatch(BUILDING);
			expect(readdirSync(copy.native)).toEqual([expect.not.stringContaining(LIBRARY)]);
		},
	);

	test("a library that does not load here is built again", async () => {
		const copy = checkout({ built: true });
		copy.workingCargo();
		writeFileSync(join(copy.native, LIBRARY), "for another system");
		expect(await expectRollover(await copy.pi())).toMatch(BUILDING);
	});

	test("a failed build shows cargo's error, and Pi answers without us", async () => {
		const copy = checkout();
		copy.cargo('console.error("error: linker `cc` not found"); process.exitCode = 101;');
		expect(await expectOff(await copy.pi())).toMatch(/is off\. cargo could not build.*\nerror: linker `cc` not found/);
	});
});

describe("with no cargo", () => {
	test("an unbuilt checkout says what to do, and Pi answers without us", async () => {
		expect(await expectOff(await checkout().pi())).toMatch(NO_CARGO);
	});

	test("a built checkout works after a copy that made every source newer than the library", async () => {
		expect(await expectRollover(await checkout({ built: true }).pi())).toBe("");
	});

	test("a stale library is not run under a newer adapter", async () => {
		const copy = checkout({ built: true });
		appendFileSync(join(copy.root, "crates/node/src/lib.rs"), "\n");
		expect(await expectOff(await copy.pi())).toMatch(NO_CARGO);
	});

	test("a package with no library for this platform says where to get one", async () => {
		const copy = checkout();
		rmSync(join(copy.root, "Cargo.toml"));
		cpSync(join(LIBRARIES, LIBRARY), join(copy.native, `aix-ppc64${currentSuffix()}`));
		expect(await expectOff(await copy.pi())).toMatch(/is off\. This package has no native library.*git repository/);
	});

	test.runIf(process.platform === "linux")("a release falls back to its library for musl", async () => {
		const copy = checkout();
		rmSync(join(copy.root, "Cargo.toml"));
		cpSync(join(LIBRARIES, LIBRARY), join(copy.native, `linux-${process.arch}-musl${currentSuffix()}`));
		writeFileSync(join(copy.native, `linux-${process.arch}${currentSuffix()}`), "for glibc");
		expect(await expectRollover(await copy.pi())).toBe("");
	});
});
