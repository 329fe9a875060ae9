/** `/recall`: a list to pick from in the TUI, plain text elsewhere. */

import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { SessionRow } from "../generated/core.ts";
import { answer } from "./answer.ts";
import { pick } from "./dialogs.ts";

/** Such as "2025-01-31 14:05". */
function localTimeWithYear(millis: number): string {
	const offsetMillis = new Date(millis).getTimezoneOffset() * 60_000;
	return new Date(millis - offsetMillis).toISOString().slice(0, "2000-01-01T00:00".length).replace("T", " ");
}

const heading = ({ started, label }: SessionRow): string => `${localTimeWithYear(started)}  ${label}`;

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
	const chosen = sessions[(await pick(ctx, title, items, 0, "recall")) ?? -1];
	if (chosen) await recall(bridge, ctx, chosen.id);
}
