/** `SEEDS=1000` is the long run, and `SEED=n SEEDS=1` plays one workload again. */

import { test } from "vitest";
import { seeds } from "../../harness/random.mjs";
import { compareWithPi } from "./never-worse.mjs";

test.each(seeds("SEEDS", 40))("random workload %i goes no worse than with Pi alone", (seed) => compareWithPi(seed));
