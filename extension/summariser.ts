/**
 * Keeps what was forgotten or edited out of what Pi hands to a summariser, by changing Pi's own objects in place.
 * Both functions return whether the summary may be made.
 */

import type {
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeTreeEvent,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { Message } from "./internals/index.ts";
import { hasForgottenItems, keyOf } from "./messages.ts";

const ONLY_A_COPY = "This version of Pi shows us only a copy of what it summarises.";

export function prepareCompaction(
	bridge: SessionBridge,
	{ preparation }: SessionBeforeCompactEvent,
	ctx: ExtensionContext,
): boolean {
	return withhold(bridge, ctx, () => {
		const messages = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages];
		const input = bridge.call("compaction_input", messages.map(keyOf));
		const withheld = new Set(input.forgotten.map((at) => messages[at]));
		const isAllowed = (message: Message): boolean => !withheld.has(message);
		preparation.messagesToSummarize = preparation.messagesToSummarize.filter(isAllowed);
		preparation.turnPrefixMessages = preparation.turnPrefixMessages.filter(isAllowed);
		preparation.previousSummary = input.previousSummary ?? preparation.previousSummary;
		return messages;
	});
}

export function prepareBranchSummary(
	bridge: SessionBridge,
	{ preparation }: SessionBeforeTreeEvent,
	ctx: ExtensionContext,
): boolean {
	if (!preparation.userWantsSummary) return true;
	return withhold(bridge, ctx, () => {
		// Pi summarises this very array.
		const shown = preparation.entriesToSummarize;
		const ids = shown.map(({ id }) => id);
		const withheld = new Set(bridge.call("withheld_from_branch_summary", ids));
		const entries = shown.splice(0);
		for (const entry of entries) if (!withheld.has(entry.id)) shown.push(entry);
		return entries;
	});
}

/** Runs `takeOut`, which returns the objects that Pi showed. After a fault, a summary is safe if nothing is forgotten. */
function withhold(bridge: SessionBridge, ctx: ExtensionContext, takeOut: () => object[]): boolean {
	try {
		bridge.enter(ctx);
		const shown = new Set(takeOut());
		if (shown.size > 0 && hasForgottenItems(ctx) && !isFromSession(shown, ctx)) throw new Error(ONLY_A_COPY);
		return true;
	} catch (error) {
		const isSafe = !hasForgottenItems(ctx);
		const cancelled = `No summary is made, since it might hold a forgotten text. ${(error as Error).message}`;
		bridge.reportFault(ctx, isSafe ? error : new Error(cancelled));
		return isSafe;
	}
}

/** Whether any of these is an entry or a message that the session itself holds, and not a copy of one. */
function isFromSession(objects: Set<object>, ctx: ExtensionContext): boolean {
	const entries = ctx.sessionManager.getBranch();
	return entries.some((entry) => objects.has(entry) || (entry.type === "message" && objects.has(entry.message)));
}
