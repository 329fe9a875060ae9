/** What the person sees of a large window's cost. */

import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { emit, startPi } from "../../harness/pi.mjs";

const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const brief = { short: 1 };
const settings = { cacheWarming: "off", tokenBudget: { costReminders: false } };
const startLarge = (main, options) =>
	startPi({ api: "openai-completions", window: 1_000_000, main, settings, ...options });
const fill = (pi, tokens = 400_000) => pi.prompt("Goal.", emit(tokens), "Read.");
const prices = (pi) => pi.notices.filter((notice) => notice.includes("Your next message"));

test("on a window of a million, the footer and the status say where a new window is cheaper", async () => {
	const pi = await startPi({ api: "openai-completions", window: 1_000_000, main: { cost } });
	await pi.prompt("Goal.", { text: "Early.", usage: 60_000 });
	await vi.waitFor(() => expect(pi.status).toBe("w1 ▱▱▱▱▱ 60k/979.5k"));
	expect(await pi.command("/windows status")).toMatch(
		/At 1\d\d(\.\d)?k the model is told that a new window is cheaper/,
	);
	await pi.prompt("More.", { text: "Past.", usage: 340_000 });
	await vi.waitFor(() => expect(pi.status).toBe("w1 ▰▰▱▱▱ 340k/979.5k · /rollover cuts the cost"));
});

test("the price of a cold cache is told once it has expired, also after a reopen, and nothing rolls over", async () => {
	const pi = await startLarge({ cost, promptCache: brief });
	await fill(pi);
	await vi.waitFor(() => expect(prices(pi)).toHaveLength(1), 10_000);
	expect(prices(pi)[0]).toMatch(
		/cache has expired\. .* about \$1\.5\d for 40\d(\.\d)?k tokens, or \$0\.0\d after \/rollover --now/,
	);
	await pi.reopen();
	await vi.waitFor(() => expect(prices(pi)).toHaveLength(2), 10_000);
	expect(pi.rollovers()).toEqual([]);
});

test("Pi's warming of the cache keeps the price away", async () => {
	const pi = await startLarge({ cost, promptCache: { short: 300 } });
	await fill(pi);
	const yesterday = `"timestamp":"${new Date(Date.now() - 86_400_000).toISOString()}"`;
	const aged = readFileSync(pi.file, "utf8").replaceAll(/"timestamp":"[^"]+"/g, yesterday);
	const { id: parentId, message } = pi.branch().findLast((entry) => entry.message);
	const { provider, model, usage } = message;
	const warming = {
		type: "usage",
		id: "0ddba11",
		parentId,
		timestamp: new Date(),
		kind: "cache_warm",
		provider,
		model,
		usage,
	};
	writeFileSync(pi.file, `${aged}${JSON.stringify(warming)}\n`);
	await pi.reopen();
	await sleep(300);
	expect(prices(pi)).toEqual([]);
	writeFileSync(pi.file, aged);
	await pi.reopen();
	await vi.waitFor(() => expect(prices(pi)).toHaveLength(1), 10_000);
});

test("another model's cache is cold at once", async () => {
	const priced = { cost, promptCache: { short: 300 } };
	const pi = await startLarge(priced, { models: [{ id: "other", contextWindow: 1_000_000, ...priced }] });
	await fill(pi);
	await pi.setModel("other");
	await vi.waitFor(() => expect(prices(pi)).toEqual([expect.stringContaining("This model has no cache")]));
});

test.each([
	["no price", { promptCache: brief }],
	["a negative price", { cost: { ...cost, input: -1e6 }, promptCache: brief }],
	["an absurd price", { cost: { ...cost, input: 1e300 }, promptCache: brief }],
	["no lifetime", { cost }],
	["an odd lifetime", { cost, promptCache: { short: "soon" } }],
	["a cache that is still warm", { cost, promptCache: { short: 300 } }],
	["a small window", { cost, promptCache: brief }, 20_000],
])("%s gives nothing", async (_name, main, tokens) => {
	const pi = await startLarge(main);
	await fill(pi, tokens ?? 120_000);
	await sleep(1200);
	expect(pi.notices).toEqual([]);
});
