/** The real TUI, in a tmux server of its own. It needs no test runner. */

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** `cli` is from `openCli`. */
export function openTui(cli, { columns = 80, rows = 30, args = [] } = {}) {
	const env = { ...cli.env, LANG: "C.UTF-8", TERM: "xterm-256color" };
	const server = ["-u", "-f", "/dev/null", "-S", join(cli.directory, "tmux")];
	const tmux = (...command) => execFileSync("tmux", [...server, ...command], { env, encoding: "utf8" });
	tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", cli.cwd, ...cli.argv(...args));
	const tui = {
		tmux,
		screen: (...flags) => tmux("capture-pane", "-p", ...flags),
		keys: (...keys) => tmux("send-keys", ...keys),
		/** Resolves to the screen once it matches, or with `gone` once it no longer does. */
		async until(pattern, gone = false) {
			for (let tries = 0; tries < 1200; tries++, await sleep(50)) {
				const screen = tui.screen();
				if (pattern.test(screen) !== gone) return screen;
			}
			throw new Error(`The screen never ${gone ? "lost" : "showed"} ${pattern}:\n${tui.screen()}`);
		},
		/** Types a line and submits it, with the steps that the model is to play. */
		submit(line, ...steps) {
			cli.model.steps.push(...steps);
			// A paste opens no completion list, which would take the Enter.
			tui.keys("-l", `\x1b[200~${line}\x1b[201~`);
			tui.keys("Enter");
		},
		/** A Pi that exits by itself still writes to its home, which is about to be removed. tmux ends with its one pane. */
		close: () => process.kill(Number(tmux("display-message", "-p", "#{pane_pid}")), "SIGKILL"),
	};
	return tui;
}
