/** Changes the request's copy of the window as the core plans it. If that fails, the stored opening is sent as it is. */

import type { ImageContent, TextContent, UserMessage } from "@earendil-works/pi-ai";
import { type ContextWithSystemEvent, convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { OpeningMessage, OpeningPlan, RequestShape } from "./generated/core.ts";

type Message = ContextWithSystemEvent["messages"][number];
type Key = RequestShape["messages"][number];
type Session = ExtensionContext["sessionManager"];

const UNCOUNTED = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

const text = (text: string): TextContent => ({ type: "text", text });

export function registerRequest(bridge: SessionBridge): void {
	let cached: { key: string; messages: OpeningMessage[] } | undefined;

	function shape(messages: Message[], ctx: ExtensionContext): { messages: Message[] } | undefined {
		const plan = bridge.call("request", {
			messages: messages.map((m): Key => [m.role, m.timestamp, m.role === "toolResult" ? m.toolCallId : null]),
			opening: cached?.key,
		});
		if (!plan) return undefined;
		const { changes, opening, identity } = plan;
		if (opening?.messages) cached = { key: opening.key, messages: opening.messages };
		const shaped = messages.flatMap((message, index): Message | Message[] => {
			const change = changes[index];
			if (change === "drop") return [];
			if (change === "expand" && opening && cached)
				return expand(message, opening, cached.messages, ctx.sessionManager);
			// Pi strips the signatures from another model's response, in the way that each API needs.
			if (change === "detach" && message.role === "assistant")
				return { ...message, model: `${message.model} (earlier)`, usage: { ...message.usage, ...UNCOUNTED } };
			if (!change || typeof change === "string") return message;
			if ("marker" in change) return mark(message, change.marker);
			return { role: "user", content: [text(change.text)], timestamp: message.timestamp };
		});
		const first = shaped.findIndex((message) => message.role !== "system");
		if (identity && first >= 0) shaped.splice(first, 0, { role: "user", content: [text(identity)], timestamp: 0 });
		return { messages: shaped };
	}

	bridge.pi.on("context_with_system", (event, ctx) => bridge.guard(ctx, () => shape(event.messages, ctx)));
}

function expand(
	summary: Message,
	{ entry, timestamp }: OpeningPlan,
	parts: OpeningMessage[],
	session: Session,
): Message[] {
	// An extension that changed the summary, to redact it say, has the last word.
	const stored = session.getEntry(entry);
	if (summary.role !== "compactionSummary" || stored?.type !== "compaction" || stored.summary !== summary.summary) {
		return [summary];
	}
	return parts.map(({ blocks, imagesOf, end }): UserMessage => {
		const content: (TextContent | ImageContent)[] = blocks.filter((block) => block.trim()).map(text);
		if (imagesOf) content.push(...images(session, imagesOf));
		if (end) content.push(text(end));
		return { role: "user", content, timestamp };
	});
}

function images(session: Session, id: string): ImageContent[] {
	const entry = session.getEntry(id);
	const holder = entry?.type === "message" ? entry.message : entry;
	const content = holder && "content" in holder && Array.isArray(holder.content) ? holder.content : [];
	return content.flatMap((block) => (block.type === "image" ? { ...block } : []));
}

function mark(message: Message, marker: string): Message {
	const [target] = "content" in message ? [message] : convertToLlm([message]);
	if (target?.role !== "user" && target?.role !== "toolResult" && target?.role !== "custom") return message;
	const blocks = typeof target.content === "string" ? [text(target.content)] : target.content;
	// Providers put a line break between a result's blocks, and none between a user's.
	return { ...target, content: [...blocks, text(target.role === "toolResult" ? marker : `\n${marker}`)] };
}
