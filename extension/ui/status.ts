/** What the person sees without asking: the footer's gauge, and the price of a cold cache. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import { paint } from "./lines.ts";

const KEY = "pi-rollover";
/** A timer stands still while the machine sleeps, and a cache's lifetime does not. */
const LONGEST_WAIT_MILLIS = 15_000;

/** Returns what brings the status up to date. */
export function registerStatus(bridge: SessionBridge): (ctx: ExtensionContext) => void {
	const { pi } = bridge;
	let timer: NodeJS.Timeout | undefined;
	let shownPrice: string | undefined;

	function updateGauge(ctx: ExtensionContext): void {
		const gauge = bridge.call("gauge", null);
		ctx.ui.setStatus(KEY, gauge ? paint(gauge, ctx.mode === "tui" ? ctx.ui.theme : undefined) : undefined);
	}

	function updatePrice(ctx: ExtensionContext): void {
		clearTimeout(timer);
		const cache = ctx.isIdle() ? bridge.call("cache_state", Date.now()) : null;
		if (cache?.state === "warm") {
			timer = setTimeout(() => update(ctx), Math.min(cache.millis, LONGEST_WAIT_MILLIS)).unref();
		}
		const price = cache?.state === "cold" ? cache.text : undefined;
		if (price === shownPrice) return;
		shownPrice = price;
		if (ctx.mode === "tui") ctx.ui.setWidget(KEY, price ? [ctx.ui.theme.fg("warning", price)] : undefined);
		else if (price) tell(ctx, { level: "warning", text: price });
	}

	/** Drawn after the hook, when Pi has stored what the event announced. */
	function update(ctx: ExtensionContext): void {
		bridge.later(ctx, () => {
			updateGauge(ctx);
			updatePrice(ctx);
		});
	}

	function onChange(_event: unknown, ctx: ExtensionContext): void {
		if (ctx.hasUI) update(ctx);
	}
	pi.on("session_start", onChange);
	pi.on("session_tree", onChange);
	pi.on("session_compact", onChange);
	pi.on("model_select", onChange);
	pi.on("turn_start", onChange);
	pi.on("message_end", onChange);
	pi.on("agent_settled", onChange);
	pi.on("session_shutdown", () => {
		clearTimeout(timer);
		shownPrice = undefined;
	});
	return (ctx) => onChange(undefined, ctx);
}
