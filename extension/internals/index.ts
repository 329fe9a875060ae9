/**
 * All that we do past Pi's extension API, each use behind a capability. `docs/architecture.md` lists them.
 *
 * Every method may be called on any Pi, and says what it does where its capability is missing. Wraps are on one
 * session's own objects, and are undone when that session is left.
 */

import type {
	CompactionResult,
	ContextWithSystemEvent,
	ExtensionAPI,
	ExtensionCommandContext,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
	SessionManager,
} from "@earendil-works/pi-coding-agent";
import { unlessAborted } from "../abort.ts";
import type { Capability, CompactionEntry, CompactionReason, ContextEdit, ControlMessage } from "../generated/core.ts";
import { catchSession, type Model, type OpenedSession, probe } from "./capabilities.ts";

export type { Model };
export type Message = ContextWithSystemEvent["messages"][number];
type HookAnswer = SessionBeforeCompactResult | undefined;
type Compact = (instructions?: string) => Promise<CompactionResult>;

/** The extensions' `context` and `context_with_system` handlers, as one step of a request. */
export interface Filters {
	exist(): boolean;
	run(messages: Message[]): Promise<Message[]>;
}

export const isVirtual = (model: Model | undefined): boolean => model?.api === "pi-virtual";

export class PiInternals {
	readonly #pi: ExtensionAPI;
	readonly #session: OpenedSession | undefined;
	readonly #entries: SessionManager;
	readonly #missing: Set<Capability>;
	readonly #report: (missing: Capability[]) => void;
	readonly #undo: (() => void)[] = [];
	/** Pi's own method, from before we wrap it. */
	readonly #runAutoCompaction: OpenedSession["_runAutoCompaction"] | undefined;
	/** From a run's start until every extension has heard that it has settled. Pi would only queue a message then. */
	#isBusy = false;

	/** `report` tells the person of missing capabilities. */
	constructor(pi: ExtensionAPI, ctx: ExtensionContext, report: (missing: Capability[]) => void) {
		this.#pi = pi;
		this.#session = catchSession(pi);
		this.#entries = this.#session?.sessionManager ?? (ctx.sessionManager as SessionManager);
		this.#missing = new Set(probe(this.#session, this.#entries));
		this.#report = report;
		this.#runAutoCompaction = this.#sessionFor("auto_compaction")?._runAutoCompaction;
		const session = this.#sessionFor("compact_checkpoint");
		const unsubscribe = session?.subscribe((event) => {
			if (event.type === "agent_start" || event.type === "agent_settled") this.#isBusy = event.type === "agent_start";
		});
		if (unsubscribe) this.#undo.push(unsubscribe);
	}

	/** Reports what the probe did not find. */
	reportMissing(): void {
		this.#report([...this.#missing]);
	}

	has(capability: Capability): boolean {
		return !this.#missing.has(capability);
	}

	/** Switches off a capability that does not work as it did, with its wraps. */
	lose(capability: Capability): void {
		if (this.#missing.has(capability)) return;
		this.#missing.add(capability);
		this.#report([capability]);
	}

	release(): void {
		for (const undo of this.#undo.splice(0).reverse()) undo();
	}

	#sessionFor(capability: Capability): OpenedSession | undefined {
		return this.#missing.has(capability) ? undefined : this.#session;
	}

	/** Replaces a method for as long as we have the capability and the session. */
	#wrap<Target extends object, Name extends keyof Target>(
		capability: Capability,
		target: Target | undefined,
		name: Name,
		wrapper: (original: Target[Name]) => Target[Name],
	): void {
		if (!target || this.#missing.has(capability)) return;
		const before = target[name];
		const original = (before as (...args: unknown[]) => unknown).bind(target);
		let wrapped = wrapper(original as Target[Name]) as typeof original;
		const method = (...args: unknown[]): unknown => (this.#missing.has(capability) ? original : wrapped)(...args);
		target[name] = method as Target[Name];
		this.#undo.push(() => {
			// Another extension may have wrapped ours in turn, which is then not taken out from under it.
			wrapped = original;
			if (target[name] === method) target[name] = before;
		});
	}

	/** Gives `around` each request's messages, and the filters to run on them. If it rejects, so does the request. */
	aroundFilters(around: (messages: Message[], filters: Filters) => Promise<Message[]>): void {
		const runner = this.#session?.extensionRunner;
		const exist = (): boolean => ["context", "context_with_system"].some((hook) => runner?.hasHandlers(hook));
		this.#wrap("filters", runner, "emitContext", (run) => (messages) => around(messages, { exist, run }));
	}

	/** Gives `around` the first and the last word on a compaction, whatever the order in which extensions were loaded. */
	aroundCompactionHook(
		around: (event: SessionBeforeCompactEvent, askAll: () => Promise<HookAnswer>) => Promise<HookAnswer>,
	): void {
		this.#wrap("compaction_order", this.#session?.extensionRunner, "emit", (emit) => {
			const ask = (event: SessionBeforeCompactEvent): Promise<HookAnswer> => around(event, () => emit(event));
			return ((event) => (event.type === "session_before_compact" ? ask(event) : emit(event))) as typeof emit;
		});
	}

	/** Lets `around` decide whether a compaction that Pi wants is started. Both resolve to whether the run goes on. */
	aroundAutoCompaction(around: (reason: CompactionReason, start: () => Promise<boolean>) => Promise<boolean>): void {
		this.#wrap("auto_compaction", this.#session, "_runAutoCompaction", (original) => {
			return (reason, ...rest) => around(reason, () => original(reason, ...rest));
		});
	}

	/** Replaces the method behind `/compact`, which aborts the run before any hook hears of it. */
	aroundCompactCall(around: (instructions: string | undefined, compact: Compact) => Promise<CompactionResult>): void {
		this.#wrap("compact_checkpoint", this.#session, "compact", (compact) => {
			return (text) => around(text, (instructions) => this.#expectingRunToEnd(() => compact(instructions)));
		});
	}

	/** Runs Pi's `/compact`, which ends any run before it compacts. A Pi that did not would have us wait for ever. */
	async #expectingRunToEnd(compact: () => Promise<CompactionResult>): Promise<CompactionResult> {
		const unsubscribe = this.#session?.subscribe((event) => {
			if (event.type === "compaction_start" && this.isRunning) this.lose("compact_checkpoint");
		});
		try {
			return await compact();
		} finally {
			unsubscribe?.();
		}
	}

	/** Whether a run is under way. `ctx.isIdle()` is also false during a compaction. */
	get isRunning(): boolean {
		return this.#session?.isStreaming ?? false;
	}

	/** Tells `listener` of a virtual model's route before its request. If it returns true, Pi wants a compaction. */
	onRoute(listener: (model: Model) => boolean): void {
		this.#wrap("routing", this.#session, "_exceedsCompactionThreshold", (exceeds) => (model, ...rest) => {
			const wantsCompaction = listener(model);
			return exceeds(model, ...rest) || wantsCompaction;
		});
	}

	/** Gives `/copy`, which looks only at the current window, a reply from before it. */
	offerEarlierReply(earlierReply: () => string | undefined): void {
		this.#wrap("copying", this.#session, "getLastAssistantText", (inWindow) => () => inWindow() ?? earlierReply());
	}

	/** The model that a virtual one last routed to, as the branch has it. */
	get routedModel(): Model | undefined {
		return this.#sessionFor("routing")?.routedModel?.model;
	}

	/**
	 * Whether a message waits that will start another turn; without the capability, one of the user's. The
	 * `pendingMessages` of a turn's end will not do, since they include those that start none.
	 */
	hasQueuedMessages(ctx: ExtensionContext): boolean {
		return this.#sessionFor("queue")?.agent.hasQueuedMessages() ?? ctx.hasPendingMessages();
	}

	/**
	 * Runs Pi's own compaction, with its hooks and events, and resolves to whether it was cancelled.
	 * Nothing happens without the capability, or in a small session.
	 */
	async compactNow(reason: CompactionReason): Promise<boolean> {
		const session = this.#sessionFor("auto_compaction");
		let wasCancelled = false;
		const unsubscribe = session?.subscribe((event) => {
			if (event.type === "compaction_end") wasCancelled = event.aborted;
		});
		await this.#runAutoCompaction?.call(session, reason, reason === "overflow").finally(unsubscribe);
		return wasCancelled;
	}

	/**
	 * Starts a run with `message` once Pi is idle, and resolves when it has settled. After `signal` it starts none.
	 * Rejects if Pi fails to start it. Without the capability, only a command's handler can wait for a run.
	 */
	async runWith(message: ControlMessage, ctx: ExtensionContext, signal?: AbortSignal): Promise<void> {
		const session = this.#sessionFor("compact_checkpoint");
		if (!session) {
			if (!("waitForIdle" in ctx)) throw new Error("This version of Pi cannot run it inside /compact.");
			this.#pi.sendMessage(message, { triggerTurn: true });
			return (ctx as ExtensionCommandContext).waitForIdle();
		}
		let wake = (): void => {};
		const nextSettle = (): Promise<void> => new Promise((resolve) => (wake = resolve));
		const unsubscribe = session.subscribe((event) => event.type === "agent_settled" && wake());
		try {
			while ((this.#isBusy || session.isStreaming) && !signal?.aborted) await unlessAborted(nextSettle(), signal);
			if (signal?.aborted) return;
			// Pi's own promise also waits for the runs that other extensions start when this one has settled.
			await Promise.race([nextSettle(), session.sendCustomMessage(message, { triggerTurn: true })]);
		} finally {
			unsubscribe();
		}
	}

	/** Stores a context edit outside a turn's end, where the extension API has no call for it. Throws if it cannot. */
	storeEdit({ targetId, replacement }: ContextEdit): void {
		this.#store(() => this.#entries.appendContextEdit(targetId, replacement));
	}

	/** Stores a rollover in the same way. */
	storeRollover({ summary, tokensBefore, details }: CompactionEntry): void {
		this.#store(() => this.#entries.appendCompaction(summary, null, tokensBefore, details, true));
	}

	/** Also brings Pi's copy of the messages up to date, and tells its clients. */
	#store(append: () => string): void {
		if (this.#missing.has("storing")) throw new Error("This version of Pi lets us store that only when a turn ends.");
		const entry = this.#entries.getEntry(append());
		const session = this.#sessionFor("announcing");
		session?.refreshContext();
		if (entry) session?._emit({ type: "entry_appended", entry });
	}
}
