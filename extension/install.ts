/** What every entry does at load: check Pi, load the core, and make sure that a session has one engine. */

import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { type EntryPoint, SessionBridge, tell } from "./bridge.ts";
import { registerCompaction } from "./compaction.ts";
import { registerCoordination } from "./coordination.ts";
import type { TaskView } from "./generated/core.ts";
import { registerLifecycle } from "./lifecycle.ts";
import { loadNative, type NativeEngine } from "./native.ts";
import { registerRequest } from "./request.ts";
import { registerChildExtension, registerJournal } from "./subagents.ts";
import { registerTools, updateDescriptions } from "./tools.ts";
import { registerInterface } from "./ui/index.ts";

export const TASK_CHANNEL = "pi-rollover:task";
const ENTRY_CHANNEL = "pi-rollover:entry";
const OLDEST_PI = "1.3.0";

/** A version in a form that sorts as text. `localeCompare` would do, but it loads locale data, which costs Pi's start milliseconds and megabytes. */
const sortable = (version: string): string => version.replace(/\d+/g, (number) => number.padStart(9, "0"));

/** Never throws: where we cannot run, we say why and Pi starts without us. */
export async function install(pi: ExtensionAPI, entry: EntryPoint): Promise<void> {
	try {
		if (sortable(VERSION) < sortable(OLDEST_PI)) {
			throw new Error(`It needs Pi ${OLDEST_PI} or newer, and this is ${VERSION}. Update Pi to use it.`);
		}
		if (!joinEarlierEntry(pi, entry)) startEngine(pi, entry, new (await loadNative()).Engine());
	} catch (error) {
		const text = `pi-rollover is off. ${(error as Error).message}`;
		pi.on("session_start", (_event, ctx) => tell(ctx, { level: "warning", text }));
	}
}

/** Pi exits if two entries register one tool name, and entries share no module state, so they meet on the event bus. */
function joinEarlierEntry(pi: ExtensionAPI, entry: EntryPoint): boolean {
	let joined = false;
	pi.events.emit(ENTRY_CHANNEL, () => {
		joined = true;
		return entry;
	});
	return joined;
}

function startEngine(pi: ExtensionAPI, entry: EntryPoint, core: NativeEngine): void {
	const bridge = new SessionBridge(pi, core, [entry]);
	pi.events.on(ENTRY_CHANNEL, (take) => {
		// An SDK host may give several sessions one bus. Only a session that is still loading takes more entries.
		if (!bridge.isLoading()) return;
		bridge.entryPoints.push((take as () => EntryPoint)());
		registerTools(bridge);
	});
	pi.events.on(TASK_CHANNEL, (answer) => {
		const task = bridge.isStarted() && bridge.call("task", true);
		if (task) (answer as (task: TaskView) => void)(task);
	});
	registerTools(bridge);
	bridge.onStart(() => updateDescriptions(bridge));
	registerRequest(bridge);
	registerLifecycle(bridge);
	registerCompaction(bridge);
	registerCoordination(bridge);
	registerChildExtension(bridge);
	registerJournal(bridge);
	registerInterface(bridge);
}
