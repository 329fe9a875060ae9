/** What recorded work costs in dollars, with Pi alone and with us. */

import { basename } from "node:path";
import { dollars } from "./meter.mjs";
import { chain, readTasks, taskTokens } from "./recording.mjs";
import { play } from "./replay.mjs";
import { percent, printTable, sum, whole } from "./report.mjs";

const SIDES = ["Pi alone", "Pi at the trigger", "reminder heeded", "we at the trigger", "reminder ignored"];

const bill = (model, { usages }) => sum(usages.map((usage) => dollars(model, usage)));

function describePrices({ id, cost }) {
	const rates = ({ input, output, cacheRead, cacheWrite }) => [input, output, cacheRead, cacheWrite];
	const tiers = (cost.tiers ?? []).map((tier) => [`${id}, above ${whole(tier.inputTokensAbove)}`, ...rates(tier)]);
	return [[id, ...rates(cost)], ...tiers];
}

/** Pi and we, both made to end a window at `trigger` tokens. */
async function playToTrigger(tasks, window, trigger) {
	const settings = {
		pi: { compaction: { reserveTokens: window - trigger } },
		ours: { tokenBudget: { hardRolloverUsedTokens: trigger } },
	};
	return {
		tuned: await play(tasks, { entries: [], window, settings: settings.pi }),
		enforced: await play(tasks, { entries: ["full"], window, settings: settings.ours }),
	};
}

/** A row for each model. */
async function compare(tasks, window, models) {
	// Prices change nothing that Pi sends, so one run serves every model.
	const alone = await play(tasks, { entries: [], window });
	const byTrigger = new Map();
	const rows = [];
	for (const model of models) {
		const options = { entries: ["full"], window, cost: model.cost };
		const heeded = await play(tasks, { ...options, heeds: true });
		const ignored = await play(tasks, options);
		const trigger = Math.round(sum(heeded.endedAt) / heeded.endedAt.length / 1000) * 1000;
		if (trigger && !byTrigger.has(trigger)) byTrigger.set(trigger, await playToTrigger(tasks, window, trigger));
		const { tuned = alone, enforced = ignored } = byTrigger.get(trigger) ?? {};
		const sides = [alone, tuned, heeded, enforced, ignored];
		const billed = (side) => `$${bill(model, side).toFixed(2)} (${percent(bill(model, side) / bill(model, alone))})`;
		const windows = sides.map((side) => side.windows).join(" / ");
		rows.push([whole(window), model.id, trigger ? whole(trigger) : "none", ...sides.map(billed), windows]);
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
			["window", "prices", "trigger", ...SIDES, "windows"],
			rows,
		);
	}
}
