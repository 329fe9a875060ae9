/** Pi with and without us, on the same session. The two processes take turns, so that noise falls on both. */

import { fork } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openCli } from "../harness/cli.mjs";
import { call, emit, filler, note, roll, search, write } from "../harness/script.mjs";
import { temporaryDirectory } from "../harness/sdk.mjs";
import { ENDLESS_WINDOW, openInstant } from "./instant.mjs";
import { figure, median, printTable, verdict } from "./report.mjs";
import { MB, SessionWriter, shapeOf, user, WINDOW_BYTES } from "./sessions.mjs";

const ABSENT = "no_such_string_4242";
/** Said once, in the first message. */
const RARE = "no_such_string_but_this";
const QUESTION = "why does the theme selector render an error when the session file is missing";
const ENTRIES = { bare: [], ours: ["full"] };
const REPEATS = 5;
const TURNS = 4;
const SETTLE_MS = 300;
const SEARCH_BUDGET = { factor: 0.5, fromMegabytes: 10 };
const MEMORY_BUDGET = { megabytes: 15, factor: 1.2 };

const SEARCHES = { literal: search(RARE), common: search("const"), absent: search(ABSENT), ranked: search(QUESTION) };
const PLAN = write("plan.md", filler(1000));
const toolCalls = (item) => [
	call("history_list_windows"),
	call("history_list_items"),
	call("history_read_item", item),
	call("history_search", { query: RARE.toUpperCase() }),
	call("history_read", item),
	PLAN,
	call("notes_append_to_file", { path: "plan.md", text: "One more step.\n" }),
	call("notes_read_file", { path: "plan.md" }),
	call("notes_list_files_by_prefix"),
	call("notes_search_contents", { query: "step" }),
	note(filler(1000)),
	call("notes_read"),
	call("get_context_remaining"),
];
/** `answer` is what a command must say, so that no error is timed in its place. */
const commands = (item) => [
	{ name: "/windows", answer: "w1" },
	{ name: "/notes", answer: "plan.md" },
	{ name: "/history", line: `/history ${RARE}`, answer: item.item_id },
	{ name: "/opening", answer: "plan.md" },
	{ name: "/pin", line: "/pin Never push.", answer: "Pinned." },
	{ name: "/forget", line: `/forget ${item.item_id}`, answer: "Forgot item" },
	{ name: "/rollover --now", steps: [] },
	{ name: "/rollover", steps: [PLAN] },
	{ name: "/compact", steps: [PLAN] },
];

/** Full windows, then a real rollover of ours with its notes, then up to half a window. */
async function prepare(file, { requests, windows = true }, bytes) {
	const [writer, source] = [new SessionWriter(file), requests()];
	const [first] = writer.add([user(`Remember ${RARE}.\n${filler(500)}`)]);
	const tail = windows ? WINDOW_BYTES / 3 : 0;
	while (writer.bytes < bytes - tail) {
		writer.add(source.next().value);
		if (windows && writer.windowBytes > WINDOW_BYTES * 0.9) writer.compact();
	}
	if (windows) {
		const pi = await openInstant({ session: file, window: ENDLESS_WINDOW });
		await pi.run(PLAN, roll);
		Object.assign(writer, { leaf: pi.branch().at(-1).id, windowBytes: 0 });
		await pi.close();
	}
	for (const request of source) {
		if (writer.windowBytes + JSON.stringify(request).length > tail) break;
		writer.add(request);
	}
	return { window_id: "w1", item_id: first };
}

async function startSide() {
	const child = fork(new URL("side.mjs", import.meta.url));
	const died = once(child, "exit").then(([code]) => Promise.reject(new Error(`A side ended with code ${code}.`)));
	const reply = async () => (await Promise.race([once(child, "message"), died]))[0].output;
	await reply();
	const ask = (step, input) => child.send({ step, input }) && reply();
	return { ask, stop: () => child.kill() };
}

/** A copy of the session, alone in a directory. */
function copyFor(name, fixture) {
	const file = join(dirname(fixture), name, "session.jsonl");
	mkdirSync(dirname(file), { recursive: true });
	copyFileSync(fixture, file);
	return file;
}

/** From the start of `pi -p` to its first request. */
async function launch(name, { fixture, window }) {
	const cli = await openCli({ entries: ENTRIES[name], window });
	const file = copyFor(name, fixture);
	// Pi keeps the TypeScript that it has compiled there, as it does between a person's starts.
	cli.env.TMPDIR = dirname(fixture);
	try {
		let asked;
		const started = performance.now();
		const { stderr } = await cli.run(["--session", file, "-p", "Go on."], () => {
			asked = performance.now();
			return "Done.";
		});
		if (!asked) throw new Error(`Pi made no request. ${stderr}`);
		return asked - started;
	} finally {
		await cli.close();
	}
}

/** Opens the session once on each side. `record(name, ...values)` takes the samples. */
async function round({ fixture, stored, window, item }, oursFirst, record) {
	const [bare, ours] = await Promise.all([startSide(), startSide()]);
	const sides = Object.entries({ bare, ours });
	const onBoth = async (work) => {
		for (const [name, side] of oursFirst ? sides.toReversed() : sides) await work(side.ask, name);
	};
	const repeat = async (work) => {
		for (let count = 0; count < REPEATS; count++) await work(count);
	};
	const open = async (ask, name) => {
		const input = { entries: ENTRIES[name], file: copyFor(name, fixture), stored, window };
		record(`${name} open`, await ask("open", input));
	};
	try {
		// Node goes on compiling and collecting for a while after Pi's import, which would fall on whoever opens first.
		await sleep(SETTLE_MS);
		await onBoth(open);
		await repeat(() =>
			onBoth(async (ask, name) => {
				const { prompt, turns } = await ask("turns", TURNS);
				record(`${name} prompt`, prompt);
				record(`${name} turn`, ...turns);
			}),
		);

		const { ms, stall } = await ours.ask("watched", SEARCHES.absent);
		record("first search", ms);
		record("stall", stall);
		// The watching takes memory too, so every side does it.
		await bare.ask("watched", emit(200));
		await onBoth(async (ask, name) => record(`${name} peak`, await ask("peakBytes")));

		await repeat((count) =>
			onBoth(async (ask, name) => record(`${name} ${count ? "" : "first "}rollover`, await ask("rollover"))),
		);
		await bare.ask("scan", ABSENT);
		await repeat(async () => {
			record("scan", (await bare.ask("scan", ABSENT)).ms);
			const outcomes = await ours.ask("run", Object.values(SEARCHES));
			for (const [index, name] of Object.keys(SEARCHES).entries()) record(name, outcomes[index].ms);
		});

		await ours.ask("activateAllTools");
		const calls = [...toolCalls(item), roll];
		for (const [index, { ms }] of (await ours.ask("run", calls)).entries()) record(`\`${calls[index].name}\``, ms);
		for (const command of commands(item)) record(`\`${command.name}\``, await ours.ask("command", command));
		await onBoth(async (ask, name) => {
			record(`${name} files`, readdirSync(join(dirname(fixture), name)).length + (await ask("files")));
		});
		if (stored !== false) {
			const recall = await ours.ask("recall", fixture);
			record("`/recall`, the list", recall.list);
			record("`/recall <id>`", recall.ms);
			record("`/recall <id>`, its longest stall", recall.stall);
		}
		await onBoth((ask) => ask("close"));
	} finally {
		for (const side of [bare, ours]) side.stop();
	}
	// The command cannot be handed a session that has no file.
	if (stored === false) return;
	await onBoth(async (_, name) => record(`${name} launch`, await launch(name, { fixture, window })));
}

/** The median of each kind of sample. */
async function measure(shape, megabytes, rounds) {
	const directory = temporaryDirectory();
	try {
		const fixture = join(directory, "fixture.jsonl");
		const item = await prepare(fixture, shape, megabytes * MB);
		const subject = { fixture, item, stored: shape.stored, window: shape.windows === false ? ENDLESS_WINDOW : 200_000 };
		const samples = new Map([
			["bytes", [statSync(fixture).size]],
			["megabytes", [megabytes]],
		]);
		const record = (name, ...values) => samples.set(name, [...(samples.get(name) ?? []), ...values]);
		// The first start fills Pi's cache of compiled TypeScript.
		await launch("ours", subject);
		for (let count = 0; count < rounds; count++) await round(subject, count % 2 === 1, record);
		return Object.fromEntries([...samples].map(([name, values]) => [name, median(values)]));
	} finally {
		rmSync(directory, { recursive: true });
	}
}

function besideBare(label, name, factor, extraMs) {
	function cell(medians) {
		const ours = medians[`ours ${name}`];
		const bare = medians[`bare ${name}`];
		if (ours === undefined) return "";
		return `${figure(ours)} / ${figure(bare)} ms${verdict(ours <= bare * factor + extraMs)}`;
	}
	return [`${label} / bare Pi`, `${factor} × + ${extraMs} ms`, cell];
}

function besideScan(label, name) {
	function cell({ [name]: ours, scan, megabytes }) {
		const isWithin = megabytes < SEARCH_BUDGET.fromMegabytes || ours <= scan * SEARCH_BUDGET.factor;
		return `${figure(ours)} / ${figure(scan)} ms${verdict(isWithin)}`;
	}
	return [`${label} / scan`, `${SEARCH_BUDGET.factor} ×, from ${SEARCH_BUDGET.fromMegabytes} MB`, cell];
}

function extraMemory(medians) {
	const extra = medians["ours peak"] - medians["bare peak"];
	const isWithin = extra <= MEMORY_BUDGET.megabytes * MB + MEMORY_BUDGET.factor * medians.bytes;
	return `${figure(extra / MB)} MB${verdict(isWithin)}`;
}

const time = (label, name) => [label, "", (medians) => `${figure(medians[name])} ms`];

/** A name, a budget, and a function from one column's medians to its cell. */
const ROWS = [
	besideBare("one turn", "turn", 1.15, 3),
	besideBare("user message to request", "prompt", 1.15, 3),
	besideBare("`pi -p` to first request", "launch", 1.25, 50),
	besideBare("SDK open to first request", "open", 1.25, 50),
	besideBare("the first rollover after opening", "first rollover", 1.5, 30),
	besideBare("a later rollover", "rollover", 1.5, 30),
	besideScan("literal search, one match", "literal"),
	besideScan("literal search, a common word", "common"),
	time("ranked search, the absent phrase", "absent"),
	time("ranked search, a question", "ranked"),
	time("first search after opening", "first search"),
	time("longest stall during it", "stall"),
	["extra peak memory", `${MEMORY_BUDGET.megabytes} MB + ${MEMORY_BUDGET.factor} × the session`, extraMemory],
	["extra files on disk", "0", (medians) => medians["ours files"] - medians["bare files"]],
];

/** One column for each source at each size. A source is the name of a shape, or a session file. */
export async function speed(sources, sizes, rounds) {
	const [columns, heads] = [[], []];
	for (const source of sources) {
		for (const megabytes of sizes) {
			columns.push(await measure(shapeOf(source), megabytes, rounds));
			heads.push(`${sources.length > 1 ? `${basename(source)}, ` : ""}${Math.round(columns.at(-1).bytes / MB)} MB`);
		}
	}
	printTable(
		"Beside bare Pi",
		["measure", "budget", ...heads],
		ROWS.map(([name, budget, cell]) => [name, budget, ...columns.map(cell)]),
	);
	const names = [...new Set(columns.flatMap(Object.keys))].filter((name) => name.startsWith("`"));
	printTable(
		"Tools and commands, in ms",
		["tool or command", ...heads],
		names.map((name) => [name, ...columns.map((medians) => (name in medians ? figure(medians[name]) : ""))]),
	);
}
