/** Statistics, and tables in Markdown. */

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (values) => sum(values) / values.length;

export function median(values) {
	const sorted = values.toSorted((a, b) => a - b);
	return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const whole = (value) => Math.round(value).toLocaleString("en");
export const figure = (value) => (Math.abs(value) >= 100 ? whole(value) : value.toFixed(Math.abs(value) >= 10 ? 1 : 2));
export const percent = (share) => `${(share * 100).toFixed(0)}%`;
/** What follows a figure that has a budget. */
export const verdict = (isWithin) => (isWithin ? "" : " **over**");

export function printTable(title, header, rows) {
	const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
	console.log(`${title}\n\n${lines.join("\n")}\n`);
}
