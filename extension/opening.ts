/**
 * The opening's way into a request. Before the other extensions' `context` handlers run, the entries that it was made
 * from take the place of its summary. Afterwards they are taken out again, and the core is told what was changed.
 */

import { isDeepStrictEqual } from "node:util";
import type { AssistantMessage, ImageContent, TextContent, ToolResultMessage } from "@earendil-works/pi-ai";
import {
	type ContextWithSystemEvent,
	type ExtensionContext,
	type SessionEntry,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { Filtered, OpeningBlock, OpeningSource, OpeningSources } from "./generated/core.ts";
import { changeProjection } from "./pi-internals.ts";

export type Message = ContextWithSystemEvent["messages"][number];
export type Block = TextContent | ImageContent;
type Entries = ExtensionContext["sessionManager"];

/** The property by which a message that we showed is known again. */
const SHOWN_INDEX = "piRolloverShown";

/** A message for the filters. One with no source only stands in for the summary, or completes a call. */
interface Shown {
	message: Message;
	source?: OpeningSource;
}

/** A request that has been through the filters, with the summary back in its place. */
export interface Unfolded {
	messages: Message[];
	/** The opening's content. `key` names the version of it that the core has now. */
	content(key: string): Block[];
}

export class OpeningRelay {
	readonly #bridge: SessionBridge;
	#opening: (OpeningSources & { sources: OpeningSource[] }) | undefined;
	/** What Pi's projection was last given, the summary that it replaced, and the request's messages that came of it. */
	#projected: { shown: Shown[]; summary: Message | undefined; request: Message[] } | undefined;
	#restoreProjection: (() => void) | undefined;
	#cached: { key: string; filtered: Filtered[]; blocks: OpeningBlock[] } | undefined;

	constructor(bridge: SessionBridge) {
		this.#bridge = bridge;
	}

	/** Brings the opening up to date for the next request. `hasFilters`: another extension may change that request. */
	prepare(ctx: ExtensionContext, hasFilters: boolean): void {
		this.release();
		const opening = this.#bridge.call("before_request", { known: this.#opening?.key ?? null, hasFilters });
		this.#opening = opening ? { ...opening, sources: opening.sources ?? this.#opening?.sources ?? [] } : undefined;
		if (!hasFilters || !this.#opening) return;
		const { header, sources } = this.#opening;
		const shownSources = show(sources, ctx.sessionManager);
		this.#restoreProjection = changeProjection(ctx, (messages) => {
			const at = messages.findIndex((message) => message.role === "compactionSummary");
			const summary = messages[at];
			if (summary?.role !== "compactionSummary") return messages;
			const shown = header === null ? shownSources : [{ message: { ...summary, summary: header } }, ...shownSources];
			const tagged = shown.map(({ message }, index) => ({ ...message, [SHOWN_INDEX]: index }));
			const request = messages.toSpliced(at, header === null ? 0 : 1, ...tagged);
			this.#projected = { shown, summary: header === null ? undefined : summary, request };
			return request;
		});
	}

	/** Gives Pi its own projection back. */
	release(): void {
		this.#restoreProjection?.();
		this.#restoreProjection = undefined;
		this.#projected = undefined;
	}

	unfold(messages: Message[], ctx: ExtensionContext): Unfolded {
		const { shown, summary, request } = this.#projected ?? { shown: [], request: [] };
		this.release();
		const { rest, returned, firstAt } = takeOut(withIdentities(messages, request), shown);
		if (summary) rest.splice(firstAt ?? (rest[0]?.role === "system" ? 1 : 0), 0, summary);

		const filtered: Filtered[] = [];
		const filteredImages = new Map<string, Block[]>();
		for (const [index, { message, source }] of shown.entries()) {
			const after = returned.get(index);
			if (!source || (after && isDeepStrictEqual(payload(after), payload(message)))) continue;
			filtered.push({ source, message: after ? forCore(after, message) : null });
			if (source.kind === "entry") filteredImages.set(source.id, imagesOf(after));
		}
		const imagesFor = (id: string): Block[] =>
			filteredImages.get(id) ?? imagesOf(messageOf(ctx.sessionManager.getEntry(id))).map((image) => ({ ...image }));
		const content = (key: string): Block[] =>
			this.#blocks(key, filtered).flatMap((block) =>
				"text" in block ? { type: "text" as const, text: block.text } : imagesFor(block.imagesOf),
			);
		return { messages: rest, content };
	}

	#blocks(key: string, filtered: Filtered[]): OpeningBlock[] {
		if (this.#cached?.key !== key || !isDeepStrictEqual(this.#cached.filtered, filtered)) {
			this.#cached = { key, filtered, blocks: this.#bridge.call("opening_content", filtered) };
		}
		return this.#cached.blocks;
	}
}

function messageOf(entry: SessionEntry | undefined): Message | undefined {
	return entry && sessionEntryToContextMessages(entry).at(-1);
}

function blocksOf(message: Message | undefined): Extract<Message, { content: unknown[] }>["content"][number][] {
	return message && "content" in message && Array.isArray(message.content) ? message.content : [];
}

function imagesOf(message: Message | undefined): ImageContent[] {
	return blocksOf(message).filter((block) => block.type === "image");
}

/** The messages for the filters. Every call has its result, and every result its call, as a filter may expect. */
function show(sources: OpeningSource[], entries: Entries): Shown[] {
	const shown: Shown[] = [];
	const turns = new Map<string, { response: Shown; results: Shown[] }>();
	const seen = new Set<string>();
	const turnOf = (entry: SessionEntry, message: Message): { response: Shown; results: Shown[] } => {
		const turn = turns.get(entry.id) ?? { response: { message: without(message, "thinking") }, results: [] };
		turns.set(entry.id, turn);
		return turn;
	};
	const texts: Shown[] = [];
	for (const source of sources) {
		if (source.kind !== "entry") {
			texts.push({ source, message: { role: "user", content: [{ type: "text", text: source.text }], timestamp: 0 } });
			continue;
		}
		const entry = entries.getEntry(source.id);
		const whole = messageOf(entry);
		if (!entry || !whole || seen.has(entry.id)) continue;
		seen.add(entry.id);
		const message = source.withImages ? whole : without(whole, "image");
		if (message.role === "assistant") {
			turnOf(entry, message).response.source = source;
		} else if (message.role === "toolResult") {
			const response = responseBefore(entry, entries);
			if (response) turnOf(response, response.message).results.push({ source, message });
		} else {
			shown.push({ source, message });
		}
	}
	const work = [...turns.values()].flatMap(({ response, results }) => [
		response,
		...withEveryResult(response.message, results),
	]);
	return [...shown, ...work, ...texts];
}

function without(message: Message, type: "thinking" | "image"): Message {
	const blocks = blocksOf(message);
	if (!blocks.some((block) => block.type === type)) return message;
	return { ...message, content: blocks.filter((block) => block.type !== type) } as Message;
}

function responseBefore(result: SessionEntry, entries: Entries): (SessionEntry & { message: Message }) | undefined {
	let entry: SessionEntry | undefined = result;
	while (entry) {
		if (entry.type === "message" && entry.message?.role === "assistant") return entry;
		entry = entry.parentId ? entries.getEntry(entry.parentId) : undefined;
	}
	return undefined;
}

function withEveryResult(response: Message, results: Shown[]): Shown[] {
	const answered = new Set(results.map(({ message }) => (message as ToolResultMessage).toolCallId));
	const open = callsOf(response).filter((call) => !answered.has(call.id));
	const empty = open.map(({ id, name }): Shown => {
		const { timestamp } = response;
		return { message: { role: "toolResult", toolCallId: id, toolName: name, content: [], isError: false, timestamp } };
	});
	return [...results, ...empty];
}

function callsOf(message: Message): Extract<AssistantMessage["content"][number], { type: "toolCall" }>[] {
	return blocksOf(message).filter((block) => block.type === "toolCall");
}

function tagOf(message: Message): number | undefined {
	return (message as { [SHOWN_INDEX]?: number })[SHOWN_INDEX];
}

/** If a filter has made every message anew, one for one, each gets back the tag and the time of the one in its place. */
function withIdentities(messages: Message[], before: Message[]): Message[] {
	if (before.length === 0 || messages.some((message) => tagOf(message) !== undefined)) return messages;
	const isSpoken = (message: Message): boolean => message.role !== "system";
	const originals = before.filter(isSpoken);
	const rebuilt = messages.filter(isSpoken);
	const isOneForOne =
		rebuilt.length === originals.length && rebuilt.every(({ role }, at) => role === originals[at]?.role);
	if (!isOneForOne) return messages;
	let next = 0;
	return messages.map((message) => {
		const original = isSpoken(message) ? originals[next++] : undefined;
		return original ? { ...message, timestamp: original.timestamp, [SHOWN_INDEX]: tagOf(original) } : message;
	});
}

/** Separates what we showed from the window's own messages. A filter that rebuilds a message may have lost its tag. */
function takeOut(
	messages: Message[],
	shown: Shown[],
): { rest: Message[]; returned: Map<number, Message>; firstAt?: number } {
	const rest: Message[] = [];
	const returned = new Map<number, Message>();
	const identity = (message: Message): string =>
		`${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : ""}`;
	const tags = new Set(messages.map(tagOf));
	const untagged = Map.groupBy(
		[...shown.entries()].filter(([index]) => !tags.has(index)),
		([, { message }]) => identity(message),
	);
	let firstAt: number | undefined;
	for (const message of messages) {
		const index = tagOf(message) ?? (untagged.size > 0 ? untagged.get(identity(message))?.shift()?.[0] : undefined);
		if (index === undefined) {
			rest.push(message);
		} else {
			firstAt ??= rest.length;
			returned.set(index, message);
		}
	}
	return { rest, returned, firstAt };
}

/** All of a message that the model would read. */
function payload(message: Message): unknown {
	if (message.role === "bashExecution") return [message.command, message.output, message.excludeFromContext];
	return "summary" in message ? message.summary : message.content;
}

/** A filtered message as the core takes it: with no images, and with each call where it was. */
function forCore(after: Message, before: Message): unknown {
	if (after.role !== "assistant") return without(after, "image");
	const calls = callsOf(before).map(({ id }) => callsOf(after).find((call) => call.id === id) ?? { type: "toolCall" });
	return { role: after.role, content: [...blocksOf(after).filter((block) => block.type === "text"), ...calls] };
}
