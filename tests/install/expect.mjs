/** The two outcomes of loading, as a user of `openCli` sees them. Each resolves to what Pi wrote on stderr. */

import assert from "node:assert/strict";
import { roll, text, windowOf } from "../../harness/script.mjs";

async function answer(cli, ...steps) {
	const { stdout, stderr, code } = await cli.run(["-p", "Port the parser."], ...steps, "Ported.");
	assert.deepEqual({ stdout, code }, { stdout: "Ported.\n", code: 0 }, stderr);
	assert.deepEqual(cli.violations, []);
	return stderr;
}

export async function expectRollover(cli) {
	const stderr = await answer(cli, roll);
	assert.equal(windowOf(cli.requests.at(-1)), 2, `No second window. ${stderr}`);
	assert.match(text(cli.requests.at(-1)), /Port the parser\./);
	return stderr;
}

/** Pi starts and answers, with its own tools only. */
export async function expectOff(cli) {
	const stderr = await answer(cli);
	const tools = cli.requests.at(-1).tools.map(({ name }) => name);
	assert.deepEqual(tools.sort(), ["bash", "edit", "read", "write"]);
	return stderr;
}
