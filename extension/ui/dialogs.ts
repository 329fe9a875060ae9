/** The two dialogs of the commands, a list to pick from and a text to read, framed like Pi's own. */

import {
	DynamicBorder,
	type ExtensionContext,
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

/** Rows of the terminal that a dialog leaves to its frame and to Pi's footer. */
const CHROME_ROWS = 12;
const LIST_ROWS = 12;

function frame(theme: Theme, width: number, title: string, body: readonly string[], hints: string): string[] {
	const border = new DynamicBorder((text) => theme.fg("border", text)).render(width);
	const line = (text: string): string => truncateToWidth(` ${text}`, width, "…");
	return [...border, line(theme.fg("accent", theme.bold(title))), "", ...body, "", line(hints), ...border];
}

function hints(theme: Theme, keys: KeybindingsManager, actions: [Keybinding[], string][]): string {
	const hint = ([bindings, action]: [Keybinding[], string]): string =>
		`${theme.fg("dim", bindings.map((binding) => keys.getKeys(binding)[0]).join("/"))} ${theme.fg("muted", action)}`;
	return actions.map(hint).join("  ");
}

/** Resolves to the index of the item, or to undefined if the person leaves. */
export function pick(
	ctx: ExtensionContext,
	title: string,
	items: Omit<SelectItem, "value">[],
	start: number,
): Promise<number | undefined> {
	return ctx.ui.custom((tui, theme, keys, done): Component => {
		const list = new SelectList(
			items.map((item, index) => ({ ...item, value: String(index) })),
			Math.max(3, Math.min(LIST_ROWS, tui.terminal.rows - CHROME_ROWS)),
			{
				selectedPrefix: (text) => theme.fg("accent", text),
				selectedText: (text) => theme.fg("accent", text),
				description: (text) => theme.fg("muted", text),
				scrollInfo: (text) => theme.fg("dim", text),
				noMatch: (text) => theme.fg("muted", text),
			},
			{ minPrimaryColumnWidth: 12, maxPrimaryColumnWidth: 40 },
		);
		list.setSelectedIndex(start);
		list.onSelect = (item) => done(Number(item.value));
		list.onCancel = () => done(undefined);
		const help = hints(theme, keys, [
			[["tui.select.up", "tui.select.down"], "navigate"],
			[["tui.select.confirm"], "read"],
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
	/** The view opens at the first line that has this text. */
	find?: string;
}

/** Resolves to whether the person chose the action. */
export function read(ctx: ExtensionContext, { title, text, action, find }: Reading): Promise<boolean> {
	return ctx.ui.custom((tui, theme, keys, done) => {
		const body = new Text(text, 1, 0);
		const height = (): number => Math.max(3, tui.terminal.rows - CHROME_ROWS);
		let top: number | undefined;
		const help = hints(theme, keys, [
			[["tui.select.up", "tui.select.down"], "scroll"],
			[["tui.select.pageUp", "tui.select.pageDown"], "page"],
			...(action ? [[["tui.select.confirm"], action] satisfies [Keybinding[], string]] : []),
			[["tui.select.cancel"], "close"],
		]);
		return {
			capturesViewportInput: true,
			render(width: number): string[] {
				const lines = body.render(width);
				top ??= find ? lines.findIndex((line) => line.toLowerCase().includes(find.toLowerCase())) - 2 : 0;
				top = Math.max(0, Math.min(top, lines.length - height()));
				const shown = lines.slice(top, top + height());
				const place = shown.length < lines.length ? `  ${top + 1}–${top + shown.length} of ${lines.length}` : "";
				return frame(theme, width, title, shown, help + theme.fg("dim", place));
			},
			handleInput(data: string): void {
				const steps = { up: -1, down: 1, pageUp: -height(), pageDown: height() };
				for (const [key, step] of Object.entries(steps)) {
					if (keys.matches(data, `tui.select.${key as keyof typeof steps}`)) top = (top ?? 0) + step;
				}
				if (keys.matches(data, "tui.select.cancel")) done(false);
				if (action && keys.matches(data, "tui.select.confirm")) done(true);
			},
			invalidate: () => body.invalidate(),
		};
	});
}
