/** `pi-rollover/api`: for SDK hosts, and for extensions that launch agents of their own. */

import type { ExtensionAPI, ExtensionFactory } from "@earendil-works/pi-coding-agent";
import type { SubagentOptions } from "./bridge.ts";
import type { Task, TaskOptions, TaskView } from "./generated/core.ts";
import { install, TASK_CHANNEL } from "./install.ts";

export type { ClaimResult, CoordinationState } from "./generated/core.ts";
export type { SubagentOptions, Task, TaskOptions };

export interface TokenBudgetOptions {
	/** Joins a task: as its root if no parent and no name is given, else as a child. */
	task?: TaskOptions;
	subagents?: SubagentOptions;
}

export type TokenBudgetTask = TaskView;

/** An extension with the full tool set. */
export function createTokenBudgetExtension(options: TokenBudgetOptions = {}): ExtensionFactory {
	return (pi) => install(pi, { set: "full", task: options.task, subagents: options.subagents });
}

/** This session's task, to hand to the agents that it starts. Undefined before the session starts, or when off. */
export function getTokenBudgetTask(pi: Pick<ExtensionAPI, "events">): TokenBudgetTask | undefined {
	let task: TokenBudgetTask | undefined;
	pi.events.emit(TASK_CHANNEL, (answer: TokenBudgetTask) => {
		task = answer;
	});
	return task;
}
