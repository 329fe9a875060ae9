/** Tells the core of each response, and holds the output to a window that it has learned from them. */

import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import type { SessionBridge } from "./bridge.ts";

/** A request as its API takes it. */
type Payload = Record<string, Record<string, unknown> | undefined>;

const OUTPUT_LIMIT = /^max_?(output|completion)?_?tokens$/i;
/** Claude refuses an output limit that its thinking budget would use up. */
const BEYOND_THINKING_TOKENS = 1024;

/** A response's error, and whether Pi takes it to mean that the request was too large. */
export function failureOf(bridge: SessionBridge, response: AssistantMessage) {
	return {
		error: response.stopReason === "error" ? (response.errorMessage ?? "no reason was given") : null,
		tooLarge: response.stopReason !== "stop" && isContextOverflow(response, bridge.model?.contextWindow),
	};
}

export function registerProvider(bridge: SessionBridge): void {
	bridge.pi.on("message_end", ({ message }, ctx) => {
		if (message.role !== "assistant" || message.stopReason === "aborted") return;
		const inputTokens = message.usage.input + message.usage.cacheRead + message.usage.cacheWrite;
		const errorMessage = bridge.guard(ctx, () =>
			bridge.call("response", { ...failureOf(bridge, message), inputTokens }),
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
