/** Pi's session, as the core borrows it during a call. */

import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { HostRequest, Outline, Outlined } from "./generated/core.ts";
import type { PiInternals } from "./internals/index.ts";

type Entries = ExtensionContext["sessionManager"];

export function answerCore(request: HostRequest, pi: ExtensionAPI, entries: Entries, internals: PiInternals): string {
	switch (request.ask) {
		case "outline":
			return JSON.stringify(outline(entries, request.after));
		case "entries":
			return request.ids.map((id) => JSON.stringify(entries.getEntry(id) ?? null)).join("\n");
		case "ids": {
			const isWanted = (entry: SessionEntry): boolean =>
				!request.customType || (entry.type === "custom" && entry.customType === request.customType);
			return JSON.stringify(entries.getEntries().flatMap((entry) => (isWanted(entry) ? String(entry.id) : [])));
		}
		case "edit":
			// Pi also takes blocks as an edit's content.
			internals.storeEdit({ targetId: request.targetId, replacement: { content: request.content as string } });
			return "";
		case "append":
			pi.appendEntry(request.customType, request.data);
			return "";
	}
}

/** Walks back from the leaf only as far as the core has not been, so a turn costs what the turn added. */
function outline(entries: Entries, known: string | null): Outline {
	const rows: Outline["rows"] = [];
	let entry = entries.getLeafEntry();
	while (entry && entry.id !== known) {
		rows.push([String(entry.id), outlined(entry)]);
		entry = entry.parentId ? entries.getEntry(entry.parentId) : undefined;
	}
	return { fromRoot: !entry, rows: rows.reverse() };
}

/** Pi does not validate its file, so any field of a damaged entry may be missing or of another type. */
function outlined(entry: SessionEntry): Outlined {
	if (entry.type === "custom") return { custom: String(entry.customType) };
	if (entry.type === "custom_message") return { custom_message: String(entry.customType) };
	if (entry.type === "context_edit") return { edit: String(entry.targetId) };
	if (entry.type === "branch_summary") return "branch_summary";
	if (entry.type === "compaction")
		return Object.hasOwn(Object(entry.details), "piRollover") ? "rollover" : "compaction";
	const message = entry.type === "message" ? entry.message : undefined;
	if (message?.role === "user") return "user";
	if (message?.role === "toolResult") return { result: String(message.toolName) };
	if (message?.role !== "assistant") return "other";
	const hasCalls = Array.isArray(message.content) && message.content.some((block) => block?.type === "toolCall");
	return { response: [String(message.stopReason), hasCalls] };
}
