import { spawnSync } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { search, startCli, text, write } from "../../harness/pi.mjs";
import { openTui } from "../../harness/tui.mjs";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

// CI has tmux, so a missing one fails there.
describe.runIf(hasTmux || process.env.CI)("/recall in the TUI", () => {
	test("picks a session by typing a word of it", async () => {
		const cli = await startCli();
		await cli.run(["-p", "Fix the login bug, which shows after a password reset."], write("plan.md", "a"), "Fixed.");
		const id = cli.entries()[0].id.slice(-8);
		await cli.run(["-p", "Rename \x1b]2;hijacked\x07 the package."], "Renamed.");
		const tui = openTui(cli);
		onTestFinished(() => void tui.close());
		await tui.until(/w1 ▱▱▱▱▱/);

		tui.submit("/recall");
		const list = await tui.until(/Recall a session/);
		expect(list).toMatch(/→ \w{3} \d\d \d\d:\d\d {2}\w{8} +Rename ␛\]2;hijacked␇ the package\./);
		expect(list).toMatch(new RegExp(`${id} +Fix the login bug`));
		tui.keys("Escape");
		expect(await tui.until(/Recall a session/, true)).not.toContain("Recalled");

		tui.submit("/recall");
		await tui.until(/Recall a session/);
		tui.keys("login", "Enter");
		await tui.until(new RegExp(`Recalled session ${id}`));
		tui.submit("What was the bug?", search("login", `/recalled/${id}`), "It followed a reset.");
		await tui.until(/It followed a reset/);
		expect(text(cli.requests.at(-1))).toContain("after a password reset");
	});
});
