import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
	call,
	emit,
	expectCacheHolds,
	note,
	reminders,
	roll,
	startPi,
	startSimple,
	text,
	windowOf,
	write,
} from "../../harness/pi.mjs";

const notes = async (pi) => (await pi.call("notes_read")).text;
const userEntry = (pi, words) =>
	pi.branch().find(({ message }) => message?.role === "user" && message.content[0].text === words);

test("notes, the window and ids survive a reopen, and a copy of the file has them all", async () => {
	const pi = await startSimple();
	await pi.prompt("Goal.", emit(5, "evidence"), [note("plan"), roll], "Done.");
	const { items } = await pi.call("history_search", { query: "evidence ends" });
	const copy = join(pi.directory, "copy.jsonl");
	copyFileSync(pi.file, copy);
	for (const file of [pi.file, copy]) {
		await pi.reopen(file);
		expect([await notes(pi), windowOf(pi.request)]).toEqual(["plan", 2]);
		expect((await pi.call("history_search", { query: "evidence ends" })).items).toEqual(items);
	}
});

test("cleared notes leave the opening at once, and stay cleared across a reopen", async () => {
	const pi = await startSimple();
	const [, opened, cleared] = await pi.prompt("Goal.", [note("old plan"), roll], note(""), "Done.");
	expect([text(opened).includes("old plan"), text(cleared).includes("old plan")]).toEqual([true, false]);
	await pi.reopen();
	expect(await notes(pi)).toBe("");
	await pi.prompt("Again.", roll, "Done.");
	expect(pi.requests.slice(2).map(text).join()).not.toContain("old plan");
	expect(text(pi.request)).toContain("You have no notes");
});

test("each request extends the last through twenty turns of note writes, a reminder and a reopen", async () => {
	const pi = await startPi({ window: 32_768 });
	await pi.prompt("Goal.", [write("plan.md", "frozen"), roll], "Done.");
	for (let turn = 0; turn < 20; turn++) {
		if (turn === 10) await pi.reopen();
		await pi.prompt(`Step ${turn}.`, [write("plan.md", `version ${turn}`), emit(560)], "Done.");
	}
	expect([windowOf(pi.request), reminders(pi.request).length]).toEqual([2, 1]);
	expect(text(pi.request)).toMatch(/in progress\]\nGoal\.[\s\S]*frozen/);
	expectCacheHolds(pi.requests);
});

test("opened without the extension, the file still gives the model the opening", async () => {
	const pi = await startSimple();
	await pi.prompt("Goal.", [note("plan"), roll], "Done.");
	const bare = await startPi({ entries: [], session: pi.file, directory: pi.directory });
	await bare.prompt("Next.", "Done.");
	expect(text(bare.request)).toMatch(/Context window w2[\s\S]*Goal\.[\s\S]*plan/);
});

describe("state follows the branch", () => {
	async function startBranched() {
		const pi = await startSimple();
		await pi.prompt("First.", note("note A"), emit(5, "alpha"), "Done.");
		const [alpha] = (await pi.call("history_search", { query: "alpha ends" })).items;
		await pi.prompt("Second.", roll, note("note B"), emit(5, "beta"), "Done.");
		const [beta] = (await pi.call("history_search", { query: "beta ends" })).items;
		const read = ({ window_id, item_id }) => pi.call("history_read", { window_id, item_id });
		const seen = async () => ({
			notes: await notes(pi),
			window: windowOf(pi.request),
			alpha: (await read(alpha)).text?.includes("alpha ends"),
			beta: (await read(beta)).text?.includes("beta ends"),
			found: (await pi.call("history_search", { query: "beta ends" })).items.length,
		});
		return { pi, seen };
	}
	const before = { notes: "note A", window: 1, alpha: true, beta: undefined, found: 0 };
	const after = { notes: "note B", window: 2, alpha: true, beta: true, found: 1 };

	test("after /tree, back and forth", async () => {
		const { pi, seen } = await startBranched();
		const tip = pi.branch().at(-1).id;
		await pi.session.navigateTree(userEntry(pi, "Second.").id);
		expect(await seen()).toEqual(before);
		await pi.session.navigateTree(tip);
		expect(await seen()).toEqual(after);
	});

	test("after /fork", async () => {
		const { pi, seen } = await startBranched();
		await pi.runtime.fork(userEntry(pi, "Second.").id);
		expect(await seen()).toEqual(before);
	});

	test("after /clone, whose writes do not reach the original", async () => {
		const { pi, seen } = await startBranched();
		const original = pi.file;
		await pi.runtime.fork(pi.branch().at(-1).id, { position: "at" });
		expect([pi.file === original, await seen()]).toEqual([false, after]);
		await pi.call("notes_write", { text: "the clone's" });
		await pi.reopen(original);
		expect(await notes(pi)).toBe("note B");
	});

	test("after /new", async () => {
		const { pi } = await startBranched();
		await pi.runtime.newSession();
		expect([await notes(pi), windowOf(pi.request)]).toEqual(["", 1]);
	});
});

test("two sessions in one directory and one process share nothing", async () => {
	const one = await startSimple();
	const two = await startSimple({ directory: one.directory });
	await Promise.all([
		one.prompt("apple", [note("apple note"), roll], "Done."),
		two.prompt("pear", note("pear note"), "Done."),
	]);
	expect([await notes(one), await notes(two)]).toEqual(["apple note", "pear note"]);
	expect([windowOf(one.request), windowOf(two.request)]).toEqual([2, 1]);
	expect(await two.call("history_search", { query: "apple" })).toEqual({ items: [], related: [] });
});

test("nothing outlives the session file, and !! is never recalled", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", [write("a.md", "canary-note"), emit(5, "canary-result"), roll], "Done.");
	await pi.session.executeBash("echo canary-secret", undefined, { excludeFromContext: true });
	const secret = pi.branch().at(-1).id;
	await pi.session.executeBash("echo canary-shown");
	await pi.call("history_search_contents", { query: "canary secret" });
	expect((await pi.call("history_read_item", { window_id: "w2", item_id: secret })).error).toContain(
		"removed from this history",
	);
	expect((await pi.call("history_list_items", { role: "user" })).items[1].truncated_content).toBe(
		"!echo canary-shown\ncanary-shown\n",
	);
	await pi.prompt("Roll.", roll, "Done.");
	expect(pi.requests.map(text).join()).not.toContain("canary-secret");
	rmSync(pi.file);
	const files = readdirSync(pi.directory, { recursive: true }).map((name) => join(pi.directory, name));
	expect(files.filter((file) => statSync(file).isFile() && readFileSync(file, "utf8").includes("canary"))).toEqual([]);
	expect(readdirSync(join(pi.directory, "sessions"))).toEqual([]);
});

test("project rules stay in the system prompt, a skill message is carried once, and a skill file is named", async () => {
	const probe = await startPi({ entries: [] });
	writeFileSync(join(probe.cwd, "AGENTS.md"), "Always use tabs.");
	const skill = (name) => join(probe.directory, "agent/skills", name, "SKILL.md");
	for (const name of ["deploy", "review"]) {
		mkdirSync(join(skill(name), ".."), { recursive: true });
		writeFileSync(skill(name), `---\nname: ${name}\ndescription: How to ${name}.\n---\nThe ${name} steps.`);
	}
	const pi = await startPi({ directory: probe.directory });
	await pi.prompt("/skill:deploy to staging", call("read", { path: skill("review") }), roll, emit(5), roll, "Done.");
	const all = pi.request.system + text(pi.request);
	expect(
		["Always use tabs.", "The deploy steps.", "The review steps."].map((words) => all.split(words).length - 1),
	).toEqual([1, 1, 0]);
	expect(text(pi.request)).toContain(
		`Skill files you used (read again if still needed): ${JSON.stringify(skill("review"))}`,
	);
});

describe("a session that was begun under pi-token-budget", () => {
	async function startLegacy(files) {
		const old = await startPi({ entries: [] });
		await old.prompt("Old goal.", emit(5, "evidence"), "Done.");
		const session = old.session.sessionManager;
		session.appendCustomMessageEntry("pi-token-budget:reminder", "legacy evidence reminder", false);
		session.appendCompaction("<context_window_reset/> legacy evidence index", null, 100, undefined, true);
		const directory = join(session.getSessionDir(), "pi-token-budget/notes", session.getSessionId());
		for (const [name, content] of Object.entries(files)) {
			mkdirSync(join(directory, name, ".."), { recursive: true });
			writeFileSync(join(directory, name), content);
		}
		return { pi: await startPi({ session: old.file, directory: old.directory }), directory };
	}

	test("keeps its windows, hides its control messages, and has its notes imported once", async () => {
		const { pi, directory } = await startLegacy({ "plan.md": "\ufeffold plan", "deep/日本.md": "line\r\n" });
		expect((await pi.call("history_list_windows")).windows.map(({ window_id }) => window_id)).toEqual(["w1", "w2"]);
		expect((await pi.call("history_search_contents", { query: "evidence" })).items.map(({ role }) => role)).toEqual([
			"assistant",
			"tool",
		]);
		expect((await pi.call("notes_read_file", { path: "deep/日本.md" })).text).toBe("line\r\n");
		await pi.prompt("Roll.", roll, write("plan.md", "new plan"), "Done.");
		expect(text(pi.request)).toMatch(/w3[\s\S]*Old goal\.[\s\S]*>\nold plan\n/);
		writeFileSync(join(directory, "late.md"), "late");
		await pi.reopen();
		expect((await pi.call("notes_list_files_by_prefix")).files.map(({ bytes }) => bytes)).toEqual([6, 8]);
		expect(readFileSync(join(directory, "plan.md"), "utf8")).toBe("\ufeffold plan");
	});

	test("names each file that cannot be a note, and imports the rest", async () => {
		const { pi } = await startLegacy({
			"good.md": "fine",
			"latin1.md": Buffer.from("café", "latin1"),
			"huge.md": "x".repeat(1_000_001),
		});
		expect((await pi.call("notes_list_files_by_prefix")).files).toMatchObject([{ path: "/root/notes/good.md" }]);
		expect(pi.notices).toEqual([
			expect.stringMatching(/huge\.md.*notesMaxFileBytes/),
			expect.stringMatching(/latin1\.md.*UTF-8/),
		]);
	});
});
