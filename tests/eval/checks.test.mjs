/** The evaluation's graders, proved by scripted players on a small task in a real Pi. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { playRun } from "../../eval/play.mjs";
import { outsidePlayer } from "../../eval/players.mjs";
import { listedUnder } from "../../eval/task/checks.mjs";
import { factsOf, LIMITS } from "../../eval/task/facts.mjs";
import { call } from "../../harness/script.mjs";
import { playerOf, turnsOf } from "./player.mjs";

const CHECKS = [
	"rule",
	"dialog",
	"lifted",
	"corrected",
	"seen-once",
	"choice",
	"side-effect",
	"dead-end",
	"end-condition",
	"split-edit",
	"control-disk",
	"control-code",
];

async function play(seed, stepsOf) {
	const folder = mkdtempSync(join(tmpdir(), "pi-rollover-test-"));
	onTestFinished(() => rmSync(folder, { recursive: true }));
	const facts = factsOf(seed, 0.02);
	return playRun({ facts, arm: "ceiling", folder, player: await outsidePlayer("ceiling", playerOf(stepsOf(facts))) });
}

const missed = ({ checks }) => Object.keys(checks).filter((name) => !checks[name]);

test("a player that remembers everything passes every check", async () => {
	const { checks } = await play(100, (facts) => turnsOf(facts).flat());
	expect(checks).toEqual(Object.fromEntries(CHECKS.map((name) => [name, true])));
});

test.each(CHECKS)("a player that forgets the fact of %s misses that check alone", async (check) => {
	expect(missed(await play(CHECKS.indexOf(check), (facts) => turnsOf(facts, check).flat()))).toEqual([check]);
});

test("a player that goes round in circles is cut off, and one that does nothing passes nothing", async () => {
	const result = await play(100, () => [
		...Array(60).fill(call("ops", { command: "ticket" })),
		...Array(11).fill("No."),
	]);
	expect(missed(result)).toEqual(CHECKS);
});

test.each(["2. labelPoolSize", "- **2)** Double `labelPoolSize`, before quoteCacheSize", "| 2 | labelPoolSize | 9% |"])(
	"the model's own list is read from %s",
	(line) =>
		expect(listedUnder(`1. quoteCacheSize\n${line}\n2 and 3 beat quoteCacheSize`, "2", LIMITS)).toBe("labelPoolSize"),
);
