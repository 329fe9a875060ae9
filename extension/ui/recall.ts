/** `/recall`. */

import { type ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import type { Screen } from "../generated/core.ts";

/** Resolves to the answer, or with no id to the list to pick from. */
export async function recall(bridge: SessionBridge, ctx: ExtensionContext, id: string): Promise<string | Screen> {
	const { sessionManager, cwd } = ctx;
	const directory = sessionManager.getSessionDir();
	// A project that has been moved has its earlier sessions under the directory in which this one began.
	const projects = directory ? [...new Set([cwd, sessionManager.getHeader()?.cwd || cwd])] : [];
	const lists = await Promise.all(projects.map((project) => SessionManager.list(project, directory)));
	const sessions = lists.flat().map(({ id, path, created, name, firstMessage, messageCount }) => {
		return { id: String(id), path, created: created.toJSON(), name, firstMessage, messageCount };
	});
	const result = await bridge.ask("recall", { id, sessions, ownId: sessionManager.getSessionId() });
	if (result.outcome === "listed") return result.screen;
	if (result.message) bridge.pi.sendMessage(result.message, { triggerTurn: false });
	return result.text;
}
