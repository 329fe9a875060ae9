/** The real `pi` command announces a rollover as a compaction in each of its modes. */

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { call, filler, hang, isFenced, roll, text, windowOf, write } from "../../harness/pi.mjs";
import { openTui } from "../../harness/tui.mjs";
import { heardIn, hooksFor, RULE } from "./listener.mjs";
import { expectClientEvents, startCommand } from "./neighbours.mjs";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const LISTENER = fileURLToPath(new URL("listener.mjs", import.meta.url));
const GOAL = "Port the parser.";
const TOO_LONG = { error: { status: 400, message: "Your input exceeds the context window of this model" } };

const lines = (count, tag) => call("bash", { command: `seq 1 ${count} | sed 's/$/ ${tag} ipsum dolor sit amet/'` });
const save = (step) => write("plan.md", `Finished ${step}.`);

const start = () =>
	startCommand({
		entries: ["full", LISTENER],
		window: 42_000,
		settings: { compaction: { keepRecentTokens: 20 }, tokenBudget: { defaults: { hardRolloverUsedTokens: 20_000 } } },
	});

/** One run with `new_context`, the fence and an overflow. */
const ONE_RUN = [
	lines(50, "one"),
	[save("one"), roll],
	lines(1500, "two"),
	lines(1500, "three"),
	(request) => (isFenced(request) ? save("three") : "Not fenced."),
	lines(1500, "four"),
	TOO_LONG,
	"So far.",
];
const IN_ONE_RUN = ["threshold", "threshold", "overflow"];

/** It fits only a fresh window, and there every supported Pi leaves room for an answer. */
const LONG_PROMPT = filler(28_000);

/** That run, then both forms of `/rollover`, and a rollover before a prompt. */
const PROMPTS = [
	[GOAL, ...ONE_RUN],
	["/rollover", save("four")],
	["Go on.", lines(50, "five"), "Further."],
	["/rollover --now"],
	["Go on again.", lines(1500, "six"), "Further still."],
	[LONG_PROMPT, "All done."],
];
const REASONS = [...IN_ONE_RUN, "manual", "manual", "threshold"];
const MESSAGES = PROMPTS.map(([message]) => message);
const STEPS = PROMPTS.flatMap(([, ...steps]) => steps);

function expectNeighbourKeptUp(cli, reasons) {
	expect(heardIn(cli)).toEqual(hooksFor(...reasons));
	for (let window = 2; window <= reasons.length + 1; window++) {
		const first = cli.requests.find((request) => windowOf(request) === window);
		expect(text(first), `w${window}`).toContain(GOAL);
		expect(text(first), `w${window}`).toContain(RULE);
	}
}

function expectEvents(events) {
	expectClientEvents(events, ...REASONS);
	const firstRunEnd = events.findIndex(({ type }) => type === "agent_settled");
	expectClientEvents(events.slice(0, firstRunEnd), ...IN_ONE_RUN);
}

test("-p", async () => {
	const cli = await start();
	const { stdout, code } = await cli.run(["-p", ...MESSAGES], ...STEPS);
	expect(stdout).toBe("All done.\n");
	expect(code).toBe(0);
	expectNeighbourKeptUp(cli, REASONS);
});

test("JSON", async () => {
	const cli = await start();
	const { stdout } = await cli.run(["--mode", "json", ...MESSAGES], ...STEPS);
	const lines = stdout.trim().split("\n");
	expectEvents(lines.map((line) => JSON.parse(line)));
	expectNeighbourKeptUp(cli, REASONS);
});

test("RPC", async () => {
	const cli = await start();
	const rpc = cli.rpc();
	for (const [message, ...steps] of PROMPTS) {
		cli.model.steps.push(...steps);
		const ended = rpc.next(message.startsWith("/") ? "compaction_end" : "agent_settled");
		await Promise.all([rpc.send({ type: "prompt", message }), ended]);
	}
	expectEvents(rpc.events);
	expectNeighbourKeptUp(cli, REASONS);
});

test("RPC, with /rollover sent during a run", async () => {
	const cli = await start();
	const rpc = cli.rpc();
	const sending = (message) => () => rpc.send({ type: "prompt", message }).then(() => lines(50, message.length));
	await rpc.prompt(GOAL, lines(50, "one"), sending("/rollover"), save("one"), sending("/rollover --now"), "All done.");
	expectClientEvents(rpc.events, "manual", "manual");
	expectNeighbourKeptUp(cli, ["manual", "manual"]);
});

// CI has tmux, so a missing one fails there.
test.runIf(hasTmux || process.env.CI)("the TUI, where Esc still works afterwards", async () => {
	const cli = await start();
	const tui = openTui(cli, { rows: 45 });
	onTestFinished(() => void tui.close());
	const expectScreen = async (pattern) => expect(await tui.until(pattern)).not.toMatch(/cancelled/i);
	async function interrupt(message, ...steps) {
		const { promise: started, resolve } = Promise.withResolvers();
		tui.submit(message, ...steps, hang(resolve));
		await started;
		tui.keys("Escape");
		await expect.poll(() => cli.requests.at(-1).signal.aborted, { timeout: 10_000 }).toBe(true);
		await tui.until(/Working/, true);
	}
	await tui.until(/w1 [▰▱]/);

	tui.submit(GOAL, ...ONE_RUN);
	await expectScreen(/So far\./);
	tui.submit("/rollover", save("four"));
	await expectScreen(/w5 [▰▱]/);
	await interrupt("Go on.", lines(50, "five"));
	tui.submit("/rollover --now");
	await expectScreen(/w6 [▰▱]/);
	await interrupt("Go on again.", lines(50, "six"), [save("six"), roll]);

	const typing = (command) => async () => {
		tui.keys("-l", `${command} Be brief.`);
		await tui.until(/\/rollover.* Be brief/);
		tui.keys("Enter");
		await tui.until(/\/rollover.* Be brief/, true);
		return lines(50, command.length);
	};
	tui.submit(
		"Finish.",
		typing("/rollover"),
		save("seven"),
		typing("/rollover --now"),
		lines(1500, "eight"),
		"Finished.",
	);
	await expectScreen(/Finished\./);

	// tmux takes no argument this long.
	const file = join(cli.directory, "prompt");
	writeFileSync(file, LONG_PROMPT);
	tui.tmux("load-buffer", file);
	tui.tmux("paste-buffer", "-p");
	await tui.until(/\[paste/);
	tui.submit("", "All done.");
	await expectScreen(/All done\./);
	expectNeighbourKeptUp(cli, [...REASONS, "manual", "manual", "threshold"]);
});
