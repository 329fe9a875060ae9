/** Text of about two characters a token, and a provider that counts more than o200k does. */

import { describe, expect, test } from "vitest";
import { call, DENSE_KINDS, dense, emit, emitDense, json, startPi, text, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS, SIDES, steps, windowsWithoutCheckpoint } from "./task.mjs";

const api = "openai-completions";
const countFactor = 1.35;

describe("after four 50 KB pastes of base64", () => {
	const WINDOW = 200_000;
	const READS = 5;

	/** Makes a small read again until it has seen the result. */
	function reader() {
		let next = 1;
		return (request) => {
			if (!text(request).includes("Now read the files.")) return "Noted.";
			if (text(request).includes(`step-${next} ends`)) next++;
			return next <= READS ? emit(200, `step-${next}`) : ANSWER;
		};
	}

	async function pasteThenRead(entries) {
		const pi = await startPi({ api, countFactor, entries, window: WINDOW, model: obedient(reader()) });
		for (const tag of ["one", "two", "three", "four"]) await pi.prompt(dense("base64", 50_000, tag));
		return { pi, requests: await pi.prompt("Now read the files.") };
	}

	test.each(SIDES)("five small reads take a few requests with %s", async (_side, entries) => {
		const { pi, requests } = await pasteThenRead(entries);
		expect(pi.answer()).toBe(ANSWER);
		expect(requests.length).toBeLessThanOrEqual(2 * READS);
	});

	test.each(SETS)("the opening is within its bound in the provider's tokens (%s)", async (set) => {
		const { pi } = await pasteThenRead([set]);
		expect(windowOf(pi.request)).toBeGreaterThan(1);
		expect(pi.request.tokens).toBeLessThan(0.7 * WINDOW);
	});
});

describe.each(SETS)("with the %s set, one 48 KB result a turn", (set) => {
	test.each(DENSE_KINDS)("of %s leaves a checkpoint before every rollover", async (kind) => {
		const model = obedient(steps(12, (tag) => emitDense(kind, 48_000, tag)));
		const pi = await startPi({ api, countFactor, entries: [set], window: 128_000, model });
		// The first result puts the third dense one near the window's end.
		await pi.prompt("Read the twelve files.", emit(15_000));
		expect(pi.answer()).toBe(ANSWER);
		expect(windowOf(pi.request)).toBeGreaterThan(2);
		expect(windowsWithoutCheckpoint(pi.requests)).toEqual([]);
		expect(refusals(pi.requests)).toEqual([]);
	});
});

test.each(DENSE_KINDS)("with no usage reported, the estimate of %s is within a quarter of o200k", async (kind) => {
	const pi = await startPi({ api, reportedUsage: "none" });
	const remaining = call("get_context_remaining");
	const [, before, , after] = await pi.prompt("Goal.", remaining, emitDense(kind, 40_000), remaining, ANSWER);
	const estimated = json(before).tokens_left - json(after).tokens_left;
	const counted = after.tokens - before.tokens;
	expect(estimated / counted).toBeGreaterThanOrEqual(0.75);
	expect(estimated / counted).toBeLessThanOrEqual(1.25);
});
