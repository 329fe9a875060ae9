/** A session that was killed, cut short or out of disk space reopens with all that reached its file. */

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, emit, filler, json, roll, startCli, startPi, text, windowOf, write } from "../../harness/pi.mjs";
import { dice, seeds } from "../../harness/random.mjs";
import { peek } from "../simulation/reference.mjs";

const api = "openai-completions";
const GOAL = "Port the parser. Never touch vendor/. 日本語 😀";
const append = (text) => call("notes_append_to_file", { path: "log.md", text });

/** The whole lines of a file, read without the product or Pi. */
function stored(bytes) {
	return String(bytes)
		.split("\n")
		.flatMap((line) => {
			try {
				return [JSON.parse(line)];
			} catch {
				return [];
			}
		});
}

const logOf = (entries) =>
	entries.flatMap(({ customType, data }) => (customType === "pi-rollover:note" ? data.text : [])).join("");

/** Goes on from `file`, and then opens it once more, since a torn line may only show in what is written after it. */
async function expectRecovery(pi, file) {
	const entries = stored(readFileSync(file));
	await pi.reopen(file);
	pi.model.fallback = (request) => (text(request).includes("recovered;") ? "Done." : [append("recovered;"), roll]);
	await pi.prompt("Go on.");
	await pi.reopen(file);
	await pi.prompt("And on.");
	const log = `${logOf(entries)}recovered;`;
	expect(await peek(pi, "notes_read_file", { path: "log.md" })).toMatchObject({ text: log });
	expect(text(pi.request)).toContain(log);
	expect(text(pi.request).split(GOAL).length - 1).toBe(entries.some(({ message }) => message?.role === "user") ? 1 : 0);
	expect(pi.branch().slice(0, entries.length - 1)).toEqual(entries.slice(1));
	// A cut between the fence and the save costs that checkpoint, and the person is told.
	expect([pi.answer(), pi.notices.filter((notice) => !notice.includes("with no checkpoint"))]).toEqual(["Done.", []]);
}

// `KILLS=200` is the long run.
test.each(seeds("KILLS", 3))("SIGKILL at random point %i loses nothing that was acknowledged", async (seed) => {
	const random = dice(seed);
	const [fatal, delay] = [random.between(1, 16), random.between(0, 40)];
	let [turns, acknowledged] = [0, ""];
	const work = call("bash", { command: "seq 1 500 | sed 's/$/ lorem ipsum dolor sit amet/'" });
	const cli = await startCli({
		window: 24_000,
		model: (request) => {
			if (++turns === fatal) setTimeout(() => child.kill("SIGKILL"), delay);
			// The write leads its batch, where even the fence admits it, so the next request acknowledges it.
			if (turns > 1) acknowledged += `step ${turns - 1};`;
			expect(text(request)).toContain(GOAL);
			return [append(`step ${turns};`), random.pick([work, work, work, roll])];
		},
	});
	const child = cli.spawn(["-p", GOAL], { stdio: "ignore" });
	expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
	const [file] = cli.files();
	expect(logOf(stored(readFileSync(file))).slice(0, acknowledged.length)).toBe(acknowledged);
	await expectRecovery(await startPi({ window: 24_000, api }), file);
});

test("a file cut at every line, and inside every line, reopens with what is left", async () => {
	const pi = await startPi({ window: 24_000, api });
	await pi.prompt(GOAL, [append("one 😀;"), roll], emit(12_000), emit(9000), append("two;"), "Done.");
	await pi.prompt("/rollover", append("three;"));
	expect(pi.rollovers().map(({ details }) => details.cause)).toEqual(["asked", "checkpoint", "manual"]);
	const bytes = readFileSync(pi.file);
	const ends = [...bytes.keys()].filter((at) => bytes[at] === 10);
	const random = dice(1);
	const inside = ends.slice(1).map((end, index) => random.pick([end, random.between(ends[index] + 2, end - 1)]));
	const inCharacter = bytes.lastIndexOf("😀") + 2;
	for (const cut of [...ends.map((end) => end + 1), ...inside, inCharacter]) {
		const file = join(pi.directory, `cut-${cut}.jsonl`);
		writeFileSync(file, bytes.subarray(0, cut));
		await expectRecovery(pi, file);
	}
});

describe.runIf(process.platform === "linux")("a full disk", () => {
	/** Lets the child's files grow to `bytes`. A write across that limit is torn, as on a full disk. */
	const limit = (child, bytes) => execFileSync("prlimit", ["--pid", String(child.pid), `--fsize=${bytes}:`]);

	async function startFilling() {
		const cli = await startCli();
		// Unless it is caught, the signal that comes with the error ends the process.
		cli.env.NODE_OPTIONS = "--import=data:text/javascript,process.on('SIGXFSZ',()=>{})";
		const rpc = cli.rpc();
		await rpc.prompt(GOAL, append("before;"), "Done.");
		const [file] = cli.files();
		const leaving = (bytes, step) => () => limit(rpc.child, statSync(file).size + bytes) && step;
		return { cli, rpc, file, leaving };
	}

	test("is an error that the model sees, and the window stays", async () => {
		const { cli, rpc, file, leaving } = await startFilling();
		// There is room for the call, and for half of the note.
		await rpc.prompt("More.", leaving(15_000, [append("x".repeat(10_000)), roll]), append("after;"), "Done.");
		const refused = cli.requests.at(-2);
		expect(json(refused).error).toMatch(/^Nothing was saved.*EFBIG/);
		expect([windowOf(refused), logOf(stored(readFileSync(file)))]).toEqual([1, "before;after;"]);
		await expectRecovery(await startPi({ api }), file);
	});

	test.each([
		["a response", 100, filler(2000)],
		["a result", 2000, call("bash", { command: "seq 1 1500" })],
		["a rollover", 1500, roll],
	])("that tears %s does not cost the notes written before or after", async (_what, room, step) => {
		const { cli, rpc, file, leaving } = await startFilling();
		cli.model.fallback = "Done.";
		await rpc.prompt("More.", leaving(room, step));
		limit(rpc.child, "unlimited");
		await rpc.send({ type: "set_session_name", name: "written by Pi alone" });
		await rpc.prompt("There is room again.", append("after;"), "Done.");
		expect(logOf(stored(readFileSync(file)))).toBe("before;after;");
		await expectRecovery(await startPi({ api }), file);
	});
});

test("a line that was torn while Pi runs is ended before the next", async () => {
	const pi = await startPi();
	await pi.prompt(GOAL, append("before;"), "Done.");
	appendFileSync(pi.file, '{"type":"message","id":"');
	await pi.prompt("More.", append("after;"), "Done.");
	await expectRecovery(pi, pi.file);
});

test("a session file that cannot be written is an error that the model sees, and the old note stays", async () => {
	const swap = (host) => {
		const aside = () => `${pi.file}.aside`;
		host.on(
			"tool_call",
			({ input }) => void (input.text === "new" && [renameSync(pi.file, aside()), mkdirSync(pi.file)]),
		);
		host.on(
			"tool_result",
			({ input }) => void (input.text === "new" && [rmdirSync(pi.file), renameSync(aside(), pi.file)]),
		);
	};
	const pi = await startPi({ extensions: [swap] });
	await pi.prompt(GOAL, write("plan.md", "old"), [write("plan.md", "new"), roll], "Done.");
	expect([windowOf(pi.request), json(pi.request).error]).toEqual([
		1,
		expect.stringMatching(/^Nothing was saved.*EISDIR/),
	]);
	expect(await peek(pi, "notes_read_file", { path: "plan.md" })).toMatchObject({ text: "old" });
});
