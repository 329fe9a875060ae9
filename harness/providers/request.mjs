import { sharedProblems } from "./rules.mjs";
import { withoutEarlierThinking } from "./template.mjs";
import { requestTokens } from "./tokens.mjs";

/**
 * Decodes a request body into the shape all APIs share, and lists the rules it breaks.
 *
 * Request: { model, system, tools, messages, tokens, maxOutput, cacheMarks, raw }.
 * `system` and `tools` are what the request opens with. Later changes are "system" messages.
 * With `strict`, it is the request as the chat template renders it.
 */
export function readRequest(wire, path, bytes, { count, strict }) {
	const request = { model: "", system: "", tools: [], messages: [], tokens: 0, cacheMarks: [], raw: undefined };
	let problems;
	try {
		request.raw = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
		Object.assign(request, wire.decode(request.raw, path));
		problems = [...sharedProblems(wire, request), ...wire.problems(request)];
	} catch (error) {
		return { request, problems: [`Malformed request body: ${error.message}`] };
	}
	if (strict) request.messages = withoutEarlierThinking(request.messages);
	request.tokens = requestTokens(request, count);
	return { request, problems };
}
