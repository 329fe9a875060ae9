/** One session's tie between Pi and the core: it starts the engine, keeps it informed, and delivers what it says. */

import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import { unlessAborted } from "./abort.ts";
import type {
	Answer,
	Calls,
	CoordinationState,
	DeclaredModel,
	Reply,
	ShownAlert,
	TaskOptions,
	ToolSet,
} from "./generated/core.ts";
import { answerCore } from "./host.ts";
import { isVirtual, type Model, PiInternals } from "./internals/index.ts";
import type { NativeEngine } from "./native.ts";

export const COORDINATION = "pi-token-budget:coordination:";
const VARIABLES = /^PI_(TOKEN_BUDGET_.*|(CODING_)?AGENT_DIR|CACHE_RETENTION)$/;

type Input<Name extends keyof Calls> = Calls[Name]["input"];
type Output<Name extends keyof Calls> = Calls[Name]["output"];
/** The calls that may first need history to be loaded, and what each gives in the end. */
type SlowCall = { [Name in keyof Calls]: Output<Name> extends Answer<unknown> ? Name : never }[keyof Calls];
type Ready<Name extends SlowCall> = Extract<Output<Name>, { status: "ready" }>["value"];

export interface SubagentOptions {
	/** False keeps us out of the children of pi-subagents. */
	enabled?: boolean;
	/** The directory of pi-subagents, or its `required-child-extensions` module. */
	modulePath?: string;
}

/** What one way of loading us asks for. */
export interface EntryPoint {
	set: ToolSet;
	child?: boolean;
	task?: TaskOptions;
	subagents?: SubagentOptions;
}

const keyOf = (model: Model): string => `${model.provider}/${model.id}`;

function describe(model: Model, ctx: ExtensionContext | undefined): DeclaredModel {
	const { provider, contextWindow, maxTokens, input, inputLimits, cost, promptCache } = model;
	const login = ctx?.modelRegistry.isUsingOAuth(model)
		? ctx.modelRegistry.getProvider(provider)?.auth.oauth
		: undefined;
	// Pi's footer marks a subscription by this rule.
	const subscription = provider === "kimi-coding" || login?.isSubscription === true;
	const declared = { contextWindow, maxTokens, input, inputLimits, cost, promptCache };
	return { key: keyOf(model), subscription, declared };
}

export function tell(ctx: ExtensionContext | undefined, { level, text }: ShownAlert): void {
	if (ctx?.hasUI) ctx.ui.notify(text, level);
	else console.error(text);
}

export class SessionBridge {
	readonly pi: ExtensionAPI;
	readonly entryPoints: EntryPoint[];
	#internals: PiInternals | undefined;
	readonly #startListeners: (() => void)[] = [];
	/** Why the task that the host gave could not be joined, until that has been raised. */
	#joinError: string | null = null;
	readonly #core: NativeEngine;
	#ctx: ExtensionContext | undefined;
	#sessionId: string | undefined;
	#routed: Model | undefined;
	readonly #states: CoordinationState[] = [];
	#isPublishing = false;
	#configuredTools = "";
	#lastFault: string | undefined;

	constructor(pi: ExtensionAPI, core: NativeEngine, entryPoints: EntryPoint[]) {
		this.pi = pi;
		this.#core = core;
		this.entryPoints = entryPoints;
	}

	/** A child's entry adds its set only if it is alone. */
	get sets(): ToolSet[] {
		const ambient = this.entryPoints.filter((entry) => !entry.child);
		return (ambient.length > 0 ? ambient : this.entryPoints).map((entry) => entry.set);
	}

	get hasVirtualModel(): boolean {
		return isVirtual(this.#ctx?.model);
	}

	/** The model whose limits apply: under a virtual one, the one that it last routed to. */
	get model(): Model | undefined {
		const routed = this.hasVirtualModel ? (this.#routed ?? this.#internals?.routedModel) : undefined;
		return routed ?? this.#ctx?.model;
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

	/** Whether the session has started, and has not been closed since. */
	isLive(): boolean {
		return this.isStarted() && this.#isBound();
	}

	/** False if the engine stands aside, and Pi compacts as usual. */
	isOn(): boolean {
		return Boolean(this.guard(this.ctx, () => this.call("gauge", null)));
	}

	/** The context of the latest hook, for what Pi does outside any hook. */
	get ctx(): ExtensionContext {
		if (!this.#ctx) throw new Error("The session has not started.");
		return this.#ctx;
	}

	get internals(): PiInternals {
		if (!this.#internals) throw new Error("The session has not started.");
		return this.#internals;
	}

	/** Calls `listener` each time a session starts, once the settings are known. */
	onStart(listener: () => void): void {
		this.#startListeners.push(listener);
	}

	/** Throws the core's error, or its panic. */
	call<Name extends keyof Calls>(name: Name, input: Input<Name>): Output<Name> {
		const host = (request: string): string =>
			answerCore(JSON.parse(request), this.pi, this.ctx.sessionManager, this.internals);
		const reply = this.#core.call(name, JSON.stringify(input), host);
		const { value, alerts, states }: Reply<Output<Name>> = JSON.parse(reply);
		for (const alert of alerts) tell(this.#ctx, alert);
		this.#states.push(...states);
		this.#publish();
		return value;
	}

	/** Emits the states in order, also when a listener makes a call that has a state of its own. */
	#publish(): void {
		if (this.#isPublishing) return;
		this.#isPublishing = true;
		for (let state = this.#states.shift(); state; state = this.#states.shift()) {
			this.pi.events.emit(`${COORDINATION}state`, state);
		}
		this.#isPublishing = false;
	}

	/** Makes a call again until the history that it needs has been loaded. Rejects if `signal` ends that wait. */
	async ask<Name extends SlowCall>(name: Name, input: Input<Name>, signal?: AbortSignal): Promise<Ready<Name>> {
		for (;;) {
			const answer: Answer<unknown> = this.call(name, input);
			if (answer.status === "ready") return answer.value as Ready<Name>;
			await unlessAborted(this.#core.work(), signal);
			signal?.throwIfAborted();
		}
	}

	/** Runs a hook's work. If it fails, the person is told once and Pi goes on as if the hook had said nothing. */
	guard<Result>(ctx: ExtensionContext, work: () => Result): Result | undefined {
		try {
			this.enter(ctx);
			return work();
		} catch (error) {
			this.reportFault(ctx, error);
			return undefined;
		}
	}

	reportFault(ctx: ExtensionContext, error: unknown): void {
		const text = `pi-rollover: ${(error as Error).message}`;
		if (text !== this.#lastFault) tell(ctx, { level: "error", text });
		this.#lastFault = text;
	}

	/** Runs `work` once Pi has finished what it is doing now, unless the session has been closed by then. */
	later(ctx: ExtensionContext, work: () => void): void {
		setImmediate(() => this.isLive() && this.guard(ctx, work));
	}

	/** Starts the engine if this session is new to it. An SDK host may never fire `session_start`. */
	enter(ctx: ExtensionContext): void {
		this.#ctx = ctx;
		const session = ctx.sessionManager;
		if (session.getSessionId() === this.#sessionId) return;
		this.#sessionId = session.getSessionId();
		this.#internals?.release();
		this.#internals = new PiInternals(this.pi, ctx, (capabilities) =>
			this.call("missing", { version: VERSION, capabilities }),
		);
		this.configure();
		this.#internals.reportMissing();
		for (const listener of this.#startListeners) listener();
		const { activeTools, error } = this.call("start", {
			session: {
				id: this.#sessionId,
				file: session.getSessionFile(),
				directory: session.getSessionDir(),
				parentFile: session.getHeader()?.parentSession,
				hasTui: ctx.mode === "tui",
			},
			sets: this.sets,
			child: this.entryPoints.some((entry) => entry.child),
			task: this.entryPoints.find((entry) => entry.task)?.task,
			registeredTools: this.pi.getAllTools().map((tool) => tool.name),
			activeTools: this.pi.getActiveTools(),
		});
		if (activeTools) {
			this.pi.setActiveTools(activeTools);
			this.configure();
		}
		this.#joinError = error;
	}

	/** Throws once if the task could not be joined. That is the host's mistake, so it is raised as an extension error. */
	raiseJoinError(): void {
		const error = this.#joinError;
		this.#joinError = null;
		if (error) throw new Error(error);
	}

	leave(isReload: boolean): void {
		this.#internals?.release();
		this.#internals = undefined;
		this.call("leave", isReload);
		this.#sessionId = undefined;
		this.#ctx = undefined;
	}

	/** Tells the core the settings, the model, and what every request carries. */
	configure(): void {
		const settings: { tokenBudget?: unknown; compaction?: unknown } = this.pi.getSettings();
		const activeTools = this.pi.getActiveTools();
		this.#configuredTools = activeTools.join();
		const declared = this.pi.getAllTools().filter((tool) => activeTools.includes(tool.name));
		const names = Object.keys(process.env).filter((name) => VARIABLES.test(name));
		const model = this.model;
		this.call("configure", {
			settings: settings.tokenBudget ?? null,
			compaction: settings.compaction ?? null,
			env: Object.fromEntries(names.map((name) => [name, process.env[name] ?? ""])),
			model: model && describe(model, this.#ctx),
			selectedModel: this.#ctx?.model && keyOf(this.#ctx.model),
			activeTools,
			systemPrompt: this.#ctx?.getSystemPrompt() ?? "",
			declarations: JSON.stringify(
				declared.map(({ name, description, parameters }) => ({ name, description, parameters })),
			),
		});
	}

	/** Configures again if another extension has changed the active tools in the midst of a run. */
	noticeToolChanges(): void {
		if (this.pi.getActiveTools().join() !== this.#configuredTools) this.configure();
	}

	/** Notes the model that a virtual one has routed to, and returns whether the limits are now another model's. */
	routeTo(model: Model | undefined): boolean {
		const before = this.model;
		if (!this.hasVirtualModel || !model || (before && keyOf(before) === keyOf(model))) return false;
		this.#routed = model;
		this.guard(this.ctx, () => this.configure());
		return true;
	}
}
