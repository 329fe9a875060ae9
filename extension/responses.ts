/**
 * An earlier response, in a request that has changed since. Claude and OpenAI refuse its stale signatures, Gemini a call
 * that has none, and some other servers a call that has lost its reasoning.
 */

import type { AssistantMessage } from "@earendil-works/pi-ai";

/** What Google documents as the signature of a call that its model did not sign. */
const UNSIGNED_CALL = "skip_thought_signature_validator";

/** The response as its API still accepts it. `replacement` takes the place of all it says, and of its calls' arguments. */
export function outdatedResponse(response: AssistantMessage, replacement?: string): AssistantMessage {
	const { api, model } = response;
	const isGemini = api === "google-generative-ai" || api === "google-vertex";
	const needsReasoning = api === "openai-completions" && !/claude/i.test(model);
	const content = response.content.flatMap((block): AssistantMessage["content"] => {
		if (block.type === "text") return replacement ? [] : [{ type: "text", text: block.text }];
		if (block.type === "toolCall") {
			return [
				{ ...block, ...(replacement && { arguments: {} }), ...(isGemini && { thoughtSignature: UNSIGNED_CALL }) },
			];
		}
		if (!needsReasoning) return [];
		if (!replacement) return [block];
		// Pi keeps the name of the reasoning's field in the signature, or else JSON that may repeat the reasoning.
		return block.thinkingSignature?.startsWith("reasoning") ? [{ ...block, thinking: replacement }] : [];
	});
	if (replacement) content.unshift({ type: "text", text: replacement });
	// From another model's response Pi strips whatever else ties it to its reasoning, such as the ids of OpenAI's items.
	return { ...response, content, model: isGemini || needsReasoning ? model : `${model} (earlier)` };
}
