/** `/notes`: dialogs in the TUI, plain text elsewhere. */

import type { ExtensionCommandContext as Context } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { NoteView } from "../generated/core.ts";
import { answer } from "./answer.ts";
import { pick, read } from "./dialogs.ts";
import { paint } from "./lines.ts";

export async function notes(bridge: SessionBridge, ctx: Context, path: string): Promise<void> {
	if (path) {
		await openNote(bridge, ctx, path);
		return;
	}
	for (let chosen: number | undefined = 0; chosen !== undefined; ) {
		const notes = bridge.call("notes", null);
		if (notes.length === 0) return answer(ctx, "There are no notes yet. /notes <path> starts one.");
		if (ctx.mode !== "tui") return answer(ctx, notes.map((note) => `${note.label}  ${paint(note.about)}`).join("\n"));
		const items = notes.map(({ label, about }) => ({ label, description: paint(about) }));
		chosen = await pick(ctx, "Notes", items, chosen, "read");
		const note = notes[chosen ?? -1];
		if (note && (await openNote(bridge, ctx, note.path))) return;
	}
}

/** Resolves to whether the note was changed. */
async function openNote(bridge: SessionBridge, ctx: Context, path: string): Promise<boolean> {
	const [note] = bridge.call("notes", path) as [NoteView];
	const text = note.text ?? "";
	const title = `${note.label} · ${paint(note.about)}`;
	if (ctx.mode !== "tui") {
		answer(ctx, text || `${title}: no text`);
		return false;
	}
	const wanted = !text || (await read(ctx, { title, text, action: note.readOnly ? undefined : "edit" }));
	return wanted && editNote(bridge, ctx, note, text);
}

/** What was typed is never thrown away: a save that is refused reopens the editor with the reason. */
async function editNote(
	bridge: SessionBridge,
	ctx: Context,
	{ path, label }: NoteView,
	original: string,
): Promise<boolean> {
	let base = original;
	let text = original;
	let title = `Edit ${label}`;
	for (;;) {
		const typed = await ctx.ui.editor(title, text);
		if (typed === undefined || typed === base) return false;
		text = typed;
		try {
			const edited = bridge.call("edit_note", { path, base, text });
			if (edited.outcome === "saved") {
				bridge.pi.sendMessage(edited.message, { triggerTurn: false });
				answer(ctx, `Saved ${label}. The model is told of the edit.`);
				return true;
			}
			base = edited.text;
			title = `The model wrote to ${label} meanwhile. Submit again to replace its text with yours.`;
		} catch (error) {
			title = (error as Error).message;
		}
	}
}
