import { isDeepStrictEqual } from "node:util";

/** True when `later` is `earlier`, perhaps with more text or images at its end. */
function extendsMessage(earlier, later) {
	if (!later?.text.startsWith(earlier.text) || later.images < earlier.images) return false;
	return isDeepStrictEqual({ ...earlier, text: "", images: 0 }, { ...later, text: "", images: 0 });
}

/**
 * True when the system prompt, tools and messages of `earlier` are an unchanged prefix of `later`.
 * Its last message may have grown at its end, since a prompt cache holds up to the first difference.
 */
export function extendsRequest(earlier, later) {
	if (earlier.system !== later.system || !isDeepStrictEqual(earlier.tools, later.tools)) return false;
	return earlier.messages.every((message, index) => {
		const isLast = index === earlier.messages.length - 1;
		return (isLast ? extendsMessage : isDeepStrictEqual)(message, later.messages[index]);
	});
}
