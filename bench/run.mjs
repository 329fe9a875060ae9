/** The benchmark's command line. `README.md` explains each measure. */

import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { sdk } from "../harness/sdk.mjs";
import { continuity } from "./continuity.mjs";
import { cost } from "./cost.mjs";
import { catalogueModel } from "./meter.mjs";
import { queries, recall } from "./recall.mjs";
import { replay } from "./replay.mjs";
import { SHAPES } from "./sessions.mjs";
import { speed } from "./speed.mjs";
import { team } from "./team.mjs";
import { tokens } from "./tokens.mjs";

const USAGE = `Usage: npm run bench -- [command]

  (none)                  speed, tokens and team
  speed [source...]       Pi with and without us. A source is a session file, which is repeated up to each size,
                          or a generated shape: ${Object.keys(SHAPES).join(", ")}
      --sizes 1,10,100    in MB
      --rounds 5          how often each session is opened
  tokens                  tokens added to a request
  team                    an append to another agent's notes
  recall <LoCoMo file>    evidence recall of the ranked search
  queries <session file>  the queries of bench/queries.json
  replay <session file>   the session again on a small window, through Pi alone and through us
  cost <session file...>  the same in dollars: each session as it is, then all of them chained
      --models anthropic/claude-sonnet-5-6,anthropic/claude-sonnet-4-6,google/gemini-3.1-pro-preview
                          whose prices to take from Pi's catalogue
      --windows 200000,1000000
      --chain 800000      the tokens of work in the chained session
  continuity <session file...>
                          how many of the names that the agent went on to use a new window holds`;

function refuse(reason) {
	console.error(`${reason}\n\n${USAGE}`);
	process.exit(2);
}

function parse() {
	const options = {
		sizes: { type: "string", default: "1,10,100" },
		rounds: { type: "string", default: "5" },
		models: {
			type: "string",
			default: "anthropic/claude-sonnet-5-6,anthropic/claude-sonnet-4-6,google/gemini-3.1-pro-preview",
		},
		windows: { type: "string", default: "200000,1000000" },
		chain: { type: "string", default: "800000" },
	};
	try {
		return parseArgs({ options, allowPositionals: true });
	} catch (error) {
		return refuse(error.message);
	}
}

const { values, positionals } = parse();
const [command = "all", ...sources] = positionals;
const sizes = values.sizes.split(",").map(Number);
const rounds = Number(values.rounds);
const windows = values.windows.split(",").map(Number);
const chainTokens = Number(values.chain);
if (![...sizes, rounds, ...windows, chainTokens].every((value) => Number.isFinite(value) && value >= 1)) {
	refuse("Sizes, rounds, windows and the chain are numbers from 1 up.");
}

const existing = (file) =>
	existsSync(file ?? "") ? file : refuse(file ? `There is no file ${file}.` : "Give a file.");
const allExisting = (files) => (files.length > 0 ? files.map(existing) : refuse("Give a file."));
const priced = (name) => catalogueModel(name) ?? refuse(`Pi's catalogue has no prices for ${name}.`);
const commands = {
	async all() {
		await commands.speed();
		await tokens();
		await team();
	},
	async speed() {
		const checked = sources.map((source) => (Object.hasOwn(SHAPES, source) ? source : existing(source)));
		await speed(checked.length > 0 ? checked : ["coding"], sizes, rounds);
	},
	tokens,
	team,
	recall: () => recall(existing(sources[0])),
	queries: () => queries(existing(sources[0])),
	replay: () => replay(existing(sources[0])),
	cost: () => cost(allExisting(sources), { models: values.models.split(",").map(priced), windows, chainTokens }),
	continuity: () => continuity(allExisting(sources)),
};
if (!Object.hasOwn(commands, command)) refuse(`There is no command ${command}.`);

const hardware = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`Pi ${sdk.VERSION}, Node ${process.versions.node}, ${process.platform}-${process.arch}, ${hardware}\n`);
await commands[command]();
