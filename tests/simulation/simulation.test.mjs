/** `SEEDS=2000` is the long run, and `SEED=n SEEDS=1` plays one session again. */

import { expect, test } from "vitest";
import { seeds } from "../../harness/random.mjs";
import { simulate } from "./simulation.mjs";

const SEEDS = seeds("SEEDS", 60);
const played = [];

test.each(SEEDS)("random session %i keeps every promise", async (seed) => {
	played.push(await simulate(seed));
});

test.runIf(SEEDS.length >= 60)("the sessions do their work", () => {
	const total = (count) => played.reduce((sum, session) => sum + session[count], 0);
	const causes = new Set(played.flatMap((session) => session.causes));
	expect([...causes].sort()).toEqual(["asked", "checkpoint", "manual", "no_checkpoint", "no_room", "overflow"]);
	expect(total("opened") / total("requests"), "requests with an opening").toBeGreaterThan(0.5);
	expect(total("compared") / total("requests"), "requests that met the cache check").toBeGreaterThan(0.85);
});
