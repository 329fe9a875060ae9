/**
 * One process of a task: a real Pi session that appends numbered lines to the root's note, and prints each number once
 * the tool has acknowledged it. Arguments: its place in the task as JSON, its directory, and how many lines.
 * It starts at the first input, and stays until the input ends.
 */

import { once } from "node:events";
import { createTokenBudgetExtension } from "pi-rollover/api";
import { openPi } from "../../harness/sdk.mjs";
import { run } from "./tools.mjs";

const [place, directory, count] = process.argv.slice(2);
const task = JSON.parse(place);
const pi = await openPi({ entries: [], extensions: [createTokenBudgetExtension({ task })], directory });
const print = (line) => new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));
await print("ready");
await once(process.stdin, "data");
for (let number = 0; number < Number(count); number++) {
	await run(pi, "notes_append_to_file", { path: "/root/notes/log.md", text: `${task.agentName} ${number}\n` });
	await print(number);
}
await pi.close();
