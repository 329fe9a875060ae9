// @ts-check
/** What a player reads and writes at the relay. */

import { isDeepStrictEqual } from "node:util";

/** @import { Message, Reply, Request } from "./players.mjs" */

/** A page and its footer fit the 30,000 characters that an agent's shell tool commonly shows. */
const PAGE_CHARS = 28_000;
export const REPLY_FORM = '{"text": "…", "calls": [{"name": "…", "args": {…}}]}';

/** @type {(message: Message, request: Request) => string} */
function showMessage({ role, text, calls, callId }, request) {
	const answered = request.messages.flatMap((message) => message.calls).find(({ id }) => id === callId);
	const heading = answered ? `result of ${answered.name}` : role;
	const callLines = calls.map(({ name, args }) => `call ${name} ${JSON.stringify(args)}`);
	return [`=== ${heading} ===`, text, ...callLines].filter(Boolean).join("\n");
}

/** @param {Request} request */
export function showWhole(request) {
	const tools = request.tools.map((tool) => JSON.stringify(tool)).join("\n") || "None: reply with text.";
	const messages = request.messages.map((message) => showMessage(message, request));
	return [`=== system prompt ===\n${request.system}`, `=== tools ===\n${tools}`, ...messages].join("\n\n");
}

/** @type {(seen: Request, request: Request) => string} What is new to a player who has answered `seen`. */
export function showNew(seen, request) {
	if (seen.system !== request.system || !isDeepStrictEqual(seen.tools, request.tools)) return showWhole(request);
	const shown = request.messages.flatMap((message, index) => {
		const before = seen.messages[index];
		const isOwnReply = index === seen.messages.length && message.role === "assistant";
		if (isOwnReply || isDeepStrictEqual(before, message)) return [];
		if (!before) return showMessage(message, request);
		if (message.text.startsWith(before.text))
			return `=== added to a message ===\n${message.text.slice(before.text.length)}`;
		return `(An earlier message now reads as follows.)\n${showMessage(message, request)}`;
	});
	return shown.join("\n\n") || "(Nothing was added after your reply.)";
}

/** @type {(text: string) => string[]} */
export function paginate(text) {
	if (text.length <= PAGE_CHARS) return [text];
	const end = text.lastIndexOf("\n", PAGE_CHARS - 1) + 1 || PAGE_CHARS;
	return [text.slice(0, end), ...paginate(text.slice(end))];
}

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @type {(body: string, request: Request) => Reply} Throws an error that says what is wrong with the reply. */
export function parseReply(body, request) {
	const reply = JSON.parse(body);
	if (!isObject(reply)) throw new Error("The reply must be a JSON object");
	const { text = "", calls = [], ...others } = reply;
	const [unknownKey] = Object.keys(others);
	if (unknownKey) throw new Error(`"${unknownKey}" is not a key of a reply`);
	if (typeof text !== "string") throw new Error('"text" must be a string');
	if (!Array.isArray(calls)) throw new Error('"calls" must be a list');
	if (!text.trim() && calls.length === 0) throw new Error("The reply has neither text nor calls");
	const tools = request.tools.map(({ name }) => name);
	for (const call of calls) {
		if (!isObject(call?.args)) throw new Error('Each call needs "args", an object, which may be empty');
		if (!tools.includes(call.name))
			throw new Error(`"${call.name}" is not among the tools: ${tools.join(", ") || "none"}`);
	}
	return calls.length > 0 ? { text, calls } : { text };
}
