/** Pi's compactions, as events for the run machine. What is done about each is in `crates/core/src/run`. */

import type {
	CompactionResult,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import { dispatch } from "./effects.ts";
import type { PiSession } from "./pi-internals.ts";
import { prepareBranchSummary, prepareCompaction } from "./summariser.ts";

/** `prepareRequest` is for a request that Pi has begun to make, when its model or its window changes. */
export function registerCompaction(bridge: SessionBridge, prepareRequest: (ctx: ExtensionContext) => void): void {
	/** Our answers. A rollover is held back until every other extension has had its say, and yields to their summary. */
	const ourAnswers = new WeakMap<SessionBeforeCompactEvent, SessionBeforeCompactResult | undefined>();

	bridge.pi.on("session_before_compact", async (event, ctx) => {
		if (!bridge.piSession) prepareCompaction(bridge, event, ctx);
		const answer = await answerHook(bridge, event, ctx);
		ourAnswers.set(event, answer);
		return answer?.compaction && bridge.piSession ? undefined : answer;
	});

	bridge.pi.on("session_before_tree", (event, ctx) => prepareBranchSummary(bridge, event, ctx));

	bridge.onStart(() => {
		const session = bridge.piSession;
		if (!session) return;
		session.aroundCompactionHook(async (event, askAll) => {
			prepareCompaction(bridge, event, bridge.ctx);
			const answer = await askAll();
			const ours = ourAnswers.get(event);
			if (answer?.cancel && !ours?.cancel && !event.signal.aborted) {
				await dispatch(bridge, { event: "neighbour_cancelled" }, { ctx: bridge.ctx });
			}
			return answer?.cancel || answer?.compaction ? answer : ours;
		});
		watchCompactCalls(bridge, session);
		// Pi shows a compaction that a hook cancels, so one that we do not want must not start.
		session.wrap("_runAutoCompaction", (original) => async (reason, willRetry) => {
			const { ctx } = bridge;
			const outcome = await dispatch(bridge, { event: "auto_compaction_wanted", reason }, { ctx });
			const continues = outcome.leaveToPi ? await original(reason, willRetry) : outcome.continues === true;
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

/** If the hook threw or gave no answer, Pi would summarise. So a failure cancels. */
async function answerHook(
	bridge: SessionBridge,
	{ reason, customInstructions, signal }: SessionBeforeCompactEvent,
	ctx: ExtensionContext,
): Promise<SessionBeforeCompactResult | undefined> {
	if (signal.aborted) return { cancel: true };
	bridge.guard(ctx, () => bridge.configure());
	const event = { event: "compaction_hook", reason, instructions: customInstructions ?? null } as const;
	const { compaction, leaveToPi } = await dispatch(bridge, event, { ctx, signal });
	if (leaveToPi) return undefined;
	if (!compaction) return { cancel: true };
	// Pi's type wants an id, but null is how it is told to retain nothing.
	return { compaction: { ...compaction, firstKeptEntryId: null as unknown as string } };
}

/** `/compact` aborts the run before any hook hears of it, so only the call itself can tell that from Esc. */
function watchCompactCalls(bridge: SessionBridge, session: PiSession): void {
	let latestCall: Promise<CompactionResult> | undefined;

	session.wrap("compact", (original) => {
		async function compact(instructions: string | undefined): Promise<CompactionResult> {
			let error: string | null = null;
			try {
				return await original(instructions);
			} catch (failure) {
				error = (failure as Error).message;
				throw failure;
			} finally {
				if (bridge.isLive()) await dispatch(bridge, { event: "compact_returned", error }, { ctx: bridge.ctx });
			}
		}

		return (instructions) => {
			const event = { event: "compact_called", working: session.isRunning } as const;
			const [first] = bridge.guard(bridge.ctx, () => bridge.call("event", { event })) ?? [];
			if (first?.effect === "join_compact" && latestCall) return latestCall;
			if (first?.effect === "restart_compact") {
				latestCall = Promise.allSettled([session.abort(), latestCall]).then(() => compact(instructions));
			} else {
				latestCall = compact(instructions);
			}
			return latestCall;
		};
	});
}
