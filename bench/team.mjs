/** One agent appends to another's notes, in a task joined through `pi-rollover/api`. */

import { createTokenBudgetExtension, getTokenBudgetTask } from "pi-rollover/api";
import { call } from "../harness/script.mjs";
import { openInstant } from "./instant.mjs";
import { figure, median, printTable } from "./report.mjs";

const APPENDS = 200;
const PATH = "/root/notes/log.md";

export async function team() {
	let api;
	const keepApi = (pi) => {
		api = pi;
	};
	const root = await openInstant({ entries: [], extensions: [createTokenBudgetExtension(), keepApi] });
	await root.run();
	const { context, agentName } = getTokenBudgetTask(api);
	const task = { ...context, parentAgentName: agentName };
	const child = await openInstant({ entries: [], extensions: [createTokenBudgetExtension({ task })] });
	const lines = Array.from({ length: APPENDS }, (_, index) => `Finding ${index}.\n`);
	const outcomes = await child.run(...lines.map((text) => call("notes_append_to_file", { path: PATH, text })));
	const [read] = await root.run(call("notes_read_file", { path: PATH }));
	await child.close();
	await root.close();
	if (JSON.parse(read.text).text !== lines.join("")) throw new Error("The owner did not get every append.");
	const times = outcomes.map(({ ms }) => ms);
	printTable(
		"Appends to another agent's notes, in ms",
		["appends", "target for the median", "median", "slowest"],
		[[APPENDS, 5, figure(median(times)), figure(Math.max(...times))]],
	);
}
