/**
 * 1,000 rollovers in one session, beside Pi with a rollover that carries nothing: `npm run soak -- [rollovers]`.
 * Each side has a process of its own. Time is CPU time, which other work on the machine disturbs least.
 */

import { execFileSync } from "node:child_process";
import { emit, roll, write } from "../harness/script.mjs";

const TURNS = 3;
const SHAPES = { "one goal": Number.POSITIVE_INFINITY, "a message a window": 1 };

/** The least that an extension can do to roll over. It listens to `turn_end` only when it has to, as we do. */
function emptyRollover(pi) {
	const tool = (name, work) =>
		pi.registerTool({
			name,
			description: name,
			parameters: { type: "object", properties: {} },
			async execute(_id, input) {
				work(input);
				return { content: [{ type: "text", text: "{}" }] };
			},
		});
	let windows = 1;
	tool("notes_write_file", (input) => pi.appendEntry("note", input));
	tool("new_context", () => {
		const stop = pi.on("turn_end", () => {
			stop();
			return { entries: [{ type: "compaction", summary: `w${++windows}`, firstKeptEntryId: null }] };
		});
	});
}

async function soak(side, shape, rollovers) {
	const { openPi } = await import("../harness/sdk.mjs");
	const marks = [];
	const tenth = Math.ceil(rollovers / 10);
	let turn = 0;
	const pi = await openPi({
		...(side === "Pi" && { entries: [], extensions: [emptyRollover] }),
		window: 64_000,
		async model(request) {
			pi.requests.length = 0;
			// A real provider lets the event loop turn. Without that, deferred work piles up and looks like a leak.
			await new Promise(setImmediate);
			const [window, step] = [Math.floor(turn / TURNS), turn++ % TURNS];
			if (step === 0 && [tenth, 2 * tenth, rollovers - tenth, rollovers].includes(window)) {
				const before = process.cpuUsage();
				globalThis.gc();
				const opening = Math.round(request.messages.reduce((sum, { text }) => sum + text.length, 0) / 4);
				marks.push({ before, after: process.cpuUsage(), opening, ...process.memoryUsage() });
			}
			if (window === rollovers) return "Done.";
			if (step === 0 && (window + 1) % SHAPES[shape] === 0) await pi.session.steer(`Rule ${window}: keep it tidy.`);
			if (step === 0) return emit(1000, `step-${window}`);
			if (step === 1) return emit(200);
			return [write("plan.md", `Finished ${window} steps. ${"The next one follows. ".repeat(40)}`), roll];
		},
	});
	await pi.prompt("Work through the night.");
	if (pi.rollovers().length !== rollovers) throw new Error(`Only ${pi.rollovers().length} rollovers: ${pi.notices}`);
	await pi.close();
	const cpu = ({ user, system }) => (user + system) / 1000;
	const row = (from, to) => ({
		"opening, tokens": to.opening,
		"ms a turn": Number(((cpu(to.before) - cpu(from.after)) / tenth / TURNS).toFixed(1)),
		"heap, MB": Number((to.heapUsed / 2 ** 20).toFixed(1)),
		"resident, MB": Math.round(to.rss / 2 ** 20),
	});
	// The first tenth warms the compiler up.
	return { "second tenth": row(marks[0], marks[1]), "last tenth": row(marks[2], marks[3]) };
}

const [rollovers = "1000", side, shape] = process.argv.slice(2);
if (!(Number.isInteger(Number(rollovers)) && rollovers >= 10)) {
	console.error("Usage: npm run soak -- [rollovers, from 10 up]");
	process.exit(2);
}
if (side) console.log(JSON.stringify(await soak(side, shape, Number(rollovers))));
else {
	for (const shape of Object.keys(SHAPES)) {
		const rows = ["Pi", "pi-rollover"].flatMap((side) => {
			const output = execFileSync(process.execPath, ["--expose-gc", import.meta.filename, rollovers, side, shape]);
			return Object.entries(JSON.parse(output)).map(([when, row]) => [`${side}, ${when}`, row]);
		});
		console.log(`${rollovers} rollovers, ${shape}`);
		console.table(Object.fromEntries(rows));
	}
}
