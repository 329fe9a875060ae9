/** The core's lines and screens as text. */

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Screen, Span } from "../generated/core.ts";

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const TIME_COLUMNS = "Jan 01 00:00".length;

/** In the local time zone. `Intl` would load locale data, and its widths vary. */
function localTime(millis: number | null): string {
	const time = new Date(millis ?? Number.NaN);
	if (Number.isNaN(time.getTime())) return "?".padEnd(TIME_COLUMNS);
	const [day, hours, minutes] = [time.getDate(), time.getHours(), time.getMinutes()].map((number) =>
		String(number).padStart(2, "0"),
	);
	return `${MONTHS[time.getMonth()]} ${day} ${hours}:${minutes}`;
}

/** With no theme, the text is plain. */
export function paint(line: Span[], theme?: Theme): string {
	const painted = line.map((span) => {
		const { tone, text } = "time" in span ? { tone: "muted" as const, text: localTime(span.time) } : span;
		return theme && tone !== "plain" ? theme.fg(tone, text) : text;
	});
	return painted.join("");
}

export function plainText({ title, content, footer, hints }: Screen): string {
	const lines = [paint(title)];
	if (content.kind === "page") {
		for (const line of content.lines) lines.push(paint(line));
	} else {
		if (content.heading) lines.push(content.heading);
		for (const { line, aside, details } of content.rows) {
			// The details say what the aside does, and more.
			const hasAside = aside.length > 0 && details.length === 0;
			lines.push(hasAside ? `${paint(line)}  (${paint(aside)})` : paint(line));
			for (const detail of details) lines.push(`    ${paint(detail)}`);
		}
	}
	return [...lines, ...footer.map((line) => paint(line)), ...hints].join("\n");
}
