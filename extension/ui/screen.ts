/** One of the core's screens as a dialog: a list or a page, with its keys. */

import { type ExtensionContext, getSelectListTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { type KeyId, matchesKey, SelectList, Text, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import type { ListRow, Screen, ScreenAction, ScreenContent, ScreenKey } from "../generated/core.ts";
import { CHROME_ROWS, frame, hints, LEAST_ROWS, Scroller } from "./dialogs.ts";
import { paint } from "./lines.ts";

/** A terminal with fewer rows shows no footer under a longer list. */
const ROWS_FOR_FOOTER = 30;
/** A list shows its last column if that leaves the rest this many. */
const COLUMNS_BESIDE_ASIDE = 84;

/** The selected row of a list, or the top line of a page. It outlasts the dialog, which can then reopen there. */
export interface Place {
	at?: number;
}

interface Body {
	render(width: number, height: number): string[];
	handleInput(data: string): void;
	/** The keys that depend on the place. */
	keys(): ScreenKey[];
	/** Where the view is, if it does not show everything. */
	position(): string;
}

type List = Extract<ScreenContent, { kind: "list" }>;
type Page = Extract<ScreenContent, { kind: "page" }>;

function listBody({ heading, rows, selected }: List, place: Place, theme: Theme): Body {
	place.at = Math.max(0, Math.min(place.at ?? selected, rows.length - 1));
	const items = rows.map((_, index) => ({ value: String(index), label: "" }));
	const asideColumns = Math.max(0, ...rows.map((row) => visibleWidth(paint(row.aside))));
	const detailRows = Math.max(0, ...rows.map((row) => row.details.length));
	let list: SelectList | undefined;

	function rowText(row: ListRow, width: number, isSelected: boolean): string {
		// The selected row takes one colour from the list.
		const colours = isSelected ? undefined : theme;
		const hasAside = asideColumns > 0 && width - asideColumns >= COLUMNS_BESIDE_ASIDE;
		const text = truncateToWidth(paint(row.line, colours), hasAside ? width - asideColumns - 2 : width, "…", hasAside);
		const whole = hasAside ? `${text}  ${paint(row.aside, colours)}` : text;
		// A cut resets the colour.
		return isSelected ? whole.replaceAll("\x1b[0m", "") : whole;
	}

	return {
		render(width, height) {
			if (rows.length === 0) return [];
			const above = heading ? [truncateToWidth(theme.fg("dim", `  ${heading}`), width)] : [];
			const details = rows[place.at ?? 0]?.details ?? [];
			const below = Array.from({ length: detailRows }, (_, index) =>
				truncateToWidth(`  ${paint(details[index] ?? [], theme)}`, width, "…"),
			);
			if (detailRows > 0) below.unshift("");
			const room = height - above.length - below.length;
			// A list that scrolls adds a line that says where it is.
			list = new SelectList(items, Math.max(LEAST_ROWS, rows.length > room ? room - 1 : room), getSelectListTheme(), {
				truncatePrimary: ({ item, maxWidth, isSelected }) =>
					rowText(rows[Number(item.value)] as ListRow, maxWidth, isSelected),
			});
			list.setSelectedIndex(place.at ?? 0);
			list.onSelectionChange = (item) => {
				place.at = Number(item.value);
			};
			return [...above, ...list.render(width), ...below];
		},
		handleInput: (data) => list?.handleInput(data),
		keys: () => rows[place.at ?? 0]?.keys ?? [],
		position: () => "",
	};
}

function pageBody({ lines, find }: Page, place: Place, theme: Theme, scroller: Scroller): Body {
	const text = new Text(lines.map((line) => paint(line, theme)).join("\n"), 1, 0);
	scroller.top = place.at;
	return {
		render: (width, height) => scroller.show(text.render(width), height, find ?? undefined),
		handleInput(data) {
			scroller.handleInput(data);
			place.at = scroller.top;
		},
		keys: () => [],
		position: () => scroller.position,
	};
}

/** Resolves to the action of the key that was pressed, or to undefined if the person leaves. */
export function showScreen(ctx: ExtensionContext, screen: Screen, place: Place): Promise<ScreenAction | undefined> {
	const { content } = screen;
	return ctx.ui.custom((tui, theme, bindings, done) => {
		const body =
			content.kind === "list"
				? listBody(content, place, theme)
				: pageBody(content, place, theme, new Scroller(bindings));
		const footer = new Text(screen.footer.map((line) => paint(line, theme)).join("\n"), 1, 0);
		const keys = (): ScreenKey[] => [...body.keys(), ...screen.keys];
		const isPressed = (data: string, { key }: ScreenKey): boolean =>
			key === "enter" ? bindings.matches(data, "tui.select.confirm") : matchesKey(data, key as KeyId);
		return {
			capturesViewportInput: true,
			render(width: number): string[] {
				const isCramped =
					tui.terminal.rows < ROWS_FOR_FOOTER && content.kind === "list" && content.rows.length > LEAST_ROWS;
				const below = screen.footer.length > 0 && !isCramped ? ["", ...footer.render(width)] : [];
				const lines = body.render(width, Math.max(LEAST_ROWS, tui.terminal.rows - CHROME_ROWS - below.length));
				const help = hints(theme, bindings, [
					[["tui.select.up", "tui.select.down"], content.kind === "list" ? "move" : "scroll"],
					...keys().map(({ key, label }): Parameters<typeof hints>[2][number] => [
						key === "enter" ? ["tui.select.confirm"] : key,
						label,
					]),
					[["tui.select.cancel"], "close"],
				]);
				const title = paint(screen.title) + body.position();
				return frame(theme, width, title, lines.length > 0 ? [...lines, ...below] : below.slice(1), help);
			},
			handleInput(data: string): void {
				const pressed = keys().find((key) => isPressed(data, key));
				if (pressed) done(pressed.action);
				else if (bindings.matches(data, "tui.select.cancel")) done(undefined);
				else body.handleInput(data);
			},
			invalidate: () => footer.invalidate(),
		};
	});
}
