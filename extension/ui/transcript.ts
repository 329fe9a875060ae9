/** What stays in the transcript, which Pi clears at a rollover: the rollover's row with the last exchange, and pins. */

import { getMarkdownTheme, type Theme, UserMessageComponent } from "@earendil-works/pi-coding-agent";
import { type Component, Container, Markdown, Spacer, Text } from "@earendil-works/pi-tui";
import type { SessionBridge } from "../bridge.ts";
import type { Receipt, ReceiptRow } from "../generated/core.ts";
import { paint } from "./lines.ts";

const RECEIPT = "pi-rollover:receipt";
const PIN = "pi-rollover:pin";

export function registerTranscript(bridge: SessionBridge): void {
	bridge.pi.registerEntryRenderer<Receipt>(RECEIPT, ({ data }, { expanded }, theme) => {
		// Pi calls this while the core is still storing the entry, so the core is asked only when the row is drawn.
		let row: Component | undefined;
		const render = (width: number): readonly string[] => {
			if (!row && data && bridge.isLive()) {
				const described = bridge.guard(bridge.ctx, () => bridge.call("receipt_row", data));
				row = described ? drawReceipt(described, expanded, theme) : new Container();
			}
			return row?.render(width) ?? [];
		};
		return { render, invalidate: () => row?.invalidate() };
	});

	bridge.pi.registerMessageRenderer(PIN, ({ content }, _options, theme) => {
		const text =
			typeof content === "string" ? content : content.map((block) => ("text" in block ? block.text : "")).join("");
		return new Text(paint(bridge.call("pin_row", text), theme), 1, 0);
	});

	// `/copy` looks only at the messages of the current window.
	bridge.onStart(() => {
		const earlierReply = (): string | undefined =>
			bridge.guard(bridge.ctx, () => bridge.call("last_reply", null)) ?? undefined;
		bridge.internals.offerEarlierReply(earlierReply);
	});
}

function drawReceipt({ lines, details, kept }: ReceiptRow, expanded: boolean, theme: Theme): Component {
	const row = new Container();
	const shown = lines.toSpliced(1, 0, ...(expanded ? details : []));
	row.addChild(new Text(shown.map((line) => paint(line, theme)).join("\n"), 1, 0));
	for (const { isReply, text } of kept) {
		row.addChild(new Spacer(1));
		row.addChild(isReply ? new Markdown(text, 1, 0, getMarkdownTheme()) : new UserMessageComponent(text));
	}
	return row;
}
