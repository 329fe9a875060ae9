/** Pi's faux provider, with the requests and replies of the loopback servers, and with their counts and limits. */

import { loadAi } from "./host.mjs";
import { providerManners } from "./providers/manners.mjs";
import { requestTokens } from "./providers/tokens.mjs";
import { overflow } from "./providers/wire/anthropic-messages.mjs";

const ai = await loadAi();

/** What a ChatML template puts around each message and each call. */
const MESSAGE_FRAME_TOKENS = 5;
const CALL_FRAME_TOKENS = 10;

const frameTokens = (messages) =>
	messages.reduce((sum, { calls }) => sum + MESSAGE_FRAME_TOKENS + calls.length * CALL_FRAME_TOKENS, 0);

function decode(message) {
	const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
	const of = (type) => blocks.filter((block) => block.type === type);
	const texts = of("text").map((block) => block.text);
	const thinking = of("thinking")
		.map((block) => block.thinking)
		.join("");
	return {
		role: message.role === "toolResult" ? "tool" : message.role,
		text: texts.join(message.role === "toolResult" ? "\n" : ""),
		images: of("image").length,
		calls: of("toolCall").map(({ id, name, arguments: args }) => ({ id, name, args })),
		callId: message.toolCallId,
		...(thinking && { thinking }),
	};
}

function unpaired(messages) {
	let open = [];
	for (const message of messages) {
		if (message.role === "tool" ? !open.includes(message.callId) : open.length > 0) return true;
		open = message.role === "tool" ? open.filter((id) => id !== message.callId) : message.calls.map(({ id }) => id);
	}
	return open.length > 0;
}

/**
 * Pi's faux provider reports a token for every four characters, whatever its script returns.
 * This gives the script a `counts` option to fill in, and reports those.
 */
function reportingOwnCounts(stream) {
	return (model, context, options) => {
		const counts = { input: 0, output: 0 };
		const events = ai.createAssistantMessageEventStream();
		async function forward() {
			for await (const event of stream(model, context, { ...options, counts })) {
				const { usage } = event.partial ?? event.message ?? event.error;
				Object.assign(usage, counts, { cacheRead: 0, cacheWrite: 0, totalTokens: counts.input + counts.output });
				events.push(event);
			}
			events.end();
		}
		forward();
		return events;
	};
}

/** The other options are those of providers/manners.mjs. */
export function startFaux({ models, window, model, ...mannerOptions }) {
	if (mannerOptions.strict) throw new Error("Only openai-completions can be strict, not the faux provider");
	const manners = providerManners(mannerOptions, overflow);
	// One chunk for each block, since streaming a large argument in small ones is slow.
	const faux = ai.fauxProvider({ provider: "scripted", models, tokenSize: { min: 1e6, max: 1e6 } });
	const requests = [];
	const violations = [];
	let calls = 0;
	const failure = (errorMessage) => ai.fauxAssistantMessage([], { stopReason: "error", errorMessage });

	async function respond(context, options, _state, { id }) {
		faux.appendResponses([respond]);
		if (options.signal?.aborted) return ai.fauxAssistantMessage("");
		const sent = (message) => message.role !== "system" && !["error", "aborted"].includes(message.stopReason);
		const request = {
			model: id,
			system: ai.getCurrentSystemPrompt(context.messages),
			tools: ai
				.getCurrentTools(context.messages)
				.map(({ name, description, parameters }) => ({ name, description, parameters })),
			messages: context.messages.filter(sent).map(decode),
			signal: options.signal,
		};
		request.tokens = requestTokens(request, manners.count) + frameTokens(request.messages);
		requests.push(request);
		if (unpaired(request.messages)) violations.push("A tool call and its result are not paired");
		const refusal = manners.refusal(request, {
			limit: window(id),
			bodyBytes: () => Buffer.byteLength(JSON.stringify(context.messages.map(({ content }) => content))),
			holds: (data) => context.messages.some(({ content }) => content.some?.((block) => block.data === data)),
		});
		if (refusal) {
			request.refused = refusal.kind;
			return failure(`${refusal.status} ${refusal.message}`);
		}
		const reply = await model(request).catch((error) => {
			violations.push(error.message);
			return { error: { status: 400, message: "the script failed" } };
		});
		if (reply.error) return failure(`${reply.error.status} ${reply.error.message}`);
		const content = [
			...(reply.thinking ? [ai.fauxThinking(reply.thinking)] : []),
			...(reply.text ? [ai.fauxText(reply.text)] : []),
			...(reply.calls ?? []).map(({ name, args }) =>
				ai.fauxToolCall(name, args, { id: `call_${process.pid}_${++calls}` }),
			),
		];
		const input = manners.reportedInput(request, reply);
		if (input !== null) {
			const response = { tools: [], messages: [decode({ role: "assistant", content })] };
			Object.assign(options.counts, { input, output: requestTokens(response, manners.count) });
		}
		return ai.fauxAssistantMessage(content, { stopReason: reply.cut ? "length" : reply.calls ? "toolUse" : "stop" });
	}
	faux.setResponses([respond]);
	const provider = {
		...faux.provider,
		stream: reportingOwnCounts(faux.provider.stream),
		streamSimple: reportingOwnCounts(faux.provider.streamSimple),
	};
	return { provider, requests, violations, close() {} };
}
