/**
 * A provider with a prompt cache, which keeps each request's usage so that Pi's own rules can price it.
 * It holds only the last request and counts only what is new, so thousands of requests of a million tokens are affordable.
 */

import { loadAi } from "../harness/host.mjs";
import { defaultCount } from "../harness/providers/tokens.mjs";
import { isSummary } from "../harness/script.mjs";
import { instantServer, toMessage } from "./instant.mjs";
import { sum } from "./report.mjs";

const ai = await loadAi();
/** What a chat template puts around each message. */
const FRAME_TOKENS = 5;

/** The entry `provider/id` of Pi's catalogue, if there is one and it has a price. */
export function catalogueModel(name) {
	const [provider, ...id] = name.split("/");
	const model = ai.getModel(provider, id.join("/"));
	return model?.cost.input > 0 ? model : undefined;
}

/** A model that has no price for a cache write charges new tokens as input. One with none for a read has no cache. */
export function dollars(model, { cached, fresh, output, bypassesCache }) {
	const cacheRead = model.cost.cacheRead > 0 ? cached : 0;
	const cacheWrite = model.cost.cacheWrite > 0 && !bypassesCache ? fresh : 0;
	const input = cached + fresh - cacheRead - cacheWrite;
	return ai.calculateCost(model, { input, cacheRead, cacheWrite, output, cost: {} }).total;
}

function textOf({ content }) {
	if (typeof content === "string") return content;
	return content.map((block) => block.text ?? block.name + JSON.stringify(block.arguments)).join("\n");
}

/** How many of `messages` open `earlier` too. Most are the same objects, which spares comparing their texts. */
function sharedLength(earlier, messages) {
	const isSame = (before, message) =>
		before?.message === message || (before?.role === message.role && before.text === textOf(message));
	const differs = messages.findIndex((message, at) => !isSame(earlier[at], message));
	return differs < 0 ? messages.length : differs;
}

function counted(message) {
	const text = textOf(message);
	return { message, role: message.role, text, tokens: defaultCount(text) + FRAME_TOKENS };
}

/**
 * `serve` is for `openPi`. The model is given `{ system, messages, added }`, where `added` are the messages that the
 * request before did not have. `usages` has a row for each request, and `messages` are those of the last, summaries aside.
 */
export function createMeter() {
	const meter = { usages: [], messages: [], serve };
	let cache = [];

	function serve({ models, model, window }) {
		const server = instantServer(models, async (context, options) => {
			const system = ai.getCurrentSystemPrompt(context.messages);
			const tools = ai
				.getCurrentTools(context.messages)
				.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
			const head = { role: "system", content: [...tools, system].join("\n") };
			const sent = [head, ...context.messages.filter(({ role }) => role !== "system")];

			// Pi asks for this with its summaries, which then pay for no cache write and evict nothing.
			const bypassesCache = options?.cacheRetention === "none";
			const shared = bypassesCache ? [] : cache.slice(0, sharedLength(cache, sent));
			const added = sent.slice(shared.length).map(counted);
			const parts = [...shared, ...added];
			const request = { system, messages: parts.slice(1), added };
			if (!bypassesCache) cache = parts;
			if (!isSummary(request)) meter.messages = request.messages;

			const cached = sum(shared.map(({ tokens }) => tokens));
			const fresh = sum(added.map(({ tokens }) => tokens));
			if (cached + fresh > window("main")) server.violations.push("A request was larger than the window.");
			const message = toMessage(await model(request));
			const output = defaultCount(textOf(message));
			meter.usages.push({ cached, fresh, output, bypassesCache });
			const totalTokens = cached + fresh + output;
			const usage = { ...message.usage, input: fresh, cacheRead: cached, output, totalTokens };
			return { ...message, usage };
		});
		return server;
	}
	return meter;
}
