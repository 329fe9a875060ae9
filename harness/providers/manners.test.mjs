/** The providers' counts and refusals, as Pi alone meets them. */

import { describe, expect, test } from "vitest";
import {
	call,
	dense,
	emit,
	emitDense,
	emitScreenshot,
	filler,
	imageCount,
	POISONED_IMAGE,
	results,
	screenshot,
	startCli,
	startPi,
	TOO_MANY_TOKENS,
} from "../pi.mjs";
import { extendsRequest } from "./cache.mjs";
import { countO200k } from "./o200k.mjs";
import { APIS, startProvider } from "./server.mjs";

const startAlone = (options) => startPi({ entries: [], settings: { compaction: { enabled: false } }, ...options });
const responses = (pi) => pi.branch().flatMap(({ message }) => (message?.role === "assistant" ? [message] : []));
const reportedInputs = (pi) => responses(pi).map(({ usage }) => usage.input);
const lastError = (pi) => responses(pi).at(-1).errorMessage;

describe.each([["faux", undefined], ...APIS.map((api) => [api, api])])("the %s provider", (_name, api) => {
	test.each([1, 1.35])("counts and reports %f times o200k", async (countFactor) => {
		const pi = await startAlone({ api, countFactor });
		const [before, after] = await pi.prompt("Go.", emitDense("base64", 20_000), "Done.");
		const text = dense("base64", 20_000);
		expect(results(after)[0].text).toBe(text);
		expect((after.tokens - before.tokens) / countO200k(text)).toBeCloseTo(countFactor, 2);
		expect(reportedInputs(pi)).toEqual([before.tokens, after.tokens]);
	});

	test.each([
		["none", () => [0, 0]],
		["huge", () => [2_000_000, 2_000_000]],
		["cumulative", (first, second) => [first, first + second]],
		["tiny", () => [12, 12]],
	])("reports the wrong usage %s", async (reportedUsage, expected) => {
		const pi = await startAlone({ api, reportedUsage });
		const [first, second] = await pi.prompt("Go.", emit(5), "Done.");
		expect(reportedInputs(pi)).toEqual(expected(first.tokens, second.tokens));
	});

	test.each([true, false])("refuses too many tokens, naming the limit: %s", async (overflowFigure) => {
		const pi = await startAlone({ api, overflowFigure, realWindow: 12_345 });
		await pi.prompt(dense("hashes", 30_000));
		expect(pi.request.refused).toBe("overflow");
		expect(lastError(pi).includes("12345")).toBe(overflowFigure);
	});

	test("refuses one image too many", async () => {
		const pi = await startAlone({ api, maxImages: 2 });
		const requests = await pi.prompt(
			{ text: "Go.", images: [screenshot("a")] },
			emitScreenshot("b"),
			emitScreenshot("c"),
		);
		expect(requests.map(imageCount)).toEqual([1, 2, 3]);
		expect(pi.request.refused).toBe("images");
		expect(lastError(pi)).toMatch(/400.*At most 2 image|At most 2 image.*400/s);
	});

	test("refuses too many bytes", async () => {
		const pi = await startAlone({ api, maxBytes: 150_000 });
		const requests = await pi.prompt("Go.", emitScreenshot("a", 100_000), emitScreenshot("b", 100_000));
		expect(requests.map(({ refused }) => refused)).toEqual([undefined, undefined, "bytes"]);
		expect(lastError(pi)).toContain("413");
	});

	test("refuses every request that holds the poisoned image", async () => {
		const pi = await startAlone({ api });
		await pi.prompt("Go.", call("emit", { tokens: 5, image: "poisoned" }));
		await pi.prompt("Again.");
		await pi.runtime.newSession();
		await pi.prompt({ text: "Look.", images: [POISONED_IMAGE] });
		expect(pi.requests.map(({ refused }) => refused)).toEqual([undefined, "poisoned", "poisoned", "poisoned"]);
	});

	test("has a rate limit that speaks of tokens", async () => {
		const pi = await startAlone({ api });
		await pi.prompt("Go.", TOO_MANY_TOKENS);
		expect(lastError(pi)).toMatch(/429.*Too many tokens|Too many tokens.*429/s);
	});
});

test("the command's provider takes the same options", async () => {
	const cli = await startCli({ entries: [], countFactor: 1.35, realWindow: 12_000, model: "Done." });
	await cli.run(["-p", filler(9000)]);
	expect(cli.requests[0].refused).toBe("overflow");
});

describe("a strict server", () => {
	const api = "openai-completions";
	const offline = { error: { status: 400, message: "offline" } };

	test("refuses two user turns in a row, as a violation", async () => {
		const pi = await startAlone({ api, strict: true });
		await pi.prompt("One.", offline);
		await pi.prompt("Two.");
		expect(pi.request.refused).toBe("roles");
		expect(pi.violations.splice(0)).toEqual([expect.stringContaining("roles must alternate")]);
	});

	test("refuses a user turn after a tool result, as a plain refusal", async () => {
		const pi = await startAlone({ api, strict: "refuse" });
		await pi.prompt("One.", emit(5), offline);
		await pi.prompt("Two.");
		expect(pi.request.refused).toBe("roles");
		expect(lastError(pi)).toContain("Unexpected role 'user' after role 'tool'");
		expect(pi.violations).toEqual([]);
	});

	test("drops thinking before the last user turn, which loses the prefix", async () => {
		const pi = await startAlone({ api, strict: true, main: { reasoning: true } });
		const thoughtful = { thinking: "Hm.", calls: [emit(5)] };
		const [, second, third] = await pi.prompt("One.", thoughtful, thoughtful, "Done.");
		const [afterUserTurn] = await pi.prompt("Two.", "Done.");
		expect(third.messages[1].thinking).toBe("Hm.");
		expect(extendsRequest(second, third)).toBe(true);
		expect(afterUserTurn.messages[1].thinking).toBeUndefined();
		expect(extendsRequest(third, afterUserTurn)).toBe(false);
	});

	test("speaks no other API", async () => {
		await expect(startProvider({ api: "anthropic-messages", strict: true })).rejects.toThrow("can be strict");
	});
});
