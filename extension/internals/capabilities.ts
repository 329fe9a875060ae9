/** Finds Pi's own object for a session, and probes it for what we use beyond the extension API. */

import {
	AgentSession,
	type ExtensionAPI,
	type ExtensionContext,
	type SessionEntry,
} from "@earendil-works/pi-coding-agent";
import type { Capability, CompactionReason } from "../generated/core.ts";

export type Model = NonNullable<ExtensionContext["model"]>;

/** Pi's session, with the private members that we use. */
export type OpenedSession = Omit<AgentSession, never> & {
	_runAutoCompaction(reason: CompactionReason, willRetry: boolean): Promise<boolean>;
	_exceedsCompactionThreshold(model: Model, projection: unknown): boolean;
	_emit(event: { type: "entry_appended"; entry: SessionEntry }): void;
};

/** Catches the session as it answers one call of the extension API. That fails if the host runs another copy of Pi. */
export function catchSession(pi: ExtensionAPI): OpenedSession | undefined {
	const prototype = AgentSession?.prototype;
	const original = prototype?.getActiveToolNames;
	if (!original) return undefined;
	let session: unknown;
	Reflect.set(prototype, "getActiveToolNames", function (this: AgentSession): string[] {
		session = this;
		return original.call(this);
	});
	try {
		pi.getActiveTools();
	} finally {
		Reflect.set(prototype, "getActiveToolNames", original);
	}
	return session as OpenedSession | undefined;
}

/** Whether `target` has each of these methods. */
function canCall(target: object | undefined, ...names: string[]): boolean {
	return names.every((name) => typeof Object(target)[name] === "function");
}

/** Whether `target` has this method, and lets us replace it. */
function canWrap(target: object | undefined, name: string): boolean {
	return canCall(target, name) && Reflect.set(Object(target), name, Object(target)[name]);
}

/** The capabilities that this Pi lacks. `entries` is its session manager. */
export function probe(session: OpenedSession | undefined, entries: object): Capability[] {
	const runner = session?.extensionRunner;
	const isPresent: Record<Capability, boolean> = {
		filters: canWrap(runner, "emitContext") && canCall(runner, "hasHandlers"),
		auto_compaction: canWrap(session, "_runAutoCompaction") && canCall(session, "subscribe"),
		compaction_order: canWrap(runner, "emit"),
		compact_checkpoint:
			canWrap(session, "compact") &&
			canCall(session, "subscribe", "sendCustomMessage") &&
			typeof session?.isStreaming === "boolean",
		storing: canCall(entries, "appendCompaction", "appendContextEdit"),
		announcing: canCall(session, "refreshContext", "_emit"),
		queue: canCall(session?.agent, "hasQueuedMessages"),
		routing: canWrap(session, "_exceedsCompactionThreshold") && "routedModel" in Object(session),
		copying: canWrap(session, "getLastAssistantText"),
		// Only its use can show that a `turn_end` listener which is added during a turn hears that turn.
		late_listener: true,
	};
	return (Object.keys(isPresent) as Capability[]).filter((capability) => !isPresent[capability]);
}
