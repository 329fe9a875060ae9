// @ts-check
/** The results folder. Each run has a folder of its own in it and writes nowhere else, so several can play at once. */

import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sum } from "../bench/report.mjs";

/**
 * @typedef {{ seed: number, arm: string }} Run
 * @typedef {Run & ReturnType<typeof import("./session.mjs").measure> & { checks: Record<string, boolean> }} Result
 * @typedef {Run & { model: string, pid: number, dollars: number, progress: string, result?: Result }} Status
 * `dollars` is all that was spent on a run, also on turns that were interrupted and played again.
 */

/** @type {(results: string, run: Run) => string} */
export const folderOf = (results, { seed, arm }) => join(results, `seed-${seed}-${arm}`);

/** @param {string} path */
export const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined);

/** @type {(path: string, value: unknown) => void} A reader never finds the file half written. */
export function writeJson(path, value) {
	writeFileSync(`${path}.new`, `${JSON.stringify(value, null, "\t")}\n`);
	renameSync(`${path}.new`, path);
}

/** @type {(results: string) => Status[]} */
export function readStatuses(results) {
	const folders = existsSync(results) ? readdirSync(results) : [];
	return folders.flatMap((folder) => readJson(join(results, folder, "status.json")) ?? []);
}

/** @type {(results: string) => number} */
export const dollarsSpent = (results) => sum(readStatuses(results).map(({ dollars }) => dollars));

/** @param {Status} status */
export function isBeingPlayed({ pid, result }) {
	try {
		return !result && pid !== process.pid && process.kill(pid, 0);
	} catch {
		return false;
	}
}
