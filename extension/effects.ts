/** Sends an event to the core's run machine, and carries out the effects that come back. It keeps no state of the run. */

import type { ExtensionCommandContext, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { CompactionEntry, ContextEdit, ControlMessage, Effect, Event } from "./generated/core.ts";
import { storeEdit, storeRollover } from "./pi-internals.ts";

/** Where an event comes from. */
export interface Occasion {
	ctx: ExtensionContext;
	/** A message that Pi is about to store. */
	pending?: unknown;
	/** At the end of a turn, what is to be stored is added to these. Elsewhere it is stored at once. */
	drafts?: SessionBoundaryDraft[];
	/** Cancels a checkpoint run. */
	signal?: AbortSignal;
}

/** The effects that only the hook itself can have, by what it returns to Pi. */
export interface Outcome {
	message?: ControlMessage;
	blockReason?: string;
	terminate?: true;
	continues?: true;
	retries?: true;
	leaveToPi?: true;
	compaction?: CompactionEntry;
}

/** Never throws. After a failure the machine is told, and the outcome is empty. */
export async function dispatch(bridge: SessionBridge, event: Event, occasion: Occasion): Promise<Outcome> {
	const outcome: Outcome = {};
	try {
		await send(bridge, event, occasion, outcome);
		return outcome;
	} catch (error) {
		bridge.reportFault(occasion.ctx, error);
		bridge.guard(occasion.ctx, () => bridge.call("event", { event: { event: "fault" } }));
		return {};
	}
}

async function send(bridge: SessionBridge, event: Event, occasion: Occasion, outcome: Outcome): Promise<void> {
	bridge.enter(occasion.ctx);
	for (const effect of bridge.call("event", { event, pending: occasion.pending })) {
		const followUp = await carryOut(bridge, effect, occasion, outcome);
		if (followUp) await send(bridge, followUp, { ...occasion, pending: undefined }, outcome);
	}
}

/** Resolves to the event that tells the machine how the effect ended, if it waits for one. */
async function carryOut(
	bridge: SessionBridge,
	effect: Effect,
	occasion: Occasion,
	outcome: Outcome,
): Promise<Event | undefined> {
	const { ctx, drafts } = occasion;
	switch (effect.effect) {
		case "ask_pi_to_compact":
			await bridge.piSession?.compact(effect.reason);
			return { event: "compaction_ended", aborted: ctx.signal?.aborted ?? false };
		case "run_checkpoint":
			return runCheckpoint(bridge, effect.message, occasion);
		case "store_rollover": {
			if (!drafts) {
				storeRollover(ctx, bridge.piSession, effect.rollover);
				return { event: "rollover_stored" };
			}
			const { summary, details } = effect.rollover;
			drafts.push({ type: "compaction", summary, details, firstKeptEntryId: null });
			break;
		}
		case "edit":
			if (!drafts) storeEdit(ctx, bridge.piSession, effect.edit);
			else if (!wouldUndoEdit(effect.edit, drafts)) drafts.push({ type: "context_edit", ...effect.edit });
			break;
		case "message":
			if (drafts) drafts.push({ type: "custom_message", ...effect.message });
			else outcome.message = effect.message;
			break;
		case "send":
			bridge.pi.sendMessage(effect.message, { triggerTurn: true, deliverAs: "steer" });
			break;
		case "abort":
			ctx.abort();
			break;
		case "answer_hook":
			outcome.compaction = effect.rollover;
			break;
		case "block_call":
			outcome.blockReason = effect.reason;
			break;
		case "terminate":
			outcome.terminate = true;
			break;
		case "continue":
			outcome.continues = true;
			break;
		case "retry":
			outcome.retries = true;
			break;
		case "leave_to_pi":
			outcome.leaveToPi = true;
			break;
		case "join_compact":
		case "restart_compact":
			throw new Error(`${effect.effect} answers only a call of /compact.`);
	}
	return undefined;
}

/** Whether an excerpt, which is made from the stored entry, would overrule an edit that is not stored yet. */
function wouldUndoEdit({ targetId, replacement }: ContextEdit, drafts: SessionBoundaryDraft[]): boolean {
	return replacement !== null && drafts.some((draft) => draft.type === "context_edit" && draft.targetId === targetId);
}

async function runCheckpoint(
	bridge: SessionBridge,
	message: ControlMessage,
	{ ctx, signal }: Occasion,
): Promise<Event> {
	const abort = (): void => ctx.abort();
	signal?.addEventListener("abort", abort);
	let error: string | null = null;
	try {
		if (bridge.piSession) {
			await bridge.piSession.runWith(message);
		} else {
			// Without Pi's session, only `/rollover` starts a checkpoint run.
			bridge.pi.sendMessage(message, { triggerTurn: true });
			await (ctx as ExtensionCommandContext).waitForIdle();
		}
	} catch (failure) {
		error = (failure as Error).message;
	}
	signal?.removeEventListener("abort", abort);
	return { event: "checkpoint_run_ended", aborted: signal?.aborted ?? false, error };
}
