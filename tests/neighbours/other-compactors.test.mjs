/** A neighbour that cancels compactions, or writes their summaries, never stalls a run. Beside one that summarises we stand aside. */

import { describe, expect, test } from "vitest";
import { RUNS_TWINS } from "../../harness/host.mjs";
import { emit, isFenced, isSummary, roll, startPi, text, windowOf, worker, write } from "../../harness/pi.mjs";
import { obedient, steps } from "../impolite/task.mjs";
import { example, LOAD_ORDERS } from "./neighbours.mjs";

const GOAL = "Port the parser.";
const save = write("plan.md", "Half done.");
const work = [emit(12_000), emit(12_000), emit(12_000)];

const canceller = (api) => api.on("session_before_compact", () => ({ cancel: true }));

function summariser(api) {
	let count = 0;
	api.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
		compaction: { summary: `Their summary ${++count}.`, firstKeptEntryId, tokensBefore },
	}));
}

function thrower(api) {
	api.on("session_before_compact", () => {
		throw new Error("Their fault.");
	});
}

async function startLongTask(options) {
	const pi = await startPi({ window: 64_000, model: worker({ steps: 30, tokens: 5000 }), ...options });
	await pi.prompt(GOAL);
	return pi;
}

function expectFinished(pi) {
	expect(pi.answer()).toBe("All done.");
	expect(pi.requests.filter(isSummary)).toEqual([]);
	const withoutTheirs = pi.requests.map(text).filter((messages) => !/Their summary|Gemini at/.test(messages));
	for (const messages of withoutTheirs) expect(messages).toContain(GOAL);
}

describe.each(LOAD_ORDERS)("loaded %s", (_order, load) => {
	describe.each([
		["cancels", canceller],
		["summarises", summariser],
	])("a neighbour that %s", (_what, neighbour) => {
		test("lets a long task finish, and the user is told once", async () => {
			const pi = await startLongTask(load(neighbour));
			expectFinished(pi);
			expect(pi.rollovers().length).toBeGreaterThan(2);
			expect(pi.requests.filter(({ refused }) => refused)).toEqual([]);
			expect(pi.notices).toEqual([expect.stringContaining("nother extension")]);
		});

		test("lets new_context open a window", async () => {
			const pi = await startPi(load(neighbour));
			await pi.prompt(GOAL, ...work, [save, roll], "All done.");
			expectFinished(pi);
			expect(pi.rollovers()).toHaveLength(1);
		});

		test("lets a run recover from an overflow", async () => {
			const pi = await startPi({ realWindow: 45_000, ...load(neighbour) });
			await pi.prompt(GOAL, ...work, emit(12_000), "All done.");
			expectFinished(pi);
		});

		test("lets a run go on whose model answers the checkpoint request in text", async () => {
			let asked = 0;
			const model = worker({
				steps: 14,
				tokens: 5000,
				atFence: () => ++asked === 1 && "I have done half.",
			});
			expectFinished(await startLongTask({ model, ...load(neighbour) }));
		});

		test("lets /rollover open a window", async () => {
			const pi = await startPi(load(neighbour));
			await pi.prompt(GOAL, ...work, "So far.");
			await pi.command("/rollover", save);
			await pi.prompt("Go on.", "All done.");
			expectFinished(pi);
			expect(pi.rollovers()).toHaveLength(1);
		});
	});

	test("a summary is sent, and after the first no checkpoint is asked for, also after a reopen", async () => {
		const pi = await startLongTask(load(summariser));
		expect(text(pi.request)).toContain(`Their summary ${pi.rollovers().length}.`);
		await pi.reopen();
		pi.model.fallback = worker({ steps: 10, tokens: 5000 });
		await pi.prompt("Go on.");
		await pi.command("/rollover");
		expect(pi.requests.filter(isFenced).map(windowOf)).toEqual([1]);
	});

	test("/compact pays for the neighbour's summary, and for no checkpoint", async () => {
		const pi = await startPi(load(summariser));
		await pi.prompt(GOAL, ...work, "So far.");
		expect((await pi.session.compact()).summary).toBe("Their summary 1.");
		expect(pi.requests.filter(isFenced)).toEqual([]);
	});

	test("beside a summary, the model is neither told to call new_context nor able to", async () => {
		const pi = await startLongTask(load(summariser));
		const { error } = await pi.call("new_context");
		expect(error).toContain("Go on");
		expect(pi.request.system).not.toContain("call new_context");
	});

	test("we take over again once the neighbour has stopped summarising", async () => {
		let isOn = true;
		const forAWhile = (api) =>
			summariser({ on: (name, hook) => api.on(name, (event) => (isOn ? hook(event) : undefined)) });
		const pi = await startLongTask(load(forAWhile));
		isOn = false;
		pi.model.fallback = obedient(steps(20, (tag) => emit(5000, tag)));
		await pi.prompt("Go on.");
		expect(pi.requests.filter(isSummary).length).toBeLessThanOrEqual(2);
		expect(pi.rollovers().at(-1).details.cause).toBe("checkpoint");
	});

	test("a rollover that was cancelled is announced as an entry", async () => {
		const pi = await startPi(load(canceller));
		const entries = [];
		pi.session.subscribe(({ type, entry }) => type === "entry_appended" && entries.push(entry));
		await pi.prompt(GOAL, ...work, [save, roll], "All done.");
		expect(entries.filter(({ type }) => type === "compaction")).toHaveLength(1);
	});

	test("/compact is the neighbour's to cancel, and the session goes on", async () => {
		const pi = await startPi({ model: save, ...load(canceller) });
		await pi.prompt(GOAL, ...work, "So far.");
		await expect(pi.session.compact()).rejects.toThrow("cancelled");
		expect(pi.rollovers()).toEqual([]);
		await pi.prompt("Go on.", emit(5), "All done.");
		expectFinished(pi);
	});

	test("a neighbour whose hook throws changes nothing", async () => {
		const pi = await startLongTask(load(thrower));
		expectFinished(pi);
		expect(pi.errors.splice(0)).toEqual(pi.rollovers().map(() => "Their fault."));
	});
});

describe("Pi's custom-compaction example", () => {
	const path = example("custom-compaction.ts");

	/** Has the example's call to Gemini answered here. */
	const localGemini = (api) =>
		api.on("session_start", (_event, { modelRegistry }) => {
			const find = modelRegistry.find.bind(modelRegistry);
			modelRegistry.find = (provider, id) => (provider === "google" ? { id } : find(provider, id));
			modelRegistry.complete = async () => ({ content: [{ type: "text", text: `Gemini at ${performance.now()}.` }] });
		});

	test.runIf(RUNS_TWINS)("with Pi alone, its summary is all that is left of the goal", async () => {
		const pi = await startLongTask({ entries: [path], extensions: [localGemini] });
		expect(pi.answer()).toBe("All done.");
		expect(text(pi.request)).toContain("Gemini at");
		expect(text(pi.request)).not.toContain(GOAL);
	});

	test.each([
		["before us", [path, "full"]],
		["after us", ["full", path]],
	])("loaded %s, its summary is used", async (_order, entries) => {
		const pi = await startLongTask({ entries, extensions: [localGemini] });
		expectFinished(pi);
		expect(text(pi.request)).toContain("Gemini at");
		expect(pi.requests.filter(isFenced)).toHaveLength(1);
		expect(pi.notices.filter((notice) => notice.includes("another extension writes"))).toHaveLength(1);
	});
});
