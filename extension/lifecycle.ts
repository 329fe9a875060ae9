/** Pi's events in the order of a run, as events for the run machine. A hook whose core call fails changes nothing. */

import { isRecoverableLength } from "@earendil-works/pi-ai";
import type {
	BeforeAgentStartEvent,
	BeforeAgentStartEventResult,
	BoundaryResult,
	ExtensionContext,
	MessageEndEvent,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import { compactionIsOver, dispatch, find } from "./effects.ts";
import type { Event, TurnReport } from "./generated/core.ts";
import { failureOf, registerProvider } from "./provider.ts";

type Message = MessageEndEvent["message"];

/** A subscription that exists only while it is needed: Pi rebuilds the branch for every boundary that has a listener. */
function switchable(subscribe: () => () => void): { isOn(): boolean; on(): void; off(): void } {
	let unsubscribe: (() => void) | undefined;
	return {
		isOn: () => unsubscribe !== undefined,
		on() {
			unsubscribe ??= subscribe();
		},
		off() {
			unsubscribe?.();
			unsubscribe = undefined;
		},
	};
}

export function registerLifecycle(bridge: SessionBridge): void {
	const { pi } = bridge;
	const turnEnd = switchable(() => pi.on("turn_end", endTurn));
	// Pi ignores `continue` after a failed request, so the retry is asked for when the run is about to settle.
	const retry = switchable(() => pi.on("agent_before_settle", () => ({ continue: true })));

	function report(message: Message, ctx: ExtensionContext): TurnReport {
		const run = { aborted: ctx.signal?.aborted ?? false, queued: bridge.internals.hasQueuedMessages(ctx) };
		if (message.role !== "assistant") return { ...run, error: null, tooLarge: false, cut: false, cutEarly: false };
		const cutEarly = isRecoverableLength(message, bridge.model?.maxTokens ?? 0);
		return { ...run, ...failureOf(bridge, message), cut: message.stopReason === "length", cutEarly };
	}

	async function startRun(event: BeforeAgentStartEvent, ctx: ExtensionContext): Promise<BeforeAgentStartEventResult> {
		// A prompt can arrive while `/rollover` waits for a slow extension, and belongs in the new window.
		await compactionIsOver(bridge);
		const options = event.systemPromptOptions;
		const guidance = bridge.guard(ctx, () => {
			bridge.configure();
			return bridge.call(
				"guidance",
				options.skills.map((skill) => skill.filePath),
			);
		});
		if (guidance) {
			options.sections.context_windows = guidance;
			if (options.forceSystemPrompt !== undefined) options.forceSystemPrompt += `\n\n${guidance}`;
		}
		const pending =
			event.messageType === "custom"
				? event.message
				: { role: "user", content: [{ type: "text", text: event.prompt }, ...(event.images ?? [])] };
		const effects = await dispatch(bridge, { event: "run_starting" }, { ctx, pending });
		return { message: find(effects, "message")?.message };
	}

	async function endTurn(event: TurnEndEvent, ctx: ExtensionContext): Promise<BoundaryResult> {
		turnEnd.off();
		const drafts = [...event.entries];
		const effects = await dispatch(bridge, { event: "turn_ended", turn: report(event.message, ctx) }, { ctx, drafts });
		for (const effect of effects) {
			if (effect.effect === "message") drafts.push({ type: "custom_message", ...effect.message });
		}
		if (find(effects, "retry")) retry.on();
		return find(effects, "continue") ? { entries: drafts, continue: true } : { entries: drafts };
	}

	pi.on("session_start", (_event, ctx) => {
		bridge.guard(ctx, () => {});
		bridge.raiseJoinError();
	});
	pi.on("model_select", (_event, ctx) => bridge.guard(ctx, () => bridge.configure()));
	pi.on("before_agent_start", startRun);
	pi.on("agent_start", (_event, ctx) => {
		// Later extensions have now had their say on the system prompt.
		bridge.guard(ctx, () => bridge.configure());
		bridge.raiseJoinError();
	});
	pi.on("turn_start", async (_event, ctx) => {
		retry.off();
		bridge.guard(ctx, () => {
			// `endTurn` switches itself off, so it has missed the last turn.
			if (turnEnd.isOn()) bridge.internals.lose("late_listener");
			if (!bridge.internals.has("late_listener")) turnEnd.on();
			bridge.noticeToolChanges();
		});
		await dispatch(bridge, { event: "turn_started", aborted: ctx.signal?.aborted ?? false }, { ctx });
	});
	pi.on("message_end", ({ message }, ctx) => {
		if (message.role !== "assistant" && message.role !== "toolResult") return;
		const wouldAct = bridge.guard(ctx, () => {
			if (message.role === "assistant" && bridge.hasVirtualModel) {
				bridge.routeTo(ctx.modelRegistry.find(message.provider, message.model));
			}
			// A message may yet be queued before the turn ends.
			const turn = { ...report(message, ctx), queued: true };
			return bridge.call("would_act", { event: { event: "turn_ended", turn }, pending: message });
		});
		if (wouldAct !== false) turnEnd.on();
	});
	registerProvider(bridge);
	pi.on("tool_call", async ({ toolName: name, input, parentToolCallId }, ctx) => {
		const path = "path" in input && typeof input.path === "string" ? input.path : null;
		const event: Event = { event: "tool_called", name, path, nested: parentToolCallId !== undefined };
		const effects = await dispatch(bridge, event, { ctx });
		const block = find(effects, "block_call");
		return block && { block: true, reason: block.reason, terminate: find(effects, "terminate") !== undefined };
	});
	pi.on("agent_settled", async ({ aborted }, ctx) => {
		retry.off();
		turnEnd.off();
		await dispatch(bridge, { event: "run_settled", aborted }, { ctx });
	});
	pi.on("session_shutdown", ({ reason }) => bridge.leave(reason === "reload"));
}
