/** History keeps what we shorten, but not what another extension then takes out of our excerpt. */

import { expect, test } from "vitest";
import { emit, startPi, text, write } from "../../harness/pi.mjs";

/** Has a result jump past the fence. `meanwhile` gets our edit of it, before the checkpoint is saved. */
async function readAfterExcerpt(meanwhile) {
	const pi = await startPi({ window: 32_000 });
	let edit;
	const checkpoint = () => {
		edit = pi.branch().findLast((entry) => entry.type === "context_edit");
		meanwhile(pi, edit);
		return write("plan.md", "Saved.");
	};
	const requests = await pi.prompt("Goal.", emit(40_000, "secret"), checkpoint, "Done.");
	expect(text(requests[1])).toContain("Shortened to fit");
	return pi.call("history_read_item", { window_id: "w1", item_id: edit.targetId });
}

test("history has the whole of a result that we shortened", async () => {
	const read = await readAfterExcerpt(() => {});
	expect(read.total_chars).toBeGreaterThan(100_000);
});

test("another extension's redaction of our excerpt holds in history", async () => {
	const read = await readAfterExcerpt((pi, { targetId, replacement }) => {
		const redacted = JSON.parse(JSON.stringify(replacement).replaceAll("secret", "******"));
		pi.session.sessionManager.appendContextEdit(targetId, redacted);
	});
	expect(read.text).toContain("****** begins");
	expect(read.text).not.toContain("secret");
});
