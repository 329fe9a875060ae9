/** What we add to a request, in o200k tokens, as an OpenAI-style provider receives it. */

import { rmSync } from "node:fs";
import { getEncoding } from "js-tiktoken";
import { requestTokens } from "../harness/providers/tokens.mjs";
import { emit } from "../harness/script.mjs";
import { openPi, temporaryDirectory } from "../harness/sdk.mjs";
import { printTable, verdict, whole } from "./report.mjs";

const RESULTS = 20;
/** What each tool set adds to every request stays under this. */
const BUDGETS = { full: 1200, simple: 500 };

export async function tokens() {
	const encoding = getEncoding("o200k_base");
	// The system prompt names the working directory, so every side has the same.
	const directory = temporaryDirectory();
	async function measure(entries) {
		const pi = await openPi({ entries, directory, api: "openai-completions" });
		const requests = await pi.prompt("Hello.", ...Array.from({ length: RESULTS }, () => emit(10)), "Done.");
		await pi.close();
		const [first, last] = [0, -1].map((at) => requestTokens(requests.at(at), (text) => encoding.encode(text).length));
		return { first, each: (last - first) / RESULTS };
	}
	const bare = await measure([]);
	const rows = [];
	for (const [set, budget] of Object.entries(BUDGETS)) {
		const { first, each } = await measure([set]);
		const added = first - bare.first;
		rows.push([`\`${set}\``, whole(budget), whole(added) + verdict(added < budget), whole(each - bare.each)]);
	}
	rmSync(directory, { recursive: true });
	printTable("Tokens added", ["tool set", "budget", "to every request", "to each result, for its id"], rows);
}
