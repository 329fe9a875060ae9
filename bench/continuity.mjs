/**
 * How much of the thread a new window keeps. A recorded session is cut at many places, and each new window is scored
 * by the share that it holds of the names which the recorded agent went on to use.
 */

import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { getEncoding } from "js-tiktoken";
import { defaultCount, requestTokens } from "../harness/providers/tokens.mjs";
import { filler, isFenced, isSummary, write } from "../harness/script.mjs";
import { openPi, temporaryDirectory } from "../harness/sdk.mjs";
import { mean, printTable, whole } from "./report.mjs";
import { readMessages, SessionWriter, textOf, user } from "./sessions.mjs";

const WINDOW = 128_000;
/** So full that there is no room for a checkpoint. */
const FULL_TOKENS = 127_000;
const FIRST_CUT_TOKENS = 30_000;
const LAST_CUT_TOKENS = 110_000;
const TOKENS_BETWEEN_CUTS = 5000;
/** How many of the recorded responses after a cut say which names were needed. */
const RESPONSES_AHEAD = 10;
const SUMMARY_TOKENS = 1000;
const NOTE_TOKENS = 100;
const PADDING_RESULT_TOKENS = 5000;

const WORD = /\w[\w.-]*\w/g;
/** Camel case, a digit beside a letter, `_` or `-`, or a file's extension. */
const LIKE_CODE = /[a-z][A-Z]|[a-zA-Z]\d|\d[a-zA-Z]|[_-]|\.[a-z]{1,4}$/;
const MIN_NAME_LENGTH = 6;

function namesIn(text) {
	const words = text.match(WORD) ?? [];
	return new Set(words.filter((word) => word.length >= MIN_NAME_LENGTH && LIKE_CODE.test(word)));
}

/** Arguments may nest, and JSON's escapes would run into the names. */
const stringsIn = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [value]);

function recordedText({ content }) {
	if (typeof content === "string") return content;
	return content.flatMap((block) => stringsIn(block.text ?? block.arguments)).join("\n");
}

const estimate = (message) => defaultCount(textOf(message));

/** The names that the next responses use, which the agent had met before the cut and has not met since. */
function neededNames(metBefore, laterMessages) {
	const needed = new Set();
	const metSince = new Set();
	let responses = 0;
	for (const message of laterMessages) {
		const isResponse = message.role === "assistant";
		if (isResponse && ++responses > RESPONSES_AHEAD) break;
		for (const name of namesIn(recordedText(message))) {
			if (isResponse && metBefore.has(name) && !metSince.has(name)) needed.add(name);
			metSince.add(name);
		}
	}
	return [...needed];
}

/** Each cut follows the last result of a batch. One after which no name is needed has no score, and is left out. */
function cutsOf(file) {
	const messages = readMessages(file).map(({ message }) => message);
	const cuts = [];
	const met = new Set();
	let tokens = 0;
	let nextCutTokens = FIRST_CUT_TOKENS;
	for (const [at, message] of messages.entries()) {
		tokens += estimate(message);
		if (tokens > LAST_CUT_TOKENS) break;
		for (const name of namesIn(recordedText(message))) met.add(name);
		const endsBatch = message.role === "toolResult" && messages[at + 1]?.role !== "toolResult";
		if (!endsBatch || tokens < nextCutTokens) continue;
		nextCutTokens = tokens + TOKENS_BETWEEN_CUTS;
		const needed = neededNames(met, messages.slice(at + 1));
		if (needed.length > 0) cuts.push({ messages: messages.slice(0, at + 1), tokens, needed });
	}
	return cuts;
}

/** An earlier request whose results take about `tokens`, and hold no name. */
function padding(tokens) {
	const messages = [user("Show the logs.")];
	for (let left = tokens; left > 0; left -= PADDING_RESULT_TOKENS) {
		const call = { type: "toolCall", id: `padding${left}`, name: "bash", arguments: { command: "cat log" } };
		const content = [{ type: "text", text: filler(Math.min(left, PADDING_RESULT_TOKENS)) }];
		messages.push(
			{ role: "assistant", content: [call], stopReason: "toolUse" },
			{ role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: false },
		);
	}
	return [...messages, { role: "assistant", content: [{ type: "text", text: "Shown." }], stopReason: "stop" }];
}

/** Each response's usage is that of the text so far, where the writer would count the file's JSON too. */
function writeSession(file, messages) {
	const writer = new SessionWriter(file);
	let tokens = 0;
	for (const message of messages) {
		tokens += estimate(message);
		writer.windowBytes = tokens * 4;
		writer.add([message]);
	}
}

function model(request) {
	if (isSummary(request)) return filler(SUMMARY_TOKENS, "summary");
	return isFenced(request) ? write("plan.md", filler(NOTE_TOKENS, "note")) : "Done.";
}

/** Opens the messages as a session, runs `command` if there is one, and returns the new window's first request. */
async function firstRequest({ entries, messages, command }) {
	const directory = temporaryDirectory();
	const session = join(directory, "cut.jsonl");
	writeSession(session, messages);
	const pi = await openPi({ entries, directory, session, model, window: WINDOW });
	try {
		if (command) await pi.command(command);
		await pi.prompt("Go on.");
		if (pi.errors.length > 0) throw new Error(pi.errors[0]);
		const windows = pi.rollovers().length;
		if (windows !== 1) throw new Error(`A cut led to ${windows} new windows, where one was expected.`);
		const checkpointed = pi.requests.some((request) => isFenced(request) && !request.refused);
		if (command && !checkpointed) throw new Error(`${command} asked for no checkpoint.`);
		if (!command && checkpointed) throw new Error("The full window still had room for a checkpoint.");
		return pi.request;
	} finally {
		await pi.close();
		rmSync(directory, { recursive: true });
	}
}

async function measure({ messages, tokens, needed }, count) {
	const padded = [...padding(FULL_TOKENS - tokens), ...messages];
	function score(request) {
		const texts = request.messages.flatMap(({ text, calls }) => [
			text,
			...calls.flatMap(({ args }) => stringsIn(args)),
		]);
		const shown = namesIn([request.system, ...texts].join("\n"));
		const share = needed.filter((name) => shown.has(name)).length / needed.length;
		return { share, tokens: requestTokens(request, count) };
	}
	return {
		stock: score(await firstRequest({ entries: [], messages: padded })),
		unsaved: score(await firstRequest({ entries: ["full"], messages: padded })),
		saved: score(await firstRequest({ entries: ["full"], messages, command: "/rollover" })),
	};
}

function row(label, results) {
	if (results.length === 0) return [label, 0, "", "", ""];
	const meanOf = (side, key) => mean(results.map((result) => result[side][key]));
	const cell = (side) => `${meanOf(side, "share").toFixed(3)} in ${whole(meanOf(side, "tokens"))}`;
	return [label, results.length, cell("stock"), cell("unsaved"), cell("saved")];
}

export async function continuity(files) {
	const encoding = getEncoding("o200k_base");
	// Neighbouring cuts share most of their texts, and encoding is slow.
	const counts = new Map();
	function count(text) {
		if (!counts.has(text)) counts.set(text, encoding.encode(text, [], []).length);
		return counts.get(text);
	}
	const rows = [];
	const all = [];
	for (const file of files) {
		const results = [];
		for (const cut of cutsOf(file)) results.push(await measure(cut, count));
		rows.push(row(basename(file), results));
		all.push(...results);
	}
	printTable(
		"Share of the needed names in a new window's first request, and its size in o200k tokens",
		["session", "cuts", "Pi alone", "pi-rollover, no checkpoint", "pi-rollover, after a checkpoint"],
		[...rows, row("all", all)],
	);
}
