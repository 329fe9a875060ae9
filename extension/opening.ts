/**
 * The opening's way into a request. Before the other extensions' `context` handlers run, the entries that it was made
 * from take the place of its summary. Afterwards they are taken out again, and the core is told what was changed.
 */

import { isDeepStrictEqual } from "node:util";
import type { ToolResultMessage } from "@earendil-works/pi-ai";
import {
	type ExtensionContext,
	type SessionEntry,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { Filtered, OpeningSource, OpeningSources } from "./generated/core.ts";
import type { Message } from "./internals/index.ts";
import { type Block, blocksOf, callsOf, keyOf } from "./messages.ts";

type Entries = ExtensionContext["sessionManager"];

/** The property by which a message that we showed is known again. */
const SHOWN_INDEX = "piRolloverShown";

/** A message for the filters. One with no source only stands in for the summary, or completes a call. */
interface Shown {
	message: Message;
	source?: OpeningSource;
}

/** One request's opening, as the filters are shown it. */
export class ShownOpening {
	/** The request for the filters. */
	readonly messages: Message[];
	readonly #entries: Entries;
	readonly #shown: Shown[] = [];
	/** The summary that was taken out of the request. */
	readonly #summary: Message | undefined;
	/** What the filters have left of each entry that they changed. */
	readonly #changedEntries = new Map<string, Message | undefined>();

	/** With no `opening`, nothing is shown. */
	constructor(opening: OpeningSources | null, request: Message[], entries: Entries) {
		this.messages = request;
		this.#entries = entries;
		const at = request.findIndex((message) => message.role === "compactionSummary");
		const summary = request[at];
		if (!opening || summary?.role !== "compactionSummary") return;
		this.#summary = summary;
		this.#shown = [{ message: { ...summary, summary: opening.header } }, ...show(opening.sources, entries)];
		const tagged = this.#shown.map(({ message }, index) => ({ ...message, [SHOWN_INDEX]: index }));
		this.messages = request.toSpliced(at, 1, ...tagged);
	}

	/** Returns the filtered request with the summary back in its place, and the sources that a filter has changed. */
	takeOut(filtered: Message[]): { rest: Message[]; changed: Filtered[] } {
		if (!this.#summary) return { rest: filtered, changed: [] };
		const { rest, returned, firstAt } = separate(withIdentities(filtered, this.messages), this.#shown);
		rest.splice(firstAt ?? (rest[0]?.role === "system" ? 1 : 0), 0, this.#summary);
		const changed: Filtered[] = [];
		for (const [index, { message, source }] of this.#shown.entries()) {
			const after = returned.get(index);
			if (!source || (after && isDeepStrictEqual(payload(after), payload(message)))) continue;
			changed.push({ source, message: after ? forCore(after, message) : null });
			if (source.kind === "entry") this.#changedEntries.set(source.id, after);
		}
		return { rest, changed };
	}

	/** The images that the filters have left an entry. */
	imagesOf(id: string): Block[] {
		const message = this.#changedEntries.has(id) ? this.#changedEntries.get(id) : messageOf(this.#entries.getEntry(id));
		return blocksOf(message).flatMap((block) => (block.type === "image" ? { ...block } : []));
	}
}

function messageOf(entry: SessionEntry | undefined): Message | undefined {
	return entry && sessionEntryToContextMessages(entry).at(-1);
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

function tagOf(message: Message): number | undefined {
	return (message as { [SHOWN_INDEX]?: number })[SHOWN_INDEX];
}

/** If a filter has made every message anew, one for one, each gets back the tag and the time of the one in its place. */
function withIdentities(messages: Message[], before: Message[]): Message[] {
	if (messages.some((message) => tagOf(message) !== undefined)) return messages;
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
function separate(
	messages: Message[],
	shown: Shown[],
): { rest: Message[]; returned: Map<number, Message>; firstAt?: number } {
	const rest: Message[] = [];
	const returned = new Map<number, Message>();
	const identity = (message: Message): string => keyOf(message).join();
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
