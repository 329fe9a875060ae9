/** `SEEDS=2000` is the long run, and `SEED=n SEEDS=1` plays one session again. */

import { test } from "vitest";
import { seeds } from "../../harness/random.mjs";
import { simulate } from "./simulation.mjs";

test.each(seeds("SEEDS", 30))("random session %i keeps every promise", (seed) => simulate(seed));
