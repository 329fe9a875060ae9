/** The one screen of the TUI: tabs, a title, a list or a page, and the keys, in a frame like that of Pi's own lists. */

import {
	DynamicBorder,
	type ExtensionContext,
	type KeybindingsManager,
	type Theme,
} from "@earendil-works/pi-coding-agent";
import { type Component, type Focusable, type KeyId, matchesKey, Text, truncateToWidth } from "@earendil-works/pi-tui";
import type { Screen, ScreenAction, ScreenKey, Tab } from "../generated/core.ts";
import { ListBody, PageBody } from "./bodies.ts";
import { paint } from "./lines.ts";

const TABS: Tab[] = ["Report", "Context", "History", "Notes", "Status"];
/** The rows of the terminal that Pi keeps for its footer and for the price of a cold cache. */
const PI_ROWS = 5;
const MOST_ROWS = 32;
/** A lower screen has no empty lines between its parts. */
const ROWS_FOR_GAPS = 26;
const TITLE_ROWS = 3;
const LEAST_BODY_ROWS = 3;

/** A screen that is open, with the place in it. */
export interface OpenScreen {
	screen: Screen;
	body: ListBody | PageBody;
}

export function opened(screen: Screen, searching?: ListBody): OpenScreen {
	const { content } = screen;
	return { screen, body: content.kind === "list" ? new ListBody(content, searching?.input) : new PageBody(content) };
}

const keysOf = ({ screen, body }: OpenScreen): ScreenKey[] => [...body.keys, ...screen.keys];

/**
 * Shows the last screen of `trail` and follows the person's keys. Esc goes back along the trail, which outlasts the
 * dialog, so that it can reopen in the same place. Resolves to an action that leads to no screen, or to undefined at the end.
 */
export function browse(
	ctx: ExtensionContext,
	trail: OpenScreen[],
	load: (line: string) => Promise<Screen>,
): Promise<ScreenAction | undefined> {
	return ctx.ui.custom((tui, theme, bindings, done): Component & Focusable => {
		const current = (): OpenScreen => trail.at(-1) as OpenScreen;
		/** Keys that are pressed while a screen loads are meant for that screen, so they wait their turn. */
		let pressed = Promise.resolve();
		let isLoading = false;
		let error = "";

		/** Shows the screen of `line` after the first `kept` of the trail. */
		async function show(line: string, kept: number, searching?: ListBody): Promise<void> {
			isLoading = true;
			try {
				trail.splice(kept, trail.length, opened(await load(line), searching));
			} finally {
				isLoading = false;
			}
		}

		async function press(data: string): Promise<void> {
			const { screen, body } = current();
			const isPressed = ({ key }: ScreenKey): boolean =>
				key === "enter" ? bindings.matches(data, "tui.select.confirm") : matchesKey(data, key as KeyId);
			const action = keysOf(current()).find(isPressed)?.action;
			const tabStep = Number(matchesKey(data, "tab")) - Number(matchesKey(data, "shift+tab"));
			if (action?.kind === "open") return show(action.line, trail.length);
			if (action?.kind === "go") return show(action.line, trail.length - 1);
			if (action) return done(action);
			if (screen.tab && tabStep)
				return show(`/windows ${TABS.at((TABS.indexOf(screen.tab) + tabStep) % TABS.length)}`, 0);
			if (bindings.matches(data, "tui.select.cancel")) return trail.length > 1 ? void trail.pop() : done(undefined);
			const search = body.handleInput(data, bindings);
			if (search && body instanceof ListBody) await show(search, trail.length - 1, body);
		}

		return {
			capturesViewportInput: true,
			focused: false,
			render(width: number): string[] {
				const { body } = current();
				if (body instanceof ListBody) body.input.focused = this.focused;
				const height = Math.min(MOST_ROWS, tui.terminal.rows - PI_ROWS);
				const status = error ? theme.fg("error", error) : isLoading ? theme.fg("muted", "Loading…") : "";
				return draw(
					current(),
					status || keyHints(current(), trail.length > 1, theme, bindings),
					{ width, height },
					theme,
				);
			},
			handleInput(data: string): void {
				if (isLoading && bindings.matches(data, "tui.select.cancel")) done(undefined);
				error = "";
				pressed = pressed
					.then(() => press(data))
					.catch((cause: Error) => {
						error = cause.message.split("\n")[0] ?? "";
					})
					.then(() => tui.requestRender());
			},
			invalidate() {},
		};
	});
}

function keyHints(open: OpenScreen, canGoBack: boolean, theme: Theme, bindings: KeybindingsManager): string {
	const names: Record<string, string | undefined> = {
		enter: bindings.getKeys("tui.select.confirm")[0],
		escape: bindings.getKeys("tui.select.cancel")[0]?.replace("escape", "esc"),
		left: "←",
		right: "→",
	};
	const typing = open.body instanceof ListBody ? [{ key: "type", label: "to filter" }] : [];
	return [...typing, ...keysOf(open), { key: "escape", label: canGoBack ? "back" : "close" }]
		.map(({ key, label }) => `${theme.fg("dim", names[key] ?? key)} ${theme.fg("muted", label)}`)
		.join("  ");
}

/** Every screen has the same height, so that the tabs stay in their place. */
function draw(
	{ screen, body }: OpenScreen,
	lastLine: string,
	{ width, height }: { width: number; height: number },
	theme: Theme,
): string[] {
	const border = new DynamicBorder((text) => theme.fg("border", text)).render(width);
	const tabs = TABS.map((tab) => (tab === screen.tab ? theme.fg("accent", `◉ ${tab}`) : theme.fg("muted", `○ ${tab}`)));
	const gap = height >= ROWS_FOR_GAPS ? [""] : [];
	const above = [
		...border,
		...(screen.tab ? [` ${tabs.join("  ")}  ${theme.fg("dim", "tab")} ${theme.fg("muted", "next")}`, ...gap] : []),
		...new Text(paint(screen.title, theme), 1, 0).render(width).slice(0, TITLE_ROWS),
		...screen.facts.map((line) => ` ${paint(line, theme)}`),
		...gap,
	];
	const below = [...gap, ` ${lastLine}`, ...border];
	const room = Math.max(LEAST_BODY_ROWS, height - above.length - below.length);
	const middle = body.render(width, room, theme);
	const padding = Array<string>(Math.max(0, room - middle.length)).fill("");
	return [...above, ...middle, ...padding, ...below].map((line) => truncateToWidth(line, width, "…"));
}
