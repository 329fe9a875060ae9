/** A recorded session, played again on a small window: once with Pi's own compaction, once with us. */

import { isDeepStrictEqual } from "node:util";
import { defaultCount, requestTokens } from "../harness/providers/tokens.mjs";
import { call, filler, isFenced, isSummary, write } from "../harness/script.mjs";
import { openPi } from "../harness/sdk.mjs";
import { percent, printTable, sum, whole } from "./report.mjs";
import { readMessages, textOf } from "./sessions.mjs";

const WINDOW = 64_000;
/** The size of a summary, and of the notes that stand in its place. */
const MEMORY_TOKENS = 1000;

/** Each user message with the responses that followed it. Every call goes to one tool that runs nothing. */
function script(file) {
	const [requests, outputs] = [[], new Map()];
	for (const { message } of readMessages(file)) {
		if (message.role === "user") requests.push({ text: textOf(message), replies: [] });
		else if (message.role === "toolResult") outputs.set(message.toolCallId, textOf(message));
		else if (!["aborted", "error"].includes(message.stopReason)) {
			const of = (type) => message.content.filter((block) => block.type === type);
			const calls = of("toolCall").map(({ id, name, arguments: args }) => call("recorded", { id, name, args }));
			requests.at(-1)?.replies.push({ text: textOf({ content: of("text") }), ...(calls.length > 0 && { calls }) });
		}
	}
	const tool = {
		name: "recorded",
		label: "recorded",
		description: "Returns a recorded result.",
		parameters: { type: "object", properties: {} },
		execute: async (_id, { id }) => ({ content: [{ type: "text", text: outputs.get(id) ?? "" }] }),
	};
	return { requests, tool };
}

const size = (request) => requestTokens(request, defaultCount);

/** The longest start of `request`, in whole messages, that `earlier` had too. */
function sharedTokens(earlier, request) {
	if (earlier?.system !== request.system || !isDeepStrictEqual(earlier.tools, request.tools)) return 0;
	const differs = request.messages.findIndex((message, at) => !isDeepStrictEqual(message, earlier.messages[at]));
	return size({ ...request, messages: request.messages.slice(0, differs < 0 ? undefined : differs) });
}

async function play({ requests, tool }, entries) {
	let [replies, saves] = [[], 0];
	const memory = () => filler(MEMORY_TOKENS, `memory ${++saves}`);
	const model = (request) => {
		if (isSummary(request)) return memory();
		if (isFenced(request)) return write("plan.md", memory());
		return replies.shift() ?? "Interrupted.";
	};
	const pi = await openPi({ entries, window: WINDOW, model, customTools: [tool] });
	for (const request of requests) {
		replies = [...request.replies];
		await pi.prompt({ text: request.text, expandPromptTemplates: false });
	}
	const work = pi.requests.filter((request) => !isSummary(request));
	const input = sum(pi.requests.map(size));
	const cached = sum(work.map((request, at) => sharedTokens(work[at - 1], request)));
	// Each message counts once, in order, so that a short one is not found within another.
	const said = work.at(-1).messages.filter((message) => message.role === "user");
	const kept = requests.toReversed().filter(({ text }) => {
		const at = said.findLastIndex((message) => `\n${message.text}\n`.includes(`\n${text}\n`));
		return at >= 0 && said.splice(at, 1);
	});
	const failure = [...pi.violations, ...pi.errors][0];
	const windows = pi.rollovers().length + 1;
	await pi.close();
	if (failure) throw new Error(failure);
	return {
		windows,
		"model calls": pi.requests.length,
		"of those, for a summary or a checkpoint": saves,
		"input tokens": whole(input),
		"share that a prompt cache would serve": percent(cached / input),
		"input tokens that it would not": whole(input - cached),
		"user messages in the last request, verbatim": `${kept.length} of ${requests.length}`,
	};
}

export async function replay(file) {
	const recorded = script(file);
	const [stock, ours] = [await play(recorded, []), await play(recorded, ["full"])];
	printTable(
		`Replay on a window of ${whole(WINDOW)} tokens`,
		["measure", "stock Pi", "pi-rollover"],
		Object.keys(stock).map((name) => [name, stock[name], ours[name]]),
	);
}
