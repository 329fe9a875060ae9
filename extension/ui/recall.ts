/** `/recall`. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { Screen } from "../generated/core.ts";

/** Resolves to the answer, or with no id to the list to pick from. */
export async function recall(bridge: SessionBridge, ctx: ExtensionContext, id: string): Promise<string | Screen> {
	const { sessionManager, cwd } = ctx;
	const directory = sessionManager.getSessionDir();
	const result = await bridge.ask("recall", { id, directory, cwd, ownId: sessionManager.getSessionId() });
	if (result.outcome === "listed") return bridge.call("session_picker", result.sessions);
	if (result.message) bridge.pi.sendMessage(result.message, { triggerTurn: false });
	return result.text;
}
