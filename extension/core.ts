/** Typed calls into the Rust core, and Pi's session as the core borrows it. */

import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Calls, Reply } from "./generated/core.ts";
import type { Native, NativeEngine } from "./native.ts";

export type Input<Name extends keyof Calls> = Calls[Name]["input"];
export type Output<Name extends keyof Calls> = Calls[Name]["output"];
type Session = ExtensionContext["sessionManager"];

/** Rows are joined a batch at a time, so that those of a long branch die young instead of growing the heap. */
const OUTLINE_BATCH = 1024;

export class Core {
	readonly #engine: NativeEngine;

	constructor(native: Native) {
		this.#engine = new native.Engine();
	}

	/** Throws the core's error, or its panic. `ctx` is needed only by the calls that read the session. */
	call<Name extends keyof Calls>(
		name: Name,
		input: Input<Name>,
		pi: ExtensionAPI,
		ctx: ExtensionContext | undefined,
	): Reply<Output<Name>> {
		const host = (operation: string, first: string, second: string): string => {
			if (!ctx) throw new Error("The session has not started.");
			const session = ctx.sessionManager;
			if (operation === "outline") return outline(session, first);
			if (operation === "entries") return entries(session, first.split("\n"));
			pi.appendEntry(first, JSON.parse(second));
			return "";
		};
		return JSON.parse(this.#engine.call(name, JSON.stringify(input), host));
	}

	/** Runs the job that the last call left, off this thread. */
	work(): Promise<void> {
		return this.#engine.work();
	}
}

/** Walks back from the leaf only as far as the core has not been, so a turn costs what the turn added. */
function outline(session: Session, known: string): string {
	const path: SessionEntry[] = [];
	let entry = session.getLeafEntry();
	for (; entry && entry.id !== known; entry = entry.parentId ? session.getEntry(entry.parentId) : undefined) {
		path.push(entry);
	}
	const batches = [entry ? "more" : "all"];
	while (path.length > 0) batches.push(path.splice(-OUTLINE_BATCH).reverse().map(row).join("\n"));
	return batches.join("\n");
}

function row(entry: SessionEntry): string {
	if (entry.type !== "message") {
		const detail = "customType" in entry ? entry.customType : "targetId" in entry ? entry.targetId : "";
		return `${entry.id}\t${entry.type}\t${detail}`.replaceAll("\n", " ");
	}
	// A damaged entry may have no message.
	const message: { role?: string; stopReason?: string; content?: unknown } = entry.message ?? {};
	// Some servers report an ordinary stop for a response that has calls.
	const { role, stopReason, content } = message;
	const calls = stopReason === "stop" && Array.isArray(content) && content.some((block) => block?.type === "toolCall");
	return `${entry.id}\t${role}\t${calls ? "toolUse" : stopReason}`;
}

function entries(session: Session, ids: string[]): string {
	return ids.map((id) => JSON.stringify(session.getEntry(id) ?? null)).join("\n");
}
