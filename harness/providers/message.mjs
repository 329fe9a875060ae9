/**
 * A decoded message: { role, text, images, calls }, and only where they apply,
 * `callId` (tool), `thinking` and `signatures` (assistant), `toolsAdded` and `toolsRemoved` (system).
 */
export function message(role, fields) {
	return { role, text: "", images: 0, calls: [], ...fields };
}

/** Content as a list of blocks; the APIs that take a bare string treat it as one text block. */
export function blocksOf(content) {
	return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

export function textAndImages(content) {
	const blocks = blocksOf(content);
	return {
		text: blocks.map((block) => block.text ?? "").join(""),
		images: blocks.filter((block) => block.inlineData || block.type?.includes("image")).length,
	};
}

export function addContent(target, content) {
	const { text, images } = textAndImages(content);
	target.text += text;
	target.images += images;
}

export function addThinking(target, text) {
	target.thinking = (target.thinking ?? "") + text;
}

export function addTo(target, field, value) {
	target[field] = [...(target[field] ?? []), value];
}

/** Moves the opening system messages, up to the first with text, into `system` and `tools`. */
export function liftOpening(all, declaredTools) {
	const messages = [...all];
	const tools = [...declaredTools];
	let system = "";
	while (system === "" && messages[0]?.role === "system") {
		const opening = messages.shift();
		system = opening.text;
		tools.push(...(opening.toolsAdded ?? []));
	}
	return { system, tools, messages };
}

/** Every tool a request defines, at its opening or later. */
export function definedTools({ tools, messages }) {
	return [...tools, ...messages.flatMap((entry) => entry.toolsAdded ?? [])];
}
