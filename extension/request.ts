/** Changes the request's copy of the window as the core plans it. If that fails, it is sent as Pi made it. */

import type { AssistantMessage, ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { Change, MessageKey } from "./generated/core.ts";
import { type Block, type Message, OpeningRelay } from "./opening.ts";
import { withKnownSize } from "./pi-internals.ts";

/** A message of the user's side, as the provider gets it. */
type Turn = (UserMessage | ToolResultMessage) & { content: Block[] };

const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };

const text = (text: string): Block => ({ type: "text", text });

/** Returns what must be called before each request, and again if the model or the window changes before it is sent. */
export function registerRequest(bridge: SessionBridge): (ctx: ExtensionContext) => void {
	const relay = new OpeningRelay(bridge);
	const subscribe = (): (() => void) =>
		bridge.pi.on("context_with_system", (event, ctx) => bridge.guard(ctx, () => shape(event.messages, ctx)));
	let unsubscribe = subscribe();

	function shape(filtered: Message[], ctx: ExtensionContext): { messages: Message[] } {
		const { messages, content } = relay.unfold(filtered, ctx);
		const keys = messages.map(keyOf);
		const plan = bridge.call("request", keys);
		if (!plan) return { messages };
		const request = new RequestBuilder(plan.controlTag);
		for (const [index, message] of messages.entries()) {
			const change = plan.changes[index] ?? {};
			if (change.opening && plan.opening) {
				request.add({ role: "user", content: content(plan.opening), timestamp: message.timestamp }, {});
			}
			if (change.opening !== "instead") request.add(message, change);
		}
		return { messages: plan.tokens === null ? request.messages : withKnownSize(request.messages, plan.tokens) };
	}

	bridge.pi.on("agent_settled", () => relay.release());
	return (ctx) => {
		// Pi can only tell whether anyone handles the request, so our own handler steps aside while we ask.
		unsubscribe();
		const hasFilters = bridge.piSession?.hasRequestHandlers ?? true;
		unsubscribe = subscribe();
		bridge.guard(ctx, () => relay.prepare(ctx, hasFilters));
	};
}

class RequestBuilder {
	readonly messages: Message[] = [];
	readonly #controlTag: RegExp;

	constructor(controlTag: string) {
		this.#controlTag = new RegExp(`<(?=\\s*/?\\s*${controlTag}\\s*>)`, "gi");
	}

	add(message: Message, change: Change): void {
		if (change.treatment === "drop") return;
		if (change.bridge) this.#addBridge(change.bridge);
		if (message.role === "assistant") {
			this.messages.push(changeResponse(message, change));
			return;
		}
		const [converted] = convertToLlm([message]);
		if (converted?.role !== "user" && converted?.role !== "toolResult") {
			this.messages.push(message);
			return;
		}
		const original = typeof converted.content === "string" ? [text(converted.content)] : converted.content;
		let content = change.replacement ? [text(change.replacement)] : original.map((block) => this.#defuse(block));
		if (change.before) content = join([text(change.before)], content);
		if (change.after) content = join(content, [text(change.after)]);

		const previousAt = change.joins ? this.messages.findLastIndex(isUserSide) : -1;
		const previous = convertToLlm(this.messages.slice(previousAt, previousAt + 1))[0] as Turn | undefined;
		if (previous && change.joins) {
			const before = typeof previous.content === "string" ? [text(previous.content)] : previous.content;
			this.messages[previousAt] = { ...previous, content: join(before, join([text(change.joins)], content)) };
		} else if (content.length === original.length && content.every((block, at) => block === original[at])) {
			this.messages.push(message);
		} else {
			this.messages.push({ ...converted, content });
		}
	}

	/** Keeps a text from passing for ours. */
	#defuse(block: Block): Block {
		if (block.type !== "text") return block;
		const defused = block.text.replace(this.#controlTag, "&lt;");
		return defused === block.text ? block : text(defused);
	}

	#addBridge(reply: string): void {
		const response = this.messages.findLast((message) => message.role === "assistant");
		if (!response) return;
		const { api, provider, model, timestamp } = response;
		const content = [{ type: "text" as const, text: reply }];
		const usage = { ...NO_TOKENS, cost: NO_COST };
		this.messages.push({ role: "assistant", content, api, provider, model, usage, stopReason: "stop", timestamp });
	}
}

function isUserSide(message: Message): boolean {
	return message.role !== "assistant" && message.role !== "system" && convertToLlm([message]).length > 0;
}

/** Two lists of blocks, with the texts that meet made one, since providers differ in what they put between blocks. */
function join(first: Block[], second: Block[]): Block[] {
	const last = first.at(-1);
	const [next, ...rest] = second;
	if (last?.type !== "text" || next?.type !== "text") return [...first, ...second];
	return [...first.slice(0, -1), text(last.text + next.text), ...rest];
}

function changeResponse(response: AssistantMessage, { treatment, replacement }: Change): AssistantMessage {
	if (!treatment && !replacement) return response;
	const changed = { ...response };
	// Pi strips the signatures from another model's response, in the way that each API needs.
	if (treatment === "detach") changed.model = `${response.model} (earlier)`;
	if (replacement) {
		const calls = response.content.filter((block) => block.type === "toolCall");
		changed.content = [{ type: "text", text: replacement }, ...calls.map((call) => ({ ...call, arguments: {} }))];
	}
	return changed;
}

/** What the core knows a message by. */
export function keyOf(message: Message): MessageKey {
	return [message.role, message.timestamp, message.role === "toolResult" ? message.toolCallId : null];
}
