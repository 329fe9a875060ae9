/** `npm run test:versions`: the main scenarios on the oldest Pi that we support, and the message on one that is older. */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../../scripts/native.mjs";
import { expectOff } from "./expect.mjs";
import { installPi } from "./npm.mjs";

const OLDEST = "1.3.0";
const TOO_OLD = "0.84.4";
const SCENARIOS = [
	"opening/",
	"full-window/",
	"control/",
	"state/",
	"providers/",
	"recall/tools",
	"hosts/modes",
	"neighbours/",
	"impolite/",
	"thread/",
	"keyboard/forget",
];

function usePi(version) {
	console.log(`\nPi ${version}`);
	process.env.PI_UNDER_TEST = join(ROOT, ".pi-versions", version);
	installPi(process.env.PI_UNDER_TEST, version);
}

usePi(TOO_OLD);
// The harness reads PI_UNDER_TEST as it loads.
const { openCli } = await import("../../harness/cli.mjs");
for (const entry of ["full", "simple"]) {
	const cli = await openCli({ entries: [entry] });
	const message = await expectOff(cli).finally(cli.close);
	assert.equal(
		message,
		`pi-rollover is off. It needs Pi ${OLDEST} or newer, and this is ${TOO_OLD}. Update Pi to use it.\n`,
	);
	process.stdout.write(`${entry}: ${message}`);
}

usePi(OLDEST);
const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", ...SCENARIOS.map((name) => `tests/${name}`)];
process.exitCode = spawnSync(process.execPath, vitest, { cwd: ROOT, stdio: "inherit" }).status ?? 1;
