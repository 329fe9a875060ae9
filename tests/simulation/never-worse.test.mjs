/** `SEEDS=1000` is the long run, and `SEED=n SEEDS=1` plays one workload again. */

import { expect, test } from "vitest";
import { seeds } from "../../harness/random.mjs";
import { compareWithPi } from "./never-worse.mjs";

const SEEDS = seeds("SEEDS", 40);
const played = [];

test.each(SEEDS)("random workload %i goes no worse than with Pi alone", async (seed) => {
	played.push(await compareWithPi(seed));
});

test.runIf(SEEDS.length >= 40).each([
	["finishesSome", 0.6],
	["rollsOver", 0.35],
	["meetsOutage", 0.15],
	["needsFiles", 0.15],
])("the workloads do their work: %s holds for a share of at least %d", (fact, least) => {
	expect(played.filter((workload) => workload[fact]).length / SEEDS.length).toBeGreaterThanOrEqual(least);
});
