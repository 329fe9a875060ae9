import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { night, PRICES, TASK } from "../../demo/night.mjs";
import { call, hang, isFenced, roll, startCli, text, write } from "../../harness/pi.mjs";
import { openTui } from "../../harness/tui.mjs";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const big = call("bash", { command: "seq 1 1500 | sed 's/$/ lorem ipsum dolor sit amet/'; echo port $((8000 + 443))" });

async function startTui({ columns, rows = 45, main, ...settings } = {}) {
	const cli = await startCli({ window: 128_000, main, settings });
	const tui = openTui(cli, { columns, rows });
	onTestFinished(() => void tui.close());
	await tui.until(/w1 ▱▱▱▱▱/);
	return { cli, tui };
}

// CI has tmux, so a missing one fails there.
describe.runIf(hasTmux || process.env.CI)("the TUI", () => {
	test.each([
		{ columns: 80, tuiMode: "fullscreen", theme: "dark" },
		{ columns: 140, tuiMode: "regular", theme: "light" },
	])("shows the rollover, the tool rows and the windows at %j", async (options) => {
		const { tui } = await startTui(options);
		const hostile = write("odd.md", "before \x1b]2;hijacked\x07\x1b[2J after");
		const reads = [
			call("history_search_contents", { query: "port 8443" }),
			call("notes_read_file", { path: "odd.md" }),
		];
		tui.submit(
			"Fix the login bug.",
			big,
			[hostile, roll],
			[...reads, call("notes_read_file", { path: "nope" })],
			"Fixed.",
		);
		const screen = await tui.until(/Fixed\./);
		expect(screen).toMatch(/^ rollover w2 · carried 1 message and 1 note · freed 1\d(\.\d)?k tokens$/m);
		expect(screen).toMatch(
			/^ history_search_contents port 8443 · 1 item \(ctrl\+o to expand\)\n\n notes_read_file odd\.md/m,
		);
		expect(screen).toContain('There is no note at "/root/notes/nope"');
		tui.keys("C-o");
		expect(await tui.until(/why: the model asked/)).toContain("before ␛]2;hijacked␇␛[2J after");
		expect(tui.tmux("display-message", "-p", "#{pane_title}")).not.toContain("hijacked");
		tui.submit("/windows");
		expect(await tui.until(/✓ Finished: Fixed\./)).toMatch(/w1 .* ▰+ .*Fix the login bug\.\n→ w2 .* ↳ Fix the login/);
	});

	test("reports a night that failed at 80x24, and reaches every tab", async () => {
		const { tui } = await startTui({ rows: 24, main: { cost: PRICES } });
		tui.submit(TASK, ...night({ error: { status: 400, message: "Your credit balance is too low" } }));
		await tui.until(/credit balance/);
		tui.submit("/windows");
		const screen = await tui.until(/◉ Report/);
		expect(screen).toMatch(/✗ Failed: .*balance[\s\S]*10 windows[\s\S]*9 files[\s\S]*9 commits/);
		expect(screen).toMatch(/→ w10[\s\S]*esc close/);
		const steps = [
			["refunds", /→ w7 /],
			["Enter", /Window w7[\s\S]*Note plan\.md/],
			["Left", /Window w6/],
			["Enter", /newest first · w6/],
			["C-r", /only yours[\s\S]*Nothing matches/],
			["C-r", /· only the model's/],
			["Enter", /· model ·[\s\S]*Step 6 is committed/],
			["Left", /· bash ·/],
			["Escape", /· only the model's/],
			["Escape", /Window w6/],
			["Escape", /> refunds\s+→ w7/],
			["Tab", /◉ Context[\s\S]*system prompt and tools/],
			["C-o", /A new window would open with/],
			["Tab", /◉ History/],
			["Tab", /◉ Notes[\s\S]*plan\.md/],
			["Tab", /◉ Status[\s\S]*Nothing needs attention/],
			["BTab", /◉ Notes/],
		];
		for (const [key, expected] of steps) {
			tui.keys(key);
			await tui.until(expected);
		}
	});

	test("typing in /history searches, and Enter on a question keeps the item", async () => {
		const { cli, tui } = await startTui();
		tui.submit("Please fix the port.", "Will do.");
		await tui.until(/Will do\./);
		const before = cli.entries();
		tui.submit("/history");
		await tui.until(/◉ History/);
		tui.keys("fix", "Enter");
		await tui.until(/· you ·/);
		tui.keys("C-d");
		await tui.until(/→ No, keep it/);
		tui.keys("Enter");
		await tui.until(/· you ·/);
		expect(cli.entries()).toEqual(before);
	});

	test("a rollover leaves the last exchange on the screen, and older receipts still render", async () => {
		const { cli, tui } = await startTui();
		tui.submit("Plan it.", big, "The plan: \x1b]2;hijacked\x07 **one**, two.");
		await tui.until(/The plan/);
		tui.submit("Do it.", call("bash", { command: "true" }), roll, "Did it.");
		const kept = /rollover w2.*\n No checkpoint[\s\S]*The plan: ␛\]2;hijacked␇ one, two\.\s+Do it\.\s+Did it\./;
		await tui.until(kept);
		const entries = cli.entries();
		const receipt = entries.find((entry) => entry.customType === "pi-rollover:receipt");
		expect(JSON.stringify(receipt)).not.toMatch(/The plan|Do it/);

		const data = {
			piRollover: 1,
			window: "w9",
			reason: "you asked",
			carried: "1 note",
			notes: [],
			before: 9,
			after: 2,
		};
		const older = { ...receipt, id: "0ddba11", parentId: entries.at(-1).id, data };
		appendFileSync(cli.files()[0], `${JSON.stringify(older)}\n`);
		tui.tmux("respawn-pane", "-k", "-c", cli.cwd, ...cli.argv("--continue"));
		expect(await tui.until(/rollover w9 · carried 1 note · freed 7 tokens/)).toMatch(kept);
	});

	test("pins from /notes, and forgets from /opening", async () => {
		const { cli, tui } = await startTui();
		tui.submit("Use tabs.", "Will do.");
		await tui.until(/Will do\./);
		const press = async (key, expected) => {
			tui.keys(key);
			await tui.until(expected);
		};
		tui.submit("/notes");
		await tui.until(/◉ Notes/);
		await press("C-p", /Pin an instruction/);
		await press("Use tabs. Always.", /Use tabs\. Always\./);
		await press("Enter", /pinned Use tabs\. Always\./);
		tui.submit("/opening 2");
		await tui.until(/Part 2 of/);
		await press("C-d", /Forget item \w+\?.*\n Use tabs\./);
		await press("Down", /→ Yes/);
		await press("Enter", /Forgot item/);
		tui.submit("Go on.", "Went on.");
		await tui.until(/Went on\./);
		expect(text(cli.requests.at(-1))).toMatch(
			/^[^U]*\[The user has removed this item\.\][\s\S]*instruction:\nUse tabs\. Always\./,
		);
	});

	test("shows the price of a cold cache above the editor, until the window has rolled over", async () => {
		const { tui } = await startTui({ main: { cost: PRICES, promptCache: { short: 1 } }, cacheWarming: "off" });
		tui.submit("Goal.", big, { text: "Answered.", usage: 105_000 });
		await tui.until(/cache has expired\. Your next message costs about \$0\.39/);
		tui.submit("/rollover --now");
		await tui.until(/rollover w2/);
		await tui.until(/cache has expired/, true);
	});

	test("completes, reads and edits a note, and the model is told", async () => {
		const { cli, tui } = await startTui();
		tui.submit("Goal.", write("plan.md", "first step"), "Noted.");
		await tui.until(/Noted\./);
		tui.keys("-l", "/notes pl");
		await tui.until(/plan\.md +10 bytes/);
		tui.keys("Tab");
		await tui.until(/\/notes plan\.md/);
		tui.keys("Enter");
		await tui.until(/first step[\s\S]*enter edit/);
		tui.keys("Enter");
		await tui.until(/Edit plan\.md/);
		tui.keys("-l", ", then test");
		tui.keys("Enter");
		await tui.until(/Saved plan\.md/);
		tui.submit("Go on.", "Went on.");
		await tui.until(/Went on\./);
		expect(text(cli.requests.at(-1))).toMatch(/The user edited your note "plan\.md"[\s\S]*first step, then test/);
	});

	test("searches the history and opens a hit at its match", async () => {
		const { tui } = await startTui();
		tui.submit("Goal.", big, roll, "Rolled.");
		await tui.until(/Rolled\./);
		tui.submit("/history PORT 8443");
		await tui.until(/→ w1 \w+ bash .*port 8443/);
		tui.keys("Enter");
		await tui.until(/port 8443[\s\S]*–1502\/1502/);
		tui.keys("PageUp");
		await tui.until(/–1502\/1502/, true);
		tui.keys("Escape");
		expect(await tui.until(/newest first/)).toMatch(/→ w1 \w+ bash/);
	});

	test("Esc cancels /compact, the next one completes, and Esc still stops a run", async () => {
		const { cli, tui } = await startTui();
		tui.submit("Goal.", big, big, big, { text: "Answered.", usage: 113_000 });
		await tui.until(/Answered\./);
		tui.submit(
			"/compact",
			hang(() => tui.keys("Escape")),
		);
		await tui.until(/Error: Compaction cancelled/);
		tui.submit("/compact", { calls: [write("plan.md", "saved")], usage: 113_000 });
		expect(await tui.until(/rollover w2/)).not.toContain("cancelled");
		tui.submit(
			"Next.",
			hang(() => tui.keys("Escape")),
		);
		await tui.until(/aborted/);
		expect(isFenced(cli.requests.at(-1))).toBe(false);
	});
});
