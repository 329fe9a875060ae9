import { readFileSync } from "node:fs";
import { getEncoding } from "js-tiktoken";
import { describe, expect, test } from "vitest";
import { DENSE_KINDS, dense, filler } from "../script.mjs";
import { countO200k } from "./o200k.mjs";

const encoding = getEncoding("o200k_base");
const reference = (text) => encoding.encode(text, [], []).length;

const SAMPLES = {
	...Object.fromEntries(DENSE_KINDS.map((kind) => [kind, dense(kind, 12_000)])),
	code: readFileSync(new URL("rules.test.mjs", import.meta.url), "utf8"),
	"mixed scripts on one line": "Привет, it's 😀👩‍👩‍👧 <|endoftext|> naïve  \t".repeat(300),
};

describe.each(Object.entries(SAMPLES))("the count of %s", (_name, sample) => {
	test("is js-tiktoken's for a short text", () => {
		expect(countO200k(sample.slice(0, 3000))).toBe(reference(sample.slice(0, 3000)));
	});

	test("is within half a percent of it for a long one", () => {
		expect(countO200k(sample) / reference(sample)).toBeCloseTo(1, 2);
	});
});

test("an empty text has no tokens", () => {
	expect(countO200k("")).toBe(0);
});

test("a 25 MB word is counted", () => {
	expect(countO200k("a".repeat(25e6))).toBe(25e6 / 8);
});

test.each([1000, 100_000, 12_500_000])("filler(%i) has that many tokens, at four characters each", (tokens) => {
	const text = filler(tokens);
	expect(countO200k(text) / tokens).toBeCloseTo(1, 1);
	expect(text.length / 4 / tokens).toBeCloseTo(1, 1);
});

describe.each(DENSE_KINDS)("dense %s", (kind) => {
	test("has the length asked for, at under 2.5 characters a token", () => {
		const text = dense(kind, 20_000);
		expect(text.length / 20_000).toBeCloseTo(1, 1);
		expect(text.length / countO200k(text)).toBeLessThan(2.5);
	});

	test("depends on its tag alone", () => {
		const firstLine = (tag) => dense(kind, 500, tag).split("\n")[1];
		expect(firstLine("one")).toBe(firstLine("one"));
		expect(firstLine("one")).not.toBe(firstLine("two"));
	});
});
