/** One side of the comparison, in a process of its own: Pi with us, or bare. The parent calls one step at a time. */

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { emit, roll } from "../harness/script.mjs";
import { openInstant } from "./instant.mjs";
import { textOf } from "./sessions.mjs";

/** The monitor of the event loop counts from its first tick, and learns of a stall at the tick after it. */
const MONITOR_TICK_MS = 3;

/** The least that a rollover can cost in Pi: a compaction with no opening, from a listener that exists for one turn. */
function emptyRollover(pi) {
	pi.registerTool({
		name: roll.name,
		label: roll.name,
		description: "Starts a fresh window.",
		parameters: { type: "object", properties: {} },
		async execute(id) {
			const unsubscribe = pi.on("turn_end", ({ entries }) => {
				unsubscribe();
				return { entries: [...entries, { type: "compaction", summary: id, firstKeptEntryId: null }] };
			});
			return { content: [{ type: "text", text: "{}" }] };
		},
	});
}

let pi;
let texts;

/** Plays the steps after a user message. Returns the time to the first request, and from each to the next. */
async function play(steps, since = performance.now()) {
	const times = [since];
	const timed = (step) => () => times.push(performance.now()) && step;
	await pi.prompt("Go on.", ...[...steps, "Done."].map(timed));
	return times.slice(1).map((time, index) => time - times[index]);
}

/** Checks that `work` opened a window. */
async function rolling(work) {
	const before = pi.rollovers().length;
	const ms = await work();
	if (pi.rollovers().length !== before + 1) throw new Error(`No rollover took place. ${pi.notices.at(-1) ?? ""}`);
	return ms;
}

async function timeCommand(line, ...steps) {
	const started = performance.now();
	if (line === "/compact") {
		pi.model.steps.push(...steps);
		await pi.session.compact();
	} else {
		await pi.prompt(line, ...steps);
	}
	return performance.now() - started;
}

/** Times a command, and checks that it said `answer`. */
async function answering(answer, line) {
	const ms = await timeCommand(line);
	if (!pi.notices.at(-1)?.includes(answer)) throw new Error(`${line} answered: ${pi.notices.at(-1)}`);
	return ms;
}

const steps = {
	async open({ entries, file, stored = true, window }) {
		const started = performance.now();
		const lines = stored ? [] : readFileSync(file, "utf8").trim().split("\n");
		pi = await openInstant({
			entries,
			extensions: entries.length === 0 ? [emptyRollover] : [],
			session: stored ? file : lines.map((line) => JSON.parse(line)),
			window,
		});
		return (await play([], started))[0];
	},
	async turns(count) {
		const [prompt, ...turns] = await play(Array.from({ length: count }, () => emit(200)));
		return { prompt, turns };
	},
	rollover: () => rolling(async () => (await play([roll]))[1]),
	peakBytes: () => process.resourceUsage().maxRSS * 1024,
	scan(query) {
		texts ??= pi.branch().map((entry) => textOf(entry.message ?? {}));
		const started = performance.now();
		const { length } = texts.filter((text) => text.includes(query));
		return { ms: performance.now() - started, length };
	},
	/** A call, and the longest time for which the event loop stood still while its tool ran. */
	async watched(call) {
		const delay = monitorEventLoopDelay({ resolution: 1 });
		const stop = pi.session.agent.subscribe(async ({ type }) => {
			if (type === "tool_execution_end") await sleep(MONITOR_TICK_MS).then(() => delay.disable());
		});
		const [{ ms }] = await pi.run(async () => {
			delay.enable();
			await sleep(MONITOR_TICK_MS);
			return call;
		});
		stop();
		return { ms, stall: delay.max / 1e6 };
	},
	run: (calls) => pi.run(...calls),
	activateAllTools: () => pi.session.setActiveToolsByName(pi.session.getAllTools().map((tool) => tool.name)),
	/** A command with `steps` rolls over, and any other gives its `answer`. */
	async command({ name, line = name, answer, steps }) {
		if (!steps) return answering(answer, line);
		// Pi compacts no window that is smaller than what it would retain.
		await play([emit(25_000), emit(200)]);
		return rolling(() => timeCommand(line, ...steps));
	},
	/** Puts a copy of `file` among the project's sessions, and recalls it. */
	async recall(file) {
		const [header, ...entries] = readFileSync(file, "utf8").split("\n");
		const directory = pi.session.sessionManager.getSessionDir();
		mkdirSync(directory, { recursive: true });
		const ownHeader = JSON.stringify({ ...JSON.parse(header), id: "earlier", cwd: pi.cwd });
		writeFileSync(join(directory, "earlier.jsonl"), [ownHeader, ...entries].join("\n"));
		const list = await answering("earlier", "/recall");
		const delay = monitorEventLoopDelay({ resolution: 1 });
		delay.enable();
		await sleep(MONITOR_TICK_MS);
		const ms = await answering("Recalled", "/recall earlier");
		await sleep(MONITOR_TICK_MS);
		delay.disable();
		return { list, ms, stall: delay.max / 1e6 };
	},
	files: () => readdirSync(pi.directory, { recursive: true }).length,
	close: () => pi.close(),
};

process.on("message", async ({ step, input }) => process.send({ output: await steps[step](input) }));
process.send({});
