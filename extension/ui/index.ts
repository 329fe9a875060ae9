/** The person's side: the commands, the status and the transcript. Every figure comes from the core. */

import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import { dispatch } from "../effects.ts";
import { paint } from "./lines.ts";
import { registerStatus } from "./status.ts";
import { registerTranscript } from "./transcript.ts";

type Handler = (argument: string, ctx: ExtensionCommandContext) => Promise<void>;

export function registerInterface(bridge: SessionBridge): void {
	const { pi } = bridge;
	const updateStatus = registerStatus(bridge);
	registerTranscript(bridge);

	/** A command's error is its answer. */
	const answering =
		(handler: Handler): Handler =>
		async (argument, ctx) => {
			try {
				bridge.enter(ctx);
				bridge.configure();
				await handler(argument.trim(), ctx);
				updateStatus(ctx);
			} catch (error) {
				tell(ctx, { level: "error", text: `pi-rollover: ${(error as Error).message}` });
			}
		};
	// The dialogs are loaded on first use, which keeps them out of Pi's start.
	const commands = () => import("./commands.ts");
	const screen = (command: string): Handler =>
		answering(async (argument, ctx) => {
			await (await commands()).browse(bridge, ctx, `${command} ${argument}`);
		});

	pi.registerCommand("windows", {
		description: "Browse the context windows: what was done in each, when, and at what cost",
		handler: screen("/windows"),
	});
	pi.registerCommand("notes", {
		description: "List, read and edit the model's notes",
		handler: answering(async (argument, ctx) => (await import("./notes.ts")).notes(bridge, ctx, argument)),
		getArgumentCompletions(prefix) {
			const notes = bridge.isStarted() && bridge.call("gauge", null) ? bridge.call("notes", null) : [];
			const matching = notes.filter((note) => note.label === note.path && note.path.startsWith(prefix));
			return matching.map((note) => ({ value: note.path, label: note.label, description: paint(note.about) }));
		},
	});
	pi.registerCommand("history", {
		description: "List or search the history of every window",
		handler: screen("/history"),
	});
	pi.registerCommand("opening", {
		description: "Show what a new context window would open with",
		handler: screen("/opening"),
	});
	pi.registerCommand("pin", {
		description: "Keep an instruction before the model in every window",
		handler: answering(async (argument, ctx) => (await commands()).pin(bridge, ctx, argument)),
	});
	pi.registerCommand("forget", {
		description: "Take a message, a result or a pin away from the model for good",
		handler: answering(async (argument, ctx) => (await commands()).forget(bridge, ctx, argument)),
	});
	pi.registerCommand("recall", {
		description: "Bring in an earlier session of this project",
		handler: answering(async (argument, ctx) => (await import("./recall.ts")).recall(bridge, ctx, argument)),
	});
	pi.registerCommand("rollover", {
		description: "Have the model save its notes, and start a fresh context window (--now: without saving)",
		handler: answering(async (argument, ctx) => {
			const instructions = argument.replace(/^--now(\s+|$)/, "");
			const now = instructions !== argument;
			await dispatch(bridge, { event: "rollover_command", instructions, working: !ctx.isIdle(), now }, { ctx });
		}),
	});
}
