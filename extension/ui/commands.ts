/** Carries out a command line: on the screen in the TUI, as plain text elsewhere, or as one line of JSON. */

import { type ExtensionContext as Context, copyToClipboard, VERSION } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import { dispatch } from "../effects.ts";
import type { CommandJob, Screen } from "../generated/core.ts";
import { answer, jsonLine } from "./answer.ts";
import { askToForget, edit, editNote, forget, pin } from "./changes.ts";
import { plainText } from "./lines.ts";
import { recall } from "./recall.ts";
import { browse, type Change, opened } from "./screen.ts";

/** `takenNames` are our short commands that something else has. An error is the command's answer. */
export async function runCommand(
	bridge: SessionBridge,
	ctx: Context,
	line: string,
	takenNames: string[],
): Promise<void> {
	const { json, job } = bridge.call("invocation", line);
	const runtime = process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`;
	const installation = { piVersion: VERSION, platform: `${process.platform} ${process.arch} · ${runtime}`, takenNames };
	const load = (line: string): Promise<Screen> =>
		bridge.ask("screen", { line, isWorking: !ctx.isIdle(), installation });
	try {
		bridge.enter(ctx);
		bridge.configure();
		let result = job.kind === "show" ? await load(line) : await carryOut(bridge, ctx, job);
		if (json) return answer(ctx, jsonLine(typeof result === "string" ? { message: result } : result.data), true);
		if (typeof result !== "string") {
			result = ctx.mode === "tui" ? await showUntilDone(bridge, ctx, result, load) : plainText(result);
		}
		if (result) answer(ctx, result);
	} catch (error) {
		const { message } = error as Error;
		if (json) answer(ctx, jsonLine({ error: message }), true);
		else tell(ctx, { level: "error", text: `pi-rollover: ${message}` });
	}
}

async function carryOut(
	bridge: SessionBridge,
	ctx: Context,
	job: Exclude<CommandJob, { kind: "show" }>,
): Promise<string | Screen> {
	switch (job.kind) {
		case "help":
			return job.text;
		case "refuse":
			throw new Error(job.text);
		case "pin":
			return pin(bridge, ctx, job.text);
		case "forget":
			return forget(bridge, ctx, job.id);
		case "recall":
			return recall(bridge, ctx, job.id);
		case "rollover": {
			const { instructions, now } = job;
			await dispatch(bridge, { event: "rollover_command", instructions, working: !ctx.isIdle(), now }, { ctx });
			return "";
		}
	}
}

/** A change that is made closes the screen, so that its answer is in view. One that is not leads back to it. */
async function showUntilDone(
	bridge: SessionBridge,
	ctx: Context,
	first: Screen,
	load: (line: string) => Promise<Screen>,
): Promise<string> {
	const trail = [opened(first)];
	for (;;) {
		const change = await browse(ctx, trail, load);
		const result = change ? await makeChange(bridge, ctx, change, trail.at(-1)?.screen ?? first) : "";
		if (typeof result === "string") return result;
	}
}

async function makeChange(
	bridge: SessionBridge,
	ctx: Context,
	change: Change,
	screen: Screen,
): Promise<string | Screen | undefined> {
	switch (change.kind) {
		case "forget":
			return askToForget(bridge, ctx, change.id);
		case "pin":
			return edit(ctx, "Pin an instruction for every window", change.text, (typed) =>
				typed.trim() ? pin(bridge, ctx, typed.trim()) : undefined,
			);
		case "edit":
			return editNote(bridge, ctx, change);
		case "recall":
			return recall(bridge, ctx, change.id);
		case "copy":
			// Without a clipboard, the text can still be selected in the transcript.
			return copyToClipboard(plainText(screen)).then(
				() => "Copied to the clipboard.",
				() => plainText(screen),
			);
	}
}
