/** Has pi-subagents load us into its children, and keeps a session that has no file readable for its team. */

import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ROOT } from "../scripts/native.mjs";
import { type EntryPoint, type SessionBridge, tell } from "./bridge.ts";
import type { TaskView } from "./generated/core.ts";

const PACKAGE = "pi-subagents";
const REGISTRATION_MODULE = `${PACKAGE}/required-child-extensions`;
const CEILING_MODULE = `${PACKAGE}/capability-ceiling`;
const LAUNCH_TOOL = "subagent";
/** The events before a launch that is no tool call: a slash command, a prompt template, or another extension's request. */
const LAUNCH_EVENTS = ["subagent:slash:started", "prompt-template:subagent:started", "subagents:rpc:v1:request"];

interface Registration {
	dispose(): void;
}

/** What we use of pi-subagents. */
interface SubagentsApi {
	registerRequiredChildExtensions(input: {
		sessionId: string;
		extensions: { id: string; path: string }[];
	}): Registration;
	resolveCurrentSubagentCapabilityCeiling?(sessionId: string): { denyExtensions: boolean } | undefined;
}

/** Makes us a required extension of this session's children. Without pi-subagents this does nothing. */
export function registerChildExtension(bridge: SessionBridge): void {
	const { pi } = bridge;
	let api: SubagentsApi | undefined;
	/** The person has been told why children will not join, and we try no more in this session. */
	let hasGivenUp = false;
	let registration: Registration | undefined;
	/** For the launch events, which come with no context. */
	let latestCtx: ExtensionContext | undefined;

	function giveUp(ctx: ExtensionContext, error: unknown): void {
		api = undefined;
		hasGivenUp = true;
		const text = `pi-rollover: Subagents will not share this session's notes and history. ${(error as Error).message}`;
		tell(ctx, { level: "warning", text });
	}

	/** Looks for pi-subagents, and registers with it. It may add its tool at any time, so each run looks again. */
	async function connect(ctx: ExtensionContext): Promise<void> {
		latestCtx = ctx;
		if (!api && !hasGivenUp) {
			try {
				const modulePath = findRegistrationModule(bridge);
				if (modulePath) api = await loadApi(modulePath);
			} catch (error) {
				giveUp(ctx, error);
			}
		}
		// A session with no file needs a task directory for its entry, so it waits for a launch.
		if (hasSessionFile(ctx)) register(ctx);
	}

	function register(ctx: ExtensionContext): void {
		if (!api) return;
		const sessionId = ctx.sessionManager.getSessionId();
		try {
			withdraw();
			// pi-subagents would refuse the launch, rather than leave a required extension out.
			if (api.resolveCurrentSubagentCapabilityCeiling?.(sessionId)?.denyExtensions) return;
			const needsTaskDirectory = !hasSessionFile(ctx);
			const task = bridge.call("task", needsTaskDirectory);
			if (!task) return;
			const path = needsTaskDirectory ? writeChildEntry(task) : join(ROOT, "extension", "child.ts");
			registration = api.registerRequiredChildExtensions({ sessionId, extensions: [{ id: "pi-rollover", path }] });
		} catch (error) {
			giveUp(ctx, error);
		}
	}

	function withdraw(): void {
		registration?.dispose();
		registration = undefined;
	}

	// This follows every extension's `session_start`, so a host that needs the session's one registration gets it.
	pi.on("resources_discover", (_event, ctx) => connect(ctx));
	pi.on("before_agent_start", (_event, ctx) => connect(ctx));
	pi.on("tool_call", ({ toolName }, ctx) => {
		if (toolName === LAUNCH_TOOL) register(ctx);
	});
	for (const channel of LAUNCH_EVENTS) {
		pi.events.on(channel, () => {
			if (latestCtx) register(latestCtx);
		});
	}
	pi.on("session_shutdown", () => {
		withdraw();
		api = undefined;
		hasGivenUp = false;
		latestCtx = undefined;
	});
}

/** Keeps the journal of a session that has no file up to date. */
export function registerJournal(bridge: SessionBridge): void {
	bridge.pi.on("message_end", (_event, ctx) => {
		if (hasSessionFile(ctx)) return;
		const isJournaled = bridge.guard(ctx, () => bridge.call("journal", null));
		// Pi stores the message when this hook has returned, and other agents are to see it at once.
		if (isJournaled) bridge.later(ctx, () => bridge.call("journal", null));
	});
}

function hasSessionFile(ctx: ExtensionContext): boolean {
	return Boolean(ctx.sessionManager.getSessionFile());
}

/** The path of pi-subagents' registration module, or undefined if it is absent or we are to stay out of its children. */
function findRegistrationModule({ pi, entryPoints }: SessionBridge): string | undefined {
	const options = entryPoints.find((entry) => entry.subagents)?.subagents;
	if (options?.enabled === false) return undefined;
	// A child's own children inherit the registration of its root.
	if (entryPoints.some((entry) => entry.child)) return undefined;

	const givenPath = options?.modulePath ?? process.env.PI_TOKEN_BUDGET_SUBAGENTS_MODULE;
	if (givenPath) {
		const path = resolve(givenPath);
		if (!statSync(path).isDirectory()) return path;
		return createRequire(join(path, "package.json")).resolve(REGISTRATION_MODULE);
	}
	for (const { name, sourceInfo } of pi.getAllTools()) {
		if (name.startsWith(LAUNCH_TOOL) && isInSubagentsPackage(sourceInfo.path)) {
			return createRequire(sourceInfo.path).resolve(REGISTRATION_MODULE);
		}
	}
	return undefined;
}

async function loadApi(modulePath: string): Promise<SubagentsApi> {
	const paths = [modulePath];
	if (isInSubagentsPackage(modulePath)) paths.push(createRequire(modulePath).resolve(CEILING_MODULE));
	const modules = await Promise.all(paths.map((path) => import(pathToFileURL(path).href)));
	return Object.assign({}, ...modules);
}

/** Whether the nearest `package.json` above a file is that of pi-subagents. Bun has no `findPackageJSON`. */
function isInSubagentsPackage(file: string): boolean {
	if (!isAbsolute(file) || !existsSync(file)) return false;
	let directory = realpathSync(file);
	while (directory !== dirname(directory)) {
		directory = dirname(directory);
		const manifest = join(directory, "package.json");
		if (existsSync(manifest)) return JSON.parse(readFileSync(manifest, "utf8")).name === PACKAGE;
	}
	return false;
}

/**
 * Writes an entry that names the task, and returns its path. A parent with no session file needs one, since `child.ts`
 * finds the task through that file. The core's `team/temporary.rs` removes it, and knows it by its name.
 */
function writeChildEntry({ context, agentName }: TaskView): string {
	const path = join(context.taskDir, `child${agentName.replaceAll("/", "-")}.ts`);
	const entry: EntryPoint = { set: "full", child: true, task: { ...context, parentAgentName: agentName } };
	const install = JSON.stringify(join(ROOT, "extension", "install.ts"));
	const source = `import { install } from ${install};\nexport default (pi) => install(pi, ${JSON.stringify(entry)});\n`;
	// An earlier child may be loading it just now.
	if (!existsSync(path)) writeFileSync(path, source);
	return path;
}
