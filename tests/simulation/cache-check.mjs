/**
 * Checks that a request extends the one before it. Where it does not, each difference must be one of the documented
 * exceptions, and the branch must have gained the entry that causes it.
 */

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { extendsRequest } from "../../harness/providers/cache.mjs";
import { controls, windowOf, withoutControl } from "../../harness/script.mjs";

const isOurs = (name) => (entry) => entry.customType === `pi-rollover:${name}`;
const isShortened = (message) => message.role === "tool" && message.text.includes("[Shortened to fit the window.");
const WITHDRAWN = "[Context] A request about the window stood here.";

export const promptWaits = (request) => /a new message is waiting/.test(controls(request).at(-1)?.text);

/** The messages up to the last response. What follows it changes when a prompt starts or stops waiting. */
const answered = (messages) => messages.slice(0, messages.findLastIndex(({ role }) => role === "assistant") + 1);

/** Pi puts the images of results in a message of their own for some APIs. */
const isImageCarrier = ({ text }) => text.startsWith("Attached image(s) from tool result");

/** Pi names the model in its system prompt, and may do so a request after the switch. */
const modelOf = ({ model, system }) => `${model} ${system.match(/<model>[^<]*/)?.[0]}`;

/** All that a response says, without what ties it to the request that it answered. */
const spoken = ({ role, text, calls }) => ({ role, text, calls: calls.map(({ name, args }) => ({ name, args })) });

/** The messages as they would read with no checkpoint request, for which a reply or a prompt may have waited. */
function withoutRequests(messages) {
	const stripped = messages.map((message) => ({ ...message, text: withoutControl(message.text) }));
	return stripped.filter(({ role, text }) => role !== "user" || (text !== "" && !text.startsWith(WITHDRAWN)));
}

/**
 * `earlier` and `later` are each `{ request, branch }`. Returns whether the two could be compared, which needs the same
 * model, and a branch that has only grown.
 */
export function checkCache(earlier, later) {
	const [before, now] = [earlier.request, later.request];
	const leaf = earlier.branch.length - 1;
	if (later.branch[leaf]?.id !== earlier.branch[leaf].id || modelOf(before) !== modelOf(now)) return false;
	assert.equal(now.system, before.system, "the system prompt changed");
	assert.deepEqual(now.tools, before.tools, "the tools changed");
	if (windowOf(before) !== windowOf(now) || extendsRequest(before, now)) return true;

	const added = later.branch.slice(leaf + 1);
	const wasRefitted = added.some(isOurs("refit"));
	const wasShortened = added.some(({ type, replacement }) => type === "context_edit" && replacement);
	const wasWithdrawn = added.some(isOurs("cancel")) || added.some(isOurs("lifted"));
	const [was, is] = [before, now].map(({ messages }) => (wasWithdrawn ? withoutRequests(messages) : messages));
	let hasChanged = wasWithdrawn;
	const lasting = promptWaits(before) || promptWaits(now) ? answered(was) : was;
	for (const [index, message] of lasting.entries()) {
		const after = is[index];
		assert(after, `the request lacks message ${index} of the last`);
		const isLast = was.slice(index + 1).every(isImageCarrier);
		const hasGrown = isLast && after.role === message.role && after.text.startsWith(message.text);
		if (isDeepStrictEqual(after, message) || hasGrown) continue;
		if ((index === 0 && wasRefitted) || (wasShortened && isShortened(after) && !isShortened(message))) {
			hasChanged = true;
		} else if (hasChanged && message.role === "assistant") {
			assert.deepEqual(spoken(after), spoken(message), "a response changed in more than its signatures");
		} else if (hasChanged && message.role === "tool") {
			assert.equal(after.text, message.text, "a result changed in more than its call's id");
		} else {
			assert.deepEqual(after, message, "the request does not extend the last");
		}
	}
	return true;
}
