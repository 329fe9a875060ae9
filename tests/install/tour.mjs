/** What can differ between platforms, tried from an installed tarball: loading, files, threads, SQLite and panics. */

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, filler, json, roll, search, text, windowOf, write } from "../../harness/script.mjs";
import { PATH_WITHOUT_CARGO } from "./machine.mjs";
import { npm } from "./npm.mjs";
import { manifest, piInstall, project } from "./user.mjs";

const HELPER = "---\nname: helper\ndescription: Helps.\n---\nYou help.\n";
/** Enough for the history to be read on another thread. */
const LONG_MESSAGE_TOKENS = 100_000;
/** An emulator is slow, but a Pi that hangs must not hang the check. */
const TIMEOUT_MS = 20 * 60_000;

npm(project, "install", `pi-subagents@${manifest.devDependencies["pi-subagents"]}`, "--ignore-scripts");

/**
 * This machine's Node installs the tarball. Then `runtime`, a program that takes Node's arguments, runs Pi.
 * `platform` names the library that it must choose.
 */
export async function tour(t, { tarball, runtime, platform }) {
	const { cli, code, output } = await piInstall(t, `npm:pi-rollover@file:${tarball}`, PATH_WITHOUT_CARGO);
	assert.equal(code, 0, output);
	// Windows has other names for TMPDIR.
	cli.env.TEMP = cli.env.TMPDIR;
	cli.env.TMP = cli.env.TMPDIR;
	cli.spawn = (args, options) =>
		spawn(runtime, cli.argv(...args).slice(1), { cwd: cli.cwd, env: cli.env, timeout: TIMEOUT_MS, ...options });

	await t.test(`loads the library for ${platform}`, () => loadsLibraryFor(platform, cli, runtime));
	await t.test("saves a note and rolls over", () => rollsOver(cli));
	await t.test("resumes, and searches a long history", () => searchesAfterResuming(cli));
	await t.test("shares a note with a subagent", () => sharesWithSubagent(cli));
	await t.test("does so with no session file, and leaves no copy behind", () => sharesWithoutSessionFile(cli));
	await t.test("turns a panic into an error", () => survivesPanic(cli, runtime));
}

/** Plays the steps and a final answer, and returns the last request. */
async function play(cli, args, ...steps) {
	cli.model.steps.length = 0;
	const result = await cli.run(args, ...steps, "Done.");
	assert.deepEqual(result, { stdout: "Done.\n", stderr: "", code: 0 });
	assert.deepEqual(cli.violations, []);
	return cli.requests.at(-1);
}

async function rollsOver(cli) {
	writeFileSync(join(cli.cwd, "draft.txt"), filler(LONG_MESSAGE_TOKENS, "draft"));
	const request = await play(cli, ["-p", "@draft.txt", "Port the parser."], write("plan.md", "Lexer → parser."), roll);
	assert.equal(windowOf(request), 2);
	assert.match(text(request), /Port the parser\./);
	assert.match(text(request), /Lexer → parser\./);
}

async function searchesAfterResuming(cli) {
	const request = await play(cli, ["--continue", "-p", "Find the draft."], search("draft ends"));
	assert.equal(windowOf(request), 2);
	const windows = json(request).items.map((item) => item.window_id);
	assert.deepEqual(windows, ["w1"]);
}

/** `answer` is the subagent's last step. */
async function sharesWithSubagent(cli, args = ["-p", "Delegate."], answer = "The subagent is done.") {
	mkdirSync(join(cli.agentDir, "agents"), { recursive: true });
	writeFileSync(join(cli.agentDir, "agents", "helper.md"), HELPER);
	const request = await play(
		cli,
		["-e", join(project, "node_modules", "pi-subagents"), ...args],
		write("team.md", "From the parent.\n"),
		call("subagent", { agent: "helper", task: "Add to the note.", async: false }),
		call("notes_append_to_file", { path: "/root/notes/team.md", text: "From the subagent.\n" }),
		answer,
		call("notes_read_file", { path: "team.md" }),
	);
	assert.equal(json(request).text, "From the parent.\nFrom the subagent.\n");
}

/** The subagent reads a temporary copy of the conversation. Systems differ in when they let a file be removed. */
async function sharesWithoutSessionFile(cli) {
	const prompt = "Delegate, and keep no record.";
	let copiesMeanwhile;
	await sharesWithSubagent(cli, ["--no-session", "-p", prompt], () => {
		copiesMeanwhile = filesHolding(cli.directory, prompt);
		return "The subagent is done.";
	});
	assert.notDeepEqual(copiesMeanwhile, []);
	assert.deepEqual(filesHolding(cli.directory, prompt), []);
}

/** Sessions and their copies. A database is not read, because Windows refuses that while it is locked. */
function filesHolding(directory, content) {
	return readdirSync(directory, { recursive: true, withFileTypes: true })
		.filter((entry) => entry.isFile() && entry.name.endsWith(".jsonl"))
		.map((entry) => join(entry.parentPath, entry.name))
		.filter((file) => readFileSync(file).includes(content));
}

function loadsLibraryFor(platform, cli, runtime) {
	const source = `
		import { createRequire } from "node:module";
		import { basename } from "node:path";
		const file = Object.keys(createRequire(import.meta.url).cache).find((path) => path.endsWith(".node"));
		console.log(basename(file).split(".")[0]);`;
	assert.equal(runWithLibrary(cli, runtime, source), `${platform}\n`);
}

/** A panic is caught only if the library was linked with an unwinder that works. */
function survivesPanic(cli, runtime) {
	const source = "try { new library.Engine().panic(); } catch (error) { console.log(error.message); }";
	assert.match(runWithLibrary(cli, runtime, source), /internal fault/);
}

/** Runs `source` outside Pi, with the installed `library` loaded, and returns what it prints. */
function runWithLibrary(cli, runtime, source) {
	const script = join(cli.agentDir, "script.mjs");
	const preamble = `
		import { loadLibrary } from "./npm/node_modules/pi-rollover/scripts/native.mjs";
		const { library, failure } = loadLibrary();
		if (!library) throw new Error(failure ?? "The tarball has no library for this platform.");`;
	writeFileSync(script, preamble + source);
	const options = { cwd: cli.cwd, env: cli.env, encoding: "utf8", timeout: TIMEOUT_MS };
	const { status, stdout, stderr } = spawnSync(runtime, [script], options);
	assert.equal(status, 0, stderr);
	return stdout;
}
