/** A scripted night's work of fifteen windows in the real TUI, with real tools, for a picture and for tests. */

import { call, roll, write } from "../harness/script.mjs";

export const TASK =
	"Move the billing service from callbacks to async/await. Keep the tests green, and don't change the API.";
export const REPLY =
	"All 14 steps are done and the 212 tests pass. One thing needs you: refunds round half down, which looks like an old bug. I left it.";
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** What each window got done, in which file, and the thousands of tokens that it came to. */
const STEPS = [
	["Mapped the 41 callback sites in 9 modules", "docs/migration.md", 88],
	["Wrapped the database client in promises", "src/db.js", 71],
	["Converted invoices; 38 tests pass", "src/invoices.js", 94],
	["Converted customers and their cache", "src/customers.js", 63],
	["Found a race in the retry queue", "test/retry.test.js", 92],
	["Fixed the race with a per-key lock", "src/retry.js", 58],
	["Converted payments, all but refunds", "src/payments.js", 90],
	["Converted refunds; rounding looks odd", "src/refunds.js", 77],
	["Converted the webhooks and signatures", "src/webhooks.js", 69],
	["Made the tax lookups run in parallel", "src/tax.js", 45],
	["Converted reports to async iterators", "src/reports.js", 86],
	["Removed the callback helpers", "src/util.js", 39],
	["Fixed 6 flaky timer tests", "test/timers.test.js", 81],
	["Updated the README's examples", "README.md", 33],
];

/** The model's steps for `TASK`. */
export function night() {
	const windows = STEPS.flatMap(([done, path, thousands], index) => {
		const notes = `# Async migration\nGoal: no callbacks in billing, same API.\n- ${done}\nNext: step ${index + 2}.`;
		const usage = thousands * 1000;
		return [
			{ text: `Working on ${path}.`, calls: [call("write", { path, content: `// ${done}\n` })], usage: usage / 2 },
			{ calls: [call("bash", { command: `wc -l ${path}` })], usage: usage - 1000 },
			{ text: `${done}. Moving on.`, calls: [write("plan.md", notes), roll], usage },
		];
	});
	return [...windows, { text: REPLY, usage: 12_000 }];
}
