import { createHash } from "node:crypto";

/**
 * Signs the system prompt, the tools and the first `length` messages, and the thinking text where the API binds it.
 * Earlier thinking is left out, so a client may drop it without voiding later signatures.
 */
export function sign(wire, { system, tools, messages }, length, thinkingText = "") {
	const prefix = messages.slice(0, length).map(({ thinking, signatures, ...visible }) => visible);
	const signed = [system, tools, prefix, wire.signsThinkingText ? thinkingText : ""];
	return createHash("sha256").update(JSON.stringify(signed)).digest("base64");
}

/** The indexes of the messages that replay a signature made for another prefix. */
export function staleSignatures(wire, request) {
	return request.messages.flatMap(({ signatures, thinking }, index) =>
		signatures?.some(
			(signature) => ![wire.unsignedCall ?? null, sign(wire, request, index, thinking)].includes(signature),
		)
			? [index]
			: [],
	);
}

/** Some APIs refuse a call of the current turn that comes back without the reasoning that the same model gave with it. */
export function reasoningRule({ hasReasoning, wording }) {
	const reasonedCalls = new Map();
	return {
		remember({ model }, { thinking, calls }) {
			for (const { id } of calls) reasonedCalls.set(id, thinking && model);
		},
		problems({ model, messages }) {
			const turnStart = messages.findLastIndex(({ role }) => role === "user");
			const lacksReasoning = (message, index) =>
				index > turnStart && message.calls.some(({ id }) => reasonedCalls.get(id) === model) && !hasReasoning(message);
			const index = hasReasoning ? messages.findIndex(lacksReasoning) : -1;
			return index < 0 ? [] : [wording.noReasoning(index)];
		},
	};
}
