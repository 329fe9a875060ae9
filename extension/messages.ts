/** Pi's messages, as a request and a summariser's input both need them. */

import type { AssistantMessage, ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { MessageKey } from "./generated/core.ts";
import type { Message } from "./internals/index.ts";
import { outdatedResponse } from "./responses.ts";

export type Block = TextContent | ImageContent;
type AnyBlock = Block | AssistantMessage["content"][number];

/** What the core knows a message by. Pi sends no `!!` command, so that has a role which the core passes over. */
export function keyOf(message: Message): MessageKey {
	if (message.role === "bashExecution" && message.excludeFromContext) return ["unsent", message.timestamp, null];
	return [message.role, message.timestamp, message.role === "toolResult" ? message.toolCallId : null];
}

export function blocksOf(message: Message | undefined): AnyBlock[] {
	return message && "content" in message && Array.isArray(message.content) ? message.content : [];
}

export function callsOf(message: Message): Extract<AnyBlock, { type: "toolCall" }>[] {
	return blocksOf(message).filter((block) => block.type === "toolCall");
}

/** The message with nothing to read but `text`. A response keeps its calls, without their arguments. */
export function withText(message: Message, text: string): Message {
	if (message.role === "bashExecution") return { ...message, command: "", output: text };
	if ("summary" in message) return { ...message, summary: text };
	if (message.role === "assistant") return { ...message, content: outdatedResponse(message, text).content };
	return { ...message, content: [{ type: "text", text }] };
}

/** Whether `/forget` has been used in this session, on any branch. It needs no core, so it can be asked after a fault. */
export function hasForgottenItems(ctx: ExtensionContext): boolean {
	return ctx.sessionManager
		.getEntries()
		.some((entry) => entry.type === "custom" && entry.customType === "pi-rollover:forget");
}
