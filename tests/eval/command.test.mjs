/** `npm run eval`, on tasks of the full size: with a model behind a loopback provider, and through the relay. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { evaluate } from "../../eval/command.mjs";
import { dollarsSpent, readJson, readStatuses } from "../../eval/results.mjs";
import { factsOf } from "../../eval/task/facts.mjs";
import { startCli } from "../../harness/pi.mjs";
import { playerOf, turnsOf } from "./player.mjs";

const turns = turnsOf(factsOf(1));
let printed, user, results;

const run = (line) => evaluate(["--results", results, "--seeds", "1", ...line.split(" ")]);

beforeEach(async () => {
	user = await startCli({ main: { cost: { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 0 } } });
	results = join(user.directory, "results");
	printed = "";
	const print = (text) => {
		printed += `${text}\n`;
	};
	vi.stubEnv("PI_CODING_AGENT_DIR", user.agentDir);
	vi.spyOn(console, "log").mockImplementation(print);
	vi.spyOn(process.stderr, "write").mockImplementation(print);
});

afterEach(() => {
	vi.restoreAllMocks();
	vi.unstubAllEnvs();
});

test("a model plays up to the cap, and the run resumes under a higher one", async () => {
	user.model.fallback = playerOf(turns.flat());
	await expect(run("--model scripted/main --arms rollover --cap 0.4 --yes")).rejects.toThrow("spending cap");
	expect(dollarsSpent(results)).toBeGreaterThan(0.3);
	expect(dollarsSpent(results)).toBeLessThanOrEqual(0.4);
	expect(printed).toMatch(/Expected cost: about \$0\.\d\d.*\nThe model runs shell commands/);
	expect(printed).toContain("Seed 1, rollover: interrupted at turn");

	const turnsPlayed = readJson(join(results, "seed-1-rollover/log.json")).turn;
	expect(turnsPlayed).toBeGreaterThan(4);
	user.model.fallback = playerOf(turns.slice(turnsPlayed).flat());
	await run("--model scripted/main --arms rollover --yes");
	const [{ result }] = readStatuses(results);
	expect(Object.values(result.checks)).not.toContain(false);
	expect(result.windows).toBeGreaterThanOrEqual(5);
	expect(printed).toContain("| rollover | 1 | 12.0 |");

	const requests = user.requests.length;
	await run("--model scripted/main --arms rollover --yes");
	expect(user.requests.length, "a finished run is not played again").toBe(requests);
});

test("an unknown model, a missing key and a missing consent each get a clear error, and cost nothing", async () => {
	await expect(run("--model scripted/other --yes")).rejects.toThrow('Pi knows no model "scripted/other"');
	await expect(run("--model scripted/main")).rejects.toThrow("Add --yes");
	const file = join(user.agentDir, "models.json");
	writeFileSync(file, readFileSync(file, "utf8").replace('"apiKey":"test-key",', ""));
	await expect(run("--model scripted/main --yes")).rejects.toThrow("Pi has no key or login for scripted");
	expect(user.requests).toEqual([]);
});

test("players take turns at the relay, one for each window, and write Pi's summaries", async () => {
	const running = run("--relay --arms pi");
	const [host] = await vi.waitUntil(() => printed.match(/127\.0\.0\.1:\d+/), { timeout: 60_000 });
	const send = async (path, body) => (await fetch(`http://${host}/${path}`, body && { method: "POST", body })).text();
	const outputs = [];
	async function readAll(path, body) {
		outputs.push(await send(path, body));
		const nextPage = outputs.at(-1).match(/Read on with: curl -sS \S+?\/(\S+)/)?.[1];
		return outputs.at(-1) + (nextPage ? await readAll(nextPage) : "");
	}
	const steps = turns.flat();
	let [view, players, seat] = ["DISMISSED", 0];
	while (!view.startsWith("FINISHED")) {
		if (view.startsWith("DISMISSED")) {
			view = await readAll("join");
			players++;
			expect(view).toMatch(/^=== system prompt ===/);
			if (seat) expect(await send(seat, '{"text": "I am still here."}')).toMatch(/^DISMISSED/);
			seat = view.match(/\/(\w+) --data-binary/)[1];
			expect(await send(seat, '{"text": ')).toMatch(/^ERROR: .*JSON.* Nothing was sent/);
			expect(await send(seat, '{"calls": [{"name": "nope", "args": {}}]}')).toMatch(/^ERROR: "nope" is not among/);
		}
		const step = view.includes("summarization assistant") ? `${steps.length} steps are left.` : steps.shift();
		view = await readAll(seat, JSON.stringify(typeof step === "string" ? { text: step } : { calls: [step].flat() }));
	}
	await running;

	const [{ result }] = readStatuses(results);
	expect(Object.values(result.checks)).not.toContain(false);
	expect(result.windows).toBeGreaterThanOrEqual(5);
	expect(players).toBe(result.windows);
	expect(outputs[1], "only what is new").toMatch(/^=== result of read ===\nimport/);
	expect(Math.max(...outputs.map(({ length }) => length))).toBeLessThan(30_000);
	expect(outputs.join("\n")).not.toContain("seed-1");
	expect(readFileSync(join(results, "seed-1-pi/transcript.txt"), "utf8")).toContain("NEW WINDOW");
});
