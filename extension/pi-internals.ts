/**
 * The means by which we reach past Pi's extension API. `docs/architecture.md` lists each use, with its reason.
 *
 * All of it is done to one session's own objects, and undone when that session is left.
 */

import {
	AgentSession,
	convertToLlm,
	type ExtensionAPI,
	type ExtensionContext,
	type SessionBeforeCompactEvent,
	type SessionBeforeCompactResult,
	type SessionEntry,
	type SessionManager,
} from "@earendil-works/pi-coding-agent";
import type { CompactionEntry, CompactionReason, ContextEdit, ControlMessage } from "./generated/core.ts";

export type Model = NonNullable<ExtensionContext["model"]>;
type HookAnswer = SessionBeforeCompactResult | undefined;
type Messages = ReturnType<SessionManager["buildSessionProjection"]>["messages"];

/** The private members of Pi's session that we use. */
interface PrivateMembers {
	_runAutoCompaction(reason: CompactionReason, willRetry: boolean): Promise<boolean>;
	_exceedsCompactionThreshold(model: Model, projection: unknown): boolean;
	_emit(event: { type: "entry_appended"; entry: SessionEntry }): void;
	_isEmittingAgentSettled: boolean;
}

const PI_CHARACTERS_PER_TOKEN = 3.5;
const PI_IMAGE_CHARACTERS = 4800;
const NEEDED_METHODS = [
	"_runAutoCompaction",
	"_exceedsCompactionThreshold",
	"_emit",
	"refreshContext",
	"hasExtensionHandlers",
] as const;

type OpenedSession = Omit<AgentSession, never> & PrivateMembers;
type Wrapper<Method> = (original: Method) => Method;

/** Replaces a method of one object, and returns what puts it back. */
function wrapMethod<Target extends object, Name extends keyof Target>(
	target: Target,
	name: Name,
	wrapper: Wrapper<Target[Name]>,
): () => void {
	const before = target[name];
	const original = (before as (...args: unknown[]) => unknown).bind(target);
	const wrapped = wrapper(original as Target[Name]);
	let isOn = true;
	// Another extension may wrap ours in turn, so ours is switched off rather than taken out from under it.
	const method = (...args: unknown[]): unknown => ((isOn ? wrapped : original) as typeof original)(...args);
	target[name] = method as Target[Name];
	return () => {
		isOn = false;
		if (target[name] === method) target[name] = before;
	};
}

/** Pi's own object for this session, which it does not hand to extensions. */
export class PiSession {
	readonly #session: OpenedSession;
	readonly #runAutoCompaction: PrivateMembers["_runAutoCompaction"];
	readonly #undo: (() => void)[] = [];

	private constructor(session: OpenedSession) {
		this.#session = session;
		this.#runAutoCompaction = session._runAutoCompaction.bind(session);
	}

	/**
	 * Catches the session as it answers one call of the extension API. Undefined if the host runs another copy of Pi
	 * than the one that we import, or a version that lacks what we use.
	 */
	static find(pi: ExtensionAPI): PiSession | undefined {
		const { prototype } = AgentSession;
		const { getActiveToolNames } = prototype;
		const answered: AgentSession[] = [];
		prototype.getActiveToolNames = function (this: AgentSession): string[] {
			answered.push(this);
			return getActiveToolNames.call(this);
		};
		try {
			pi.getActiveTools();
		} finally {
			prototype.getActiveToolNames = getActiveToolNames;
		}
		const session = answered[0] as unknown as OpenedSession | undefined;
		const isUsable = session && NEEDED_METHODS.every((name) => typeof session[name] === "function");
		return isUsable ? new PiSession(session) : undefined;
	}

	get isRunning(): boolean {
		return this.#session.isStreaming;
	}

	/** Whether any message waits for the next turn. The extension API counts only the user's. */
	get hasQueuedMessages(): boolean {
		return this.#session.agent.hasQueuedMessages();
	}

	/** Whether an extension handles the messages of a request. */
	get hasRequestHandlers(): boolean {
		return this.#session.hasExtensionHandlers("context") || this.#session.hasExtensionHandlers("context_with_system");
	}

	/** The model that a virtual one last routed to, as the branch has it. */
	get routedModel(): Model | undefined {
		return this.#session.routedModel?.model;
	}

	/** Gives `around` the first and the last word on a compaction, whatever the order in which extensions were loaded. */
	aroundCompactionHook(
		around: (event: SessionBeforeCompactEvent, askAll: () => Promise<HookAnswer>) => Promise<HookAnswer>,
	): void {
		const undo = wrapMethod(this.#session.extensionRunner, "emit", (emit) => {
			const ask = (event: SessionBeforeCompactEvent): Promise<HookAnswer> => around(event, () => emit(event));
			return ((event) => (event.type === "session_before_compact" ? ask(event) : emit(event))) as typeof emit;
		});
		this.#undo.push(undo);
	}

	wrap<Name extends keyof OpenedSession>(name: Name, wrapper: Wrapper<OpenedSession[Name]>): void {
		this.#undo.push(wrapMethod(this.#session, name, wrapper));
	}

	release(): void {
		for (const undo of this.#undo.splice(0).reverse()) undo();
	}

	/**
	 * Runs Pi's own compaction now, with its hooks and events, and resolves to whether it was cancelled.
	 * It does nothing in a session that Pi finds too small.
	 */
	async compact(reason: CompactionReason): Promise<boolean> {
		let wasCancelled = false;
		const unsubscribe = this.#session.subscribe((event) => {
			if (event.type === "compaction_end") wasCancelled = event.aborted;
		});
		await this.#runAutoCompaction(reason, reason === "overflow").finally(unsubscribe);
		return wasCancelled;
	}

	/** Starts a run with `message`, and resolves when it has settled. Rejects if Pi fails to start it. */
	async runWith(message: ControlMessage): Promise<void> {
		const session = this.#session;
		let onSettled = (): void => {};
		const nextSettle = (): Promise<void> => new Promise((resolve) => (onSettled = resolve));
		const unsubscribe = session.subscribe((event) => event.type === "agent_settled" && onSettled());
		try {
			// Pi would only queue the message now.
			while (session.isStreaming || session._isEmittingAgentSettled) await nextSettle();
			// Pi's own promise also waits for the runs that other extensions start when this one has settled.
			await Promise.race([nextSettle(), session.sendCustomMessage(message, { triggerTurn: true })]);
		} finally {
			unsubscribe();
		}
	}

	/** Brings Pi's copy of the messages up to date with an entry that was stored past it, and tells its clients. */
	announce(entry: SessionEntry): void {
		this.#session.refreshContext();
		this.#session._emit({ type: "entry_appended", entry });
	}
}

/** Changes the messages from which Pi makes its next request, before any handler sees them. Returns the undoing. */
export function changeProjection(ctx: ExtensionContext, change: (messages: Messages) => Messages): () => void {
	return wrapMethod(ctx.sessionManager as SessionManager, "buildSessionProjection", (build) => () => {
		const projection = build();
		return { ...projection, messages: change(projection.messages) };
	});
}

/**
 * A request's messages, which Pi then takes to have `tokens` when it limits the output. It reads the count on the last
 * response, and adds its own estimate of what follows. The count that it reads is not sent to the provider.
 */
export function withKnownSize(messages: Messages, tokens: number): Messages {
	const at = messages.findLastIndex(
		(m) => m.role === "assistant" && m.stopReason !== "error" && m.stopReason !== "aborted",
	);
	const response = messages[at];
	if (response?.role !== "assistant") return messages;
	let characters = 0;
	for (const { role, content } of convertToLlm(messages.slice(at + 1))) {
		if (role !== "user" && role !== "toolResult") continue;
		if (typeof content === "string") characters += content.length;
		else for (const block of content) characters += block.type === "text" ? block.text.length : PI_IMAGE_CHARACTERS;
	}
	const totalTokens = Math.max(1, tokens - Math.ceil(characters / PI_CHARACTERS_PER_TOKEN));
	return messages.with(at, { ...response, usage: { ...response.usage, totalTokens } });
}

/** Stores a context edit outside a turn's end, where the extension API has no call for it. */
export function storeEdit(ctx: ExtensionContext, session: PiSession | undefined, edit: ContextEdit): void {
	store(ctx, session, (entries) => entries.appendContextEdit(edit.targetId, edit.replacement));
}

/** Stores a rollover in the same way. */
export function storeRollover(ctx: ExtensionContext, session: PiSession | undefined, rollover: CompactionEntry): void {
	const { summary, tokensBefore, details } = rollover;
	store(ctx, session, (entries) => entries.appendCompaction(summary, null, tokensBefore, details, true));
}

function store(
	ctx: ExtensionContext,
	session: PiSession | undefined,
	append: (entries: SessionManager) => string,
): void {
	const entries = ctx.sessionManager as SessionManager;
	const entry = entries.getEntry(append(entries));
	if (entry) session?.announce(entry);
}
