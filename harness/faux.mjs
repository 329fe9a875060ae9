/** Pi's faux provider, with the requests and replies of the loopback servers, and a window that it enforces. */

import { loadAi } from "./host.mjs";

const ai = await loadAi();

function decode(message) {
	const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
	const of = (type) => blocks.filter((block) => block.type === type);
	const texts = of("text").map((block) => block.text);
	return {
		role: message.role === "toolResult" ? "tool" : message.role,
		text: texts.join(message.role === "toolResult" ? "\n" : ""),
		images: of("image").length,
		calls: of("toolCall").map(({ id, name, arguments: args }) => ({ id, name, args })),
		callId: message.toolCallId,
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

export function startFaux({ models, window, model }) {
	// One chunk for each block, since streaming a large argument in small ones is slow.
	const faux = ai.fauxProvider({ provider: "scripted", models, tokenSize: { min: 1e6, max: 1e6 } });
	const requests = [];
	const violations = [];
	let calls = 0;
	const failure = (errorMessage) => ai.fauxAssistantMessage([], { stopReason: "error", errorMessage });

	async function respond(context, options, _state, { id }) {
		faux.appendResponses([respond]);
		// With its simulated cache on, the faux provider of Pi 1.3.0 counts every uncached token twice.
		if (options) options.cacheRetention = "none";
		if (options?.signal?.aborted) return ai.fauxAssistantMessage("");
		const sent = (message) => message.role !== "system" && !["error", "aborted"].includes(message.stopReason);
		const request = {
			model: id,
			system: ai.getCurrentSystemPrompt(context.messages),
			tools: ai
				.getCurrentTools(context.messages)
				.map(({ name, description, parameters }) => ({ name, description, parameters })),
			messages: context.messages.filter(sent).map(decode),
			signal: options?.signal,
		};
		const size = (message) => message.text.length + JSON.stringify(message.calls).length + message.images * 4800;
		const fixed = request.system.length + JSON.stringify(request.tools).length;
		request.tokens = Math.ceil(request.messages.reduce((sum, message) => sum + size(message), fixed) / 4);
		requests.push(request);
		if (unpaired(request.messages)) violations.push("A tool call and its result are not paired");
		if (request.tokens > window(id)) {
			request.refused = "overflow";
			return failure(`prompt is too long: ${request.tokens} tokens > ${window(id)} maximum`);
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
		return ai.fauxAssistantMessage(content, { stopReason: reply.cut ? "length" : reply.calls ? "toolUse" : "stop" });
	}
	faux.setResponses([respond]);
	return { provider: faux.provider, requests, violations, close() {} };
}
