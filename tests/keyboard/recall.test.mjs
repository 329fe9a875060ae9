import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import {
	call,
	controls,
	emit,
	expectCacheHolds,
	note,
	roll,
	startCli,
	startPi,
	text,
	write,
} from "../../harness/pi.mjs";

const REQUEST = "Find the port of the billing service.";
const sessionIdOf = (pi) => pi.session.sessionManager.getSessionId();
const shortIdOf = (pi) => sessionIdOf(pi).slice(-8);
const itemWith = (pi, words) =>
	pi.branch().find((entry) => entry.type === "message" && JSON.stringify(entry.message).includes(words)).id;
const forget = (pi, item) => pi.session.sessionManager.appendCustomEntry("pi-rollover:forget", { piRollover: 1, item });
const notePaths = async (pi) => (await pi.call("notes_list_files_by_prefix", {})).files.map((file) => file.path);

/** Two sessions of one project. The earlier has two windows and a note. */
async function twoSessions(options = {}) {
	const earlier = await startPi();
	const result = call("emit", { text: "billing listens on 8443" });
	await earlier.prompt(REQUEST, result, [write("plan.md", "next: rotate the certificate"), roll], "Found it.");
	const pi = await startPi({ directory: earlier.directory, ...options });
	const id = shortIdOf(earlier);
	const address = `/recalled/${id}`;
	const find = (query) => pi.call("history_search_contents", { query, agent_name: address });
	return { earlier, pi, id, address, find };
}

/** A session file that has only the given messages of the user's. */
function writeSession(pi, { id, cwd = pi.cwd, timestamp = "2025-01-31T12:00:00.000Z" }, ...contents) {
	const entries = contents.map((content, index) => ({
		type: "message",
		id: `m${index}`,
		parentId: index === 0 ? null : `m${index - 1}`,
		message: { role: "user", content },
	}));
	const file = join(dirname(pi.file), `2025_${id}.jsonl`);
	const lines = [{ type: "session", version: 3, id, timestamp, cwd }, ...entries];
	writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
	return file;
}

function rewrite(file, change) {
	writeFileSync(file, change(readFileSync(file, "utf8").split("\n")).join("\n"));
}

describe("the list", () => {
	test("has this project's other sessions, newest first, with their first request as text", async () => {
		const pi = await startPi();
		await pi.prompt("Today's request.", "ok");
		expect(await pi.command("/recall")).toBe("This project has no other session to recall.");
		const image = { type: "image", mimeType: "image/png", data: "A".repeat(1e6) };
		const skill = '<skill name="review" location="/x">\nA long body.\n</skill>\n\nthe parser';
		writeSession(pi, { id: "escapes", timestamp: "2025-01-10T12:00:00Z" }, "Clear\n\x1b[2J it", "second");
		writeSession(pi, { id: "image", timestamp: "2025-02-10T12:00:00Z" }, [{ type: "text", text: 'See "é"' }, image]);
		writeSession(pi, { id: "skill", timestamp: "2025-03-10T12:00:00Z" }, skill);
		writeSession(pi, { id: "foreign", cwd: "/another/project" }, "Not ours.");
		writeFileSync(join(dirname(pi.file), "2025_broken.jsonl"), "\0\0\0");
		expect((await pi.command("/recall")).split("\n")).toEqual([
			expect.stringContaining("Recall a session"),
			expect.stringMatching(/^Mar 1\d +2025 {2}skill {2}\/skill:review the parser$/),
			expect.stringMatching(/^Feb .* image {2}See "é"$/),
			expect.stringMatching(/^Jan .* escapes {2}Clear ␛\[2J it$/),
			"Type /recall <id> to bring one in.",
		]);
	});

	test("an id that names no single session gets an error that says what to type", async () => {
		const pi = await startPi();
		await pi.prompt("Hello.", "ok");
		writeSession(pi, { id: "login-a" }, "One.");
		writeSession(pi, { id: "login-b" }, "Two.");
		writeSession(pi, { id: "empty" });
		writeSession(pi, { id: "foreign", cwd: "/another/project" }, "Not ours.");
		writeFileSync(join(dirname(pi.file), "2025_broken.jsonl"), "\0\0\0");
		expect(await pi.command("/recall login")).toContain("Type /recall login-b or /recall login-a");
		expect(await pi.command("/recall nope")).toContain('no session "nope". Type /recall for the list.');
		expect(await pi.command("/recall foreign")).toContain('no session "foreign"');
		expect(await pi.command("/recall broken")).toContain('no session "broken"');
		expect(await pi.command("/recall empty")).toContain("nothing to recall");
		expect(await pi.command(`/recall ${sessionIdOf(pi)}`)).toContain("is this session");
		expect(pi.branch().filter((entry) => entry.customType === "pi-rollover:recall")).toEqual([]);
	});

	test("under pi -p it is plain text in local time, and a recall reaches the prompt after it", async () => {
		const cli = await startCli();
		cli.env.TZ = "Asia/Tokyo";
		await cli.run(["-p", REQUEST], "Found it.");
		const [{ id, timestamp }] = cli.entries();
		const local = new Date(timestamp).toLocaleString("sv", { timeZone: "Asia/Tokyo" }).slice(11, 16);
		expect((await cli.run(["-p", "/recall"])).stdout).toContain(`${local}  ${id.slice(-8)}  ${REQUEST}\n`);
		const { stdout } = await cli.run(["-p", `/recall ${id}`, "Go on."], "Done.");
		expect(stdout).toMatch(/^Recalled session \w{8} as background\..*\nDone\.\n$/);
		expect(text(cli.requests.at(-1))).toContain("background, not your task");
		expect((await cli.run(["-p", "--no-session", "/recall"])).stderr).toContain("without --no-session");

		const rpc = cli.rpc();
		await rpc.send({ type: "prompt", message: "/recall" });
		expect(rpc.events.find((event) => event.method === "notify").message).toContain(REQUEST);
	});
});

describe("a recall", () => {
	test("is the only way in which sessions share anything", async () => {
		const { pi, find } = await twoSessions();
		await pi.command("/recall");
		expect((await find("8443")).error).toContain("Only the user can bring one in");
		expect(await notePaths(pi)).toEqual([]);
		expect(text(pi.request)).not.toContain("billing");
	});

	test("tells the model, opens that history to it, and changes no other file", async () => {
		const { earlier, pi, id, address, find } = await twoSessions({ api: "openai-completions" });
		const before = readFileSync(earlier.file, "utf8");
		await pi.prompt("Hello.", "ok");
		expect(await pi.command(`/recall ${id}`)).toContain(`1 note of it under recalled/${id}/`);
		expect(await pi.command("/recall")).toContain(`(recalled) ${REQUEST}`);

		const [hit] = (await find("listens on")).items.slice(-1);
		const notice = controls(pi.request).at(-1).text;
		expect(notice).toContain(address);
		expect(notice).toContain("background, not your task");
		expect(notice).toContain(`"recalled/${id}/plan.md"`);
		expect(hit).toMatchObject({ agent_name: address, window_id: "w1", role: "tool" });
		const read = await pi.call("history_read_item", { agent_name: address, window_id: "w1", item_id: hit.item_id });
		expect(read).toMatchObject({ agent_name: address, text: "billing listens on 8443" });
		expect((await find("Billing ports")).related[0].agent_name).toBe(address);
		expect((await pi.call("history_list_windows", { agent_name: address })).windows).toHaveLength(2);
		expect((await pi.call("history_search_contents", { query: "8443" })).items).toEqual([]);
		expect((await pi.call("notes_write_file", { path: `${address}/notes/plan.md`, text: "x" })).error).toBeDefined();

		expectCacheHolds(pi.requests);
		expect(readFileSync(earlier.file, "utf8")).toBe(before);
		expect(readdirSync(dirname(pi.file)).filter((name) => !name.endsWith(".jsonl"))).toEqual([]);
	});

	test("works with the simple tools", async () => {
		const { pi, id, address } = await twoSessions({ entries: ["simple"] });
		await pi.prompt("Hello.", note("my own notes"), "ok");
		await pi.command(`/recall ${id}`);
		const [{ window_id, item_id }] = (await pi.call("history_search", { query: `${address} LISTENS` })).items;
		const notice = controls(pi.request).at(-1).text;
		expect(notice).toContain(`as in "${address} words"`);
		expect(window_id).toBe(`${address}/w1`);
		expect((await pi.call("history_read", { window_id, item_id })).text).toBe("billing listens on 8443");
		expect((await pi.call("history_read", { window_id: `${address}/w2`, item_id })).error).toContain(window_id);
		const [, noteItem] = notice.match(/plan\.md", \d+ bytes: w1 item (\w+)/);
		expect((await pi.call("history_read", { window_id: "w1", item_id: noteItem })).text).toContain("rotate");
		expect((await pi.call("notes_read")).text).toBe("my own notes");
		expectCacheHolds(pi.requests);
	});

	test("replaces no note, is no save, and leaves the model's own note the newest", async () => {
		const { earlier, pi, id } = await twoSessions();
		await pi.prompt("Hello.", write("plan.md", "my own plan"), emit(5), "ok");
		await earlier.prompt("More.", write("large.md", "lorem ipsum ".repeat(5000)), "ok");
		await pi.command(`/recall ${id}`);
		await pi.prompt("Go on.", roll, "ok");
		const opening = text(pi.request);
		expect(opening).toContain("my own plan");
		expect(opening).toContain('Note files, newest first:\n- "plan.md"');
		expect(opening).toContain("Your notes are stale");
		expect(opening).not.toContain("lorem ipsum lorem");
	});

	test("when repeated, adds only what is new", async () => {
		const { earlier, pi, id } = await twoSessions();
		await pi.command(`/recall ${id}`);
		expect(await pi.command(`/recall ${id}`)).toContain("nothing new");
		await earlier.prompt("More.", call("notes_append_to_file", { path: "plan.md", text: ", done" }), "ok");
		await pi.command(`/recall ${id}`);
		const read = async (name) => (await pi.call("notes_read_file", { path: `recalled/${id}/${name}` })).text;
		expect(await read("plan.md")).toBe("next: rotate the certificate");
		expect(await read("plan.md.2")).toBe("next: rotate the certificate, done");
	});

	test("does not pass on what that session had recalled, or a note past the limit", async () => {
		const { pi, id } = await twoSessions();
		await pi.command(`/recall ${id}`);
		await pi.prompt("Hello.", [write("small.md", "short"), write("large.md", "x".repeat(200))], "ok");
		const third = await startPi({ directory: pi.directory, settings: { tokenBudget: { notesMaxFileBytes: 100 } } });
		expect(await third.command(`/recall ${shortIdOf(pi)}`)).toMatch(/Left out.*: 1 note\.$/);
		expect(await notePaths(third)).toEqual([`/root/notes/recalled/${shortIdOf(pi)}/small.md`]);
	});

	test("follows the branch, through a rollover, a reopen, a fork and /tree", async () => {
		const { pi, id, find } = await twoSessions();
		await pi.prompt("Hello.", "ok");
		const before = pi.session.sessionManager.getLeafId();
		await pi.command(`/recall ${id}`);
		await pi.prompt("Go on.", roll, "ok");
		expect(text(pi.request)).toContain(`[Background from a recalled session: the note "recalled/${id}/plan.md"`);
		await pi.reopen();
		expect((await find(REQUEST)).items).toHaveLength(1);
		await pi.runtime.fork(pi.session.sessionManager.getLeafId(), { position: "at" });
		expect((await find(REQUEST)).items).toHaveLength(1);
		await pi.session.navigateTree(before);
		expect((await find(REQUEST)).error).toContain("no recalled session");
		expect(await notePaths(pi)).toEqual([]);
	});

	test("survives a moved sessions folder", async () => {
		const { earlier, pi, id, find } = await twoSessions();
		await pi.command(`/recall ${id}`);
		await pi.prompt("Hello.", "ok");
		const moved = join(pi.directory, "moved");
		cpSync(dirname(pi.file), moved, { recursive: true });
		await pi.reopen(pi.file.replace(dirname(pi.file), moved));
		rmSync(dirname(earlier.file), { recursive: true });
		expect((await find(REQUEST)).items).toHaveLength(1);
	});
});

describe("what was taken back", () => {
	test("stays so, whether before the recall or after it", async () => {
		const { earlier, pi, id, address, find } = await twoSessions();
		await earlier.prompt("The key is sk-secret.", "Noted.");
		const request = itemWith(earlier, REQUEST);
		forget(earlier, request);
		const replacement = { content: [{ type: "text", text: "The key is [redacted]." }] };
		earlier.session.sessionManager.appendContextEdit(itemWith(earlier, "sk-secret"), replacement);
		await pi.command(`/recall ${id}`);
		const read = (window_id, item_id) => pi.call("history_read_item", { agent_name: address, window_id, item_id });
		expect((await read("w1", request)).error).toContain("removed");
		expect((await read("w2", earlier.rollovers()[0].id)).error).toContain("opening");
		expect((await find("The key")).items[0].truncated_content).toBe("The key is [redacted].");
		await find("Services ports");
		await pi.call("history_list_items", { agent_name: address });
		expect(text(pi.request)).not.toMatch(/Find the port|sk-secret/);

		expect((await find("Noted.")).items).toHaveLength(1);
		forget(earlier, itemWith(earlier, "Noted."));
		expect((await find("Noted.")).items).toEqual([]);
	});

	test("in a fork does not come back from the session that it was forked from", async () => {
		const pi = await startPi();
		await pi.prompt("The key is sk-secret.", "Noted.");
		const id = shortIdOf(pi);
		const agent_name = `/recalled/${id}`;
		const item_id = itemWith(pi, "sk-secret");
		await pi.runtime.fork(pi.session.sessionManager.getLeafId(), { position: "at" });
		await pi.command(`/recall ${id}`);
		expect((await pi.call("history_list_items", { agent_name })).items).toHaveLength(2);
		forget(pi, item_id);
		expect((await pi.call("history_list_items", { agent_name })).items).toHaveLength(1);
		expect(await pi.call("history_search_contents", { agent_name, query: "key" })).toEqual({ items: [], related: [] });
		expect((await pi.call("history_read_item", { agent_name, window_id: "w1", item_id })).error).toContain("removed");
	});
});

describe("a recalled session's file", () => {
	const tearResult = (lines) => lines.map((line) => (line.includes("listens on") ? line.slice(0, 30) : line));

	test.each([
		["is deleted", (file) => rmSync(file), "deleted"],
		["loses its header", (file) => rewrite(file, (lines) => lines.slice(1)), "damaged"],
		["loses its end", (file) => rewrite(file, (lines) => [...lines.slice(0, 4), ""]), "damaged"],
		["loses a line", (file) => rewrite(file, tearResult), "damaged"],
		["is overwritten in place", (file) => writeFileSync(file, "x".repeat(statSync(file).size)), "damaged"],
	])("%s: the error says so, and nothing else is lost", async (_, damage, word) => {
		const { earlier, pi, id, find } = await twoSessions();
		await pi.prompt("My own request.", "ok");
		await pi.command(`/recall ${id}`);
		const backup = join(pi.directory, "backup");
		copyFileSync(earlier.file, backup);
		damage(earlier.file);
		expect((await find(REQUEST)).error).toContain(word);
		await pi.reopen();
		expect((await find(REQUEST)).error).toContain(word);
		expect((await pi.call("notes_read_file", { path: `recalled/${id}/plan.md` })).text).toContain("rotate");
		expect((await pi.call("history_search_contents", { query: "My own request" })).items).toHaveLength(1);
		copyFileSync(backup, earlier.file);
		expect((await find(REQUEST)).items).toHaveLength(1);
	});

	test("that lost a line can be recalled again, for what follows that line", async () => {
		const { earlier, pi, id, find } = await twoSessions();
		await pi.command(`/recall ${id}`);
		rewrite(earlier.file, tearResult);
		expect((await find("Found it.")).error).toContain(`/recall ${sessionIdOf(earlier)}`);
		expect(await pi.command(`/recall ${id}`)).toContain("Its file is damaged");
		expect((await find("Found it.")).items).toHaveLength(1);
	});
});

test("a later window names the recalled session, and takes none of its notes for the model's own", async () => {
	const { pi, id, address } = await twoSessions({ window: 32_000 });
	await pi.command(`/recall ${id}`);
	const work = Array.from({ length: 4 }, () => emit(7000));
	await pi.prompt("Today's request.", ...work, "Status.", "Done.");
	const checkpointRequest = pi.requests.map(text).find((request) => request.includes("Save a checkpoint now"));
	expect(checkpointRequest).toContain("(path checkpoint.md will do)");
	const opening = pi.request.messages[0].text;
	expect(opening).toContain(`"recalled/${id}/plan.md"`);
	expect(opening).toContain("You have no notes.");
	expect(opening).toContain(`The user has recalled earlier work: ${address}`);
});

test("a recall during a run is in its next request, and starts no turn of its own", async () => {
	const { pi, id, address } = await twoSessions({ api: "anthropic-messages" });
	const recalling = async () => {
		await pi.session.prompt(`/recall ${id}`);
		return emit(5);
	};
	const requests = await pi.prompt("Today's request.", recalling, emit(5), "Done.");
	expect(requests.map((request) => text(request).includes(address))).toEqual([false, true, true]);
	expectCacheHolds(requests);
});
