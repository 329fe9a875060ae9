import { addContent, addThinking, addTo, message, textAndImages } from "../message.mjs";
import { deltas } from "../reply.mjs";

export const basePath = "/v1beta";

export const route = /^\/v1beta\/models\/(.+):streamGenerateContent$/;

export const toolName = /^[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}$/;

/** Makes Pi replay call ids whatever the model is named. */
export const compat = { requiresToolCallId: true };

/** As from Gemini 3 on, a call must come back with its signature, or with this value in its place. */
export const unsignedCall = "skip_thought_signature_validator";
export const hasReasoning = (message) => message.signatures !== undefined;

const RESPONSE_COUNT =
	"Please ensure that the number of function response parts is equal to the number of function call parts of the " +
	"function call turn.";

export const wording = {
	unicode: "Invalid JSON payload received. Invalid surrogate pair.",
	noMessages: "GenerateContentRequest.contents: contents is not specified",
	empty: (index) => `GenerateContentRequest.contents[${index}].parts: contents.parts must not be empty.`,
	unanswered: (ids) => `${RESPONSE_COUNT} Unanswered: ${ids}`,
	orphan: (id) => `Please ensure that function response turn comes immediately after a function call turn: ${id}`,
	repeatedCall: (id) => `Duplicate function call id: ${id}`,
	toolName: (name, pattern) => `Invalid function name '${name}'. Must match the pattern ${pattern}`,
	toolRoot: (name) => `function_declarations[${name}].parameters: schema should be of type object`,
	noReasoning: (index) => `Function call is missing a thought_signature in functionCall parts, position ${index}.`,
	signature: (index) => `Corrupted thought signature in message ${index}.`,
};

export const overflow = (tokens, limit) =>
	`The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`;

const STATUSES = {
	401: "UNAUTHENTICATED",
	403: "PERMISSION_DENIED",
	404: "NOT_FOUND",
	429: "RESOURCE_EXHAUSTED",
	503: "UNAVAILABLE",
};

export function errorBody(code, text) {
	return { error: { code, message: text, status: STATUSES[code] ?? (code >= 500 ? "INTERNAL" : "INVALID_ARGUMENT") } };
}

export function decode(body, path) {
	const declarations = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations);
	return {
		model: decodeURIComponent(path.match(route)[1]),
		maxOutput: body.generationConfig?.maxOutputTokens,
		system: textAndImages(body.systemInstruction?.parts).text,
		tools: declarations.map(({ name, description, parameters, parametersJsonSchema }) => ({
			name,
			description,
			parameters: parametersJsonSchema ?? parameters,
		})),
		messages: decodeContents(body.contents),
	};
}

function decodeContents(contents) {
	const messages = [];
	// Ids are optional here: without them, the nth response answers the nth call.
	let calls = 0;
	let results = 0;
	for (const { role: wireRole, parts } of contents) {
		const role = wireRole === "model" ? "assistant" : "user";
		if (parts.length === 0) messages.push(message(role));
		parts.forEach((part, index) => {
			if (part.functionResponse) {
				const { id, name, response, parts: media } = part.functionResponse;
				const text = response.output ?? response.error ?? JSON.stringify(response);
				messages.push(message("tool", { ...textAndImages(media), text, callId: id ?? `${name}#${++results}` }));
				return;
			}
			if (index === 0 || messages.at(-1).role === "tool") messages.push(message(role));
			const target = messages.at(-1);
			if (part.thoughtSignature) addTo(target, "signatures", part.thoughtSignature);
			if (part.functionCall) {
				const { id, name, args } = part.functionCall;
				target.calls.push({ id: id ?? `${name}#${++calls}`, name, args });
			} else if (part.thought) addThinking(target, part.text);
			else addContent(target, [part]);
		});
	}
	return messages;
}

export function problems({ raw, tools }) {
	const found = tools.flatMap(({ name, parameters }) => schemaProblems(parameters, name));
	if (new Set(tools.map((tool) => tool.name)).size < tools.length) found.push("Duplicate function declaration found.");
	const countOf = (content, kind) => content?.parts.filter((part) => part[kind]).length ?? 0;
	raw.contents.forEach((content, index, all) => {
		if (content.role !== "user" && content.role !== "model") found.push("Please use a valid role: user, model.");
		if (content.parts.some((part) => part.text === "" && !part.thoughtSignature)) {
			found.push(`GenerateContentRequest.contents[${index}].parts: a text part must not be empty.`);
		}
		const calls = countOf(content, "functionCall");
		if (calls === 0) return;
		if (all[index - 1]?.role !== "user") {
			found.push(
				"Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
			);
		}
		if (countOf(all[index + 1], "functionResponse") !== calls) found.push(RESPONSE_COUNT);
	});
	return found;
}

const REJECTED_KEYWORDS = ["anyOf", "oneOf", "const", "$ref", "$schema", "format", "exclusiveMinimum"];

function schemaProblems(schema, path) {
	if (schema === null || typeof schema !== "object") return [];
	const named = ["properties", "patternProperties", "$defs", "definitions"].flatMap((key) =>
		Object.entries(schema[key] ?? {}),
	);
	const nested = ["items", "prefixItems", "additionalProperties", "allOf", "not"].flatMap((key) =>
		[schema[key]].flat().map((child) => [key, child]),
	);
	return [
		...REJECTED_KEYWORDS.filter((key) => key in schema).map(
			(key) => `Invalid JSON payload received. Unknown name "${key}" at '${path}': Cannot find field.`,
		),
		...(Array.isArray(schema.type)
			? [`Invalid JSON payload received. Unknown name "type" at '${path}': Proto field is not repeating.`]
			: []),
		...[...named, ...nested].flatMap(([key, child]) => schemaProblems(child, `${path}.${key}`)),
	];
}

export function encode({ id, thinking, text, calls, stop, usage, signature }, { model }) {
	// Calls are never streamed in pieces, so one that the output limit interrupts is lost.
	const callParts = calls
		.filter((call) => !call.partial)
		.map((call) => ({ functionCall: { id: call.id, name: call.name, args: JSON.parse(call.json) } }));
	const parts = [
		...deltas(thinking).map((piece) => ({ text: piece, thought: true })),
		...deltas(text).map((piece) => ({ text: piece })),
		...callParts,
	];
	if (thinking) (callParts[0] ?? parts.at(-1)).thoughtSignature = signature;
	const chunk = (candidate) => ({ responseId: `response-${id}`, modelVersion: model, candidates: [candidate] });
	const usageMetadata = usage && {
		promptTokenCount: usage.input,
		candidatesTokenCount: usage.output,
		totalTokenCount: usage.input + usage.output,
	};
	return [
		...parts.map((part) => chunk({ content: { role: "model", parts: [part] } })),
		{ ...chunk({ finishReason: stop === "length" ? "MAX_TOKENS" : "STOP" }), ...(usageMetadata && { usageMetadata }) },
	];
}
