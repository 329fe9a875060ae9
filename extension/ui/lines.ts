/** The core's lines and screens as text. */

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Screen, Span } from "../generated/core.ts";

const TIME_COLUMNS = "Jan 01 00:00".length;
/** An older time shows its year in place of the hour, as `ls` does. */
const HALF_YEAR_MILLIS = 182 * 86_400_000;

/** In the local time zone. `Intl` would load locale data, and its widths vary. */
function localTime(millis: number | null): string {
	const time = new Date(millis ?? Number.NaN);
	if (Number.isNaN(time.getTime())) return "".padEnd(TIME_COLUMNS);
	const [, month, day, year] = time.toDateString().split(" ");
	const isOld = Date.now() - time.getTime() > HALF_YEAR_MILLIS;
	return `${month} ${day} ${isOld ? ` ${year}` : time.toTimeString().slice(0, "00:00".length)}`;
}

/** With no theme, the text is plain. */
export function paint(line: Span[], theme?: Theme): string {
	const painted = line.map((span) => {
		const { tone, text } = "time" in span ? { tone: "muted" as const, text: localTime(span.time) } : span;
		if (!theme || tone === "plain") return text;
		return tone === "bold" ? theme.bold(text) : theme.fg(tone, text);
	});
	return painted.join("");
}

export function plainText({ title, facts, content, hints }: Screen): string {
	const lines = content.kind === "page" && content.isDocument ? [] : [title, ...facts].map((line) => paint(line));
	if (content.kind === "page") {
		for (const line of content.lines) lines.push(paint(line));
	} else {
		if (content.rows.length === 0) lines.push(content.whenEmpty);
		for (const row of content.rows) lines.push(paint(row.line));
	}
	return [...lines, ...hints].join("\n");
}
