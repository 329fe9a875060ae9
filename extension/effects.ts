/** Sends an event to the core's run machine, and carries out the effects that come back. It keeps no state of the run. */

import type { ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { CompactionReason, ContextEdit, ControlMessage, Effect, Event } from "./generated/core.ts";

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

/** For each session, the compaction that we have asked Pi for, until the machine has heard how it ended. */
const compactions = new WeakMap<SessionBridge, Promise<unknown>>();

/** Resolves when no rollover of ours is waiting for Pi or for other extensions. */
export async function compactionIsOver(bridge: SessionBridge): Promise<void> {
	await compactions.get(bridge)?.catch(() => {});
}

/**
 * Resolves to the effects that only the hook itself can have, by what it returns to Pi.
 * Never throws. After a failure the machine is told, and there are none.
 */
export async function dispatch(bridge: SessionBridge, event: Event, occasion: Occasion): Promise<Effect[]> {
	try {
		return await send(bridge, event, occasion);
	} catch (error) {
		bridge.reportFault(occasion.ctx, error);
		bridge.guard(occasion.ctx, () => bridge.call("event", { event: { event: "fault" } }));
		return [];
	}
}

/** The effect of this kind among `effects`. */
export function find<Kind extends Effect["effect"]>(
	effects: Effect[],
	kind: Kind,
): Extract<Effect, { effect: Kind }> | undefined {
	return effects.find((effect): effect is Extract<Effect, { effect: Kind }> => effect.effect === kind);
}

async function send(bridge: SessionBridge, event: Event, occasion: Occasion): Promise<Effect[]> {
	bridge.enter(occasion.ctx);
	const forHook: Effect[] = [];
	for (const effect of bridge.call("event", { event, pending: occasion.pending })) {
		forHook.push(...(await carryOut(bridge, effect, { ...occasion, pending: undefined })));
	}
	return forHook;
}

/** Resolves to what is left for the hook: the effect itself, or those that followed from how it ended. */
async function carryOut(bridge: SessionBridge, effect: Effect, occasion: Occasion): Promise<Effect[]> {
	const { ctx, drafts } = occasion;
	switch (effect.effect) {
		case "ask_pi_to_compact": {
			const compaction = askPiToCompact(bridge, effect.reason, occasion);
			compactions.set(bridge, compaction);
			return compaction;
		}
		case "run_checkpoint":
			return send(bridge, await runCheckpoint(bridge, effect.message, occasion), occasion);
		case "store_rollover": {
			if (!drafts) {
				bridge.internals.storeRollover(effect.rollover);
				return send(bridge, { event: "rollover_stored" }, occasion);
			}
			// It goes first, so that what other extensions have drafted is in the new window.
			const { summary, details } = effect.rollover;
			drafts.unshift({ type: "compaction", summary, details, firstKeptEntryId: null });
			return [];
		}
		case "edit":
			if (!drafts) bridge.internals.storeEdit(effect.edit);
			else if (!wouldUndoEdit(effect.edit, drafts)) drafts.push({ type: "context_edit", ...effect.edit });
			return [];
		case "send":
			bridge.pi.sendMessage(effect.message, { triggerTurn: true, deliverAs: "steer" });
			return [];
		case "abort":
			ctx.abort();
			return [];
		default:
			return [effect];
	}
}

async function askPiToCompact(bridge: SessionBridge, reason: CompactionReason, occasion: Occasion): Promise<Effect[]> {
	const cancelled = await bridge.internals.compactNow(reason);
	return send(bridge, { event: "compaction_ended", cancelled }, occasion);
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
		await bridge.internals.runWith(message, ctx, signal);
	} catch (failure) {
		error = (failure as Error).message;
	}
	signal?.removeEventListener("abort", abort);
	return { event: "checkpoint_run_ended", aborted: signal?.aborted ?? false, error };
}
