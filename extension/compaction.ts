/** Pi's compaction hook, `/compact` and `/rollover`. If the hook threw, Pi would summarise, so a failure cancels. */

import type {
	ExtensionCommandContext,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import type { Compaction, CompactPlan, Control } from "./generated/core.ts";
import type { Link } from "./link.ts";

const CANCEL: CompactPlan = { plan: "cancel" };
/** A run that Pi failed to start never settles, and no event tells it from a slow one. After Esc it has this long. */
const START_MS = 2000;

export type Rollover = (instructions: string, ctx: ExtensionCommandContext) => Promise<void>;

/** Returns the handler of `/rollover`. */
export function registerCompaction(link: Link): Rollover {
	const { pi } = link;
	/** `/compact` aborts the run and then calls the hook, all before the event loop turns. */
	let justInterrupted = false;
	let attempt: Promise<unknown> | undefined;
	let handed: { rollover: Compaction; stopListening: () => void } | undefined;
	/** A `/rollover` that is queued behind the current response. */
	let steered = false;
	/** The checkpoint run of a `/compact` has reached its first turn. */
	let started = false;

	const forgetInterruption = (): void => {
		setImmediate(() => {
			if (!attempt) justInterrupted = false;
		});
	};

	function runTurn(message: Control, signal: AbortSignal, ctx: ExtensionContext): Promise<void> {
		return new Promise((resolve) => {
			let deadline: NodeJS.Timeout | undefined;
			const finish = (): void => {
				clearTimeout(deadline);
				stopListening();
				signal.removeEventListener("abort", abort);
				// Pi must finish settling before the compaction goes on.
				setImmediate(resolve);
			};
			const abort = (): void => {
				deadline = setTimeout(() => started || finish(), START_MS);
				ctx.abort();
			};
			const stopListening = pi.on("agent_settled", finish);
			started = false;
			signal.addEventListener("abort", abort);
			pi.sendMessage(message, { triggerTurn: true });
		});
	}

	async function decide(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactPlan> {
		const { reason: trigger, customInstructions: instructions, signal } = event;
		if (signal.aborted) return CANCEL;
		const plan = link.guard(ctx, () => {
			link.configure();
			const plan = link.call("compact", {
				trigger,
				instructions,
				working: link.running || (trigger === "manual" && justInterrupted),
			});
			if (plan.plan === "turn") link.store(ctx, plan.edits);
			return plan;
		});
		if (plan?.plan !== "turn") return plan ?? CANCEL;
		await runTurn(plan.message, signal, ctx);
		link.running &&= started;
		return link.guard(ctx, () => link.call("checkpointed", { aborted: signal.aborted })) ?? CANCEL;
	}

	function conclude(ctx: ExtensionContext, whyNot: string | null): Control | null | undefined {
		handed?.stopListening();
		handed = undefined;
		return link.guard(ctx, () => link.call("compacted", whyNot));
	}

	pi.on("session_before_compact", async (event, ctx): Promise<SessionBeforeCompactResult | undefined> => {
		if (attempt && event.reason === "manual") {
			// Two requests that came at once count as one. Ending this one first would make Pi drop the other.
			await attempt;
			await new Promise(setImmediate);
			return { cancel: true };
		}
		const deciding = decide(event, ctx);
		if (event.reason === "manual") attempt = deciding;
		const plan = await deciding;
		if (attempt === deciding) attempt = undefined;
		forgetInterruption();
		if (plan.plan !== "now") return plan.plan === "pi" ? undefined : { cancel: true };
		// A standing listener to this event makes a second `/compact` throw inside Pi.
		const stopListening = pi.on("session_compact_failed", ({ errorMessage }, ctx) => {
			conclude(ctx, errorMessage ?? "the compaction was cancelled");
		});
		handed = { rollover: plan.rollover, stopListening };
		const { summary, details, tokensBefore } = plan.rollover;
		// Pi's type wants an id, but null is how it is told to retain nothing.
		return { compaction: { summary, details, tokensBefore, firstKeptEntryId: null as unknown as string } };
	});

	pi.on("session_compact", ({ reason, compactionEntry }, ctx) => {
		const rollover = handed?.rollover;
		// A companion that resumed the work now would be refused, because Pi is still compacting.
		link.holdStates(ctx);
		const resume = conclude(ctx, null);
		// The TUI draws the new window when this hook has returned, and what we add belongs below that.
		if (compactionEntry.summary === rollover?.summary) link.later(ctx, () => link.showReceipt(ctx, rollover));
		if (resume && reason === "manual") pi.sendMessage(resume, { triggerTurn: true });
	});

	pi.on("turn_start", () => {
		steered = false;
		started = true;
	});
	pi.on("agent_settled", ({ aborted }) => {
		steered = false;
		if (attempt) return;
		justInterrupted = aborted;
		forgetInterruption();
	});

	return async (instructions, ctx) => {
		const working = !ctx.isIdle();
		if (attempt || steered) return;
		const plan = link.call("compact", { trigger: "command", instructions, working });
		if (plan.plan === "pi") throw new Error("It is off in this session. /compact has Pi write a summary.");
		if (plan.plan === "now") link.store(ctx, [], plan.rollover);
		if (plan.plan !== "turn") return;
		link.store(ctx, plan.edits);
		steered = true;
		pi.sendMessage(plan.message, { triggerTurn: true, deliverAs: "steer" });
		// `pi -p` exits when the command returns.
		if (!working && !ctx.hasUI) await ctx.waitForIdle();
	};
}
