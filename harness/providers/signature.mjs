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
		signatures?.some((signature) => signature !== sign(wire, request, index, thinking)) ? [index] : [],
	);
}
