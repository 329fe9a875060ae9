import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { night, PRICES, REPLY, TASK } from "../../demo/night.mjs";
import { call, emit, filler, isFenced, last, roll, startCli, startPi, text, write } from "../../harness/pi.mjs";
import { idOf, rowsOf } from "./items.mjs";

test("outside the TUI the commands answer in plain text, and escapes stay text", async () => {
	const pi = await startPi({ window: 128_000 });
	expect(await pi.command("/notes")).toContain("no notes yet");
	await pi.prompt(
		"Goal \x1b[2J with a needle.",
		emit(30_000),
		[write("plan.md", "step \x1b[31mone"), roll],
		emit(5),
		roll,
		"Done.",
	);
	expect(text(pi.request).split("\x1b").slice(1)).toEqual([
		expect.stringMatching(/^\[2J with/),
		expect.stringMatching(/^\[31mone/),
	]);
	expect(await pi.command("/notes")).toMatch(/^plan\.md {2}13 bytes, \w{3} \d\d \d\d:\d\d$/);
	expect(await pi.command("/notes plan.md")).toBe("step ␛[31mone");
	expect(await pi.command("/notes ../x")).toContain("Give a plain path");
	expect(await pi.command("/history NEEDLE")).toMatch(/\nw1 \w+ you {2}.*with a needle\.\n/);
	expect(await pi.command("/history needles goals")).toMatch(/^No exact match .*\nw1 \w+ you/);
	expect(await pi.command("/history zzz")).toContain("Nothing matches");
	const item = `/history ${idOf(pi, "needle")}`;
	for (const command of ["/windows", "/windows w1", "/history", item, "/opening", "/opening 2", "/forget"]) {
		const answer = await pi.command(command);
		expect(answer, command).toContain("Goal ␛[2J");
		expect(answer, command).not.toContain("\x1b");
	}
});

test("/windows tells each window of a night from the others, at local times and at Pi's own total", async () => {
	vi.stubEnv("TZ", "Asia/Kathmandu");
	onTestFinished(() => vi.unstubAllEnvs());
	const pi = await startPi({ api: "openai-completions", window: 128_000, main: { cost: PRICES } });
	await pi.prompt(TASK, ...night());
	const answer = await pi.command("/windows");
	const rows = rowsOf(answer);
	expect(new Set(rows.map((row) => row.split("  ").at(-1))).size).toBe(15);
	const began = new Date(pi.branch()[0].timestamp);
	const time = began.toLocaleTimeString("en-GB", { timeZone: "Asia/Kathmandu", timeStyle: "short" });
	expect(rows[0]).toMatch(new RegExp(`^w1 .* ${time} ▰{5}▱ +88\\.1k +\\$0\\.66 {2}Mapped the 41 callback sites`));
	expect(answer).toContain(`w1 to w15 · $${pi.session.getSessionStats().cost.toFixed(2)}`);
	expect(answer).toContain("At 96k the model is reminded to save notes; at 107.5k it must");

	const third = await pi.command("/windows w3");
	expect(third).toContain("Ended: the model asked · notes saved");
	expect(third).toContain("Files edited or written: src/invoices.js\n");
	expect(third).toMatch(
		/Note plan\.md, as it stood at the end\n[^$]*- Converted invoices; 38 tests pass\nNext: step 4/,
	);
	expect(await pi.command("/windows 15")).toContain(REPLY);
});

test("a window shows an appended note whole and no failed edit, and older windows are a page away", async () => {
	const pi = await startPi();
	const append = (text) => call("notes_append_to_file", { path: "log.md", text });
	const failing = call("edit", { path: "absent.js", edits: [{ oldText: "a", newText: "b" }] });
	for (let step = 1; step <= 22; step++) await pi.prompt("Go.", failing, [append(`did step ${step}\n`), roll], "Ok.");
	const second = await pi.command("/windows w2");
	expect(second).toContain("did step 1\ndid step 2\n\n");
	expect(second).toContain("Files edited or written: none");
	const newest = await pi.command("/windows");
	expect(newest).toContain("… 3 earlier: /windows --until w3");
	expect(rowsOf(newest)[0]).toMatch(/^w4 .* did step 4$/);
	expect(rowsOf(await pi.command("/windows --until w3"))).toHaveLength(3);
});

test("/history lists the newest items, filters them, pages, and steps to an item's neighbours", async () => {
	const pi = await startPi();
	await pi.prompt("First request.", emit(5, "early"), roll, "First reply.");
	await pi.prompt(
		"Second --force request.",
		...Array.from({ length: 60 }, (_, n) => emit(5, `step-${n}`)),
		"Second reply.",
	);
	const listed = async (options) => rowsOf(await pi.command(`/history ${options}`)).map((row) => row.slice(12));
	expect((await listed(""))[0]).toBe("model  Second reply.");
	expect(await listed("--role user")).toEqual(["you  Second --force request.", "you  First request."]);
	expect(await listed("--window w1 --role tool")).toEqual([expect.stringMatching(/^emit {2}early begins/)]);
	expect(await listed("--window w1 REQUEST")).toEqual(["you  First request."]);
	expect(await listed("-- --force")).toHaveLength(1);
	for (const [first, total] of [
		["/history", 126],
		["/history --role tool step-", 60],
	]) {
		const rows = [];
		for (let command = first; command; ) {
			const answer = await pi.command(command);
			rows.push(...rowsOf(answer).map((row) => row.split(" ")[1]));
			command = answer.match(/… older: (.*)/)?.[1];
		}
		expect(rows, first).toHaveLength(total);
		expect(new Set(rows).size, first).toBe(total);
	}
	const item = await pi.command(`/history ${idOf(pi, "First reply.")}`);
	expect(await pi.command(item.match(/One earlier: (.*)/)[1])).toMatch(/^w1 \w+ · emit · .*\nearly begins/);
	expect(await pi.command(item.match(/One later: (.*)/)[1])).toContain("Second --force request.");
});

test("/opening shows what /rollover --now then sends, and stores nothing", async () => {
	const pi = await startPi();
	expect(await pi.command("/opening")).toContain("A new window would open with");
	await pi.prompt("Goal.", write("plan.md", "the plan"), emit(50), "The reply.");
	await pi.command("/pin A rule.");
	const entries = pi.branch().length;
	const rows = (await pi.command("/opening")).split("\n").filter((row) => /^ *\d+ +\d/.test(row));
	const names = rows.map((row) => row.trim().split(/ {2,}/)[2]);
	expect(names).toEqual(expect.arrayContaining(["your message", "your pin", "note", "recent work", "last reply"]));
	const parts = [];
	for (const number of rows.keys()) parts.push((await pi.command(`/opening ${number + 1}`)).replace(/^.*\n/, ""));
	expect(pi.branch()).toHaveLength(entries);
	await pi.command("/rollover --now");
	const { summary, details } = pi.rollovers()[0];
	expect(parts.join("").replace(/\s/g, "")).toBe(summary.replace(/\s/g, ""));
	expect(rows.reduce((sum, row) => sum + Number(row.trim().split(/ +/)[1]), 0)).toBe(details.layout.tokens);
});

test("a wrong argument gets an error that says what to type", async () => {
	const pi = await startPi();
	expect(await pi.command("/windows")).toContain("Nothing yet");
	expect(await pi.command("/history")).toContain("Nothing has been said yet.");
	await pi.prompt("Goal.", roll, "Done.");
	for (const [command, advice] of [
		["/windows w9", 'There is no window "w9". Type /windows w1, or any up to w2.'],
		["/windows w0", "Type /windows w1"],
		["/windows --until", "Type /windows --until w1"],
		["/history --window 7", "Type /history --window w1"],
		["/history --role boss", "Type --role user, --role model or --role tool."],
		["/history --bogus", "Type /history [--role"],
		["/history --item nope", "Type /history to list"],
		["/history --before nope", "Type /history for the newest."],
		["/opening 99", "Type /opening for the list"],
		["/forget --role user nope", "Type /forget <id>"],
	]) {
		expect(await pi.command(command), command).toContain(advice);
	}
});

test("the last reply can still be copied after a rollover and a reopen", async () => {
	const pi = await startPi();
	await pi.prompt("Plan it.", "The plan.");
	await pi.command("/rollover", write("plan.md", "saved"));
	expect(pi.answer()).toBe("The plan.");
	await pi.reopen();
	expect(pi.answer()).toBe("The plan.");
	await pi.prompt("Go.", "Gone.");
	expect(pi.answer()).toBe("Gone.");
});

test("pi -p says on stderr that there was no checkpoint", async () => {
	const cli = await startCli({ window: 128_000 });
	const reply = "Done.";
	const ignoring = { calls: [call("bash", { command: "true" })], usage: 108_000 };
	const { stdout, stderr } = await cli.run(["-p", "Goal."], ignoring, ignoring, ignoring, ignoring, reply);
	expect(stdout).toBe(`${reply}\n`);
	expect(stderr).toMatch(/^pi-rollover: Window w1 ended \(the model did not save when asked\) with no checkpoint/);
});

test("pi -p prints an answer whole that is longer than a pipe holds", async () => {
	const cli = await startCli({ window: 1_000_000 });
	const paste = filler(200_000);
	writeFileSync(join(cli.cwd, "paste.txt"), paste);
	await cli.run(["-p", "@paste.txt", "Read it."], "Read.");
	const { id } = cli.entries().find((entry) => entry.message?.role === "user");
	const { stdout } = await cli.run(["-p", "--continue", `/history ${id}`]);
	expect(stdout.includes(paste)).toBe(true);
});

test("over RPC the commands answer in plain text", async () => {
	const cli = await startCli();
	const rpc = cli.rpc();
	await rpc.prompt("Goal.", roll, "Done.");
	const id = cli.entries().find((entry) => entry.message?.role === "user").id;
	for (const message of ["/windows", "/windows w1", "/history", "/opening", "/pin A rule.", `/forget ${id}`]) {
		await rpc.send({ type: "prompt", message });
	}
	const told = rpc.events.filter((event) => event.method === "notify").map((event) => event.message.split(/\W/)[0]);
	expect(told).toEqual(["Context", "Window", "History", "A", "Pinned", "Forgot"]);
});

test("under pi -p a command prints its answer, and /rollover runs to its end", async () => {
	const cli = await startCli();
	await cli.run(["-p", "Goal.", "/rollover"], "Done.", write("plan.md", "saved"));
	expect(last(cli.requests.at(-1))).toContain("asks for a fresh window");
	expect((await cli.run(["-p", "--continue", "/windows"])).stdout).toMatch(/you asked · notes saved\nw2 /);
});

test("the footer shows the window, the way to the fence, and the checkpoint", async () => {
	const pi = await startPi({ api: "openai-completions", window: 128_000 });
	const seen = [];
	const after = (step) => (request) => seen.push([pi.status, isFenced(request)]) && step;
	const at = (usage) => after({ calls: [emit(5)], usage });
	await pi.prompt("Goal.", at(64_000), at(108_000), after(write("a", "b")), after("Done."));
	expect(seen).toEqual([
		["w1 ▱▱▱▱▱", false],
		["w1 ▰▰▰▱▱", false],
		["w1 ▰▰▰▰▰ checkpoint", true],
		["w2 ▱▱▱▱▱", false],
	]);
});
