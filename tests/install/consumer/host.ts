/** An SDK host, as a user writes one. It is type-checked against an installed tarball, and run in plain Node. */

import assert from "node:assert/strict";
import { DefaultResourceLoader, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { createTokenBudgetExtension, getTokenBudgetTask } from "pi-rollover/api";

const loader = new DefaultResourceLoader({
	cwd: process.cwd(),
	agentDir: process.cwd(),
	extensionFactories: [createTokenBudgetExtension({ subagents: { enabled: false } })],
});
await loader.reload();
assert.ok(loader.getExtensions().extensions.some(({ tools }) => tools.has("new_context")));

/** Each line is an error only while the types behind it resolve. */
export function mistakes(pi: ExtensionAPI): void {
	// @ts-expect-error
	createTokenBudgetExtension({ subagents: { enabled: "no" } });
	// @ts-expect-error
	getTokenBudgetTask(pi)?.agentName.toFixed();
}
