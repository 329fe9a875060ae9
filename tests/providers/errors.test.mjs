/** Only a request that is too large costs a window. */

import { describe, expect, test } from "vitest";
import { emit, imageCount, isFenced, PIXEL, start128k, startCli, text, windowOf, write } from "../../harness/pi.mjs";

const failure = (status, message) => ({ error: { status, message } });
/** Pi takes this one for an overflow. */
const RATE_LIMIT = failure(429, "Tokens per minute limit exceeded - too many tokens processed");
const OTHER_ERRORS = [
	["an outage", failure(529, "Overloaded")],
	["an empty balance", failure(400, "Your credit balance is too low to access the API.")],
];
const atFence = { calls: [emit(5)], usage: 108_000 };
const save = write("plan.md", "half done");
const work = [emit(15_000), emit(15_000)];
const causes = (pi) => pi.rollovers().map(({ details }) => details.cause);
const backOff = (baseDelayMs) => ({
	retry: { enabled: true, maxRetries: 3, baseDelayMs, provider: { maxRetries: 0 } },
});

describe("a rate limit that Pi takes for an overflow", () => {
	async function start(baseDelayMs = 1) {
		const pi = await start128k({ settings: backOff(baseDelayMs) });
		pi.waits = [];
		pi.session.subscribe((event) => event.type === "auto_retry_start" && pi.waits.push(event.delayMs));
		return pi;
	}

	test("is waited out with Pi's back-off, in the same window", async () => {
		const pi = await start();
		await pi.prompt("Goal.", ...work, RATE_LIMIT, RATE_LIMIT, RATE_LIMIT, "Done.");
		expect(pi.waits).toEqual([1, 2, 4]);
		expect(pi.answer()).toBe("Done.");
		expect(causes(pi)).toEqual([]);
	});

	test("is waited out at the fence", async () => {
		const pi = await start();
		await pi.prompt("Goal.", atFence, RATE_LIMIT, RATE_LIMIT, save, "Done.");
		expect(causes(pi)).toEqual(["checkpoint"]);
	});

	test("is waited out in /compact", async () => {
		const pi = await start();
		await pi.prompt("Goal.", ...work, emit(15_000), "Done.");
		pi.model.steps.push(RATE_LIMIT, RATE_LIMIT, save);
		expect((await pi.session.compact()).summary).toContain("half done");
	});

	test("ends the run with its own words if it outlasts the back-off, and the window stays", async () => {
		const pi = await start();
		await pi.prompt("Goal.", ...work, ...Array(4).fill(RATE_LIMIT));
		expect(pi.session.messages.at(-1).errorMessage).toContain("Tokens per minute");
		await pi.prompt("Go on.", "Done.");
		expect(causes(pi)).toEqual([]);
	});

	test("is waited for no longer after Esc", async () => {
		const pi = await start(3_600_000);
		pi.session.subscribe((event) => event.type === "auto_retry_start" && setImmediate(() => pi.session.abort()));
		expect(await pi.prompt("Goal.", ...work, RATE_LIMIT)).toHaveLength(3);
		expect(causes(pi)).toEqual([]);
	});

	test("gets the one more try that Pi gives an overflow, where retries are off", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", ...work, RATE_LIMIT, "Done.");
		expect(pi.answer()).toBe("Done.");
		await pi.prompt("More.", RATE_LIMIT, RATE_LIMIT);
		expect(causes(pi)).toEqual([]);
	});

	test("fails `pi -p` if it lasts", async () => {
		const cli = await startCli({ model: () => RATE_LIMIT });
		const { code, stderr } = await cli.run(["-p", "hello"]);
		expect(code).toBe(1);
		expect(stderr).toContain("Tokens per minute");
	});
});

describe.each(OTHER_ERRORS)("%s", (_name, error) => {
	test("at the fence leaves the window and the fence, however often it comes", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", atFence, error);
		for (let again = 0; again < 4; again++) await pi.prompt("Go on.", error);
		expect(causes(pi)).toEqual([]);
		const [asked] = await pi.prompt("Go on.", save, "Done.");
		expect(isFenced(asked)).toBe(true);
		expect(causes(pi)).toEqual(["checkpoint"]);
	});

	test("in /compact leaves the window, and the person learns of /rollover --now", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", ...work, emit(15_000), "Done.");
		pi.model.steps.push(error);
		await expect(pi.session.compact()).rejects.toThrow();
		expect(causes(pi)).toEqual([]);
		expect(pi.notices).toEqual([expect.stringContaining("/rollover --now")]);
		expect(pi.notices[0]).toContain(error.error.message);
	});

	test("in a run is followed by one word of /rollover --now, which then leaves the images behind", async () => {
		const pi = await start128k();
		await pi.prompt({ text: "Goal.", images: [PIXEL] }, emit(5), error);
		await pi.prompt("Go on.", error);
		expect(pi.notices).toEqual([expect.stringContaining("/rollover --now")]);
		await pi.prompt("/rollover --now");
		await pi.prompt("Again.", "Done.");
		expect(windowOf(pi.request)).toBe(2);
		expect(imageCount(pi.request)).toBe(0);
		expect(text(pi.request)).toContain("Goal.");
	});
});

test("an error that names the excess teaches no window", async () => {
	const pi = await start128k();
	const tooLong = failure(400, "prompt too long; exceeded max context length by 13461 tokens");
	await pi.prompt("Goal.", emit(30_000), emit(30_000), emit(5), tooLong, ...work, "Done.");
	expect(causes(pi)).toEqual(["overflow"]);
	expect(isFenced(pi.request)).toBe(false);
});
