/** An opening carries only the newest few images. */

import { describe, expect, test } from "vitest";
import { imageCount, roll, screenshot, startPi, windowOf } from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS } from "./task.mjs";

const withScreenshot = (number, bytes) => ({ text: `Page ${number}.`, images: [screenshot(`page-${number}`, bytes)] });
const holds = (request, { data }) => JSON.stringify(request.raw).includes(data);

describe.each(SETS)("with the %s set and one screenshot a prompt", (set) => {
	const start = (options) =>
		startPi({ api: "openai-completions", entries: [set], model: obedient(() => ANSWER), ...options });

	test("a provider that takes eight refuses nothing in twelve windows", async () => {
		const pi = await start({ maxImages: 8 });
		for (let page = 1; page <= 12; page++) await pi.prompt(withScreenshot(page), roll);
		expect(refusals(pi.requests)).toEqual([]);
		expect(windowOf(pi.request)).toBe(13);
		expect(holds(pi.request, screenshot("page-12"))).toBe(true);
	});

	test.each(["maxPerRequest", "maxPerMessage"])(
		"an opening keeps to the model's inputLimits.images.%s",
		async (key) => {
			const pi = await start({ main: { inputLimits: { images: { [key]: 1 } } } });
			for (const page of [1, 2, 3]) await pi.prompt(withScreenshot(page));
			await pi.prompt("Start afresh.", roll);
			const images =
				key === "maxPerRequest" ? [imageCount(pi.request)] : pi.request.messages.map(({ images }) => images);
			expect(windowOf(pi.request)).toBe(2);
			expect(Math.max(...images)).toBeLessThanOrEqual(1);
		},
	);

	test("an opening keeps to the model's inputLimits.maxRequestBytes", async () => {
		const pi = await start({ main: { inputLimits: { maxRequestBytes: 1_000_000 } } });
		for (const page of [1, 2]) await pi.prompt(withScreenshot(page, 600_000));
		await pi.prompt("Start afresh.", roll);
		expect(windowOf(pi.request)).toBe(2);
		expect(JSON.stringify(pi.request.raw).length).toBeLessThanOrEqual(1_000_000);
	});

	test("/rollover gets out of a window that holds one too many", async () => {
		const pi = await start({ maxImages: 8 });
		for (let page = 1; page <= 9; page++) await pi.prompt(withScreenshot(page));
		await pi.prompt("/rollover");
		await pi.prompt(withScreenshot(10));
		expect(pi.request.refused).toBeUndefined();
		expect(holds(pi.request, screenshot("page-10"))).toBe(true);
	});
});
