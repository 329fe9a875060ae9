import { addContent, addThinking, addTo, liftOpening, message, textAndImages } from "../message.mjs";
import { deltas } from "../reply.mjs";
import { decodeRole, decodeTool, roleProblems, sharedWording } from "./openai-shared.mjs";

export { basePath, errorBody, toolName } from "./openai-shared.mjs";

export const route = /^\/v1\/responses$/;

export const allowsLateResults = true;

export const wording = {
	...sharedWording,
	noMessages: "Missing required parameter: 'input' must not be empty.",
	empty: (index) => `Invalid 'content' in input message ${index}: expected non-empty content.`,
	unanswered: (ids) => `No tool output found for function call ${ids}.`,
	orphan: (id) => `No tool call found for function call output with call_id ${id}.`,
	signature: (index) => `The encrypted content for the reasoning item of message ${index} could not be verified.`,
};

export const overflow = () =>
	"Your input exceeds the context window of this model. Please adjust your input and try again.";

const typeOf = (item) => item.type ?? "message";

const continuesAssistant = (item) => item?.type === "function_call" || item?.role === "assistant";

export function decode(body) {
	const messages = body.instructions ? [message("system", { text: body.instructions })] : [];
	for (const item of body.input) {
		if (item.type === "reasoning" || (continuesAssistant(item) && messages.at(-1)?.role !== "assistant")) {
			messages.push(message("assistant"));
		}
		decodeItem(item, messages);
	}
	const tools = (body.tools ?? []).map(decodeTool);
	return { model: body.model, maxOutput: body.max_output_tokens, ...liftOpening(messages, tools) };
}

function decodeItem(item, messages) {
	const last = messages.at(-1);
	switch (typeOf(item)) {
		case "message":
			if (item.role === "assistant") addContent(last, item.content);
			else messages.push(message(decodeRole(item.role), textAndImages(item.content)));
			break;
		case "reasoning":
			addThinking(last, textAndImages(item.summary).text);
			addTo(last, "signatures", item.encrypted_content);
			break;
		case "function_call":
			last.calls.push({ id: item.call_id, name: item.name, args: JSON.parse(item.arguments) });
			break;
		case "function_call_output":
			messages.push(message("tool", { ...textAndImages(item.output), callId: item.call_id }));
			break;
		case "additional_tools":
		case "tool_search_output":
			messages.push(message("system", { toolsAdded: item.tools.map(decodeTool) }));
			break;
		case "tool_search_call":
		case "configuration_update":
			break;
		default:
			throw new Error(`unsupported input item '${item.type}'`);
	}
}

export function problems({ raw: { input } }) {
	const entries = input.filter((item) => typeOf(item) === "message");
	const found = roleProblems(entries, ["system", "developer", "user", "assistant"]);
	const ids = new Set();
	input.forEach(({ id, type }, index) => {
		if (id && ids.has(id)) found.push(`Duplicate item found with id ${id}.`);
		ids.add(id);
		if (type === "reasoning" && !continuesAssistant(input[index + 1])) {
			found.push(`Item '${id}' of type 'reasoning' was provided without its required following item.`);
		}
		const reasoning = id?.match(/_(rs_\d+)$/)?.[1];
		if (reasoning && !ids.has(reasoning)) {
			found.push(`Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${reasoning}'.`);
		}
	});
	return found;
}

/** Each output item as it starts, as it ends, and the text streamed in between. */
function outputItems({ id, thinking, text, calls, signature }) {
	// An item produced after reasoning names that reasoning in its id, which lets `problems` demand the pair.
	const pairing = thinking ? `_rs_${id}` : "";
	const items = [];
	if (thinking) {
		items.push({
			start: { type: "reasoning", id: `rs_${id}`, summary: [] },
			end: { summary: [{ type: "summary_text", text: thinking }], encrypted_content: signature },
			event: "reasoning_summary_text",
			streamed: thinking,
		});
	}
	if (text) {
		items.push({
			start: { type: "message", id: `msg_${id}${pairing}`, role: "assistant", content: [] },
			end: { content: [{ type: "output_text", text, annotations: [] }], status: "completed" },
			event: "output_text",
			streamed: text,
		});
	}
	for (const call of calls) {
		items.push({
			start: { type: "function_call", id: `fc_${call.id}${pairing}`, call_id: call.id, name: call.name, arguments: "" },
			end: { arguments: call.json, status: call.partial ? "incomplete" : "completed" },
			event: "function_call_arguments",
			streamed: call.json,
		});
	}
	return items;
}

export function encode(reply, { model }) {
	const { id, stop, usage } = reply;
	const items = outputItems(reply);
	const output = items.map(({ start, end }) => ({ ...start, ...end }));
	const response = { id: `resp_${id}`, object: "response", model };
	const status = stop === "length" ? "incomplete" : "completed";
	const ending = {
		status,
		output,
		incomplete_details: stop === "length" ? { reason: "max_output_tokens" } : null,
		usage: usage && {
			input_tokens: usage.input,
			output_tokens: usage.output,
			total_tokens: usage.input + usage.output,
		},
	};
	return [
		{ type: "response.created", response: { ...response, status: "in_progress", output: [] } },
		...items.flatMap(({ start, event, streamed }, index) => [
			{ type: "response.output_item.added", output_index: index, item: start },
			...deltas(streamed).map((delta) => ({ type: `response.${event}.delta`, output_index: index, delta })),
			{ type: "response.output_item.done", output_index: index, item: output[index] },
		]),
		{ type: `response.${status}`, response: { ...response, ...ending } },
	];
}
