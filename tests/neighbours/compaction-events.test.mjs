/** To other extensions and to an SDK host, a rollover is a compaction. */

import { describe, expect, test } from "vitest";
import { emit, filler, isFenced, roll, startPi, text, windowOf, worker, write } from "../../harness/pi.mjs";
import listener, { heardIn, hooksFor, RULE } from "./listener.mjs";
import { expectClientEvents, LOAD_ORDERS, occurrences } from "./neighbours.mjs";

const GOAL = "Port the parser.";
const save = write("plan.md", "Half done.");
/** More than Pi keeps at a compaction. */
const work = [emit(12_000), emit(12_000), emit(12_000)];

/** A step during which the person types a command. */
const typing = (pi, line) => async () => {
	await pi.session.prompt(line);
	return emit(5);
};

/** Each ends with an answer in the second window. `runs` counts the times that Pi settles. */
const ROLLOVERS = [
	{
		cause: "the fence",
		reason: "threshold",
		runs: 1,
		options: { window: 64_000 },
		play(pi) {
			pi.model.fallback = worker({ steps: 12, tokens: 5000 });
			return pi.prompt(GOAL);
		},
	},
	{
		cause: "new_context",
		reason: "threshold",
		runs: 1,
		play: (pi) => pi.prompt(GOAL, ...work, [save, roll], "All done."),
	},
	{
		cause: "an overflow",
		reason: "overflow",
		runs: 1,
		options: { realWindow: 45_000 },
		play: (pi) => pi.prompt(GOAL, ...work, emit(12_000), "All done."),
	},
	{
		cause: "/rollover when idle",
		reason: "manual",
		runs: 3,
		async play(pi) {
			await pi.prompt(GOAL, ...work, "So far.");
			await pi.command("/rollover", save);
			await pi.prompt("Go on.", "All done.");
		},
	},
	{
		cause: "/rollover --now when idle",
		reason: "manual",
		runs: 2,
		async play(pi) {
			await pi.prompt(GOAL, ...work, "So far.");
			await pi.command("/rollover --now");
			await pi.prompt("Go on.", "All done.");
		},
	},
	{
		cause: "/rollover during a run",
		reason: "manual",
		runs: 1,
		play: (pi) => pi.prompt(GOAL, ...work, typing(pi, "/rollover"), save, "All done."),
	},
	{
		cause: "/rollover --now during a run",
		reason: "manual",
		runs: 1,
		play: (pi) => pi.prompt(GOAL, ...work, typing(pi, "/rollover --now"), "All done."),
	},
	{
		cause: "a prompt that does not fit",
		reason: "threshold",
		runs: 2,
		options: { window: 64_000 },
		async play(pi) {
			await pi.prompt(GOAL, ...work, "So far.");
			await pi.prompt(filler(28_000), "All done.");
		},
	},
	{
		cause: "/compact",
		reason: "manual",
		runs: 3,
		async play(pi) {
			await pi.prompt(GOAL, ...work, "So far.");
			pi.model.steps.push(save);
			await pi.session.compact();
			await pi.prompt("Go on.", "All done.");
		},
	},
];

function record(pi) {
	const events = [];
	pi.session.subscribe((event) => events.push(event));
	return events;
}

describe.each(LOAD_ORDERS)("a neighbour loaded %s", (_order, load) => {
	test.each(ROLLOVERS)("hears once of $cause, and its answer is in the new window", async (rollover) => {
		const pi = await startPi({ ...load(listener), ...rollover.options });
		const events = record(pi);
		await rollover.play(pi);

		expect(heardIn(pi)).toEqual(hooksFor(rollover.reason));
		expectClientEvents(events, rollover.reason);
		expect(events.filter(({ type }) => type === "agent_settled")).toHaveLength(rollover.runs);
		expect(pi.rollovers()).toHaveLength(1);
		expect(pi.answer()).toBe("All done.");
		const first = pi.requests.find((request) => windowOf(request) === 2);
		expect(text(first)).toContain(GOAL);
		expect(occurrences(text(first), RULE)).toBe(1);
	});
});

test("in a session too small for Pi to compact, the entry alone is announced", async () => {
	const pi = await startPi({ extensions: [listener] });
	const events = record(pi);
	await pi.prompt(GOAL, [save, roll], "So far.");
	await pi.command("/rollover --now");

	expect(heardIn(pi)).toEqual([]);
	expectClientEvents(events);
	const announced = events.filter(({ type, entry }) => type === "entry_appended" && entry.type === "compaction");
	expect(announced.map(({ entry }) => entry)).toEqual(pi.rollovers());
	expect(announced).toHaveLength(2);
});

test("a rollover is heard of with Pi's own compaction switched off", async () => {
	const pi = await startPi({ extensions: [listener], settings: { compaction: { enabled: false } } });
	await pi.prompt(GOAL, ...work, [save, roll], "All done.");
	expect(heardIn(pi)).toEqual(hooksFor("threshold"));
});

test("no compaction is cancelled under an answer that ends past Pi's threshold, or before the next prompt", async () => {
	const pi = await startPi({ window: 64_000, extensions: [listener] });
	await pi.prompt(GOAL, ...work, filler(12_000, "answer"));
	expect(pi.events).toEqual([]);

	await pi.prompt("Go on.", (request) => (isFenced(request) ? save : "Not fenced."), "All done.");
	expectClientEvents(pi.events, "threshold");
});
