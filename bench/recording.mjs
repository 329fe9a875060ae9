/**
 * A recorded session as a list of tasks: `{ text, replies }`, a user message with the responses that followed it.
 * A reply is `{ text, calls }`, and a call is `{ name, args, result }`.
 */

import { defaultCount } from "../harness/providers/tokens.mjs";
import { sum } from "./report.mjs";
import { readMessages, textOf } from "./sessions.mjs";

/** Responses that failed or were aborted are left out, as Pi leaves them out of its requests. */
export function readTasks(file) {
	const messages = readMessages(file).map(({ message }) => message);
	const results = new Map(messages.map((message) => [message.toolCallId, textOf(message)]));
	const tasks = [];
	for (const message of messages) {
		if (message.role === "user") tasks.push({ text: textOf(message), replies: [] });
		if (message.role !== "assistant" || ["aborted", "error"].includes(message.stopReason)) continue;
		// Pi makes no request before the first message, or after a final answer.
		const needsPrompt = tasks.length === 0 || tasks.at(-1).replies.at(-1)?.calls.length === 0;
		if (needsPrompt) tasks.push({ text: "Go on.", replies: [] });
		const of = (type) => message.content.filter((block) => block.type === type);
		const calls = of("toolCall").map((call) => ({
			name: call.name,
			args: call.arguments,
			result: results.get(call.id) ?? "",
		}));
		tasks.at(-1).replies.push({ text: textOf({ content: of("text") }), calls });
	}
	if (tasks.length === 0) throw new Error(`${file} has no messages.`);
	return tasks;
}

export function taskTokens({ text, replies }) {
	const callTexts = ({ args, result }) => [JSON.stringify(args), result];
	const texts = [text, ...replies.flatMap((reply) => [reply.text, ...reply.calls.flatMap(callTexts)])];
	return sum(texts.map((text) => defaultCount(text)));
}

/** Ends every line of every text with the number of the pass, so that an opening cannot drop it as a repeat. */
function marked(value, pass) {
	if (typeof value === "string") return value.replace(/(?<=\S)[ \t]*$/gm, ` ${pass}`);
	if (Array.isArray(value)) return value.map((item) => marked(item, pass));
	if (value === null || typeof value !== "object") return value;
	const entries = Object.entries(value).map(([key, item]) => [key, key === "name" ? item : marked(item, pass)]);
	return Object.fromEntries(entries);
}

/** The tasks over and over, up to the one that brings them to `tokens`. */
export function chain(tasks, tokens) {
	const chained = [];
	for (let total = 0; total < tokens; total += taskTokens(chained.at(-1))) {
		const pass = Math.floor(chained.length / tasks.length) + 1;
		const task = tasks[chained.length % tasks.length];
		chained.push(pass === 1 ? task : marked(task, pass));
	}
	return chained;
}
