import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { night, PRICES, TASK } from "../../demo/night.mjs";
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
	expect(await pi.command("/notes")).toMatch(/^plan\.md +13 bytes {2}\w{3} \d\d \d\d:\d\d {2}step ␛/m);
	expect(await pi.command("/notes plan.md")).toBe("step ␛[31mone");
	expect(await pi.command("/history NEEDLE")).toMatch(/\nw1 \w+ you {2}…␛\[2J with a needle\.\n/);
	expect(await pi.command("/history zzz")).toContain("Nothing matches");
});

test("/windows reports a night at local times and at Pi's own total", async () => {
	vi.stubEnv("TZ", "Asia/Kathmandu");
	onTestFinished(() => vi.unstubAllEnvs());
	const pi = await startPi({ api: "openai-completions", window: 128_000, main: { cost: PRICES } });
	await pi.prompt(TASK, ...night());
	const answer = await pi.command("/windows");
	const time = new Date(pi.branch()[0].timestamp).toLocaleTimeString("en-GB", {
		timeZone: "Asia/Kathmandu",
		hour: "2-digit",
	});
	expect(answer).toMatch(/^\? Waits for your answer: Refunds round half down/);
	expect(answer).toContain(`in 10 windows · $${pi.session.getSessionStats().cost.toFixed(2)}`);
	expect(answer).toContain("9 files    docs/migration.md, src/db.js");
	expect(answer).toMatch(/9 commits {2}\w{7} Remove the callback helpers, /);
	expect(rowsOf(answer)[0]).toMatch(
		new RegExp(`^w1 .* ${time}:\\d\\d ▰{5} +88\\.1k +\\$0\\.\\d\\d {2}Move the billing`),
	);

	const third = await pi.command("/windows w3");
	expect(third).toContain("Ended:     the model asked · notes saved");
	expect(third).toMatch(/Note plan\.md, as it stood at the end\n[^$]*- Done: Convert invoices\nNext: step 4/);
});

test("a model that does not save is marked in the timeline and named in the status", async () => {
	const pi = await startPi({ api: "openai-completions", window: 128_000 });
	const ignoring = { calls: [emit(5)], usage: 108_000 };
	await pi.prompt("Goal.", ignoring, ignoring, ignoring, ignoring, "Done.");
	expect(rowsOf(await pi.command("/windows"))[0]).toMatch(/ no notes saved Goal\.$/);
	expect(await pi.command("/windows status")).toContain("In 1 of the last 1 windows the model saved no notes");
});

test("--help and an unknown option call no model and store nothing", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", "Done.");
	const before = pi.branch();
	for (const line of ["/rollover --help", "/rollover --dry-run", "/pin --list", `/forget ${idOf(pi, "Goal.")} -n`]) {
		expect(await pi.command(line), line).toContain("Usage:");
	}
	expect(pi.branch()).toEqual(before);
});

const registerHistory = (api) =>
	api.registerCommand("history", { handler: async (text, ctx) => ctx.ui.notify(`theirs: ${text}`) });

test.each([
	["is loaded before us", { earlierExtensions: [registerHistory] }],
	["registers when the session starts", { extensions: [(api) => api.on("session_start", () => registerHistory(api))] }],
])("a neighbour that %s keeps its /history, and /windows history is ours", async (_, options) => {
	const pi = await startPi(options);
	await pi.prompt("Open port 8443.", "Done.");
	expect(await pi.command("/history port")).toBe("theirs: port");
	expect(await pi.command("/windows history port")).toContain("Open port 8443.");
	expect(await pi.command("/windows status")).toContain("Ours is /windows history.");
});

test("a host that fires no session_start has the short commands from its first input on", async () => {
	const pi = await startPi({ bind: false });
	await pi.command("/pin A rule.");
	await pi.command("/pin Another.");
	expect(pi.branch().flatMap((entry) => entry.content ?? [])).toEqual(["A rule.", "Another."]);
});

test("settings that look like ours but have no effect are named at the start, and in the status", async () => {
	const tokenBudget = { hardRolloverUsedTokens: 80, models: { main: {} } };
	const pi = await startPi({ settings: { "pi-rollover": { recentWork: "never" }, tokenBudget } });
	const told = pi.notices.join("\n");
	const status = await pi.command("/windows status");
	for (const warning of ['"pi-rollover" are not read', "is 80, which is too small", 'Write "*/main"']) {
		expect(told).toContain(warning);
		expect(status).toContain(warning);
	}
});

test("--json is one line, first on stdout, for an error too", async () => {
	const cli = await startCli();
	await cli.run(["-p", "Goal \x9b2J."], "Done.");
	const { stdout } = await cli.run([
		"-p",
		"--continue",
		"/windows --json",
		"/windows w9 --json",
		"/pin --json A rule.",
	]);
	const [report, failure, pinned] = stdout.split("\n", 3).map((line) => JSON.parse(line));
	expect(report).toMatchObject({ state: "finished", windows: [{ window: "w1" }] });
	expect(failure.error).toContain("There is no window");
	expect(pinned.message).toContain("Pinned.");
	expect(stdout).not.toContain("\x9b");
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
	const { tokens } = JSON.parse(await pi.command("/opening --json"));
	const parts = [];
	for (const number of rows.keys()) parts.push((await pi.command(`/opening ${number + 1}`)).replace(/^.*\n/, ""));
	expect(pi.branch()).toHaveLength(entries);
	await pi.command("/rollover --now");
	const { summary } = pi.rollovers()[0];
	expect(parts.join("").replace(/\s/g, "")).toBe(summary.replace(/\s/g, ""));
	expect(rows.reduce((sum, row) => sum + Number(row.trim().split(/ +/)[1]), 0)).toBe(tokens);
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
	const told = rpc.events.filter((event) => event.method === "notify").map((event) => event.message.split(" ")[0]);
	expect(told).toEqual(["✓", "Window", "History,", "A", "Pinned.", "Forgot"]);
});

test("under pi -p a command prints its answer, and /rollover runs to its end", async () => {
	const cli = await startCli();
	await cli.run(["-p", "Goal.", "/rollover"], "Done.", write("plan.md", "saved"));
	expect(last(cli.requests.at(-1))).toContain("asks for a fresh window");
	expect((await cli.run(["-p", "--continue", "/windows w1"])).stdout).toContain("you asked · notes saved");
});

test("the footer shows the window, the way to the fence, and the checkpoint", async () => {
	const pi = await startPi({ api: "openai-completions", window: 128_000 });
	const seen = [];
	const after = (step) => (request) => seen.push([pi.status, isFenced(request)]) && step;
	const at = (usage) => after({ calls: [emit(5)], usage });
	await pi.prompt("Goal.", at(64_000), at(108_000), after(write("a", "b")), after("Done."));
	expect(seen).toEqual([
		[expect.stringMatching(/^w1 ▱▱▱▱▱ /), false],
		[expect.stringMatching(/^w1 ▰▰▰▱▱ 64(\.\d)?k\/107\.5k$/), false],
		[expect.stringMatching(/^w1 ▰▰▰▰▰ \S+ checkpoint$/), true],
		[expect.stringMatching(/^w2 ▱▱▱▱▱ \S+$/), false],
	]);
});
