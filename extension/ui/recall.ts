/** `/recall`: a list to pick from in the TUI, plain text elsewhere. */

import { writeSync } from "node:fs";
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { type SessionBridge, tell } from "../bridge.ts";
import type { SessionRow } from "../generated/core.ts";
import { pick } from "./dialogs.ts";

function answer(ctx: ExtensionCommandContext, text: string): void {
	// Under `pi -p`, Pi sends what extensions print to stderr, and this is the answer.
	if (ctx.mode === "print" && !ctx.hasUI) writeSync(process.stdout.fd, `${text}\n`);
	else tell(ctx, { level: "info", text });
}

/** Such as "2025-01-31 14:05". */
function localTime(millis: number): string {
	const offsetMillis = new Date(millis).getTimezoneOffset() * 60_000;
	return new Date(millis - offsetMillis).toISOString().slice(0, "2000-01-01T00:00".length).replace("T", " ");
}

const heading = ({ started, label }: SessionRow): string => `${localTime(started)}  ${label}`;

export async function recall(bridge: SessionBridge, ctx: ExtensionCommandContext, id: string): Promise<void> {
	const { sessionManager, cwd } = ctx;
	const directory = sessionManager.getSessionDir();
	const result = await bridge.ask("recall", { id, directory, cwd, ownId: sessionManager.getSessionId() });
	if (result.outcome === "answered") {
		if (result.message) bridge.pi.sendMessage(result.message, { triggerTurn: false });
		return answer(ctx, result.text);
	}
	const { title, sessions, usage } = result;
	if (ctx.mode !== "tui") {
		return answer(ctx, [...sessions.map((session) => `${heading(session)}  ${session.about}`), usage].join("\n"));
	}
	const items = sessions.map((session) => ({ label: heading(session), description: session.about }));
	const chosen = sessions[(await pick(ctx, title, items, 0)) ?? -1];
	if (chosen) await recall(bridge, ctx, chosen.id);
}
