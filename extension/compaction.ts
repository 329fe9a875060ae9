/** Pi's compactions, as events for the run machine. What is done about each is in `crates/core/src/run`. */

import type {
	CompactionResult,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import { dispatch, find } from "./effects.ts";
import type { Event } from "./generated/core.ts";
import type { PiSession } from "./pi-internals.ts";
import { prepareBranchSummary, prepareCompaction } from "./summariser.ts";

/** `prepareRequest` is for a request that Pi has begun to make, when its model or its window changes. */
export function registerCompaction(bridge: SessionBridge, prepareRequest: (ctx: ExtensionContext) => void): void {
	/** The compactions that we answer only after every other extension has. */
	const answeredLast = new WeakSet<SessionBeforeCompactEvent>();

	bridge.pi.on("session_before_compact", (event, ctx) => {
		if (answeredLast.has(event)) return undefined;
		prepareCompaction(bridge, event, ctx);
		return answerHook(bridge, event, ctx, undefined);
	});

	bridge.pi.on("session_before_tree", (event, ctx) => prepareBranchSummary(bridge, event, ctx));

	bridge.onStart(() => {
		const session = bridge.piSession;
		if (!session) return;
		session.aroundCompactionHook(async (event, askAll) => {
			prepareCompaction(bridge, event, bridge.ctx);
			answeredLast.add(event);
			const cancelled = new Promise<undefined>((resolve) => {
				event.signal.addEventListener("abort", () => resolve(undefined));
			});
			return answerHook(bridge, event, bridge.ctx, await Promise.race([askAll(), cancelled]));
		});
		watchCompactCalls(bridge, session);
		// Pi shows a compaction that a hook cancels, so one that we do not want must not start.
		session.wrap("_runAutoCompaction", (original) => async (reason, willRetry) => {
			const { ctx } = bridge;
			const effects = await dispatch(bridge, { event: "auto_compaction_wanted", reason }, { ctx });
			const continues = find(effects, "leave_to_pi")
				? await original(reason, willRetry)
				: find(effects, "continue") !== undefined;
			if (bridge.hasVirtualModel && ctx.signal) prepareRequest(ctx);
			return continues;
		});
		// Pi asks this as soon as a virtual model has chosen its route, and tells extensions only with the response.
		session.wrap("_exceedsCompactionThreshold", (original) => (model, projection) => {
			const isNewRoute = bridge.routeTo(model);
			// Whether the window suits the new model is for the run machine to decide.
			return original(model, projection) || (isNewRoute && bridge.isOn());
		});
	});
}

/** `theirs` is what the other extensions answered. If the hook gave no answer Pi would summarise, so a failure cancels. */
async function answerHook(
	bridge: SessionBridge,
	{ reason, customInstructions, signal }: SessionBeforeCompactEvent,
	ctx: ExtensionContext,
	theirs: SessionBeforeCompactResult | undefined,
): Promise<SessionBeforeCompactResult | undefined> {
	if (signal.aborted) return { cancel: true };
	bridge.guard(ctx, () => bridge.configure());
	const neighbours = theirs?.cancel ? "cancel" : theirs?.compaction ? "summary" : "nothing";
	const event: Event = { event: "compaction_hook", reason, instructions: customInstructions ?? null, neighbours };
	const effects = await dispatch(bridge, event, { ctx, signal });
	if (find(effects, "leave_to_pi")) return theirs;
	const rollover = find(effects, "answer_hook")?.rollover;
	if (!rollover) return { cancel: true };
	// Pi's type wants an id, but null is how it is told to retain nothing.
	return { compaction: { ...rollover, firstKeptEntryId: null as unknown as string } };
}

/** `/compact` aborts the run before any hook hears of it, so only the call itself can tell that from Esc. */
function watchCompactCalls(bridge: SessionBridge, session: PiSession): void {
	let openCall: Promise<CompactionResult> | undefined;

	session.wrap("compact", (compact) => (instructions) => {
		const event: Event = { event: "compact_called", working: session.isRunning, instructions: instructions ?? null };
		const effects = bridge.guard(bridge.ctx, () => bridge.call("event", { event })) ?? [];
		if (find(effects, "join_compact") && openCall) return openCall;
		openCall = compact(instructions).finally(async () => {
			if (bridge.isLive()) await dispatch(bridge, { event: "compact_returned" }, { ctx: bridge.ctx });
		});
		return openCall;
	});
}
