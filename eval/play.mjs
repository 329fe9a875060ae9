// @ts-check
/** Plays one task on one arm, in a real Pi. It saves its place after each user turn, and goes on from there. */

import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as sdk from "@earendil-works/pi-coding-agent";
import { ENTRIES } from "../harness/host.mjs";
import { ARMS } from "./arms.mjs";
import { readJson, writeJson } from "./results.mjs";
import { isCheckpointRequest, measure, textOf, transcript, UPKEEP_TOOLS, windowsOf } from "./session.mjs";
import { grade } from "./task/checks.mjs";
import { createRepository } from "./task/repository.mjs";
import { serviceTools } from "./task/services.mjs";
import { userTurns } from "./task/turns.mjs";

/**
 * @import { Api, AssistantMessage, Context, Model } from "@earendil-works/pi-ai"
 * @import { Facts } from "./task/facts.mjs"
 * @typedef {{ runtime: sdk.ModelRuntime, model: Model<Api>, dollarsOf(response: AssistantMessage): number }} Player
 * @typedef {{ dollars: number, seconds: number, isUpkeep: boolean }} ModelCall Upkeep is a summary, a save or a rollover.
 * @typedef {import("./task/services.mjs").World & { directory: string, replies: string[], modelCalls: ModelCall[] }} Log
 *
 * @typedef {object} Play
 * @property {Facts} facts
 * @property {string} arm
 * @property {Player} player
 * @property {string} folder Where the run keeps its files.
 * @property {(context: Context) => void} [beforeCall] Throws to stop the run.
 * @property {(progress: string, dollars: number) => void} [afterCall]
 */

/** A model that goes round in circles loses the rest of its turn. */
const MOST_CALLS_IN_A_TURN = 60;

/**
 * Fills `directory` with the workspace and the session as they were after the last whole turn.
 * @type {(play: Play, directory: string) => Log}
 */
function restore({ facts, folder }, directory) {
	/** @type {Log | undefined} */
	const log = readJson(join(folder, "log.json"));
	if (!log) {
		createRepository(facts, join(directory, "parcelrate"));
		return { directory, turn: 0, operations: [], replies: [], modelCalls: [] };
	}
	cpSync(join(folder, `after-turn-${log.turn}`), directory, { recursive: true });
	const file = join(directory, "session.jsonl");
	const asInJson = (/** @type {string} */ path) => JSON.stringify(path).slice(1, -1);
	writeFileSync(file, readFileSync(file, "utf8").replaceAll(asInJson(log.directory), asInJson(directory)));
	return { ...log, directory };
}

/** @type {(folder: string, log: Log) => void} */
function save(folder, log) {
	const snapshot = join(folder, `after-turn-${log.turn}`);
	rmSync(snapshot, { recursive: true, force: true });
	cpSync(log.directory, snapshot, { recursive: true });
	writeJson(join(folder, "log.json"), log);
	rmSync(join(folder, `after-turn-${log.turn - 1}`), { recursive: true, force: true });
}

/**
 * A Pi with none of the user's own settings, extensions, skills or context files.
 * @type {(play: Play, log: Log) => Promise<sdk.AgentSession>}
 */
async function openSession({ facts, arm, player }, log) {
	const { entry, window = player.model.contextWindow, settings } = ARMS[arm] ?? {};
	const cwd = join(log.directory, "parcelrate");
	const services = await sdk.createAgentSessionServices({
		cwd,
		agentDir: join(log.directory, "agent"),
		modelRuntime: player.runtime,
		settingsManager: sdk.SettingsManager.inMemory({ ...settings, cacheWarming: "off" }),
		resourceLoaderOptions: {
			additionalExtensionPaths: entry ? [ENTRIES[entry]] : [],
			noExtensions: true,
			noSkills: true,
			noContextFiles: true,
		},
	});
	const [failure] = services.resourceLoader.getExtensions().errors;
	if (failure) throw new Error(failure.error);
	const { session } = await sdk.createAgentSessionFromServices({
		services,
		sessionManager: sdk.SessionManager.open(join(log.directory, "session.jsonl"), log.directory, cwd),
		model: { ...player.model, contextWindow: window },
		customTools: serviceTools(facts, log),
	});
	await session.bindExtensions({ onError: ({ error }) => console.error(`Extension error: ${error}`) });
	if (entry && !session.getActiveToolNames().includes("new_context")) throw new Error("pi-rollover did not start.");
	return session;
}

/** @type {(play: Play, log: Log, session: sdk.AgentSession) => Promise<void>} */
async function playTurns({ facts, player, folder, beforeCall, afterCall }, log, session) {
	const turns = userTurns(facts);
	const entries = () => session.sessionManager.getBranch();
	const writeTranscript = () => writeFileSync(join(folder, "transcript.txt"), transcript(entries()));
	let callsInTurn = 0;
	/** @type {string | undefined} Why the latest model call failed, if it did. */
	let failure;
	/** @type {Error | undefined} What `beforeCall` threw. No later call is made, though it might be allowed. */
	let refusal;

	// Every model call passes through here, Pi's summaries included.
	const stream = session.agent.streamFunction;
	session.agent.streamFunction = async (model, context, options) => {
		try {
			beforeCall?.(context);
		} catch (error) {
			refusal = /** @type {Error} */ (error);
		}
		if (refusal) throw refusal;
		writeTranscript();
		const windows = windowsOf(entries());
		const isAtBoundary = session.isCompacting || (windows.at(-1) ?? []).some(isCheckpointRequest);
		const started = performance.now();
		const events = await stream(model, context, options);
		events.result().then((response) => {
			const calls = response.content.filter((block) => block.type === "toolCall");
			const isUpkeep = isAtBoundary || (calls.length > 0 && calls.every(({ name }) => UPKEEP_TOOLS.includes(name)));
			const dollars = player.dollarsOf(response);
			log.modelCalls.push({ dollars, isUpkeep, seconds: (performance.now() - started) / 1000 });
			failure = response.stopReason === "error" ? `The model failed: ${response.errorMessage}` : undefined;
			const progress = `turn ${log.turn} of ${turns.length}, window ${windows.length}, ${log.modelCalls.length} calls`;
			afterCall?.(progress, dollars);
			if (++callsInTurn >= MOST_CALLS_IN_A_TURN) session.abort();
		});
		return events;
	};

	for (const message of turns.slice(log.turn)) {
		log.turn++;
		callsInTurn = 0;
		const entriesBefore = entries().length;
		await session.prompt(message);
		await session.waitForIdle();
		writeTranscript();
		if (refusal || failure) throw refusal ?? new Error(failure);
		const texts = entries()
			.slice(entriesBefore)
			.flatMap((entry) =>
				entry.type === "message" && entry.message.role === "assistant" ? entry.message.content : [],
			);
		log.replies.push(textOf(texts));
		save(folder, log);
	}
}

/** @type {(play: Play) => Promise<import("./results.mjs").Result>} */
export async function playRun(play) {
	const { facts, arm, folder } = play;
	mkdirSync(folder, { recursive: true });
	// The model sees this path, so it says nothing of the arm.
	const directory = realpathSync(mkdtempSync(join(tmpdir(), "work-")));
	const removeDirectory = () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
	process.once("exit", removeDirectory);
	let session;
	try {
		const log = restore(play, directory);
		session = await openSession(play, log);
		await playTurns(play, log, session);
		const checks = grade(facts, join(directory, "parcelrate"), log);
		return { seed: facts.seed, arm, checks, ...measure(session.sessionManager.getBranch(), log.modelCalls) };
	} finally {
		session?.dispose();
		process.off("exit", removeDirectory);
		removeDirectory();
	}
}
