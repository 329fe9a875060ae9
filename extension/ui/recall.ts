/** `/recall`: a list to pick from in the TUI, plain text elsewhere. */

import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";

export async function recall(bridge: SessionBridge, _ctx: ExtensionCommandContext, _argument: string): Promise<void> {
	await bridge.ask("recall", {});
}
