/** The two things that a screen can hold: a list that filters as you type, and a page that scrolls. */

import { getSelectListTheme, type KeybindingsManager, type Theme } from "@earendil-works/pi-coding-agent";
import { Input, SelectList, Text, truncateToWidth } from "@earendil-works/pi-tui";
import type { ListRow, ScreenKey, ScreenList, ScreenPage } from "../generated/core.ts";
import { paint } from "./lines.ts";

const LINES_BEFORE_MATCH = 2;

/** How far a key moves the selection or the page, if it does. */
function stepOf(data: string, bindings: KeybindingsManager, pageRows: number): number | undefined {
	const steps = { up: -1, down: 1, pageUp: -pageRows, pageDown: pageRows };
	return Object.entries(steps).find(([key]) => bindings.matches(data, `tui.select.${key as keyof typeof steps}`))?.[1];
}

export class ListBody {
	readonly input = new Input();
	readonly #list: ScreenList;
	#rows: ListRow[];
	#selected: number;
	#pageRows = 1;

	constructor(list: ScreenList, input?: Input) {
		this.#list = list;
		this.#rows = list.rows;
		this.#selected = list.selected;
		if (input) this.input = input;
		else if (list.search?.text) this.input.handleInput(`\x1b[200~${list.search.text}\x1b[201~`);
	}

	get keys(): ScreenKey[] {
		return this.#rows[this.#selected]?.keys ?? [];
	}

	/** Returns the command line that searches for what has been typed, if the rows must come from the core. */
	handleInput(data: string, bindings: KeybindingsManager): string | undefined {
		const step = stepOf(data, bindings, this.#pageRows);
		if (step !== undefined) {
			const [next, count] = [this.#selected + step, Math.max(1, this.#rows.length)];
			this.#selected = Math.abs(step) === 1 ? (next + count) % count : Math.max(0, Math.min(next, count - 1));
			return undefined;
		}
		const before = this.input.getValue();
		this.input.handleInput(data);
		const typed = this.input.getValue();
		if (typed === before) return undefined;
		if (this.#list.search) return `${this.#list.search.command} -- ${typed}`;
		const words = typed.toLowerCase().split(/\s+/);
		this.#rows = this.#list.rows.filter(({ line, wholeText }) => {
			const text = `${paint(line)} ${wholeText}`.toLowerCase();
			return words.every((word) => text.includes(word));
		});
		this.#selected = typed ? 0 : this.#list.selected;
		return undefined;
	}

	render(width: number, height: number, theme: Theme): string[] {
		const filter = this.input.render(width);
		if (this.#rows.length === 0) {
			const why = this.#list.rows.length === 0 ? this.#list.whenEmpty : "Nothing matches that.";
			return [...filter, ...new Text(theme.fg("muted", why), 2, 0).render(width)];
		}
		const room = height - filter.length;
		// A list that scrolls adds a line that says where it is.
		this.#pageRows = Math.max(1, this.#rows.length > room ? room - 1 : room);
		const items = this.#rows.map((_, index) => ({ value: String(index), label: "" }));
		const list = new SelectList(items, this.#pageRows, getSelectListTheme(), {
			truncatePrimary: ({ item, maxWidth, isSelected }) => {
				// The selected row takes one colour from the list, which the reset after a cut would end.
				const text = paint(this.#rows[Number(item.value)]?.line ?? [], isSelected ? undefined : theme);
				const cut = truncateToWidth(text, maxWidth, "…");
				return isSelected ? cut.replaceAll("\x1b[0m", "") : cut;
			},
		});
		list.setSelectedIndex(this.#selected);
		return [...filter, ...list.render(width)];
	}
}

export class PageBody {
	readonly keys: ScreenKey[] = [];
	readonly #page: ScreenPage;
	#text: Text | undefined;
	#top: number | undefined;
	#pageRows = 1;

	constructor(page: ScreenPage) {
		this.#page = page;
	}

	handleInput(data: string, bindings: KeybindingsManager): undefined {
		this.#top = (this.#top ?? 0) + (stepOf(data, bindings, this.#pageRows) ?? 0);
	}

	render(width: number, height: number, theme: Theme): string[] {
		this.#text ??= new Text(this.#page.lines.map((line) => paint(line, theme)).join("\n"), 1, 0);
		const lines = this.#text.render(width);
		if (lines.length <= height) return [...lines];
		this.#pageRows = Math.max(1, height - 1);
		this.#top ??= this.#page.find ? findLine(lines, this.#page.find) - LINES_BEFORE_MATCH : 0;
		this.#top = Math.max(0, Math.min(this.#top, lines.length - this.#pageRows));
		const end = this.#top + this.#pageRows;
		return [...lines.slice(this.#top, end), theme.fg("muted", `  (${this.#top + 1}–${end}/${lines.length})`)];
	}
}

/** A match may be wrapped onto the next line, so white space is left out of the comparison. */
function findLine(lines: readonly string[], text: string): number {
	const squeeze = (line = ""): string => line.replace(/\s+/g, "").toLowerCase();
	const wanted = squeeze(text);
	return lines.findIndex((line, index) => {
		const own = squeeze(line);
		const start = (own + squeeze(lines[index + 1])).indexOf(wanted);
		return start >= 0 && start < own.length;
	});
}
