/** Pi with and without us, on the same session. The two processes take turns, so that noise falls on both. */

import { fork } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { openCli } from "../harness/cli.mjs";
import { call, emit, filler, note, roll, search, write } from "../harness/script.mjs";
import { temporaryDirectory } from "../harness/sdk.mjs";
import { openInstant } from "./instant.mjs";
import { figure, median, printTable } from "./report.mjs";
import { MB, SessionWriter, shapeOf, user, WINDOW_BYTES } from "./sessions.mjs";

const ABSENT = "no_such_string_4242";
/** Said once, in the first message. */
const RARE = "no_such_string_but_this";
const QUESTION = "why does the theme selector render an error when the session file is missing";
/** `loader` shows what Pi itself spends on loading any extension from a file. `api` is given us as a factory. */
const ENTRIES = { bare: [], api: [], ours: ["full"], loader: [fileURLToPath(new URL("nothing.ts", import.meta.url))] };
const REPEATS = 5;
const TURNS = 4;
const SETTLE_MS = 300;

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
const COMMANDS = [
	{ line: "/windows" },
	{ line: "/notes" },
	{ line: `/history ${RARE}` },
	{ line: "/rollover", save: PLAN },
	{ line: "/compact", save: PLAN },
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
		const pi = await openInstant({ session: file });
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
	const [bare, ours, loader, api] = await Promise.all(Array.from({ length: 4 }, startSide));
	const sides = Object.entries({ bare, ours });
	const onBoth = async (work) => {
		for (const [name, side] of oursFirst ? sides.toReversed() : sides) await work(side.ask, name);
	};
	const repeat = async (work) => {
		for (let count = 0; count < REPEATS; count++) await work(count);
	};
	const open = async (ask, name) => {
		const input = { entries: ENTRIES[name], factory: name === "api", file: copyFor(name, fixture), stored, window };
		record(`${name} open`, await ask("open", input));
	};
	try {
		// Node goes on compiling and collecting for a while after Pi's import, which would fall on whoever opens first.
		await sleep(SETTLE_MS);
		for (const [name, side] of Object.entries({ loader, api })) {
			await open(side.ask, name);
			await repeat(() => side.ask("turns", TURNS));
			record(`${name} peak`, await side.ask("peakBytes"));
			if (side === api) {
				await api.ask("watched", SEARCHES.absent);
				record("api later peak", await api.ask("peakBytes"));
			}
			await side.ask("close");
			side.stop();
		}

		await onBoth(open);
		await repeat(() =>
			onBoth(async (ask, name) => {
				const { prompt, turns } = await ask("turns", TURNS);
				record(`${name} prompt`, prompt);
				record(`${name} turn`, ...turns);
			}),
		);
		await onBoth(async (ask, name) => record(`${name} peak`, await ask("peakBytes")));

		const { ms, stall } = await ours.ask("watched", SEARCHES.absent);
		record("first search", ms);
		record("stall", stall);
		// The watching takes memory too, so every side does it.
		await bare.ask("watched", emit(200));
		await onBoth(async (ask, name) => record(`${name} later peak`, await ask("peakBytes")));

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
		for (const command of COMMANDS) record(`\`${command.line.split(" ")[0]}\``, await ours.ask("command", command));
		await onBoth(async (ask, name) => {
			record(`${name} files`, readdirSync(join(dirname(fixture), name)).length + (await ask("files")));
		});
		await onBoth((ask) => ask("close"));
	} finally {
		for (const side of [bare, ours, loader, api]) side.stop();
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
		const subject = { fixture, item, stored: shape.stored, window: shape.windows === false ? 1e9 : 200_000 };
		const samples = new Map([["bytes", [statSync(fixture).size]]]);
		const record = (name, ...values) => samples.set(name, [...(samples.get(name) ?? []), ...values]);
		// The first start fills Pi's cache of compiled TypeScript.
		await launch("ours", subject);
		for (let count = 0; count < rounds; count++) await round(subject, count % 2 === 1, record);
		return Object.fromEntries([...samples].map(([name, values]) => [name, median(values)]));
	} finally {
		rmSync(directory, { recursive: true });
	}
}

const ratio = (ours, base) => (m) =>
	ours in m ? `${figure(m[ours] / m[base])} (${figure(m[ours])} / ${figure(m[base])} ms)` : "";
const paired = (name) => ratio(`ours ${name}`, `bare ${name}`);
const time = (name) => (m) => `${figure(m[name])} ms`;
const memory = (side, name) => (m) => {
	const extra = m[`${side} ${name}`] - m[`bare ${name}`];
	return `${figure(extra / m.bytes)} (${figure(extra / MB)} MB)`;
};

const ROWS = [
	["one turn / bare Pi", "1.25", paired("turn")],
	["user message to request / bare Pi", "", paired("prompt")],
	["`pi -p` to first request / bare Pi", "1.25", paired("launch")],
	["SDK open through `pi-rollover/api` / bare Pi", "1.25", ratio("api open", "bare open")],
	["the same, loaded by path", "1.25", paired("open")],
	["the same, for an extension that does nothing", "", ratio("loader open", "bare open")],
	["rollover / one with an empty opening", "1.5", paired("rollover")],
	["the first rollover after opening", "1.5", paired("first rollover")],
	["literal search, one match / scan", "0.5", ratio("literal", "scan")],
	["literal search, a common word / scan", "0.5", ratio("common", "scan")],
	["ranked search, the absent phrase / scan", "3", ratio("absent", "scan")],
	["ranked search, a question / scan", "3", ratio("ranked", "scan")],
	["first search after opening / scan", "40", ratio("first search", "scan")],
	["longest stall during it", "", time("stall")],
	["read one item", "flat", time("`history_read_item`")],
	["extra peak memory / session size", "1.5", memory("ours", "later peak")],
	["the same, through `pi-rollover/api`", "1.5", memory("api", "later peak")],
	["until the first search", "0.2", memory("ours", "peak")],
	["the same, through `pi-rollover/api`", "0.2", memory("api", "peak")],
	["the same, for an extension that does nothing", "", memory("loader", "peak")],
	["extra files on disk", "0", (m) => m["ours files"] - m["bare files"]],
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
		["measure", "target", ...heads],
		ROWS.map(([name, target, cell]) => [name, target, ...columns.map(cell)]),
	);
	const names = Object.keys(columns[0]).filter((name) => name.startsWith("`"));
	printTable(
		"Tools and commands, in ms",
		["tool or command", ...heads],
		names.map((name) => [name, ...columns.map((m) => figure(m[name]))]),
	);
}
