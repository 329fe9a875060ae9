/** The scripted model. A step is a final answer as text, a call, a batch of calls, a reply, or a function to one. */

export { DENSE_KINDS, dense } from "./dense.mjs";
export { PIXEL, POISONED_IMAGE, screenshot } from "./images.mjs";
export { imageCount, TOO_MANY_TOKENS, WRONG_USAGES } from "./providers/manners.mjs";

export const call = (name, args = {}) => ({ name, args });
export const roll = call("new_context");
export const note = (text) => call("notes_write", { text });
export const write = (path, text) => call("notes_write_file", { path, text });
export const search = (query, agent_name) => call("history_search_contents", { query, agent_name });
/** A result of about this many tokens, from the tool that the harness adds. */
export const emit = (tokens, tag = "output") => call("emit", { tokens, tag });
/** A result of about this many characters of dense text. */
export const emitDense = (kind, characters, tag = kind) => call("emit", { kind, characters, tag });
/** A short result with an image that takes about this many bytes. */
export const emitScreenshot = (tag, imageBytes = 0) => call("emit", { tokens: 5, tag, imageBytes });

/** About this many o200k tokens, at four characters each, so that every way of counting agrees on it. */
export function filler(tokens, tag = "filler") {
	const line = "lorem ipsum dolor sit amet sed do magna\n";
	return `${tag} begins\n${line.repeat(Math.ceil((tokens * 4) / line.length))}${tag} ends`;
}

async function toReply(step, request) {
	if (typeof step === "function") return toReply(await step(request), request);
	if (typeof step === "string") return { text: step };
	if (Array.isArray(step)) return { calls: step };
	return "name" in step ? { calls: [step] } : step;
}

/** Plays the queued steps, then asks `fallback`. With neither, the request is a test failure. */
export function scriptedModel(fallback) {
	const model = async (request) => {
		const step = model.steps.shift() ?? model.fallback;
		if (step === undefined) throw new Error(`No scripted step for a request that ends: ${last(request).slice(0, 300)}`);
		return toReply(step, request);
	};
	return Object.assign(model, { steps: [], fallback });
}

/** A request's messages as one text. */
export const text = (request) => request.messages.map((message) => message.text).join("\n");
export const last = (request) => request.messages.at(-1).text;

/** Control text in its tags, at the end of a user message or a tool result, or as a user message of its own. */
const TAGGED_CONTROL = /\n{0,2}<pi-rollover>\n(\[Context\] .*?)\n<\/pi-rollover>/gs;

export const withoutControl = (text) => text.replaceAll(TAGGED_CONTROL, "");

/** Each control text in a request, in order, as `{ text }`. One that is a whole message with no tags is that message. */
export function controls(request) {
	return request.messages.flatMap((message) => {
		if (message.role === "assistant") return [];
		if (message.role === "user" && message.text.startsWith("[Context] ")) return [message];
		return [...message.text.matchAll(TAGGED_CONTROL)].map(([, text]) => ({ text }));
	});
}

/** The results that follow the model's last response, without the control text that was appended to them. */
export function results(request) {
	const after = request.messages.findLastIndex((message) => message.role === "assistant");
	return request.messages
		.slice(after + 1)
		.filter((message) => message.role === "tool")
		.map((message) => ({ ...message, text: withoutControl(message.text) }));
}
export const json = (request, index = 0) => JSON.parse(results(request)[index].text);
export const windowOf = (request) => Number(request.messages[0].text.match(/^\[Context window w(\d+)/)?.[1] ?? 1);

const control = (pattern) => (request) => controls(request).filter(({ text }) => pattern.test(text));
export const reminders = control(/^\[Context\] About \d+ tokens/);
export const checkpoints = control(/^\[Context\] (Window w\d+ is full|The user asks for a fresh window)/);
export const isFenced = (request) => checkpoints(request).length > 0;
/** Pi's own summariser asks with no tools. */
export const isSummary = (request) => /summarization assistant/i.test(request.system);

/** A response that waits until the person interrupts it. `started` is called first. */
export const hang = (started) => (request) =>
	new Promise((resolve) => {
		request.signal.addEventListener("abort", () => resolve("too late"));
		started();
	});

/** Works through `steps` results of `tokens` each, ignores the reminder, and at the fence does `atFence`. */
export function worker({ steps, tokens, atFence = (done) => write("plan.md", `finished ${done} steps`) }) {
	let done = 0;
	return (request) => {
		const fenced = isFenced(request) && atFence(done, request);
		if (fenced) return fenced;
		return done < steps ? emit(tokens, `step-${++done}`) : "All done.";
	};
}
