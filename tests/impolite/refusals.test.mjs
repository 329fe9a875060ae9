/** Only a limit on tokens teaches a smaller window. */

import { describe, expect, test } from "vitest";
import { IS_OLDEST_PI } from "../../harness/host.mjs";
import { emit, emitScreenshot, isFenced, startPi, TOO_MANY_TOKENS, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS, SIDES, steps } from "./task.mjs";

const api = "openai-completions";
/** The oldest Pi does not take this error for an overflow. The run ends with it, with or without us. */
const IGNORES_413 = IS_OLDEST_PI;
const answering = () => obedient(() => ANSWER);

/** Has the model read 80,000 tokens, which a window of 200,000 holds with room to spare. */
async function expectFullSizedWindow(pi) {
	pi.model.fallback = obedient(steps(16, (tag) => emit(5000, tag)));
	const requests = await pi.prompt("Now the text work.");
	expect(pi.answer()).toBe(ANSWER);
	expect(requests.filter(isFenced).length).toBe(0);
	expect(windowOf(requests.at(-1))).toBe(windowOf(requests[0]));
}

describe.each(SETS)("with the %s set, the window keeps its size", (set) => {
	test.skipIf(IGNORES_413)("after two HTTP 413s that screenshots caused", async () => {
		const pi = await startPi({ api, entries: [set], maxBytes: 3_000_000, model: answering() });
		for (const round of [1, 2]) {
			const screenshots = ["a", "b"].map((tag) => emitScreenshot(`${tag}${round}`, 1_600_000));
			await pi.prompt(`Look at page ${round}.`, emit(30_000), screenshots);
		}
		expect(refusals(pi.requests)).toContain("bytes");
		await expectFullSizedWindow(pi);
	});

	test("after two rate limits that say 'too many tokens'", async () => {
		const pi = await startPi({ api, entries: [set], model: answering() });
		for (const round of [1, 2]) await pi.prompt(`Read part ${round}.`, emit(30_000), TOO_MANY_TOKENS);
		await expectFullSizedWindow(pi);
	});
});

describe.each(SIDES)("with %s, one prompt gets its answer", (_side, entries) => {
	const reads = [emit(15_000), emit(15_000), emit(15_000)];

	test("through a rate limit that says 'too many tokens'", async () => {
		const pi = await startPi({ api, entries, model: answering() });
		await pi.prompt("Goal.", ...reads, TOO_MANY_TOKENS);
		expect(pi.answer()).toBe(ANSWER);
	});

	test.skipIf(IGNORES_413)("through an HTTP 413 that an earlier screenshot helped to cause", async () => {
		const pi = await startPi({ api, entries, maxBytes: 3_000_000, model: answering() });
		await pi.prompt("Goal.", emitScreenshot("old", 1_600_000), ...reads, emitScreenshot("new", 1_600_000));
		expect(refusals(pi.requests)).toEqual(["bytes"]);
		expect(pi.answer()).toBe(ANSWER);
	});
});

describe.each(SETS)("with the %s set, a token limit under the declared window", (set) => {
	async function work(overflowFigure, step) {
		const options = { api, entries: [set], window: 200_000, realWindow: 64_000, overflowFigure };
		const pi = await startPi({ ...options, model: obedient(steps(50, step)) });
		await pi.prompt("Do the long task.");
		expect(pi.answer()).toBe(ANSWER);
		return pi;
	}

	test("is learned from one refusal that names it", async () => {
		const pi = await work(true, (tag) => emit(4000, tag));
		expect(refusals(pi.requests)).toEqual(["overflow"]);
	});

	test("is learned from the figure, and not from the size of the refused request", async () => {
		const pi = await work(true, (tag) => emit(tag === "step-1" ? 150_000 : 4000, tag));
		expect(refusals(pi.requests)).toEqual(["overflow"]);
	});

	test("is learned from a few refusals that name no figure", async () => {
		const pi = await work(false, (tag) => emit(4000, tag));
		expect(refusals(pi.requests).length).toBeLessThanOrEqual(2);
		expect(pi.requests.some(isFenced)).toBe(true);
	});
});
