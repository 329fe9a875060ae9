import { definedTools } from "./message.mjs";
import { staleSignatures } from "./signature.mjs";

/** The rules every API has, checked on the decoded request and phrased by `wire.wording`. */
export function sharedProblems(wire, request) {
	const { wording } = wire;
	const stale = wire.dropsStaleThinking?.(request.raw) ? [] : staleSignatures(wire, request);
	return [
		...(isWellFormed(request.raw) ? [] : [wording.unicode]),
		...(request.messages.length > 0 ? [] : [wording.noMessages]),
		...request.messages.flatMap((message, index) => (isEmpty(message) ? [wording.empty(index)] : [])),
		...pairingProblems(wire, request.messages),
		...toolProblems(wire, request),
		...stale.map((index) => wording.signature(index)),
	];
}

function isWellFormed(value) {
	if (typeof value === "string") return value.isWellFormed();
	if (value === null || typeof value !== "object") return true;
	return Object.entries(value).every(([key, child]) => key.isWellFormed() && isWellFormed(child));
}

function isEmpty({ role, text, images, calls, thinking, signatures, toolsAdded, toolsRemoved }) {
	return role !== "tool" && !(text || images || calls.length || thinking || signatures || toolsAdded || toolsRemoved);
}

function pairingProblems({ wording, allowsLateResults }, messages) {
	const problems = [];
	const seen = new Set();
	const open = new Set();
	const closeTurn = () => {
		if (open.size > 0) problems.push(wording.unanswered([...open].join(", ")));
		open.clear();
	};
	for (const { role, calls, callId } of messages) {
		if (role === "tool") {
			if (!open.delete(callId)) problems.push(wording.orphan(callId));
			continue;
		}
		if (!allowsLateResults) closeTurn();
		for (const { id } of calls) {
			if (seen.has(id)) problems.push(wording.repeatedCall(id));
			seen.add(id);
			open.add(id);
		}
	}
	closeTurn();
	return problems;
}

function toolProblems({ wording, toolName }, request) {
	const problems = [];
	for (const { name, parameters } of definedTools(request)) {
		if (!toolName.test(name ?? "")) problems.push(wording.toolName(name, toolName.source));
		const objectRoot = parameters?.type === "object" && !(parameters.anyOf || parameters.oneOf || parameters.allOf);
		if (!objectRoot) problems.push(wording.toolRoot(name));
	}
	return problems;
}
