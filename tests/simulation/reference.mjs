/**
 * What a session must still know, worked out from Pi's own messages alone, and the checks against it.
 * It reads the data of none of our entries, so it cannot share a mistake with the product.
 */

import assert from "node:assert/strict";
import { isSummary, text, windowOf, withoutControl } from "../../harness/script.mjs";
import { checkCache, promptWaits } from "./cache-check.mjs";

const WRITES = ["notes_write", "notes_write_file", "notes_append_to_file"];
/** Messages and notes up to this length are never cut or left out in sessions as short as ours. */
const SHORT = 200;

export function textOf({ content }) {
	return typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");
}

export const said = (branch) => branch.filter(({ message }) => message?.role === "user");

/** The notes that the model was told are saved, least recently written first. */
export function acknowledged(branch) {
	const [notes, calls] = [new Map(), new Map()];
	for (const { message } of branch) {
		if (message?.role === "assistant") for (const block of message.content) calls.set(block.id, block.arguments);
		if (message?.role !== "toolResult" || message.isError || !WRITES.includes(message.toolName)) continue;
		const { path = "notes.md", text } = calls.get(message.toolCallId);
		const before = message.toolName === "notes_append_to_file" ? (notes.get(path) ?? "") : "";
		notes.delete(path);
		notes.set(path, before + text);
	}
	return notes;
}

const isRollover = ({ type }) => type === "compaction";
const isResponse = ({ message }) => message?.role === "assistant" && !["error", "aborted"].includes(message.stopReason);
const isRefit = ({ customType }) => customType === "pi-rollover:refit";
const windowAt = (branch, index) => `w${branch.slice(0, index + 1).filter(isRollover).length + 1}`;

/** Runs a tool of ours as Pi would, but leaves no trace in the session. */
export async function peek({ session }, name, args) {
	const context = session.extensionRunner.createContext();
	const { content } = await session.getToolDefinition(name).execute("peek", args, undefined, undefined, context);
	return JSON.parse(content[0].text);
}

/** How often `words` stand in `whole`, other than at the end of a quotation such as a recalled result. */
function occurrences(whole, words) {
	const following = whole.split(words).slice(1);
	return following.filter((rest) => !rest.startsWith('"')).length;
}

/** The work that an opening carries may have a result in which the model read a message again. */
const withoutWork = (turn) => turn.replace(/<(work-\w+)>.*?<\/\1>/gs, "");

/** Whether the opening marks a run of messages as left out, beside a request in progress that takes a third of its window. */
function isCrowdedOut(request) {
	const opening = request.messages[0].text;
	const size = opening.match(/about (\d+) tokens/)?.[1];
	const inProgress = opening.match(/in progress\]\n(.*?)\n\[id: /s)?.[1] ?? "";
	return /messages? of the user's left out here/.test(opening) && inProgress.length / 4 > size / 3;
}

/**
 * Every user message is in the request once: word for word, or if it is long, by the id that reads it.
 * Identical messages may stand once for all. Those that wait for a checkpoint are not in it at all.
 */
export function checkInstructions(request, branch) {
	const whole = text(request);
	const userTurns = request.messages
		.filter(({ role }) => role === "user")
		.map((sent) => withoutWork(withoutControl(sent.text)));
	const typed = said(branch).map(({ message }) => textOf(message));
	const waiting = promptWaits(request) ? said(branch.slice(branch.findLastIndex(isResponse))) : [];
	for (const entry of said(branch)) {
		const { id, message } = entry;
		const words = textOf(message);
		if (waiting.includes(entry)) {
			assert(!whole.includes(words), `${words.slice(0, 20)} should wait for the next window`);
			continue;
		}
		const times = userTurns.reduce((sum, turn) => sum + occurrences(turn, words), 0);
		if (times === 0 && windowAt(branch, branch.indexOf(entry)) !== `w${windowOf(request)}` && isCrowdedOut(request))
			continue;
		const copies = typed.filter((other) => other === words).length;
		const named = words.length > SHORT && whole.includes(`item ${id}`);
		assert(times <= copies && (times > 0 || named), `instruction ${words.slice(0, 20)} is in view ${times} times`);
	}
}

/** The opening has the newest note as it stood when the opening was fitted, unless that has been cleared since. */
export function checkOpening(request, branch) {
	const boundary = branch.findLastIndex(isRollover);
	assert.equal(`w${windowOf(request)}`, windowAt(branch, boundary), "the request is in the wrong window");
	if (boundary < 0) return;
	const shown = text(request);
	const showsNotesOf = (end) => {
		const [path, note] = [...acknowledged(branch.slice(0, end))].findLast(([, note]) => note !== "") ?? [];
		if (!note || shown.includes(`"${path}" has since been cleared`)) return true;
		return (note.length > SHORT ? [note.slice(0, 20), note.slice(-20)] : [note]).every((part) => shown.includes(part));
	};
	const fitted = Math.max(boundary, branch.findLastIndex(isRefit));
	assert(showsNotesOf(fitted), "the opening lacks the newest note");
}

export class Reference {
	/** What the person has typed and not taken back. */
	typed = [];
	#records = new Map();
	#previous;
	/** How many requests were checked, how many of those against the one before, and how many had an opening. */
	counts = { requests: 0, compared: 0, opened: 0 };

	/** `branch` is Pi's at the time of the request. */
	checkRequest(request, branch) {
		assert(!isSummary(request), "Pi asked for a summary");
		checkInstructions(request, branch);
		checkOpening(request, branch);
		this.counts.requests++;
		if (windowOf(request) > 1) this.counts.opened++;
		if (this.#previous && checkCache(this.#previous, { request, branch })) this.counts.compared++;
		this.#previous = { request, branch };
	}

	/** Between runs: all that was typed has arrived once, and notes and records read as they did. */
	async checkState(pi, sample) {
		const branch = pi.branch();
		const arrived = said(branch).map(({ message }) => textOf(message));
		for (const words of this.typed.splice(0)) {
			assert.equal(arrived.filter((other) => other === words).length, 1, `${words.slice(0, 20)} did not arrive once`);
		}
		// A window may be too full to read in. The last check of a session is made with room to spare.
		const read = async (name, args) => {
			const page = await peek(pi, name, { ...args, limit_chars: 2000 });
			assert(!page.error || (sample && /full/.test(page.error)), `${name}: ${page.error}`);
			return page.error ? undefined : page;
		};
		const agrees = (page, whole) => !page || (page.total_chars === [...whole].length && whole.startsWith(page.text));
		for (const [path, note] of acknowledged(branch)) {
			assert(agrees(await read("notes_read_file", { path }), note), `the note ${path} is not as it was saved`);
		}
		for (const [index, { id, message }] of branch.entries()) {
			if (message?.role !== "user" && message?.role !== "toolResult") continue;
			if (!this.#records.has(id)) this.#records.set(id, textOf(message));
			else if (sample && !sample()) continue;
			const page = await read("history_read_item", { window_id: windowAt(branch, index), item_id: id });
			assert(agrees(page, this.#records.get(id)), `the item ${id} reads differently`);
		}
	}
}
