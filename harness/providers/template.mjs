/** The rules of a local model's chat template, applied to a decoded request. */

/** Why the template cannot render these messages, in the words of Gemma's and Mistral's, or `undefined` if it can. */
export function alternationProblem(messages) {
	const roles = messages.map(({ role }) => role).filter((role) => role !== "system");
	for (const [index, role] of roles.entries()) {
		if (role !== "user") continue;
		if (roles[index - 1] === "user") return "Conversation roles must alternate user/assistant/user/assistant/...";
		if (roles[index - 1] === "tool") return "Unexpected role 'user' after role 'tool'";
	}
}

/** As Qwen's template does, leaves out all thinking before the last user turn. */
export function withoutEarlierThinking(messages) {
	const lastUserTurn = messages.findLastIndex(({ role }) => role === "user");
	return messages.map((message, index) => {
		const { thinking, ...visible } = message;
		return index < lastUserTurn ? visible : message;
	});
}
