/** A list to pick from and a text to read, and the frame that makes a dialog look like Pi's own. */

import {
	DynamicBorder,
	type ExtensionContext,
	getSelectListTheme,
	type KeybindingsManager,
	type Theme,
} from "@earendil-works/pi-coding-agent";
import {
	type Component,
	type Keybinding,
	type SelectItem,
	SelectList,
	Text,
	truncateToWidth,
} from "@earendil-works/pi-tui";

/** The rows of the terminal that the frame, Pi's footer and the price of a cold cache take. */
export const CHROME_ROWS = 12;
export const LEAST_ROWS = 3;
const LIST_ROWS = 12;
const LINES_BEFORE_MATCH = 2;
const KEY_SIGNS: Record<string, string> = { up: "↑", down: "↓", left: "←", right: "→" };

export function frame(theme: Theme, width: number, title: string, body: readonly string[], hints: string): string[] {
	const border = new DynamicBorder((text) => theme.fg("border", text)).render(width);
	const line = (text: string): string => truncateToWidth(` ${text}`, width, "…");
	return [...border, line(theme.fg("accent", theme.bold(title))), "", ...body, "", line(hints), ...border];
}

/** Each action has Pi's bindings, or the name of a key of our own. */
export function hints(theme: Theme, keys: KeybindingsManager, actions: [Keybinding[] | string, string][]): string {
	const hint = ([bindings, action]: [Keybinding[] | string, string]): string => {
		const names = typeof bindings === "string" ? [bindings] : bindings.map((binding) => keys.getKeys(binding)[0] ?? "");
		return `${theme.fg("dim", names.map((name) => KEY_SIGNS[name] ?? name).join("/"))} ${theme.fg("muted", action)}`;
	};
	return actions.map(hint).join("  ");
}

/** The part of a long text that is in view. */
export class Scroller {
	top: number | undefined;
	/** Which lines are in view, if not all are. */
	position = "";
	readonly #keys: KeybindingsManager;
	#height = 0;

	constructor(keys: KeybindingsManager) {
		this.#keys = keys;
	}

	/** The first view is at the first line that has `find`. */
	show(lines: readonly string[], height: number, find?: string): string[] {
		this.#height = height;
		this.top ??= find ? findLine(lines, find) - LINES_BEFORE_MATCH : 0;
		this.top = Math.max(0, Math.min(this.top, lines.length - height));
		const shown = lines.slice(this.top, this.top + height);
		const isPart = shown.length < lines.length;
		this.position = isPart ? ` · ${this.top + 1}–${this.top + shown.length} of ${lines.length}` : "";
		return shown;
	}

	handleInput(data: string): void {
		const steps = { up: -1, down: 1, pageUp: -this.#height, pageDown: this.#height };
		for (const [key, step] of Object.entries(steps)) {
			if (this.#keys.matches(data, `tui.select.${key as keyof typeof steps}`)) this.top = (this.top ?? 0) + step;
		}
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

/** Resolves to the index of the item, or to undefined if the person leaves. */
export function pick(
	ctx: ExtensionContext,
	title: string,
	items: Omit<SelectItem, "value">[],
	start: number,
	whatEnterDoes: string,
): Promise<number | undefined> {
	return ctx.ui.custom((tui, theme, keys, done): Component => {
		const list = new SelectList(
			items.map((item, index) => ({ ...item, value: String(index) })),
			Math.max(LEAST_ROWS, Math.min(LIST_ROWS, tui.terminal.rows - CHROME_ROWS)),
			getSelectListTheme(),
			{ minPrimaryColumnWidth: 12, maxPrimaryColumnWidth: 40 },
		);
		list.setSelectedIndex(start);
		list.onSelect = (item) => done(Number(item.value));
		list.onCancel = () => done(undefined);
		const help = hints(theme, keys, [
			[["tui.select.up", "tui.select.down"], "navigate"],
			[["tui.select.confirm"], whatEnterDoes],
			[["tui.select.cancel"], "close"],
		]);
		return {
			render: (width) => frame(theme, width, title, list.render(width), help),
			handleInput: (data) => list.handleInput(data),
			invalidate: () => list.invalidate(),
		};
	});
}

export interface Reading {
	title: string;
	text: string;
	/** What the confirm key does, if anything. */
	action?: string;
}

/** Resolves to whether the person chose the action. */
export function read(ctx: ExtensionContext, { title, text, action }: Reading): Promise<boolean> {
	return ctx.ui.custom((tui, theme, keys, done) => {
		const body = new Text(text, 1, 0);
		const scroller = new Scroller(keys);
		const help = hints(theme, keys, [
			[["tui.select.up", "tui.select.down"], "scroll"],
			[["tui.select.pageUp", "tui.select.pageDown"], "page"],
			...(action ? [[["tui.select.confirm"], action] satisfies [Keybinding[], string]] : []),
			[["tui.select.cancel"], "close"],
		]);
		return {
			capturesViewportInput: true,
			render(width: number): string[] {
				const shown = scroller.show(body.render(width), Math.max(LEAST_ROWS, tui.terminal.rows - CHROME_ROWS));
				return frame(theme, width, title + scroller.position, shown, help);
			},
			handleInput(data: string): void {
				scroller.handleInput(data);
				if (keys.matches(data, "tui.select.cancel")) done(false);
				if (action && keys.matches(data, "tui.select.confirm")) done(true);
			},
			invalidate: () => body.invalidate(),
		};
	});
}
