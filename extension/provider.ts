/** Tells the core of each response, and holds the output to a window that it has learned from them. */

import { isContextOverflow } from "@earendil-works/pi-ai";
import type { SessionBridge } from "./bridge.ts";

/** A request as its API takes it. */
type Payload = Record<string, Record<string, unknown> | undefined>;

const OUTPUT_LIMIT = /^max_?(output|completion)?_?tokens$/i;
/** Claude refuses an output limit that its thinking budget would use up. */
const BEYOND_THINKING_TOKENS = 1024;

export function registerProvider(bridge: SessionBridge): void {
	bridge.pi.on("message_end", ({ message }, ctx) => {
		if (message.role !== "assistant" || message.stopReason === "aborted") return;
		const errorMessage = bridge.guard(ctx, () =>
			bridge.call("response", {
				error: message.stopReason === "error" ? (message.errorMessage ?? "") : null,
				tooLarge: message.stopReason !== "stop" && isContextOverflow(message, bridge.model?.contextWindow),
				inputTokens: message.usage.input + message.usage.cacheRead + message.usage.cacheWrite,
			}),
		);
		return errorMessage ? { message: { ...message, errorMessage } } : undefined;
	});
	bridge.pi.on("before_provider_request", ({ payload }, ctx) => {
		const most = bridge.guard(ctx, () => bridge.call("output_limit", null));
		if (most) limitOutput(payload as Payload, most);
	});
}

function limitOutput(payload: Payload, most: number): void {
	const thinking = (payload.additionalModelRequestFields ?? payload).thinking as { budget_tokens?: number } | undefined;
	const limit = Math.max(most, (thinking?.budget_tokens ?? 0) + BEYOND_THINKING_TOKENS);
	for (const part of [payload, payload.config, payload.generation_config, payload.inferenceConfig]) {
		const key = Object.keys(part ?? {}).find((key) => OUTPUT_LIMIT.test(key));
		if (part && key && Number(part[key]) > limit) part[key] = limit;
	}
}
