/** What the person changes: pins, notes, what is forgotten and what is recalled. Each function returns its answer. */

import type { ExtensionContext as Context } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { ScreenAction } from "../generated/core.ts";

export function pin(bridge: SessionBridge, ctx: Context, text: string): string {
	bridge.pi.sendMessage({ ...bridge.call("pin", text), display: true }, { triggerTurn: false });
	// In the TUI the pin's own row is the answer, but Pi holds that back until the turn ends.
	if (!ctx.isIdle()) return "Pinned. The model gets it when this turn ends.";
	return ctx.mode === "tui" ? "" : "Pinned. The model has it in every window, until you /forget it.";
}

/** Resolves to undefined if the person answers `question` with No, which is the choice that Enter takes. */
export async function forget(
	bridge: SessionBridge,
	ctx: Context,
	{ id, question }: Extract<ScreenAction, { kind: "forget" }>,
): Promise<string | undefined> {
	const yes = "Yes, forget it";
	if (question && (await ctx.ui.select(question, ["No, keep it", yes])) !== yes) return undefined;
	return bridge.ask("forget", id);
}

/**
 * Has the person edit a text, and resolves to what `save` answers, or to undefined if they leave. What was typed is
 * never thrown away: if `save` throws, the editor reopens with the reason.
 */
export async function edit(
	ctx: Context,
	title: string,
	text: string,
	save: (typed: string) => Promise<string | undefined> | string | undefined,
): Promise<string | undefined> {
	const typed = await ctx.ui.editor(title, text);
	try {
		return typed === undefined ? undefined : await save(typed);
	} catch (error) {
		return edit(ctx, (error as Error).message, typed ?? text, save);
	}
}

export function editNote(
	bridge: SessionBridge,
	ctx: Context,
	{ path, label, text }: Extract<ScreenAction, { kind: "edit" }>,
): Promise<string | undefined> {
	let base = text;
	return edit(ctx, `Edit ${label}`, text, async (typed) => {
		// Pi's editor trims what it returns.
		if (typed.trim() === base.trim()) return undefined;
		const edited = await bridge.ask("edit_note", { path, base, text: typed });
		if (edited.outcome === "overtaken") {
			base = edited.text;
			throw new Error(`The model wrote to ${label} meanwhile. Submit again to replace its text with yours.`);
		}
		bridge.pi.sendMessage(edited.message, { triggerTurn: false });
		return `Saved ${label}. The model is told of the edit.`;
	});
}
