import { describe, expect, test } from "vitest";
import {
	controls,
	emit,
	expectCacheHolds,
	filler,
	isFenced,
	note,
	reminders,
	results,
	roll,
	startPi,
	text,
	windowOf,
	worker,
	write,
} from "../../harness/pi.mjs";

const WINDOW = 1_000_000;
const FLAT = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const DEARER = { input: 6, output: 22.5, cacheRead: 0.6, cacheWrite: 7.5 };

const withTier = (inputTokensAbove) => ({ ...FLAT, tiers: [{ inputTokensAbove, ...DEARER }] });
const startPriced = (cost, options) => startPi({ window: WINDOW, main: { cost }, ...options });
const otherModel = (cost, contextWindow = WINDOW) => ({ id: "other", contextWindow, maxTokens: 4096, cost });
const costReminders = (request) => controls(request).filter(({ text }) => text.includes("plenty of room left"));

/** A step after which the provider reports this usage. */
const at = (usage) => ({ usage, calls: [emit(5)] });
const answerAt = (usage) => ({ usage, text: "Done." });

/**
 * Works through the usages, and returns those after which a cost reminder came.
 * Each is reported twice, since a count that leaps at every turn is taken for a running total and not believed.
 */
async function remindedAt(pi, usages) {
	const reported = usages.flatMap((usage) => [usage, usage]);
	const requests = await pi.prompt("Work.", ...reported.map(at), answerAt(usages.at(-1)));
	const counts = requests.map((request) => costReminders(request).length);
	return reported.filter((_, index) => counts[index + 1] > counts[index]);
}

describe("the point", () => {
	const USAGES = [50_000, 89_000, 91_000, 99_000, 101_000, 140_000];

	test.each([
		["flat prices", FLAT, WINDOW, 101_000],
		["flat prices, on a window of 200,000", FLAT, 200_000, 101_000],
		["a dearer tier at 100,000", withTier(100_000), WINDOW, 91_000],
	])("with %s", async (_name, cost, window, expected) => {
		expect(await remindedAt(await startPriced(cost, { window }), USAGES)).toEqual([expected]);
	});

	test("is never reached on a window whose ordinary reminder comes first", async () => {
		const pi = await startPriced(FLAT, { window: 128_000 });
		expect(await remindedAt(pi, [90_000, 101_000])).toEqual([]);
		expect(reminders(pi.request)).toHaveLength(1);
	});
});

describe("the reminder", () => {
	test.each([
		["full", "notes_write_file"],
		["simple", "notes_write"],
	])("names the tools of the %s set, and asks for no hurry", async (set, tool) => {
		const pi = await startPriced(FLAT, { entries: [set] });
		await remindedAt(pi, [201_000]);
		const [{ text }] = costReminders(pi.request);
		expect(text).toContain(`next natural pause between steps, update your notes with ${tool} and call new_context`);
		expect(text).toContain("no deadline, and it needs no reply");
	});

	test("does not follow a final answer, and waits for the next message", async () => {
		const pi = await startPriced(FLAT);
		const requests = await pi.prompt("Work.", at(90_000), answerAt(210_000));
		expect(requests).toHaveLength(2);
		expect(costReminders(pi.request)).toEqual([]);

		const [next] = await pi.prompt("One more thing.", answerAt(211_000));
		expect(costReminders(next)).toHaveLength(1);
		expect(next.messages.at(-1).text).toMatch(/^One more thing\./);
		expectCacheHolds(pi.requests);
	});

	test("does not come between a final answer and a queued message", async () => {
		const pi = await startPriced(FLAT);
		async function answerWithFollowUp() {
			await pi.session.followUp("And another thing.");
			return answerAt(210_000);
		}
		const requests = await pi.prompt("Work.", answerWithFollowUp, answerAt(211_000));
		expect(requests).toHaveLength(2);
		expect(requests[1].messages.at(-1).text).toMatch(/^And another thing\./);
		expect(costReminders(requests[1])).toEqual([]);
	});

	test("blocks no call, and a note saved after it does not end the window", async () => {
		const pi = await startPriced(FLAT);
		const calls = [emit(20, "after"), write("plan.md", "Half done.")];
		await pi.prompt("Work.", at(201_000), { usage: 202_000, calls }, answerAt(203_000));
		expect(costReminders(pi.request)).toHaveLength(1);
		expect(results(pi.request)[0].text).toContain("after ends");
		expect(isFenced(pi.request)).toBe(false);
		expect(pi.rollovers()).toEqual([]);
	});

	test("is not given again after the session is reopened", async () => {
		const pi = await startPriced(FLAT);
		await remindedAt(pi, [201_000]);
		await pi.reopen();
		await remindedAt(pi, [205_000, 210_000]);
		expect(costReminders(pi.request)).toHaveLength(1);
	});

	test.each([
		["full", write("plan.md", "Half done.")],
		["simple", note("Half done.")],
	])("when heeded, gives a fresh window with its own reminder (%s)", async (set, save) => {
		const pi = await startPriced(FLAT, { entries: [set] });
		await pi.prompt("Work.", at(201_000), { usage: 202_000, calls: [save, roll] }, "Done.");
		expect(windowOf(pi.request)).toBe(2);
		expect(text(pi.request)).toContain("Half done.");
		expect(controls(pi.request)).toEqual([]);
		expect(await remindedAt(pi, [90_000, 101_000])).toEqual([101_000]);
		expectCacheHolds(pi.requests);
	});
});

test("a model that ignores it keeps its whole window and its cache, and hears it again only after much growth", async () => {
	const pi = await startPriced(FLAT, { model: worker({ steps: 36, tokens: 25_000 }) });
	await pi.prompt("Do the long task.");
	expect(pi.answer()).toBe("All done.");
	expect(pi.rollovers()).toEqual([]);
	expect(pi.request.tokens).toBeGreaterThan(880_000);
	expect(text(pi.request)).toContain("step-1 ends");
	expectCacheHolds(pi.requests);

	const counts = pi.requests.map((request) => costReminders(request).length);
	const sizes = pi.requests.filter((_, index) => counts[index] > counts[index - 1]).map(({ tokens }) => tokens);
	expect(sizes.length).toBeGreaterThan(1);
	expect(sizes[0]).toBeLessThan(130_000);
	for (const [index, size] of sizes.slice(1).entries()) {
		expect(size - sizes[index]).toBeGreaterThan(Math.max(100_000, sizes[index] * 0.45));
	}
});

describe("a large paste", () => {
	test("is not rolled away for cost while it is most of the window", async () => {
		const pi = await startPriced(FLAT);
		const paste = filler(250_000, "contract");
		await pi.prompt(paste, emit(5), "Read.");
		await pi.prompt("What does clause 7 say?", emit(5), "It says so.");
		expect(controls(pi.request)).toEqual([]);
		expect(text(pi.request).includes(paste)).toBe(true);
	});
});

describe("settings", () => {
	test("costReminders: false silences it, and leaves the ordinary reminder", async () => {
		const pi = await startPriced(FLAT, { settings: { tokenBudget: { costReminders: false } } });
		expect(await remindedAt(pi, [201_000, 600_000, 945_000])).toEqual([]);
		expect(reminders(pi.request)).toHaveLength(1);
		expect(pi.notices).toEqual([]);
	});

	test.each([
		["off for one model", { models: { "scripted/main": { costReminders: false } } }],
		["on for one model", { costReminders: false, models: { "scripted/other": { costReminders: true } } }],
	])("it can be %s", async (_name, tokenBudget) => {
		const pi = await startPriced(FLAT, { settings: { tokenBudget }, models: [otherModel(FLAT)] });
		expect(await remindedAt(pi, [201_000])).toEqual([]);
		await pi.setModel("other");
		await remindedAt(pi, [202_000]);
		expect(costReminders(pi.request)).toHaveLength(1);
	});

	test("hardRolloverUsedTokens enforces what it only asks for", async () => {
		const pi = await startPriced(FLAT, { settings: { tokenBudget: { hardRolloverUsedTokens: 300_000 } } });
		const requests = await pi.prompt("Work.", at(201_000), at(301_000), write("plan.md", "Half done."), "Done.");
		expect(costReminders(requests[1])).toHaveLength(1);
		expect(isFenced(requests[2])).toBe(true);
		expect(windowOf(pi.request)).toBe(2);
	});
});

test.each([
	["missing", undefined],
	["not a number", { ...FLAT, input: Number.NaN }],
	["next to nothing for the cache", { ...FLAT, cacheRead: 1e-300 }],
])("prices that are %s give no reminder, and no odd figure", async (_name, cost) => {
	const pi = await startPriced(cost);
	expect(await remindedAt(pi, [150_000, 250_000])).toEqual([]);
	expect(await pi.command("/windows")).not.toMatch(/NaN|Infinity|undefined/);
});

describe("a switch of model", () => {
	test.each([
		["from no price to a price brings the reminder", FREE, FLAT, 250_000, 1],
		["to a dearer tier brings it forward", FLAT, withTier(100_000), 92_000, 1],
		["between prices does not repeat it", FLAT, withTier(200_000), 250_000, 1],
	])("%s", async (_name, before, after, usage, expected) => {
		const pi = await startPriced(before, { models: [otherModel(after)] });
		await remindedAt(pi, [usage]);
		await pi.setModel("other");
		await remindedAt(pi, [usage + 1000]);
		expect(costReminders(pi.request)).toHaveLength(expected);
		expect(pi.rollovers()).toEqual([]);
	});

	test("to no price brings none", async () => {
		const pi = await startPriced(FLAT, { models: [otherModel(FREE)] });
		await remindedAt(pi, [90_000]);
		await pi.setModel("other");
		await remindedAt(pi, [250_000, 600_000]);
		expect(costReminders(pi.request)).toEqual([]);
	});

	test("to a window that is nearly full does not say that there is room", async () => {
		const pi = await startPriced(FREE, { models: [otherModel(FLAT, 272_000)] });
		await remindedAt(pi, [220_000]);
		await pi.setModel("other");
		await remindedAt(pi, [221_000]);
		expect(costReminders(pi.request)).toEqual([]);
		expect(reminders(pi.request)).toHaveLength(1);
	});
});
