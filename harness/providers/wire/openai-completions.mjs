import { addThinking, liftOpening, message, textAndImages } from "../message.mjs";
import { deltas } from "../reply.mjs";
import { decodeRole, decodeTool, roleProblems, sharedWording } from "./openai-shared.mjs";

export { basePath, errorBody, toolName } from "./openai-shared.mjs";

export const route = /^\/v1\/chat\/completions$/;

/** As with DeepSeek and Kimi, a call must come back with its reasoning. */
export const hasReasoning = (message) => message.thinking !== undefined;

export const wording = {
	...sharedWording,
	noReasoning: (index) => `Missing \`reasoning_content\` field in the assistant message at message index ${index}.`,
	noMessages: "Invalid 'messages': empty array. Expected an array with minimum length 1.",
	empty: (index) => `Invalid 'content' in message ${index}: expected non-empty content.`,
	unanswered: (ids) =>
		"An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
		`The following tool_call_ids did not have response messages: ${ids}`,
	orphan: (id) =>
		`Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls': ${id}`,
};

export const overflow = (tokens, limit) =>
	`This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens. ` +
	"Please reduce the length of the messages.";

export function decode(body) {
	return {
		model: body.model,
		maxOutput: body.max_completion_tokens ?? body.max_tokens,
		...liftOpening(body.messages.map(decodeMessage), decodeTools(body.tools)),
	};
}

const decodeTools = (tools = []) => tools.map((tool) => decodeTool(tool.function));

function decodeMessage(entry) {
	const decoded = message(decodeRole(entry.role), textAndImages(entry.content));
	for (const { id, function: call } of entry.tool_calls ?? []) {
		decoded.calls.push({ id, name: call.name, args: JSON.parse(call.arguments) });
	}
	if (entry.role === "tool") decoded.callId = entry.tool_call_id;
	if (entry.reasoning_content) addThinking(decoded, entry.reasoning_content);
	if (entry.tools) decoded.toolsAdded = decodeTools(entry.tools);
	return decoded;
}

export function problems({ raw, messages }) {
	const found = roleProblems(raw.messages, ["system", "developer", "user", "assistant", "tool"]);
	if (messages.some(({ role, images }) => images > 0 && role !== "user")) {
		found.push("Image URLs are only allowed for messages with role 'user'.");
	}
	if (raw.messages.some((entry) => entry.tool_calls?.length === 0)) {
		found.push("Invalid 'tool_calls': empty array. Expected an array with minimum length 1.");
	}
	return found;
}

const FINISH_REASONS = { end: "stop", calls: "tool_calls", length: "length" };

export function encode({ id, thinking, text, calls, stop, usage }, { model }) {
	const chunk = (fields) => ({ id: `chatcmpl-${id}`, object: "chat.completion.chunk", model, ...fields });
	const choice = (delta, finish = null) => chunk({ choices: [{ index: 0, delta, finish_reason: finish }] });
	const counts = usage && {
		prompt_tokens: usage.input,
		completion_tokens: usage.output,
		total_tokens: usage.input + usage.output,
	};
	return [
		choice({ role: "assistant" }),
		...deltas(thinking).map((piece) => choice({ reasoning_content: piece })),
		...deltas(text).map((piece) => choice({ content: piece })),
		...calls.flatMap((call, index) => [
			choice({ tool_calls: [{ index, id: call.id, type: "function", function: { name: call.name, arguments: "" } }] }),
			...deltas(call.json).map((piece) => choice({ tool_calls: [{ index, function: { arguments: piece } }] })),
		]),
		choice({}, FINISH_REASONS[stop]),
		...(counts ? [chunk({ choices: [], usage: counts })] : []),
		"[DONE]",
	];
}
