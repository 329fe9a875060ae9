/** Pi's compactions, as events for the run machine. What is done about each is in `crates/core/src/run`. */

import type {
	CompactionResult,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { unlessAborted } from "./abort.ts";
import type { SessionBridge } from "./bridge.ts";
import { dispatch, find } from "./effects.ts";
import type { Event } from "./generated/core.ts";
import { prepareBranchSummary, prepareCompaction } from "./summariser.ts";

export function registerCompaction(bridge: SessionBridge): void {
	/** The compactions that we answer only after every other extension has. */
	const answeredLast = new WeakSet<SessionBeforeCompactEvent>();

	bridge.pi.on("session_before_compact", (event, ctx) => {
		if (answeredLast.has(event)) return undefined;
		bridge.guard(ctx, () => bridge.internals.lose("compaction_order"));
		return prepareCompaction(bridge, event, ctx) ? answerHook(bridge, event, ctx, undefined) : { cancel: true };
	});

	bridge.pi.on("session_before_tree", (event, ctx) =>
		prepareBranchSummary(bridge, event, ctx) ? undefined : { cancel: true },
	);

	bridge.onStart(() => {
		const { internals } = bridge;
		internals.aroundCompactionHook(async (event, askAll) => {
			const maySummarise = prepareCompaction(bridge, event, bridge.ctx);
			answeredLast.add(event);
			const theirs = maySummarise ? await unlessAborted(askAll(), event.signal) : undefined;
			return (await answerHook(bridge, event, bridge.ctx, theirs)) ?? (maySummarise ? undefined : { cancel: true });
		});
		watchCompactCalls(bridge);
		// Pi shows a compaction that a hook cancels, so one that we do not want must not start.
		internals.aroundAutoCompaction(async (reason, start) => {
			const effects = await dispatch(bridge, { event: "auto_compaction_wanted", reason }, { ctx: bridge.ctx });
			return find(effects, "leave_to_pi") ? start() : find(effects, "continue") !== undefined;
		});
		// Whether the window suits a new route is for the run machine to decide.
		internals.onRoute((model) => bridge.routeTo(model) && bridge.isOn());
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
	// A `/compact` that turns out not to hold a run is handled as one that we never heard called.
	if (!bridge.internals.has("compact_checkpoint")) await dispatch(bridge, { event: "compact_returned" }, { ctx });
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
function watchCompactCalls(bridge: SessionBridge): void {
	let openCall: Promise<CompactionResult> | undefined;

	bridge.internals.aroundCompactCall((instructions, compact) => {
		const event: Event = {
			event: "compact_called",
			working: bridge.internals.isRunning,
			instructions: instructions ?? null,
		};
		const effects = bridge.guard(bridge.ctx, () => bridge.call("event", { event })) ?? [];
		if (find(effects, "join_compact") && openCall) return openCall;
		openCall = compact(instructions).finally(async () => {
			if (bridge.isLive()) await dispatch(bridge, { event: "compact_returned" }, { ctx: bridge.ctx });
		});
		return openCall;
	});
}
