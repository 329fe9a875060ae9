/** Carries out the core's plan for a request. Pi's own messages are never changed. */

import type { ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { Change, RequestPlan, Uncounted } from "./generated/core.ts";
import type { Message } from "./internals/index.ts";
import type { Block } from "./messages.ts";
import { outdatedResponse } from "./responses.ts";

/** A message of the user's side, as the provider gets it. */
type UserSide = (UserMessage | ToolResultMessage) & { content: Block[] };

const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };

const text = (text: string): Block => ({ type: "text", text });

/** `imagesOf` gives the images of an entry that the opening shows. */
export function buildRequest(messages: Message[], plan: RequestPlan, imagesOf: (id: string) => Block[]): Message[] {
	const request = new RequestBuilder(plan.controlTag);
	for (const [index, message] of messages.entries()) {
		const change = plan.changes[index] ?? {};
		if (change.isOpening) {
			const content = plan.opening.flatMap((block) => ("text" in block ? text(block.text) : imagesOf(block.imagesOf)));
			request.add({ role: "user", content, timestamp: message.timestamp }, {});
		} else {
			request.add(message, change);
		}
	}
	return request.messages;
}

class RequestBuilder {
	readonly messages: Message[] = [];
	readonly #controlTag: RegExp;

	constructor(controlTag: string) {
		// No two runs of white space may meet in the pattern, or it takes quadratic time.
		this.#controlTag = new RegExp(`<(?=\\s*(?:/\\s*)?${controlTag}\\s*>)`, "gi");
	}

	add(message: Message, change: Change): void {
		if (change.treatment === "drop") return;
		if (change.bridge) this.#addBridge(change.bridge);
		if (message.role === "assistant") {
			const isOutdated = change.treatment === "detach" || change.replacement;
			this.messages.push(isOutdated ? outdatedResponse(message, change.replacement) : message);
			return;
		}
		const original = asUserSide(message);
		if (!original) {
			this.messages.push(message);
			return;
		}
		let content = change.replacement
			? [text(change.replacement)]
			: original.content.map((block) => this.#defuse(block));
		if (change.before) content = join([text(change.before)], content);
		if (change.after) content = join(content, [text(change.after)]);

		const previousAt = change.joins ? this.messages.findLastIndex(asUserSide) : -1;
		const previous = asUserSide(this.messages[previousAt]);
		if (previous && change.joins) {
			this.messages[previousAt] = { ...previous, content: join(previous.content, join([text(change.joins)], content)) };
		} else if (
			content.length === original.content.length &&
			content.every((block, at) => block === original.content[at])
		) {
			this.messages.push(message);
		} else {
			this.messages.push({ ...original, content });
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

/** Undefined for a response, a system message, and what Pi does not send. */
function asUserSide(message: Message | undefined): UserSide | undefined {
	const [sent] = convertToLlm(message ? [message] : []);
	if (sent?.role !== "user" && sent?.role !== "toolResult") return undefined;
	return typeof sent.content === "string" ? { ...sent, content: [text(sent.content)] } : (sent as UserSide);
}

/** Two lists of blocks, with the texts that meet made one, since providers differ in what they put between blocks. */
function join(first: Block[], second: Block[]): Block[] {
	const last = first.at(-1);
	const [next, ...rest] = second;
	if (last?.type !== "text" || next?.type !== "text") return [...first, ...second];
	return [...first.slice(0, -1), text(last.text + next.text), ...rest];
}

function lastResponseAt(request: Message[]): number {
	return request.findLastIndex((m) => m.role === "assistant" && m.stopReason !== "error" && m.stopReason !== "aborted");
}

export function sizeAfterLastResponse(request: Message[]): Uncounted {
	const size = { characters: 0, images: 0 };
	const blocks = request.slice(lastResponseAt(request) + 1).flatMap((message) => asUserSide(message)?.content ?? []);
	for (const block of blocks) {
		if (block.type === "text") size.characters += block.text.length;
		else size.images += 1;
	}
	return size;
}

/** Sets the count on the last response, from which Pi limits the output. It is not sent to the provider. */
export function withLastCount(request: Message[], totalTokens: number | null): Message[] {
	const at = lastResponseAt(request);
	const response = request[at];
	if (response?.role !== "assistant" || totalTokens === null) return request;
	return request.with(at, { ...response, usage: { ...response.usage, totalTokens } });
}
