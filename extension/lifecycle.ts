/** Pi's events in the order of a run, and the core's effects. A hook whose core call fails changes nothing. */

import { isContextOverflow, isRecoverableLength } from "@earendil-works/pi-ai";
import type {
	BeforeAgentStartEvent,
	BeforeAgentStartEventResult,
	BoundaryResult,
	ExtensionContext,
	MessageEndEvent,
	SessionBoundaryDraft,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import type { TurnEnd } from "./generated/core.ts";
import { type Link, RECEIPT } from "./link.ts";

type Message = MessageEndEvent["message"];

/** A subscription that exists only while it is needed: Pi rebuilds the branch for every boundary that has a listener. */
function switchable(subscribe: () => () => void): (on: boolean) => void {
	let unsubscribe: (() => void) | undefined;
	return (on) => {
		if (on) {
			unsubscribe ??= subscribe();
		} else {
			unsubscribe?.();
			unsubscribe = undefined;
		}
	};
}

export function registerLifecycle(link: Link): void {
	const { pi } = link;
	let response: Message | undefined;

	const listenToTurnEnd = switchable(() =>
		pi.on("turn_end", (event, ctx) => link.guard(ctx, () => endTurn(event, ctx))),
	);
	// Pi ignores `continue` after a failed request, so the retry is asked for when the run is about to settle.
	const retryAtSettle = switchable(() => pi.on("agent_before_settle", () => ({ continue: true })));

	function classify(ctx: ExtensionContext): TurnEnd {
		const turn = { aborted: ctx.signal?.aborted ?? false, queued: ctx.hasPendingMessages() };
		if (response?.role !== "assistant") return { ...turn, refused: false, cut: false };
		return {
			...turn,
			refused: response.stopReason !== "stop" && isContextOverflow(response, link.model?.contextWindow),
			cut: isRecoverableLength(response, link.model?.maxTokens ?? 0),
		};
	}

	/** A task that cannot be joined is the host's mistake, so it is raised as an extension error. */
	function raiseRefusal(): void {
		const { refusal } = link;
		link.refusal = null;
		if (refusal) throw new Error(refusal);
	}

	function beginRun(event: BeforeAgentStartEvent, ctx: ExtensionContext): BeforeAgentStartEventResult {
		link.running = true;
		link.configure();
		const options = event.systemPromptOptions;
		const { guidance, rollover, message } = link.call("prompt", {
			message:
				event.messageType === "custom"
					? event.message
					: { role: "user", content: [{ type: "text", text: event.prompt }, ...(event.images ?? [])] },
			skills: options.skills.map((skill) => skill.filePath),
		});
		if (guidance) {
			options.sections.context_windows = guidance;
			if (options.forceSystemPrompt !== undefined) options.forceSystemPrompt += `\n\n${guidance}`;
		}
		if (rollover) link.store(ctx, [], rollover);
		return { message: message ?? undefined };
	}

	function endTurn(event: TurnEndEvent, ctx: ExtensionContext): BoundaryResult {
		link.bypassed = false;
		const { edits, messages, rollover, run } = link.call("turn_end", classify(ctx));
		const entries: SessionBoundaryDraft[] = [
			...event.entries,
			...edits.map((edit) => ({ type: "context_edit" as const, ...edit })),
			...messages.map((message) => ({ type: "custom_message" as const, ...message })),
		];
		if (rollover) {
			entries.push({
				type: "compaction",
				summary: rollover.summary,
				firstKeptEntryId: null,
				details: rollover.details,
			});
			if (ctx.mode === "tui") entries.push({ type: "custom", customType: RECEIPT, data: rollover.receipt });
		}
		const results = event.toolResults;
		const terminated = results.length > 0 && results.every((result) => link.terminated.has(result.toolCallId));
		if (run === "abort" || (run === "end" && results.length > 0 && !terminated)) ctx.abort();
		retryAtSettle(run === "retry");
		const overrules = terminated && (run === "continue" || run === "abort");
		return run === "retry" || overrules ? { entries, continue: true } : { entries };
	}

	pi.on("session_start", (_event, ctx) => {
		link.guard(ctx, () => {});
		raiseRefusal();
	});
	pi.on("model_select", (_event, ctx) => link.guard(ctx, () => link.configure()));
	pi.on("before_agent_start", (event, ctx) => link.guard(ctx, () => beginRun(event, ctx)));
	pi.on("agent_start", (_event, ctx) => {
		// Later extensions have now had their say on the system prompt.
		link.guard(ctx, () => link.configure());
		raiseRefusal();
	});
	pi.on("turn_start", () => {
		retryAtSettle(false);
		link.terminated.clear();
		response = undefined;
	});
	pi.on("message_end", ({ message }, ctx) =>
		link.guard(ctx, () => {
			if (message.role === "assistant") {
				response = message;
				link.routedTo(ctx, message.provider, message.model);
			}
			if (response) listenToTurnEnd(link.call("foresee", { message, turn: classify(ctx) }) || link.bypassed);
		}),
	);
	pi.on("tool_call", ({ toolName, toolCallId, input }, ctx) =>
		link.guard(ctx, () => {
			const path = "path" in input ? input.path : undefined;
			const blocked = link.call("gate", { name: toolName, id: toolCallId, input: { path } });
			if (blocked?.terminate) link.terminated.add(toolCallId);
			return blocked ? { block: true, ...blocked } : undefined;
		}),
	);
	pi.on("agent_settled", ({ aborted }, ctx) => {
		link.running = false;
		retryAtSettle(false);
		listenToTurnEnd(false);
		link.guard(ctx, () => link.call("settled", { aborted }));
	});
	pi.on("session_shutdown", () => link.leave());
}
