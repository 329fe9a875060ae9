/** `npm run check:install`: installs the package as a user does, into a Pi of its own outside the checkout. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../scripts/native.mjs";
import { expectOff, expectRollover } from "./expect.mjs";
import { serveSources } from "./git.mjs";
import { PATH_WITHOUT_CARGO } from "./machine.mjs";
import { npm } from "./npm.mjs";
import { directory, manifest, piInstall, project } from "./user.mjs";

const [packed] = JSON.parse(npm(ROOT, "pack", "--json", "--foreground-scripts=false", "--pack-destination", directory));
const tarball = join(directory, packed.filename);
const repository = await serveSources(join(directory, "git"));
after(repository.close);

test("the tarball has its documents, and nothing that only a build needs", (t) => {
	const files = packed.files.map(({ path }) => path);
	for (const file of ["LICENSE", "CHANGELOG.md", "docs/install.md", "NOTICES.txt"])
		assert.ok(files.includes(file), file);
	assert.match(readFileSync(join(ROOT, "NOTICES.txt"), "utf8"), /=== memchr [^=]*Andrew Gallant/);
	assert.doesNotMatch(files.join("\n"), /^(Cargo\.|crates\/|tests\/|target\/)/m);
	t.diagnostic(`${packed.filename}: ${files.length} files, ${(packed.size / 1e6).toFixed(1)} MB`);
});

test("Pi finds this version in the changelog", async () => {
	const parser = join(project, "node_modules/@earendil-works/pi-coding-agent/dist/utils/changelog.js");
	const { parseChangelog } = await import(pathToFileURL(parser).href);
	const [{ major, minor, patch }] = parseChangelog(join(ROOT, "CHANGELOG.md"));
	assert.equal(`${major}.${minor}.${patch}`, manifest.version);
});

test("the tarball installs with no cargo, and rolls over", async (t) => {
	const { cli, code, output } = await piInstall(t, `npm:pi-rollover@file:${tarball}`, PATH_WITHOUT_CARGO);
	assert.equal(code, 0, output);
	assert.equal(await expectRollover(cli), "");
});

test("pi-rollover/api from the tarball type-checks, and loads in plain Node", () => {
	npm(project, "install", tarball, `@types/node@${manifest.devDependencies["@types/node"]}`, "--ignore-scripts");
	cpSync(join(import.meta.dirname, "consumer"), project, { recursive: true });
	const node = (...args) => execFileSync(process.execPath, args, { cwd: project, stdio: "inherit" });
	node(join(ROOT, "node_modules/typescript/bin/tsc"));
	node("host.js");
});

test("a git install with no cargo says what is missing, and leaves Pi as it was", async (t) => {
	const { cli, code, output } = await piInstall(t, `git:${repository.url}`, PATH_WITHOUT_CARGO);
	const message = output.match(/^pi-rollover: .*cargo was not found.*/m);
	assert.ok(code !== 0 && message, output);
	assert.equal(await expectOff(cli), "");
	t.diagnostic(message[0]);
});

test("a git install builds with cargo, and rolls over", async (t) => {
	const start = performance.now();
	const { cli, code, output } = await piInstall(t, `git:${repository.url}`, process.env.PATH);
	assert.equal(code, 0, output);
	t.diagnostic(`The clone and the build took ${Math.round((performance.now() - start) / 1000)} s.`);
	assert.equal(await expectRollover(cli), "");
});
