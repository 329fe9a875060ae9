/** Has pi-subagents load us into its children. Without pi-subagents this does nothing. */

import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire, findPackageJSON } from "node:module";
import { isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ROOT } from "../scripts/native.mjs";
import { type SessionBridge, tell } from "./bridge.ts";
import type { TaskView } from "./generated/core.ts";

const API = "pi-subagents/required-child-extensions";
const CEILINGS = "pi-subagents/capability-ceiling";
const TOOL = "subagent";
/** What precedes a launch that is no tool call: a slash command, a prompt template, or another extension's request. */
const LAUNCHES = ["subagent:slash:started", "prompt-template:subagent:started", "subagents:rpc:v1:request"];

interface Registration {
	dispose(): void;
}

interface Subagents {
	registerRequiredChildExtensions(input: {
		sessionId: string;
		extensions: { id: string; path: string }[];
	}): Registration;
	resolveCurrentSubagentCapabilityCeiling?(sessionId: string): { denyExtensions: boolean } | undefined;
}

export function registerSubagents(bridge: SessionBridge): void {
	const { pi } = bridge;
	/** Undefined until pi-subagents is found, and null once the person has been told why we do without it. */
	let subagents: Subagents | null | undefined;
	let registration: Registration | undefined;
	let current: ExtensionContext | undefined;

	function locate(): string | undefined {
		const options = bridge.entryPoints.find((entry) => entry.subagents)?.subagents;
		// A child's own children inherit the registration of its root.
		if (options?.enabled === false || bridge.entryPoints.some((entry) => entry.child)) return undefined;
		const given = options?.modulePath ?? process.env.PI_TOKEN_BUDGET_SUBAGENTS_MODULE;
		if (given) {
			const path = resolve(given);
			return statSync(path).isDirectory() ? createRequire(join(path, "package.json")).resolve(API) : path;
		}
		const sources = pi.getAllTools().flatMap(({ name, sourceInfo }) => (name.startsWith(TOOL) ? sourceInfo.path : []));
		const source = sources.find(isInSubagentsPackage);
		return source && createRequire(source).resolve(API);
	}

	function giveUp(ctx: ExtensionContext, error: unknown): void {
		subagents = null;
		const text = `pi-rollover: Subagents will not share this session's notes and history. ${(error as Error).message}`;
		tell(ctx, { level: "warning", text });
	}

	/** pi-subagents may register its tool at any time, so each run looks again. */
	async function find(ctx: ExtensionContext): Promise<void> {
		current = ctx;
		try {
			const module = subagents === undefined && locate();
			if (module) subagents = await load(module);
		} catch (error) {
			giveUp(ctx, error);
		}
		register(ctx, false);
	}

	function register(ctx: ExtensionContext, launching: boolean): void {
		const session = ctx.sessionManager;
		// A session with no file needs a task directory for its entry, so it waits for a launch.
		if (!subagents || !(launching || session.getSessionFile())) return;
		const sessionId = session.getSessionId();
		try {
			withdraw();
			// pi-subagents would refuse the launch, rather than leave a required extension out.
			if (subagents.resolveCurrentSubagentCapabilityCeiling?.(sessionId)?.denyExtensions) return;
			const task = bridge.call("task", launching && !session.getSessionFile());
			if (!task) return;
			const extensions = [{ id: "pi-rollover", path: childEntry(task, ctx) }];
			registration = subagents.registerRequiredChildExtensions({ sessionId, extensions });
		} catch (error) {
			giveUp(ctx, error);
		}
	}

	function withdraw(): void {
		registration?.dispose();
		registration = undefined;
	}

	// This follows every extension's `session_start`, so a host that needs the session's one registration gets it.
	pi.on("resources_discover", (_event, ctx) => find(ctx));
	pi.on("before_agent_start", (_event, ctx) => find(ctx));
	pi.on("tool_call", ({ toolName }, ctx) => {
		if (toolName === TOOL) register(ctx, true);
	});
	for (const channel of LAUNCHES) pi.events.on(channel, () => current && register(current, true));
	pi.on("message_end", (_event, ctx) => {
		// Pi stores the message when this hook has returned, and other agents are to see it at once.
		if (ctx.sessionManager.getSessionFile() || !bridge.guard(ctx, () => bridge.call("journal", null))) return;
		bridge.later(ctx, () => bridge.call("journal", null));
	});
	pi.on("session_shutdown", () => {
		withdraw();
		subagents = current = undefined;
	});
}

async function load(module: string): Promise<Subagents> {
	const paths = isInSubagentsPackage(module) ? [module, createRequire(module).resolve(CEILINGS)] : [module];
	return Object.assign({}, ...(await Promise.all(paths.map((path) => import(pathToFileURL(path).href)))));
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
	const source = `import { install } from ${install};\nexport default (pi) => install(pi, ${JSON.stringify(entry)});\n`;
	// An earlier child may be loading it just now.
	if (!existsSync(path)) writeFileSync(path, source);
	return path;
}
