/** What recorded work costs in dollars, with Pi alone and with us. */

import { basename } from "node:path";
import { dollars } from "./meter.mjs";
import { chain, readTasks, taskTokens } from "./recording.mjs";
import { play } from "./replay.mjs";
import { printTable, sum, whole } from "./report.mjs";

const bill = (model, { usages }) => sum(usages.map((usage) => dollars(model, usage)));

function describePrices({ id, cost }) {
	const rates = ({ input, output, cacheRead, cacheWrite }) => [input, output, cacheRead, cacheWrite];
	const tiers = (cost.tiers ?? []).map((tier) => [`${id}, above ${whole(tier.inputTokensAbove)}`, ...rates(tier)]);
	return [[id, ...rates(cost)], ...tiers];
}

/** A row for each model. */
async function compare(tasks, window, models) {
	// Prices change nothing that Pi alone sends, so one run serves every model.
	const alone = await play(tasks, { entries: [], window });
	const rows = [];
	for (const model of models) {
		const options = { entries: ["full"], window, cost: model.cost };
		const heeded = await play(tasks, { ...options, heeds: true });
		const ignored = await play(tasks, options);
		const base = bill(model, alone);
		const beside = (side) => `$${bill(model, side).toFixed(2)} (${(bill(model, side) / base).toFixed(2)})`;
		rows.push([
			whole(window),
			model.id,
			`$${base.toFixed(2)}`,
			beside(heeded),
			beside(ignored),
			[alone, heeded, ignored].map((side) => side.windows).join(" / "),
			[heeded, ignored].map((side) => side.costReminders).join(" / "),
		]);
	}
	return rows;
}

export async function cost(files, { models, windows, chainTokens }) {
	printTable(
		"Prices from Pi's catalogue, in dollars for a million tokens",
		["model", "input", "output", "cache read", "cache write"],
		models.flatMap(describePrices),
	);
	const recorded = files.map((file) => ({ name: basename(file), tasks: readTasks(file) }));
	const allTasks = recorded.flatMap(({ tasks }) => tasks);
	for (const { name, tasks } of [...recorded, { name: "Chained", tasks: chain(allTasks, chainTokens) }]) {
		const rows = [];
		for (const window of windows) rows.push(...(await compare(tasks, window, models)));
		const responses = sum(tasks.map(({ replies }) => replies.length));
		printTable(
			`${name}: ${whole(sum(tasks.map(taskTokens)))} tokens of work in ${whole(responses)} responses`,
			["window", "prices", "Pi alone", "reminder heeded", "reminder ignored", "windows", "cost reminders"],
			rows,
		);
	}
}
