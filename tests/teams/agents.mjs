/** Agents as an SDK host makes them, through `pi-rollover/api` alone. */

import { createTokenBudgetExtension, getTokenBudgetTask } from "pi-rollover/api";
import { startPi } from "../../harness/pi.mjs";

/** Takes the options of `startPi`. `pi.task()` is what an extension of that session is told. */
export async function startAgent(task, options) {
	let api;
	const launcher = (given) => {
		api = given;
	};
	const pi = await startPi({ entries: [], extensions: [createTokenBudgetExtension({ task }), launcher], ...options });
	return Object.assign(pi, { task: () => getTokenBudgetTask(api) });
}

export const placeBelow = (parent, agentName) => ({
	...parent.task().context,
	parentAgentName: parent.task().agentName,
	agentName,
});

export const startBelow = (parent, agentName, options) => startAgent(placeBelow(parent, agentName), options);

export async function startPair(options) {
	const root = await startAgent();
	return [root, await startBelow(root, "child", options)];
}
