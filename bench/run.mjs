/** The benchmark's command line. `docs/performance.md` explains each measure. */

import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { sdk } from "../harness/sdk.mjs";
import { continuity } from "./continuity.mjs";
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
  replay <session file>   the session again, through stock Pi and through us
  continuity <session file...>
                          how many of the names that the agent went on to use a new window holds`;

function refuse(reason) {
	console.error(`${reason}\n\n${USAGE}`);
	process.exit(2);
}

function parse() {
	const options = { sizes: { type: "string", default: "1,10,100" }, rounds: { type: "string", default: "5" } };
	try {
		return parseArgs({ options, allowPositionals: true });
	} catch (error) {
		return refuse(error.message);
	}
}

const { values, positionals } = parse();
const [command = "all", ...sources] = positionals;
const [sizes, rounds] = [values.sizes.split(",").map(Number), Number(values.rounds)];
if (![...sizes, rounds].every((value) => value >= 1)) refuse("Sizes and rounds are numbers from 1 up.");

const existing = (file) =>
	existsSync(file ?? "") ? file : refuse(file ? `There is no file ${file}.` : "Give a file.");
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
	continuity: () => continuity(sources.length > 0 ? sources.map(existing) : refuse("Give a file.")),
};
if (!Object.hasOwn(commands, command)) refuse(`There is no command ${command}.`);

const hardware = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`Pi ${sdk.VERSION}, Node ${process.versions.node}, ${process.platform}-${process.arch}, ${hardware}\n`);
await commands[command]();
