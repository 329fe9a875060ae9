// @ts-check
/** `npm run eval`: reads the options, says what it will cost, plays the runs that are left, and prints the table. */

import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { sum } from "../bench/report.mjs";
import { ARMS, WINDOW_TOKENS } from "./arms.mjs";
import { dollarsSpent, folderOf, isBeingPlayed, readJson, readStatuses, writeJson } from "./results.mjs";
import { printReport } from "./table.mjs";
import { factsOf } from "./task/facts.mjs";

/**
 * @import { Play, Player } from "./play.mjs"
 * @import { Run, Status } from "./results.mjs"
 * @typedef {ReturnType<typeof readOptions>} Options
 */

const USAGE = `Usage: npm run eval -- (--model provider/id | --relay | --table) [options]

  --model provider/id  play with a model of your own Pi, on its login or key
  --relay              let an outside player play, through a loopback address
  --table              print the results so far, and the state of unfinished runs
  --seeds 11,12,13     the tasks; with --table, the default is all
  --arms pi,rollover,ceiling   any of: ${Object.keys(ARMS).join(", ")}
  --results FOLDER     where runs are kept and resumed from (default: eval-results)
  --cap 5              the most dollars that the folder's runs may spend with --model
  --yes                start without asking
  --port N             the relay's port (default: any free one)`;

/** The tokens of a typical run, rounded up from a scripted player's, with room for notes and some thinking. */
const TYPICAL_TOKENS = {
	inWindows: { cached: 1_000_000, fresh: 180_000, output: 20_000 },
	inOneWindow: { cached: 3_000_000, fresh: 110_000, output: 12_000 },
};
/** No tokenizer needs more than a token for this many characters of a request's JSON, on these tasks. */
const LEAST_CHARS_PER_TOKEN = 2;

/** @param {string[]} args */
function readOptions(args) {
	const { values } = parseArgs({
		args,
		options: {
			model: { type: "string" },
			relay: { type: "boolean" },
			table: { type: "boolean" },
			seeds: { type: "string" },
			arms: { type: "string", default: "pi,rollover,ceiling" },
			results: { type: "string", default: "eval-results" },
			cap: { type: "string", default: "5" },
			yes: { type: "boolean" },
			port: { type: "string", default: "0" },
			help: { type: "boolean" },
		},
	});
	if (!values.help && [values.model, values.relay, values.table].filter(Boolean).length !== 1) throw new Error(USAGE);
	if (values.seeds !== undefined && !/^\d+(,\d+)*$/.test(values.seeds))
		throw new Error("--seeds takes numbers, as in 1,2,3.");
	if (!(Number(values.cap) > 0)) throw new Error("--cap takes a number of dollars above 0.");
	if (!/^\d+$/.test(values.port)) throw new Error("--port takes a number.");
	const arms = [...new Set(values.arms.split(","))];
	const unknown = arms.find((arm) => !Object.hasOwn(ARMS, arm));
	if (unknown !== undefined) throw new Error(`"${unknown}" is no arm. Choose from ${Object.keys(ARMS).join(", ")}.`);
	const seeds = values.seeds ? [...new Set(values.seeds.split(",").map(Number))] : undefined;
	// npm starts a script in the project's root, and names the folder that the user was in.
	const results = resolve(process.env.INIT_CWD ?? ".", values.results);
	return { ...values, arms, seeds, results, cap: Number(values.cap), port: Number(values.port) };
}

/** @type {(options: Options, model: string) => Run[]} */
function runsLeft({ results, seeds = [11, 12, 13], arms }, model) {
	const statuses = readStatuses(results);
	const other = statuses.find((status) => status.model !== model);
	if (other) throw new Error(`${results} holds runs played by ${other.model}. Name another folder with --results.`);
	const runs = seeds.flatMap((seed) => arms.map((arm) => ({ seed, arm })));
	return runs.filter(({ seed, arm }) => {
		const status = statuses.find((status) => status.seed === seed && status.arm === arm);
		if (status && isBeingPlayed(status)) throw new Error(`Process ${status.pid} is playing seed ${seed}, ${arm}.`);
		return !status?.result;
	});
}

/** @type {(results: string, run: Run, model: string) => { play(how: Pick<Play, "player" | "beforeCall">): Promise<void>, showSeat(state: string): void }} */
function trackRun(results, run, model) {
	const folder = folderOf(results, run);
	const path = join(folder, "status.json");
	mkdirSync(folder, { recursive: true });
	/** @type {Status} */
	const status = { ...run, model, pid: process.pid, dollars: readJson(path)?.dollars ?? 0, progress: "" };
	let [place, seat] = ["the start", ""];
	function publish() {
		status.progress = [place, `$${status.dollars.toFixed(2)}`, seat].filter(Boolean).join(", ");
		writeJson(path, status);
		const line = `Seed ${run.seed}, ${run.arm}: ${status.progress}`;
		process.stderr.write(process.stderr.isTTY ? `\r${line}\x1b[K${status.result ? "\n" : ""}` : `${line}\n`);
	}
	return {
		showSeat(state) {
			seat = state;
			publish();
		},
		async play(how) {
			const { playRun } = await import("./play.mjs");
			/** @type {Play["afterCall"]} */
			const afterCall = (progress, dollars) => {
				place = progress;
				status.dollars += dollars;
				publish();
			};
			status.result = await playRun({ ...how, facts: factsOf(run.seed), arm: run.arm, folder, afterCall });
			[place, seat] = ["finished", ""];
			publish();
		},
	};
}

/** @param {Options} options */
async function confirm({ yes }) {
	if (yes) return;
	if (!process.stdin.isTTY) throw new Error("Nothing was played. Add --yes to start.");
	const terminal = createInterface(process.stdin, process.stdout);
	const answer = await terminal.question("Start? [y/N] ").finally(() => terminal.close());
	if (!/^y/i.test(answer)) throw new Error("Nothing was played.");
}

/** @param {string} who */
const shellWarning = (who) =>
	`${who} runs shell commands on this machine, as you and with your environment. It starts in a temporary workspace, ` +
	"which is no sandbox.";

/** @type {(options: Options, name: string) => Promise<void>} */
async function playWithModel(options, name) {
	const { dollarsFor, modelPlayer } = await import("./players.mjs");
	const { results, cap } = options;
	const player = await modelPlayer(name);
	const { cost, maxTokens, contextWindow } = player.model;
	if (contextWindow < WINDOW_TOKENS)
		throw new Error(`${name} has a window under the ${WINDOW_TOKENS} tokens that a run needs.`);
	const runs = runsLeft(options, name);
	if (runs.length === 0) return;
	const tokens = runs.map(({ arm }) => TYPICAL_TOKENS[ARMS[arm]?.window ? "inWindows" : "inOneWindow"]);
	const expected = sum(tokens.map((ofRun) => dollarsFor(cost, ofRun)));
	console.log(
		expected > 0
			? `Runs to play: ${runs.length}. Expected cost: about $${expected.toFixed(2)}, if the provider's cache holds. ` +
					`The cap is $${cap}, of which $${dollarsSpent(results).toFixed(2)} is spent.`
			: `Runs to play: ${runs.length}. Pi has no price for ${name}, so the cost is unknown and the cap cannot stop them.`,
	);
	console.log(shellWarning("The model"));
	await confirm(options);

	/** @type {Play["beforeCall"]} */
	const beforeCall = (context) => {
		const dearest = dollarsFor(cost, {
			fresh: JSON.stringify(context).length / LEAST_CHARS_PER_TOKEN,
			output: maxTokens,
		});
		if (dollarsSpent(results) + dearest > cap)
			throw new Error("The next call could pass the spending cap. Raise --cap.");
	};
	for (const run of runs) await trackRun(results, run, name).play({ player, beforeCall });
}

/** @param {Options} options */
async function playThroughRelay(options) {
	const [{ outsidePlayer, STATED_PRICES }, { startRelay }] = await Promise.all([
		import("./players.mjs"),
		import("./relay.mjs"),
	]);
	const { input, output, cacheRead, cacheWrite } = STATED_PRICES;
	const name = `the relay (per million tokens: $${input} in, $${output} out, $${cacheRead} cache read, $${cacheWrite} cache write)`;
	console.log(`${shellWarning("A player")} Each joins with: curl -sS <address>/join`);
	for (const run of runsLeft(options, name)) {
		const tracked = trackRun(options.results, run, name);
		const relay = await startRelay(options.port, tracked.showSeat);
		let isFinished = false;
		try {
			await tracked.play({ player: await outsidePlayer(run.arm, relay.answer) });
			isFinished = true;
		} finally {
			await relay.close(isFinished);
		}
	}
}

/** @param {string[]} args */
export async function evaluate(args) {
	const options = readOptions(args);
	if (options.help) return console.log(USAGE);
	const statuses = () => readStatuses(options.results).filter(({ seed }) => options.seeds?.includes(seed) ?? true);
	if (options.table && statuses().length === 0) throw new Error(`${options.results} holds no such runs.`);
	try {
		if (options.model) await playWithModel(options, options.model);
		if (options.relay) await playThroughRelay(options);
	} finally {
		printReport(statuses());
	}
}
