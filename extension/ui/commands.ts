/** The commands that show the core's screens, and `/pin` and `/forget`: dialogs in the TUI, plain text elsewhere. */

import type { ExtensionCommandContext as Context } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { ContextEdit } from "../generated/core.ts";
import { storeEdit } from "../pi-internals.ts";
import { answer } from "./answer.ts";
import { plainText } from "./lines.ts";
import { type Place, showScreen } from "./screen.ts";

/**
 * Shows the screen of a command line, and follows its keys until the person leaves. Resolves to whether something was
 * pinned or forgotten, which closes every screen, so that its answer is in view.
 */
export async function browse(bridge: SessionBridge, ctx: Context, line: string): Promise<boolean> {
	let screen = await bridge.ask("screen", line);
	const isEmpty = screen.content.kind === "list" && screen.content.rows.length === 0 && screen.keys.length === 0;
	if (ctx.mode !== "tui" || isEmpty) {
		answer(ctx, plainText(screen));
		return false;
	}
	let place: Place = {};
	for (;;) {
		const action = await showScreen(ctx, screen, place);
		switch (action?.kind) {
			case undefined:
				return false;
			case "go":
				screen = await bridge.ask("screen", action.value);
				place = {};
				break;
			case "open":
				if (await browse(bridge, ctx, action.value)) return true;
				break;
			case "forget":
				if (await askToForget(bridge, ctx, action.value)) return true;
				break;
			case "pin":
				if (await askForPin(bridge, ctx, action.value)) return true;
				break;
		}
	}
}

export async function pin(bridge: SessionBridge, ctx: Context, text: string): Promise<void> {
	if (text) storePin(bridge, ctx, text);
	else await browse(bridge, ctx, "/pin");
}

function storePin(bridge: SessionBridge, ctx: Context, text: string): void {
	bridge.pi.sendMessage({ ...bridge.call("pin", text), display: true }, { triggerTurn: false });
	// In the TUI the pin's own row is the answer, but Pi holds that back until the turn ends.
	if (!ctx.isIdle()) answer(ctx, "Pinned. The model gets it when this turn ends.");
	else if (ctx.mode !== "tui") answer(ctx, "Pinned. The model has it in every window, until you /forget it.");
}

/** What was typed is never thrown away: a pin that is refused reopens the editor with the reason. */
async function askForPin(bridge: SessionBridge, ctx: Context, suggestion: string): Promise<boolean> {
	let title = "Pin an instruction for every window";
	let text: string | undefined = suggestion;
	for (;;) {
		text = (await ctx.ui.editor(title, text))?.trim();
		if (!text) return false;
		try {
			storePin(bridge, ctx, text);
			return true;
		} catch (error) {
			title = (error as Error).message;
		}
	}
}

export async function forget(bridge: SessionBridge, ctx: Context, argument: string): Promise<void> {
	if (argument && !argument.startsWith("--")) forgetItem(bridge, ctx, argument);
	else await browse(bridge, ctx, `/forget ${argument}`);
}

function forgetItem(bridge: SessionBridge, ctx: Context, id: string): void {
	const forgetting = bridge.call("plan_forgetting", id);
	// Pi also takes blocks as an edit's content.
	for (const edit of forgetting.edits) storeEdit(ctx, bridge.piSession, edit as ContextEdit);
	bridge.call("forget", forgetting.items);
	answer(ctx, forgetting.answer);
}

async function askToForget(bridge: SessionBridge, ctx: Context, id: string): Promise<boolean> {
	const { question, consequence } = bridge.call("plan_forgetting", id);
	if (!(await ctx.ui.confirm(question, consequence))) return false;
	// A run may have gone on meanwhile, so it is planned again.
	forgetItem(bridge, ctx, id);
	return true;
}
