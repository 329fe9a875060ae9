/** Rows in the transcript: one quiet line for each of our tools. */

import { type EntryRenderOptions, keyHint, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text, truncateToWidth } from "@earendil-works/pi-tui";
import type { SessionBridge } from "../bridge.ts";
import type { ToolRow } from "../generated/core.ts";

/** Older versions of Pi give renderers no key hints. */
const expandHint = (hints: Partial<EntryRenderOptions>): string =>
	`(${(hints.keyHint ?? keyHint)("app.tools.expand", "to expand")})`;

const padding = (context: { outputPad?: number }): number => context.outputPad ?? 1;

export function toolRenderers(
	bridge: SessionBridge,
	name: string,
): Pick<ToolDefinition, "renderShell" | "renderCall" | "renderResult"> {
	return {
		// Pi's own shell pads a row to three lines.
		renderShell: "self",
		// The outcome belongs on the call's line, but is known only to `renderResult`, which leaves it in the row's state.
		renderCall(input, theme, context): Component {
			const { subject, options } = bridge.call("tool_row", { input: input ?? null });
			const call = [
				theme.fg("toolTitle", theme.bold(name)),
				subject && theme.fg("accent", subject),
				options && theme.fg("muted", options),
			];
			const render = (width: number): string[] => {
				const row: ToolRow | undefined = context.state.row;
				const hint = row?.body && !context.expanded ? ` ${expandHint(context)}` : "";
				const outcome = row?.outcome ? theme.fg("dim", `· ${row.outcome}`) + hint : "";
				const line = [...call, outcome].filter(Boolean).join(" ");
				return [truncateToWidth(" ".repeat(padding(context)) + line, width, "…")];
			};
			return { render, invalidate() {} };
		},
		renderResult({ content }, { expanded }, theme, context): Component {
			const result = content.find((block) => block.type === "text")?.text;
			const row = bridge.call("tool_row", { input: context.args ?? null, result });
			if (context.isError) return new Text(theme.fg("error", row.outcome), padding(context) + 2, 0);
			context.state.row = row;
			return expanded && row.body
				? new Text(theme.fg("toolOutput", row.body), padding(context) + 2, 0)
				: new Container();
		},
	};
}
