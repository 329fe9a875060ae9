import { spawnSync } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { call, hang, isFenced, roll, startCli, text, write } from "../../harness/pi.mjs";
import { openTui } from "../../harness/tui.mjs";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const big = call("bash", { command: "seq 1 1500 | sed 's/$/ lorem ipsum dolor sit amet/'; echo port $((8000 + 443))" });

async function startTui({ columns, ...settings } = {}) {
	const cli = await startCli({ window: 128_000, settings });
	const tui = openTui(cli, { columns, rows: 45 });
	onTestFinished(() => void tui.close());
	await tui.until(/w1 ▱▱▱▱▱/);
	return { cli, tui };
}

// CI has tmux, so a missing one fails there.
describe.runIf(hasTmux || process.env.CI)("the TUI", () => {
	test.each([
		{ columns: 80, tuiMode: "fullscreen", theme: "dark" },
		{ columns: 160, tuiMode: "regular", theme: "light" },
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
		expect(await tui.until(/fence 107\.5k/)).toMatch(/w1 ▰+▱+ .* the model asked · notes saved\n w2 .* current/);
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
		await tui.until(/→ w1 bash .*port 8443/);
		tui.keys("Enter");
		await tui.until(/port 8443[\s\S]*–1502 of 1502/);
		tui.keys("PageUp");
		await tui.until(/–1502 of/, true);
		tui.keys("Escape");
		expect(await tui.until(/newest first/)).toContain("→ w1 bash");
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
