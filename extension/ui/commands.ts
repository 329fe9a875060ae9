/** Carries out a command line: on the screen in the TUI, as plain text elsewhere, or as one line of JSON. */

import { copyToClipboard, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import { dispatch } from "../effects.ts";
import type { Screen, ScreenAction } from "../generated/core.ts";
import { answer, jsonLine } from "./answer.ts";
import { edit, editNote, forget, pin } from "./changes.ts";
import { plainText } from "./lines.ts";
import { recall } from "./recall.ts";
import { browse, opened } from "./screen.ts";

const RUNTIME = process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`;
const PLATFORM = `${process.platform} ${process.arch} · ${RUNTIME}`;

/** `takenNames` are our short commands that something else has. An error is the command's answer. */
export async function runCommand(
	bridge: SessionBridge,
	ctx: ExtensionContext,
	line: string,
	takenNames: string[],
): Promise<void> {
	const installation = { piVersion: VERSION, platform: PLATFORM, takenNames };
	const load = (line: string): Promise<Screen> =>
		bridge.ask("screen", { line, isWorking: !ctx.isIdle(), installation });

	/** Resolves to an answer, to a screen to show, or to undefined if the person has thought better of it. */
	async function carryOut(action: ScreenAction): Promise<string | Screen | undefined> {
		switch (action.kind) {
			case "open":
			case "go":
				return load(action.line);
			case "say":
				return action.text;
			case "pin":
				if (action.text) return pin(bridge, ctx, action.text);
				return edit(ctx, "Pin an instruction for every window", "", (typed) =>
					typed.trim() ? pin(bridge, ctx, typed.trim()) : undefined,
				);
			case "forget":
				return forget(bridge, ctx, action);
			case "edit":
				return editNote(bridge, ctx, action);
			case "recall":
				return recall(bridge, ctx, action.id);
			case "copy": {
				const text = plainText(await load(action.line));
				// Without a clipboard, the text can still be selected in the transcript.
				return copyToClipboard(text).then(
					() => "Copied to the clipboard.",
					() => text,
				);
			}
			case "rollover": {
				const { instructions, now } = action;
				await dispatch(bridge, { event: "rollover_command", instructions, working: !ctx.isIdle(), now }, { ctx });
				return "";
			}
		}
	}

	/** A change that is made closes the screen, so that its answer is in view. One that is not leads back to it. */
	async function show(first: Screen): Promise<string> {
		const trail = [opened(first)];
		for (;;) {
			const action = await browse(ctx, trail, load);
			const result = action ? await carryOut(action) : "";
			if (typeof result === "string") return result;
		}
	}

	const { json, action } = bridge.call("invocation", line);
	try {
		bridge.enter(ctx);
		bridge.configure();
		let result = (await carryOut(action)) ?? "";
		if (json) return answer(ctx, jsonLine(typeof result === "string" ? { message: result } : result.data), true);
		if (typeof result !== "string") result = ctx.mode === "tui" ? await show(result) : plainText(result);
		if (result) answer(ctx, result);
	} catch (error) {
		const { message } = error as Error;
		if (json) answer(ctx, jsonLine({ error: message }), true);
		else tell(ctx, { level: "error", text: `pi-rollover: ${message}` });
	}
}
