// @ts-check
/** What is read out of a session's entries: figures, and a transcript. */

import { sum } from "../bench/report.mjs";
import { defaultCount } from "../harness/providers/tokens.mjs";

/** @import { SessionEntry } from "@earendil-works/pi-coding-agent" */

/** The tools that save notes or end a window. */
export const UPKEEP_TOOLS = ["notes_write", "notes_write_file", "notes_append_to_file", "new_context"];

/** @param {string | { type: string, text?: string }[]} content */
export const textOf = (content) =>
	typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");

/** @param {SessionEntry} entry */
function callsIn(entry) {
	if (entry.type !== "message" || entry.message.role !== "assistant") return [];
	return entry.message.content.filter((block) => block.type === "toolCall");
}

/** @type {(type: string) => (entry: SessionEntry) => boolean} */
const isControl = (type) => (entry) => entry.type === "custom_message" && entry.customType === `pi-rollover:${type}`;
export const isCheckpointRequest = isControl("checkpoint");

/** @param {SessionEntry[]} entries */
export function windowsOf(entries) {
	/** @type {SessionEntry[][]} */
	const windows = [[]];
	for (const entry of entries) {
		if (entry.type === "compaction") windows.push([]);
		else windows.at(-1)?.push(entry);
	}
	return windows;
}

/**
 * A result is read again if it comes from history, or if most of it is lines that an earlier window's results had.
 * @param {SessionEntry[][]} windows
 */
function tokensReadAgain(windows) {
	const earlierLines = new Set();
	let tokens = 0;
	for (const window of windows) {
		const results = window.flatMap((entry) =>
			entry.type === "message" && entry.message.role === "toolResult" ? [entry.message] : [],
		);
		for (const { toolName, content } of results) {
			const text = textOf(content);
			const repeated = text.split("\n").filter((line) => earlierLines.has(line));
			if (toolName.startsWith("history_") || repeated.join("\n").length > text.length / 2) tokens += defaultCount(text);
		}
		for (const line of results.flatMap(({ content }) => textOf(content).split("\n"))) earlierLines.add(line);
	}
	return tokens;
}

/**
 * A reminder is heeded if the model saves or rolls over before the fence makes it.
 * @param {SessionEntry[]} window
 */
function heedsReminder(window) {
	const afterReminder = window.slice(window.findIndex(isControl("reminder")));
	const fence = afterReminder.findIndex(isCheckpointRequest);
	const calls = (fence < 0 ? afterReminder : afterReminder.slice(0, fence)).flatMap(callsIn);
	return calls.some(({ name }) => UPKEEP_TOOLS.includes(name));
}

/**
 * @param {SessionEntry[]} entries
 * @param {import("./play.mjs").ModelCall[]} modelCalls
 */
export function measure(entries, modelCalls) {
	const windows = windowsOf(entries);
	const reminded = windows.filter((window) => window.some(isControl("reminder")));
	// Pi's model has no history tools, but its shell can reach the session file.
	const searches = entries
		.flatMap(callsIn)
		.filter(
			(call) => call.name.startsWith("history_") || /PI_SESSION_FILE|\.jsonl/.test(JSON.stringify(call.arguments)),
		);
	return {
		windows: windows.length,
		dollars: sum(modelCalls.map(({ dollars }) => dollars)),
		calls: modelCalls.length,
		secondsBlocked: sum(modelCalls.map(({ isUpkeep, seconds }) => (isUpkeep ? seconds : 0))),
		tokensReadAgain: tokensReadAgain(windows),
		searches: searches.length,
		reminders: reminded.length,
		remindersHeeded: reminded.filter(heedsReminder).length,
	};
}

const TRANSCRIPT_RESULT_CHARS = 600;

/**
 * Everything that was said and called, with the start of each result.
 * @param {SessionEntry[]} entries
 */
export function transcript(entries) {
	const parts = entries.flatMap((entry) => {
		if (entry.type === "compaction") return `======== NEW WINDOW ========\n${entry.summary}`;
		if (entry.type === "custom_message") return `--- ${entry.customType}\n${textOf(entry.content)}`;
		if (entry.type !== "message") return [];
		const { message } = entry;
		if (message.role === "user") return `--- user\n${textOf(message.content)}`;
		if (message.role === "toolResult") {
			const text = textOf(message.content);
			const rest = text.length > TRANSCRIPT_RESULT_CHARS ? `… (${text.length} characters)` : "";
			return `--- result of ${message.toolName}\n${text.slice(0, TRANSCRIPT_RESULT_CHARS)}${rest}`;
		}
		if (message.role !== "assistant") return [];
		const calls = callsIn(entry).map((call) => `${call.name} ${JSON.stringify(call.arguments)}`);
		return ["--- model", textOf(message.content), ...calls, message.errorMessage].filter(Boolean).join("\n");
	});
	return `${parts.join("\n\n")}\n`;
}
