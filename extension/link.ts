/** One session's tie between Pi and the core: it starts the engine, keeps it informed, and delivers what it says. */

import type { ExtensionAPI, ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import type { Core, Input, Output } from "./core.ts";
import type { Calls, Compaction, CoordinationState, Edit, Notice, ToolSet } from "./generated/core.ts";
import type { Entry } from "./install.ts";

export const COORDINATION = "pi-token-budget:coordination:";
export const RECEIPT = "pi-rollover:receipt";
const VARIABLES = /^PI_(TOKEN_BUDGET_.*|(CODING_)?AGENT_DIR)$/;

type Model = NonNullable<ExtensionContext["model"]>;

export function tell(ctx: ExtensionContext | undefined, { level, text }: Notice): void {
	if (ctx?.hasUI) ctx.ui.notify(text, level);
	else console.error(text);
}

export class Link {
	readonly pi: ExtensionAPI;
	readonly entries: Entry[];
	/** Calls of this turn whose results told Pi to end the run. */
	readonly terminated = new Set<string>();
	/** From `before_agent_start` until the run has settled. */
	running = false;
	/** We wrote to the session past Pi, whose own copy of the messages catches up at its next boundary. */
	bypassed = false;
	/** Why the task that the host gave could not be joined, until that has been raised. */
	refusal: string | null = null;
	readonly #core: Core;
	#ctx: ExtensionContext | undefined;
	#sessionId: string | undefined;
	#routed: Model | undefined;
	readonly #states: CoordinationState[] = [];
	#holding = false;
	#lastFault: string | undefined;

	constructor(pi: ExtensionAPI, core: Core, entries: Entry[]) {
		this.pi = pi;
		this.#core = core;
		this.entries = entries;
	}

	/** A child's entry adds its set only if it is alone. */
	get sets(): ToolSet[] {
		const ambient = this.entries.filter((entry) => !entry.child);
		return (ambient.length > 0 ? ambient : this.entries).map((entry) => entry.set);
	}

	/** The model whose limits apply: under a virtual one, the one that answered last. */
	get model(): Model | undefined {
		const selected = this.#ctx?.model;
		return selected?.api === "pi-virtual" ? (this.#routed ?? selected) : selected;
	}

	/** Pi's API throws while extensions load, and again once the session is disposed of. */
	#isBound(): boolean {
		try {
			this.pi.getActiveTools();
			return true;
		} catch {
			return false;
		}
	}

	isLoading(): boolean {
		return !this.isStarted() && !this.#isBound();
	}

	isStarted(): boolean {
		return this.#sessionId !== undefined;
	}

	/** Throws what the core throws. */
	call<Name extends keyof Calls>(name: Name, input: Input<Name>): Output<Name> {
		const { value, notices, states } = this.#core.call(name, input, this.pi, this.#ctx);
		for (const notice of notices) tell(this.#ctx, notice);
		this.#states.push(...states);
		this.#publish();
		return value;
	}

	/** In order, also when a listener makes a call that has a state of its own. */
	#publish(): void {
		if (this.#holding) return;
		this.#holding = true;
		for (let state = this.#states.shift(); state; state = this.#states.shift()) {
			this.pi.events.emit(`${COORDINATION}state`, state);
		}
		this.#holding = false;
	}

	/** Keeps the protocol's states back until Pi has finished what it is doing now. */
	holdStates(ctx: ExtensionContext): void {
		this.#holding = true;
		this.later(ctx, () => {
			this.#holding = false;
			this.#publish();
		});
	}

	/** For the calls that first need history loaded or indexed. */
	async ask<Name extends "tool" | "find">(name: Name, input: Input<Name>): Promise<NonNullable<Output<Name>>> {
		for (;;) {
			const value = this.call(name, input);
			if (value) return value;
			await this.#core.work();
		}
	}

	/** Runs a hook's work. If it fails, the person is told once and Pi goes on as if the hook had said nothing. */
	guard<Result>(ctx: ExtensionContext, work: () => Result): Result | undefined {
		try {
			this.enter(ctx);
			return work();
		} catch (error) {
			const text = `pi-rollover: ${(error as Error).message}`;
			if (text !== this.#lastFault) tell(ctx, { level: "error", text });
			this.#lastFault = text;
			return undefined;
		}
	}

	/** Runs `work` once Pi has finished what it is doing now, unless the session has been closed by then. */
	later(ctx: ExtensionContext, work: () => void): void {
		setImmediate(() => this.isStarted() && this.#isBound() && this.guard(ctx, work));
	}

	/** Starts the engine if this session is new to it. An SDK host may never fire `session_start`. */
	enter(ctx: ExtensionContext): void {
		this.#ctx = ctx;
		const session = ctx.sessionManager;
		if (session.getSessionId() === this.#sessionId) return;
		this.#sessionId = session.getSessionId();
		this.configure();
		const { activeTools, error } = this.call("start", {
			session: {
				id: this.#sessionId,
				file: session.getSessionFile(),
				directory: session.getSessionDir(),
				parentFile: session.getHeader()?.parentSession,
			},
			sets: this.sets,
			child: this.entries.some((entry) => entry.child),
			task: this.entries.find((entry) => entry.task)?.task,
			registeredTools: this.pi.getAllTools().map((tool) => tool.name),
			activeTools: this.pi.getActiveTools(),
		});
		if (activeTools) {
			this.pi.setActiveTools(activeTools);
			this.configure();
		}
		this.refusal = error;
	}

	leave(): void {
		this.call("leave", null);
		this.#sessionId = this.#ctx = undefined;
	}

	/** Tells the core the settings, the model, and what every request carries. */
	configure(): void {
		const settings: { tokenBudget?: unknown; compaction?: unknown } = this.pi.getSettings();
		const activeTools = this.pi.getActiveTools();
		const declared = this.pi.getAllTools().filter((tool) => activeTools.includes(tool.name));
		const names = Object.keys(process.env).filter((name) => VARIABLES.test(name));
		const model = this.model;
		this.call("configure", {
			settings: settings.tokenBudget ?? null,
			compaction: settings.compaction ?? null,
			env: Object.fromEntries(names.map((name) => [name, process.env[name] ?? ""])),
			model: model && {
				key: `${model.provider}/${model.id}`,
				contextWindow: model.contextWindow,
				images: model.input?.includes("image") ?? false,
			},
			activeTools,
			systemPrompt: this.#ctx?.getSystemPrompt() ?? "",
			declarations: JSON.stringify(
				declared.map(({ name, description, parameters }) => ({ name, description, parameters })),
			),
		});
	}

	/** Notes which model answered. */
	routedTo(ctx: ExtensionContext, provider: string, id: string): void {
		if (ctx.model?.api !== "pi-virtual" || (this.#routed?.provider === provider && this.#routed.id === id)) return;
		this.#routed = ctx.modelRegistry.find(provider, id);
		this.configure();
	}

	/**
	 * Stores edits or a rollover between runs. Pi's API has no call for that, and its compaction hook does not fire for a
	 * small session, so this writes to the session manager, from which Pi builds every request.
	 */
	store(ctx: ExtensionContext, edits: Edit[], rollover?: Compaction): void {
		const session = ctx.sessionManager as SessionManager;
		for (const edit of edits) session.appendContextEdit(edit.targetId, edit.replacement);
		this.bypassed ||= edits.length > 0 || rollover !== undefined;
		if (!rollover) return;
		session.appendCompaction(rollover.summary, null, rollover.tokensBefore, rollover.details, true);
		this.showReceipt(ctx, rollover);
		this.call("compacted", null);
	}

	showReceipt(ctx: ExtensionContext, rollover: Compaction): void {
		if (ctx.mode === "tui") this.pi.appendEntry(RECEIPT, rollover.receipt);
	}
}
