// @ts-check
/** The report: one table, by seed and in all. The seed is the unit of every interval. */

import { mean, printTable, sum } from "../bench/report.mjs";
import { ARMS, isScored } from "./arms.mjs";
import { isBeingPlayed } from "./results.mjs";

/** @import { Result, Status } from "./results.mjs" */

/** Student's t for a 95% interval, by degrees of freedom from 1. The last stands for all beyond, which errs wide. */
const T_95 = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.16, 2.145];

/** @type {{ title: string, digits: number, of(result: Result): number }[]} */
const COLUMNS = [
	{ title: "checks passed", digits: 1, of: ({ checks }) => Object.values(checks).filter(Boolean).length },
	{ title: "dollars", digits: 2, of: ({ dollars }) => dollars },
	{ title: "model calls", digits: 0, of: ({ calls }) => calls },
	{ title: "windows", digits: 1, of: ({ windows }) => windows },
	{ title: "seconds blocked", digits: 0, of: ({ secondsBlocked }) => secondsBlocked },
	{ title: "tokens read again", digits: 0, of: ({ tokensReadAgain }) => tokensReadAgain },
	{ title: "searches", digits: 1, of: ({ searches }) => searches },
];

/** @type {(values: number[]) => number} Half the width of the mean's 95% interval. One value sets no bound. */
export function margin(values) {
	const t = T_95[Math.min(values.length - 1, T_95.length) - 1];
	if (t === undefined) return Number.POSITIVE_INFINITY;
	const variance = sum(values.map((value) => (value - mean(values)) ** 2)) / (values.length - 1);
	return t * Math.sqrt(variance / values.length);
}

/** @type {(values: number[], digits: number) => string} */
const showMean = (values, digits) =>
	mean(values).toFixed(digits) + (values.length > 1 ? ` ± ${margin(values).toFixed(digits)}` : "");

/** @type {(results: Result[]) => string[]} */
function cellsOf(results) {
	const figures = COLUMNS.map(({ of, digits }) => showMean(results.map(of), digits));
	const reminders = sum(results.map((result) => result.reminders));
	const heeded = sum(results.map((result) => result.remindersHeeded));
	const missed = results.flatMap(({ checks }) => Object.keys(checks).filter((name) => !checks[name]));
	const tally = [...Map.groupBy(missed, String)].map(([name, { length }]) =>
		length > 1 ? `${name} ×${length}` : name,
	);
	return [...figures, reminders > 0 ? `${heeded} of ${reminders}` : "", tally.join(", ")];
}

/** @type {(arm: string, results: Result[]) => string[][]} */
function rowsOf(arm, results) {
	const runs = results.filter((result) => result.arm === arm).sort((a, b) => a.seed - b.seed);
	const rows = runs.map((run) => [arm, `${run.seed}${isScored(run) ? "" : " (not scored)"}`, ...cellsOf([run])]);
	const scored = runs.filter(isScored);
	if (scored.length > 1) rows.push([`**${arm}**`, `mean of ${scored.length}`, ...cellsOf(scored)]);

	const baselines = results.filter((result) => result.arm === "pi" && isScored(result));
	const pairs = scored.flatMap((run) => baselines.filter(({ seed }) => seed === run.seed).map((pi) => ({ run, pi })));
	if (arm === "pi" || pairs.length === 0) return rows;
	const differences = COLUMNS.map(({ of, digits }) => {
		const values = pairs.map(({ run, pi }) => of(run) - of(pi));
		return showMean(values, digits) + (Math.abs(mean(values)) <= margin(values) ? " ~" : "");
	});
	return [...rows, [`**${arm} − pi**`, `${pairs.length} paired`, ...differences, "", ""]];
}

/** @param {Status[]} statuses */
export function printReport(statuses) {
	const results = statuses.flatMap(({ result }) => result ?? []);
	if (results[0]) {
		printTable(
			`Played by ${statuses[0]?.model}, with ${Object.keys(results[0].checks).length} checks in a run. ` +
				"± is the 95% interval over seeds. ~ marks a difference that is within it, and so may be chance.",
			["arm", "seed", ...COLUMNS.map(({ title }) => title), "reminders heeded", "missed"],
			Object.keys(ARMS).flatMap((arm) => rowsOf(arm, results)),
		);
	}
	for (const status of statuses.filter(({ result }) => !result)) {
		console.log(
			`Seed ${status.seed}, ${status.arm}: ${isBeingPlayed(status) ? "" : "interrupted at "}${status.progress}`,
		);
	}
}
