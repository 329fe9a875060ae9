/** The person's side: the footer, the commands, and the rollover's own row. Every figure comes from the core. */

import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import { dispatch } from "../effects.ts";
import type { Receipt } from "../generated/core.ts";
import { bar, renderReceipt } from "./rows.ts";

const RECEIPT = "pi-rollover:receipt";
const GAUGE_CELLS = 5;

type Handler = (argument: string, ctx: ExtensionCommandContext) => Promise<void>;

export function registerInterface(bridge: SessionBridge): void {
	const { pi } = bridge;

	/** Drawn after the hook, when Pi has stored what the event announced. */
	function updateFooter(_event: unknown, ctx: ExtensionContext): void {
		if (!ctx.hasUI) return;
		bridge.later(ctx, () => {
			const gauge = bridge.call("gauge", null);
			if (!gauge) return ctx.ui.setStatus("pi-rollover", undefined);
			const paint = (color: "dim" | "warning", text: string): string =>
				ctx.mode === "tui" ? ctx.ui.theme.fg(color, text) : text;
			const cells = paint(gauge.late || gauge.checkpoint ? "warning" : "dim", bar(gauge.share, GAUGE_CELLS));
			ctx.ui.setStatus(
				"pi-rollover",
				`${paint("dim", gauge.window)} ${cells}${gauge.checkpoint ? paint("warning", " checkpoint") : ""}`,
			);
		});
	}
	pi.on("session_start", updateFooter);
	pi.on("session_tree", updateFooter);
	pi.on("session_compact", updateFooter);
	pi.on("model_select", updateFooter);
	pi.on("turn_start", updateFooter);
	pi.on("message_end", updateFooter);
	pi.on("agent_settled", updateFooter);

	/** A command's error is its answer. */
	const answering =
		(handler: Handler): Handler =>
		async (argument, ctx) => {
			try {
				bridge.enter(ctx);
				bridge.configure();
				await handler(argument.trim(), ctx);
				updateFooter(undefined, ctx);
			} catch (error) {
				tell(ctx, { level: "error", text: `pi-rollover: ${(error as Error).message}` });
			}
		};
	// The views are loaded on first use, which keeps them out of Pi's start.
	const view = (name: "windows" | "notes" | "history"): Handler =>
		answering(async (argument, ctx) => (await import("./commands.ts"))[name](bridge, ctx, argument));

	pi.registerCommand("windows", { description: "Show the context windows and thresholds", handler: view("windows") });
	pi.registerCommand("notes", {
		description: "List, read and edit the model's notes",
		handler: view("notes"),
		getArgumentCompletions(prefix) {
			const notes = bridge.isStarted() && bridge.call("gauge", null) ? bridge.call("notes", null) : [];
			const matching = notes.filter((note) => note.label === note.path && note.path.startsWith(prefix));
			return matching.map((note) => ({ value: note.path, label: note.label, description: note.about }));
		},
	});
	pi.registerCommand("history", { description: "Search the history of every window", handler: view("history") });
	pi.registerCommand("recall", {
		description: "Bring in an earlier session of this project",
		handler: answering(async (argument, ctx) => (await import("./recall.ts")).recall(bridge, ctx, argument)),
	});
	pi.registerCommand("rollover", {
		description: "Save a checkpoint and start a fresh context window",
		handler: answering(async (argument, ctx) => {
			const instructions = argument.replace(/^--now(\s+|$)/, "");
			const now = instructions !== argument;
			await dispatch(bridge, { event: "rollover_command", instructions, working: !ctx.isIdle(), now }, { ctx });
		}),
	});
	pi.registerEntryRenderer<Receipt>(
		RECEIPT,
		(entry, options, theme) => entry.data && renderReceipt(entry.data, options, theme),
	);
}
