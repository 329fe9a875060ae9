/** Has pi-subagents load us into its children. Without pi-subagents this does nothing. */

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire, findPackageJSON } from "node:module";
import { isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ROOT } from "../scripts/native.mjs";
import type { TaskView } from "./generated/core.ts";
import { type Link, tell } from "./link.ts";

const API = "pi-subagents/required-child-extensions";
const TOOL = "subagent";

interface Subagents {
	registerRequiredChildExtensions(input: { sessionId: string; extensions: { id: string; path: string }[] }): {
		dispose(): void;
	};
}

export function registerSubagents(link: Link): void {
	const { pi } = link;
	let registration: { dispose(): void } | undefined;
	/** The session for which pi-subagents has been found. */
	let foundFor: string | undefined;

	function locate(): string | undefined {
		const options = link.entries.find((entry) => entry.subagents)?.subagents;
		// A child's own children inherit the registration of its root.
		if (options?.enabled === false || link.entries.some((entry) => entry.child)) return undefined;
		const given = options?.modulePath ?? process.env.PI_TOKEN_BUDGET_SUBAGENTS_MODULE;
		if (given) {
			const path = resolve(given);
			return statSync(path).isDirectory() ? createRequire(join(path, "package.json")).resolve(API) : path;
		}
		const sources = pi.getAllTools().flatMap(({ name, sourceInfo }) => (name.startsWith(TOOL) ? sourceInfo.path : []));
		const source = sources.find(isInSubagentsPackage);
		return source && createRequire(source).resolve(API);
	}

	/** pi-subagents may register its tool as late as its own `session_start`, so each run looks again. */
	async function register(ctx: ExtensionContext): Promise<void> {
		const sessionId = ctx.sessionManager.getSessionId();
		if (foundFor === sessionId) return;
		try {
			const module = locate();
			const task = module && link.call("task", false);
			if (!task) return;
			foundFor = sessionId;
			const subagents: Subagents = await import(pathToFileURL(module).href);
			const extensions = [{ id: "pi-rollover", path: childEntry(task, ctx) }];
			registration?.dispose();
			registration = subagents.registerRequiredChildExtensions({ sessionId, extensions });
		} catch (error) {
			foundFor = sessionId;
			const text = `pi-rollover: Subagents will not share this session's notes and history. ${(error as Error).message}`;
			tell(ctx, { level: "warning", text });
		}
	}

	pi.on("session_start", (_event, ctx) => register(ctx));
	pi.on("before_agent_start", (_event, ctx) => register(ctx));
	pi.on("tool_call", ({ toolName }, ctx) => {
		if (registration && toolName.startsWith(TOOL)) link.guard(ctx, () => link.call("journal", true));
	});
	pi.on("message_end", (_event, ctx) => {
		// Pi stores the message when this hook has returned, and other agents are to see it at once.
		if (ctx.sessionManager.getSessionFile() || !link.guard(ctx, () => link.call("journal", false))) return;
		link.later(ctx, () => link.call("journal", false));
	});
	pi.on("session_shutdown", () => {
		registration?.dispose();
		registration = foundFor = undefined;
	});
}

function isInSubagentsPackage(path: string): boolean {
	const manifest = isAbsolute(path) && findPackageJSON(pathToFileURL(path));
	return !!manifest && JSON.parse(readFileSync(manifest, "utf8")).name === "pi-subagents";
}

/** The static entry finds the task through the parent's session file. A parent with none needs one that names it. */
function childEntry({ context, agentName }: TaskView, ctx: ExtensionContext): string {
	if (ctx.sessionManager.getSessionFile()) return join(ROOT, "extension", "child.ts");
	const path = join(context.taskDir, `child${agentName.replaceAll("/", "-")}.ts`);
	const entry = { set: "full", child: true, task: { ...context, parentAgentName: agentName } };
	const install = JSON.stringify(join(ROOT, "extension", "install.ts"));
	writeFileSync(
		path,
		`import { install } from ${install};\nexport default (pi) => install(pi, ${JSON.stringify(entry)});\n`,
	);
	return path;
}
