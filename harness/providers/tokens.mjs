import { definedTools } from "./message.mjs";
import { countO200k } from "./o200k.mjs";

export const IMAGE_TOKENS = 1200;

export const defaultCount = countO200k;

/** The input size of a decoded request: system prompt, tool definitions, text, thinking, calls and images. */
export function requestTokens(request, count) {
	const texts = [request.system, ...definedTools(request).map((tool) => JSON.stringify(tool))];
	let images = 0;
	for (const message of request.messages) {
		texts.push(message.text, message.thinking, ...message.calls.map((call) => call.name + JSON.stringify(call.args)));
		images += message.images;
	}
	return texts.filter(Boolean).reduce((sum, text) => sum + count(text), images * IMAGE_TOKENS);
}

/** The longest start of `text` that costs at most `budget` tokens and splits no surrogate pair. */
export function truncate(text, budget, count) {
	if (count(text) <= budget) return text;
	let fits = 0;
	let tooLong = text.length;
	while (tooLong - fits > 1) {
		const middle = (fits + tooLong) >> 1;
		if (count(text.slice(0, middle)) <= budget) fits = middle;
		else tooLong = middle;
	}
	return text.slice(0, fits).replace(/[\ud800-\udbff]$/, "");
}
