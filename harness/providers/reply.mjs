import { truncate } from "./tokens.mjs";

// Shared by all servers, so a conversation resumed against a second server meets no repeated id.
let serial = 0;

/**
 * Turns a scripted reply into what the wire modules encode, spending the output limit on thinking, text, then calls.
 *
 * Scripted: { text?, thinking?, calls?: [{ name, args, id? }], usage?: number | null, cut?: true, stop?: "end" }.
 * A call that the limit interrupts keeps the start of its JSON and is marked `partial`.
 */
export function shapeReply(scripted, request, count) {
	const limit = request.maxOutput ?? Number.POSITIVE_INFINITY;
	let output = 0;
	let exhausted = false;
	const spend = (text = "") => {
		if (exhausted || text === "") return "";
		const kept = truncate(text, limit - output, count);
		exhausted = kept !== text;
		output = exhausted ? limit : output + count(kept);
		return kept;
	};

	const thinking = spend(scripted.thinking);
	const text = spend(scripted.text);
	const calls = [];
	for (const { name, args = {}, id } of scripted.calls ?? []) {
		const json = spend(name + JSON.stringify(args)).slice(name.length);
		if (json) calls.push({ id: id ?? `call_${++serial}`, name, json, partial: exhausted });
	}
	const stop = scripted.stop ?? (exhausted || scripted.cut ? "length" : calls.length > 0 ? "calls" : "end");
	const usage = scripted.usage === null ? null : { input: scripted.usage ?? request.tokens, output };
	return { id: ++serial, thinking, text, calls, stop, usage };
}

/** Splits text into at most two stream deltas, so that clients have to join them. */
export function deltas(text) {
	const characters = [...text];
	const middle = characters.length >> 1;
	return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}
