import { addContent, addThinking, addTo, blocksOf, message, textAndImages } from "../message.mjs";
import { deltas } from "../reply.mjs";

export const basePath = "";

export const route = /^\/v1\/messages$/;

export const toolName = /^[a-zA-Z0-9_-]{1,128}$/;

export const signsThinkingText = true;

export const dropsStaleThinking = (body) => body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";

export const wording = {
	unicode: "The request body is not valid JSON: no low surrogate in string",
	noMessages: "messages: at least one message is required",
	empty: (index) => `messages.${index}: all messages must have non-empty content`,
	unanswered: (ids) => `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${ids}.`,
	orphan: (id) =>
		`unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. ` +
		"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
	repeatedCall: (id) => `\`tool_use\` ids must be unique: ${id}`,
	toolName: (name, pattern) => `tools.${name}.name: String should match pattern '${pattern}'`,
	toolRoot: (name) => `tools.${name}.input_schema: type should be 'object', with no top-level oneOf, allOf or anyOf`,
	signature: (index) => `messages.${index}: Invalid \`signature\` in \`thinking\` block`,
};

export const overflow = (tokens, limit) => `prompt is too long: ${tokens} tokens > ${limit} maximum`;

const ERROR_TYPES = {
	401: "authentication_error",
	403: "permission_error",
	404: "not_found_error",
	413: "request_too_large",
	429: "rate_limit_error",
	529: "overloaded_error",
};

export function errorBody(status, text) {
	const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
	return { type: "error", error: { type, message: text } };
}

const decodeTool = ({ name, description, input_schema }) => ({ name, description, parameters: input_schema });

const withNested = (block) => [block, ...(Array.isArray(block.content) ? block.content : [])];

const marks = (blocks, place) => blocks.filter((block) => block.cache_control).map(() => place);

/** An empty system message that only sets the thinking effort is not part of the conversation. */
const conversationOf = (body) => body.messages.filter((entry) => !entry.output_config || entry.content.length > 0);

export function decode(body) {
	const tools = body.tools ?? [];
	const cacheMarks = [...marks(tools, "tools"), ...marks(blocksOf(body.system), "system")];
	const messages = [];
	for (const { role, content } of conversationOf(body)) {
		const blocks = blocksOf(content);
		if (blocks.length === 0) messages.push(message(role));
		blocks.forEach((block, index) => {
			if (block.type === "tool_result") {
				messages.push(message("tool", { ...textAndImages(block.content), callId: block.tool_use_id }));
			} else {
				if (index === 0 || messages.at(-1).role === "tool") messages.push(message(role));
				decodeBlock(block, messages.at(-1));
			}
			cacheMarks.push(...marks(withNested(block), messages.length - 1));
		});
	}
	return {
		model: body.model,
		maxOutput: body.max_tokens,
		system: textAndImages(body.system).text,
		tools: tools.filter((tool) => !tool.defer_loading).map(decodeTool),
		messages,
		cacheMarks,
	};
}

function decodeBlock(block, target) {
	switch (block.type) {
		case "text":
		case "image":
			return addContent(target, [block]);
		case "thinking":
			addThinking(target, block.thinking);
			return addTo(target, "signatures", block.signature);
		case "tool_use":
			return target.calls.push({ id: block.id, name: block.name, args: block.input });
		case "tool_addition":
			return addTo(target, "toolsAdded", decodeTool(block.tool.definition));
		case "tool_removal":
			return addTo(target, "toolsRemoved", block.tool.name);
		default:
			throw new Error(`unsupported content block '${block.type}'`);
	}
}

export function problems({ raw, tools, cacheMarks }) {
	const found = [];
	if (!(raw.max_tokens >= 1)) found.push("max_tokens: Input should be greater than or equal to 1");
	if (cacheMarks.length > 4) {
		found.push(`A maximum of 4 blocks with cache_control may be provided. Found ${cacheMarks.length}.`);
	}
	if (new Set(tools.map((tool) => tool.name)).size < tools.length) found.push("tools: Tool names must be unique.");
	conversationOf(raw).forEach(({ role, content }, index, all) => {
		const own = [
			...roleProblems(role, all[index - 1]?.role, all[index + 1]?.role),
			...blocksOf(content).flatMap(withNested).flatMap(blockProblems),
		];
		found.push(...own.map((problem) => `messages.${index}: ${problem}`));
	});
	return found;
}

function roleProblems(role, before, after) {
	if (role === "user" || role === "assistant") return [];
	if (role !== "system") return [`Unexpected role "${role}".`];
	const placed = (before === "user" || before === "system") && after !== "user";
	return placed
		? []
		: ["role 'system' must follow a 'user' message and precede an 'assistant' message or end the array"];
}

function blockProblems(block) {
	if (block.type === "text" && block.text.trim() === "")
		return ["text content blocks must contain non-whitespace text"];
	if (block.type === "tool_use" && !/^[a-zA-Z0-9_-]+$/.test(block.id)) {
		return ["tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"];
	}
	if (block.type !== "tool_result" || !block.is_error) return [];
	const { text, images } = textAndImages(block.content);
	if (images > 0) return ["tool_result: all content must be type `text` if `is_error` is true"];
	return text === "" ? ["tool_result: content cannot be empty if `is_error` is true"] : [];
}

const STOP_REASONS = { end: "end_turn", calls: "tool_use", length: "max_tokens" };

export function encode({ id, thinking, text, calls, stop, usage, signature }, { model }) {
	const pieces = (type, field, whole) => deltas(whole).map((piece) => ({ type, [field]: piece }));
	const blocks = [];
	if (thinking) {
		const changes = [...pieces("thinking_delta", "thinking", thinking), { type: "signature_delta", signature }];
		blocks.push([{ type: "thinking", thinking: "" }, changes]);
	}
	if (text) blocks.push([{ type: "text", text: "" }, pieces("text_delta", "text", text)]);
	for (const call of calls) {
		const changes = pieces("input_json_delta", "partial_json", call.json);
		blocks.push([{ type: "tool_use", id: call.id, name: call.name, input: {} }, changes]);
	}
	const opening = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [] };
	return [
		{ type: "message_start", message: { ...opening, usage: { input_tokens: usage?.input } } },
		...blocks.flatMap(([start, changes], index) => [
			{ type: "content_block_start", index, content_block: start },
			...changes.map((delta) => ({ type: "content_block_delta", index, delta })),
			{ type: "content_block_stop", index },
		]),
		{ type: "message_delta", delta: { stop_reason: STOP_REASONS[stop] }, usage: { output_tokens: usage?.output } },
		{ type: "message_stop" },
	];
}
