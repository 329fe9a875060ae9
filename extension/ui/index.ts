/** The person's side: the commands, the footer and the transcript. Every figure comes from the core. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "../bridge.ts";
import { registerStatus } from "./status.ts";
import { registerTranscript } from "./transcript.ts";

/** Each is also `/windows <name>`, which is the only way where something else has the name. */
const SHORT_COMMANDS = {
	history: "List or search the history of every window",
	notes: "List, read and edit the model's notes",
	opening: "Show what a new context window would open with",
	pin: "Keep an instruction before the model in every window",
	forget: "Take a message, a result or a pin away from the model for good",
	recall: "Bring in an earlier session of this project",
	rollover: "Have the model save its notes, and start a fresh context window (--now: without saving)",
};

export function registerInterface(bridge: SessionBridge): void {
	const { pi } = bridge;
	const updateStatus = registerStatus(bridge);
	registerTranscript(bridge);
	/** Undefined until the short commands have been registered. */
	let takenNames: string[] | undefined;
	/** Loaded on first use, which keeps it out of Pi's start. Pi's loader gives a second import the module half made. */
	let commands: Promise<typeof import("./commands.ts")> | undefined;

	async function run(line: string, ctx: ExtensionContext): Promise<void> {
		lookAround(ctx);
		commands ??= import("./commands.ts");
		await (await commands).runCommand(bridge, ctx, line, takenNames ?? []);
		updateStatus(ctx);
	}

	function register(name: string, description: string): void {
		pi.registerCommand(name, {
			description,
			handler: (argument, ctx) => run(`/${name} ${argument}`, ctx),
			getArgumentCompletions(prefix) {
				const choices = bridge.isStarted() && bridge.isOn() ? bridge.call("completions", `/${name} ${prefix}`) : [];
				return choices.map((choice) => ({ ...choice, label: choice.value }));
			},
		});
	}

	/**
	 * Does once what must wait for the other extensions' commands and models: checks the settings, and registers the
	 * short commands that are free, since Pi would rename both of two that have one name. Returns their names.
	 */
	function lookAround(ctx: ExtensionContext): string[] {
		if (takenNames) return [];
		bridge.guard(ctx, () => {
			const settings: { tokenBudget?: { models?: unknown } } = Object(pi.getSettings());
			const models = settings.tokenBudget?.models ? ctx.modelRegistry.getAll() : [];
			const keys = Object.keys(settings);
			bridge.call("check_settings", { keys, models: models.map(({ provider, id }) => `${provider}/${id}`) });
		});
		const others = pi.getCommands().map(({ name }) => name.replace(/:\d+$/, ""));
		takenNames = Object.keys(SHORT_COMMANDS).filter((name) => others.includes(name));
		const free = Object.entries(SHORT_COMMANDS).filter(([name]) => !others.includes(name));
		for (const [name, description] of free) register(name, description);
		return free.map(([name]) => name);
	}

	register("windows", "How the work went, what fills the context, its history, the notes, and the status");
	// This follows every extension's `session_start`, in which some register their commands.
	pi.on("resources_discover", (_event, ctx) => void lookAround(ctx));
	// An SDK host may fire neither. Its first input comes here, after Pi has found no command for it.
	pi.on("input", async ({ text }, ctx) => {
		if (!lookAround(ctx).some((name) => `${text} `.startsWith(`/${name} `))) return { action: "continue" };
		await run(text, ctx);
		return { action: "handled" };
	});
}
