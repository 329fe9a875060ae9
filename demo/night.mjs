/** A scripted night's work of ten windows, with real tools, for a picture and for tests. */

import { call, roll, write } from "../harness/script.mjs";

export const TASK =
	"Move the billing service from callbacks to async/await. Keep the tests green, and don't change the API.";
export const REPLY =
	"The migration is done, and all 212 tests pass.\n\nRefunds round half down, an old bug. Shall I fix that too?";
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const GIT = "git -c user.name=Pi -c user.email=pi@example.com -c commit.gpgsign=false";

/** What each window got done, in which file, and the thousands of tokens that it came to. */
const STEPS = [
	["Map the 41 callback sites", "docs/migration.md", 88],
	["Wrap the database client in promises", "src/db.js", 71],
	["Convert invoices", "src/invoices.js", 94],
	["Reproduce a race in the retry queue", "test/retry.test.js", 63],
	["Fix the race with a lock for each key", "src/retry.js", 58],
	["Convert payments", "src/payments.js", 90],
	["Convert refunds", "src/refunds.js", 77],
	["Run the tax lookups in parallel", "src/tax.js", 45],
	["Remove the callback helpers", "src/util.js", 39],
];

/** The model's steps for `TASK`. `ending` is the last of them. */
export function night(ending = { text: REPLY, usage: 12_000 }) {
	const windows = STEPS.flatMap(([done, path, thousands], index) => {
		const notes = `# Async migration\nGoal: no callbacks in billing, same API.\n- Done: ${done}\nNext: step ${index + 2}.`;
		const commit = `git init -q && git add ${path} && ${GIT} commit -m "${done}"`;
		const usage = thousands * 1000;
		return [
			{ text: `Working on ${path}.`, calls: [call("write", { path, content: `// ${done}\n` })], usage: usage / 2 },
			{ calls: [call("bash", { command: commit })], usage: usage - 1000 },
			{ text: `Step ${index + 1} is committed.`, calls: [write("plan.md", notes), roll], usage },
		];
	});
	return [...windows, ending];
}
