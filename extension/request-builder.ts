/** Carries out the core's plan for a request. Pi's own messages are never changed. */

import type { ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { RequestPlan, Uncounted } from "./generated/core.ts";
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
	// No two runs of white space may meet in the pattern, or it takes quadratic time.
	const controlTag = new RegExp(`<(?=\\s*(?:/\\s*)?${plan.controlTag}\\s*>)`, "gi");
	/** Keeps a text from passing for ours. */
	const defuse = (block: Block): Block =>
		block.type === "text" ? text(block.text.replace(controlTag, "&lt;")) : block;
	const request: Message[] = [];
	for (const [index, message] of messages.entries()) {
		const { treatment, bridge, replacement, before, after, joins } = plan.changes[index] ?? {};
		if (treatment === "drop") continue;
		if (bridge) addResponse(request, bridge);
		const original = asUserSide(message);
		if (!original) {
			const isOutdated = message.role === "assistant" && (treatment === "detach" || replacement);
			request.push(isOutdated ? outdatedResponse(message, replacement) : message);
			continue;
		}
		let content = replacement ? [text(replacement)] : original.content;
		if (treatment === "opening") {
			content = plan.opening.flatMap((block) => ("text" in block ? text(block.text) : imagesOf(block.imagesOf)));
		}
		content = content.map(defuse);
		if (before) content = join([text(before)], content);
		if (after) content = join(content, [text(after)]);

		const previousAt = joins ? request.findLastIndex(asUserSide) : -1;
		const previous = asUserSide(request[previousAt]);
		if (joins && previous) {
			request[previousAt] = { ...previous, content: join(previous.content, join([text(joins)], content)) };
		} else {
			request.push({ ...original, content });
		}
	}
	return request;
}

/** Adds a reply that the model of the last response never gave. */
function addResponse(request: Message[], reply: string): void {
	const response = request.findLast((message) => message.role === "assistant");
	if (!response) return;
	const { api, provider, model, timestamp } = response;
	const content = [{ type: "text" as const, text: reply }];
	const usage = { ...NO_TOKENS, cost: NO_COST };
	request.push({ role: "assistant", content, api, provider, model, usage, stopReason: "stop", timestamp });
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
