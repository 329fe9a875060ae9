/** `node demo/picture.mjs`: draws docs/windows.svg from the real screen of `/windows`, after a scripted night. Needs tmux. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openCli } from "../harness/cli.mjs";
import { ROOT } from "../harness/host.mjs";
import { openTui } from "../harness/tui.mjs";
import { night, PRICES, TASK } from "./night.mjs";

const COLUMNS = 100;
const CELL = { width: 8.4, height: 19 };
const MARGIN = 16;
const BACKGROUND = "#1b1d22";
const FOREGROUND = "#d7dae0";
/** The script is over in seconds, so its entries are dated as if the work had begun in the evening. */
const EVENING = new Date(Date.now() - 86_400_000).setUTCHours(22, 5, 0, 0);
const MILLIS_PER_TOKEN = 14;

/** The runs of one style in a line that tmux captured, each with its first column. `style` carries over. */
function* runs(line, style) {
	let column = 0;
	for (const [index, piece] of line.split("\x1b[").entries()) {
		const [, codes, text] = index === 0 ? ["", undefined, piece] : piece.match(/^([\d;]*)m(.*)$/);
		if (codes !== undefined) applyCodes(style, codes.split(";").map(Number));
		// Bars and words are placed apart, since a font may give them different widths.
		for (const run of text.matchAll(/[▰▱]|─+|[^▰▱─ ]+(?: [^▰▱─ ]+)*/g)) {
			yield { ...style, text: run[0], column: column + run.index };
		}
		column += text.length;
	}
}

function applyCodes(style, codes) {
	while (codes.length > 0) {
		const code = codes.shift();
		if (code === 0 || code === 39) style.colour = FOREGROUND;
		if (code === 0 || code === 22) style.isBold = false;
		if (code === 1) style.isBold = true;
		if (code === 38 || code === 48) {
			if (codes.shift() !== 2) throw new Error("Pi did not draw in true colour.");
			const colour = `rgb(${codes.splice(0, 3)})`;
			if (code === 38) style.colour = colour;
		}
	}
}

function draw({ text, column, colour, isBold }, row) {
	const x = MARGIN + column * CELL.width;
	const y = MARGIN + row * CELL.height;
	const width = (text.length * CELL.width).toFixed(1);
	if (text.startsWith("─")) return `<rect x="${x}" y="${y + 9}" width="${width}" height="1" fill="${colour}"/>`;
	if (text === "▰" || text === "▱") {
		const fill = text === "▰" ? colour : "none";
		return `<path d="M${(x + 2).toFixed(1)} ${y + 6}h6l-2 7h-6z" fill="${fill}" stroke="${colour}" stroke-width=".7"/>`;
	}
	const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
	const weight = isBold ? ' font-weight="bold"' : "";
	return `<text x="${x.toFixed(1)}" y="${y + 14}" textLength="${width}" fill="${colour}"${weight}>${escaped}</text>`;
}

/** The dialog, from border to border. */
function toSvg(screen) {
	const style = { colour: FOREGROUND, isBold: false };
	const all = screen.split("\n").map((line) => [...runs(line, style)]);
	const borders = all.flatMap((line, row) => (line[0]?.text.startsWith("──") ? row : []));
	const lines = all.slice(borders.at(-2), borders.at(-1) + 1);
	const width = COLUMNS * CELL.width + 2 * MARGIN;
	const height = lines.length * CELL.height + 2 * MARGIN;
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-size="14" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">`,
		"<title>/windows after a scripted run of ten windows</title>",
		`<rect width="${width}" height="${height}" rx="8" fill="${BACKGROUND}"/>`,
		...lines.flatMap((line, row) => line.map((run) => draw(run, row))),
		"</svg>\n",
	].join("\n");
}

function spreadOverTheNight(cli) {
	let time = EVENING;
	const lines = cli.entries().map((entry) => {
		time += (entry.message?.usage?.totalTokens ?? 0) * MILLIS_PER_TOKEN;
		return `${JSON.stringify({ ...entry, timestamp: new Date(time) })}\n`;
	});
	writeFileSync(cli.files()[0], lines.join(""));
}

const cli = await openCli({ window: 128_000, main: { cost: PRICES }, settings: { theme: "dark" } });
Object.assign(cli.env, { TZ: "UTC", COLORTERM: "truecolor" });
let tui;
try {
	const { code, stderr } = await cli.run(["-p", TASK], ...night());
	if (code !== 0) throw new Error(stderr);
	spreadOverTheNight(cli);
	tui = openTui(cli, { columns: COLUMNS, rows: 31, args: ["--continue"] });
	await tui.until(/w10 [▰▱]/);
	tui.submit("/windows");
	await tui.until(/◉ Report/);
	tui.keys(...Array(5).fill("Up"));
	await tui.until(/→ w5 /);
	writeFileSync(join(ROOT, "docs/windows.svg"), toSvg(tui.screen("-e")));
} finally {
	tui?.close();
	await cli.close();
}
