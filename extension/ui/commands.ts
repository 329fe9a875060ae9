/** `/windows`, `/notes` and `/history`: dialogs in the TUI, plain text elsewhere. */

import { writeSync } from "node:fs";
import type { ExtensionCommandContext, ThemeColor } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import type { NoteView, WindowRow } from "../generated/core.ts";
import { pick, read } from "./dialogs.ts";
import { bar, tokens } from "./rows.ts";

type Context = ExtensionCommandContext;

const BAR_CELLS = 16;

function answer(ctx: Context, text: string): void {
	// Under `pi -p`, Pi sends what extensions print to stderr, and this is the answer.
	if (ctx.mode === "print" && !ctx.hasUI) writeSync(process.stdout.fd, `${text}\n`);
	else tell(ctx, { level: "info", text });
}

export async function windows(bridge: SessionBridge, ctx: Context): Promise<void> {
	const { earlier, windows, thresholds } = bridge.call("timeline", null);
	const paint = (color: ThemeColor, text: string): string => (ctx.mode === "tui" ? ctx.ui.theme.fg(color, text) : text);
	const idWidth = windows.at(-1)?.id.length ?? 0;
	const line = ({ id, tokens: size, share, ended, saved }: WindowRow): string => {
		const notes =
			saved === null ? "" : ` · ${saved ? paint("success", "notes saved") : paint("warning", "notes not saved")}`;
		const cells = paint(ended ? "muted" : "accent", bar(share, BAR_CELLS));
		return `${paint("text", id.padEnd(idWidth))} ${cells} ${paint("text", tokens(size).padStart(6))}  ${paint("muted", ended ?? "current")}${notes}`;
	};
	const limits = thresholds.map(([name, count]) => `${name} ${count === null ? "off" : tokens(count)}`).join(" · ");
	const lines = [
		...(earlier > 0 ? [paint("dim", `… ${earlier} earlier`)] : []),
		...windows.map(line),
		paint("dim", limits),
	];
	answer(ctx, lines.join("\n"));
}

export async function notes(bridge: SessionBridge, ctx: Context, path: string): Promise<void> {
	if (path) {
		await openNote(bridge, ctx, path);
		return;
	}
	for (let chosen: number | undefined = 0; chosen !== undefined; ) {
		const notes = bridge.call("notes", null);
		if (notes.length === 0) return answer(ctx, "There are no notes yet. /notes <path> starts one.");
		if (ctx.mode !== "tui") return answer(ctx, notes.map((note) => `${note.label}  ${note.about}`).join("\n"));
		const items = notes.map(({ label, about }) => ({ label, description: about }));
		chosen = await pick(ctx, "Notes", items, chosen);
		const note = notes[chosen ?? -1];
		if (note && (await openNote(bridge, ctx, note.path))) return;
	}
}

/** Resolves to whether the note was changed. */
async function openNote(bridge: SessionBridge, ctx: Context, path: string): Promise<boolean> {
	const [note] = bridge.call("notes", path) as [NoteView];
	const text = note.text ?? "";
	const title = `${note.label} · ${note.about}`;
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
	let [base, text, title] = [original, original, `Edit ${label}`];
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

export async function history(bridge: SessionBridge, ctx: Context, query: string): Promise<void> {
	if (!query) return answer(ctx, "Usage: /history <text to find>");
	const hits = await bridge.ask("find", query);
	const related = hits[0]?.related;
	if (hits.length === 0) return answer(ctx, "Nothing in the history matches that.");
	const title = related ? "No exact match; related items" : "History, newest first";
	if (ctx.mode !== "tui") {
		return answer(
			ctx,
			[title, ...hits.map((hit) => `${hit.window} ${hit.item} ${hit.origin}  ${hit.preview}`)].join("\n"),
		);
	}
	const items = hits.map((hit) => ({ label: `${hit.window} ${hit.origin}`, description: hit.preview }));
	for (
		let chosen = await pick(ctx, title, items, 0);
		chosen !== undefined;
		chosen = await pick(ctx, title, items, chosen)
	) {
		const hit = hits[chosen];
		if (hit)
			await read(ctx, {
				title: `${hit.window} ${hit.origin} · ${hit.item}`,
				text: await bridge.ask("item", hit.item),
				find: query,
			});
	}
}
