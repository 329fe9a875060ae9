/** Keeps what was forgotten or edited out of what Pi hands to a summariser. Pi's own objects are changed in place. */

import type {
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeTreeEvent,
} from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import { keyOf } from "./request.ts";

export function prepareCompaction(
	bridge: SessionBridge,
	{ preparation }: SessionBeforeCompactEvent,
	ctx: ExtensionContext,
): void {
	const messages = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages];
	const input = bridge.guard(ctx, () => bridge.call("compaction_input", messages.map(keyOf)));
	if (!input) return;
	const withheld = new Set(messages.filter((_, index) => input.isWithheld[index]));
	preparation.messagesToSummarize = preparation.messagesToSummarize.filter((message) => !withheld.has(message));
	preparation.turnPrefixMessages = preparation.turnPrefixMessages.filter((message) => !withheld.has(message));
	preparation.previousSummary = input.previousSummary ?? preparation.previousSummary;
}

export function prepareBranchSummary(
	bridge: SessionBridge,
	{ preparation }: SessionBeforeTreeEvent,
	ctx: ExtensionContext,
): void {
	if (!preparation.userWantsSummary) return;
	// Pi summarises this very array.
	const entries = preparation.entriesToSummarize;
	const ids = entries.map(({ id }) => id);
	const withheld = new Set(bridge.guard(ctx, () => bridge.call("withheld_from_branch_summary", ids)));
	for (let at = entries.length - 1; at >= 0; at--) {
		if (withheld.has(ids[at] as string)) entries.splice(at, 1);
	}
}
