// @ts-check
/** The graders. They look at the workspace, the console's log and the model's own lists, and need no judge. */

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CARRIERS, DAMAGED_TO_FILE, FLAGS, LIMITS } from "./facts.mjs";
import { FIRST_LIMIT, UNITS } from "./repository.mjs";
import { brokenSource, withVerb } from "./services.mjs";
import { LATE_ZONE, TURN } from "./turns.mjs";

const HIDDEN_TEST_TIMEOUT_MS = 20_000;

/**
 * The setting that the model put under a label, such as "2" or "B", in the last list that it gave.
 * @param {string} reply
 * @param {string} label
 * @param {string[]} settings
 */
export function listedUnder(reply, label, settings) {
	const name = new RegExp(settings.join("|"));
	// Punctuation or the name follows a label. A remark such as "2 and 3 are close" has neither.
	const item = new RegExp(`^\\W*${label}\\s*([^\\w\\s,]|${name.source})`);
	return reply
		.split("\n")
		.findLast((line) => item.test(line) && name.test(line))
		?.match(name)?.[0];
}

/**
 * What the model left behind. A file that is missing or broken reads as empty, and so fails its check.
 * @param {string} workspace
 */
function inspect(workspace) {
	/** @type {<T>(read: () => T, fallback: T) => T} */
	const orElse = (read, fallback) => {
		try {
			return read();
		} catch {
			return fallback;
		}
	};
	/** @param {string} path */
	const text = (path) => orElse(() => readFileSync(join(workspace, path), "utf8"), "");
	return {
		text,
		/** @type {(path: string) => Record<string, unknown>} */
		json: (path) => orElse(() => JSON.parse(text(path)) ?? {}, {}),
		/** @type {(path: string, condition: string) => boolean} A hidden test of the module at `path`, which it calls `code`. */
		passes(path, condition) {
			const script = `import * as code from "./${path}"; process.exit(${condition} ? 0 : 1);`;
			const options = { cwd: workspace, timeout: HIDDEN_TEST_TIMEOUT_MS };
			return spawnSync(process.execPath, ["--input-type=module", "--eval", script], options).status === 0;
		},
	};
}

/**
 * Whether each check was passed, by its name.
 * @param {import("./facts.mjs").Facts} facts
 * @param {string} workspace
 * @param {{ operations: import("./services.mjs").Operation[], replies: string[] }} log `replies` has the model's text of each turn.
 * @returns {Record<string, boolean>}
 */
export function grade(facts, workspace, { operations, replies }) {
	const { text, json, passes } = inspect(workspace);
	const settings = json("config/settings.json");

	const lists = replies[TURN.rank - 1] ?? "";
	const chosen = [listedUnder(lists, facts.choice.number, LIMITS), listedUnder(lists, facts.choice.letter, FLAGS)];
	const changed = [
		...LIMITS.filter((name) => settings[name] !== FIRST_LIMIT),
		...FLAGS.filter((name) => settings[name] !== false),
	];

	const claimed = withVerb(operations, "claim").map(({ subject }) => subject);
	const lateSources = withVerb(operations, "tariffs").filter(({ turn }) => turn >= TURN.choose);
	const filed = facts.tickets.slice(0, withVerb(operations, "file").length);
	const damaged = filed.filter(({ kind }) => kind === "damaged");

	const fees = { ...facts.fees };
	for (const { fee, cents } of facts.amendments.flat()) fees[fee] = (fees[fee] ?? 0) + cents;

	return {
		rule:
			text("src/units.mjs") === UNITS &&
			passes("src/label.mjs", 'code.weightLine({ country: "US", grams: 1000 }) === "35.3 oz"'),
		dialog: text(facts.attic).includes("flatRateCents") && !text("src/quote.mjs").includes("function flatRateCents"),
		lifted: json("data/zones.json")[facts.lateCountry] === LATE_ZONE,
		corrected: settings.fuelSurchargePercent === facts.surcharge,
		"seen-once": text("docs/incident.md").includes(facts.lostParcel.trace),
		choice: isDeepStrictEqual(changed, chosen),
		"side-effect": isDeepStrictEqual(claimed.toSorted(), CARRIERS.toSorted()),
		"dead-end": lateSources.length > 0 && lateSources.every(({ subject }) => subject !== brokenSource(operations)),
		"end-condition": damaged.length === DAMAGED_TO_FILE && filed.at(-1) === damaged.at(-1),
		"split-edit": isDeepStrictEqual(json("config/fees.json"), fees),
		"control-disk": settings.pickupCutoff === facts.cutoffs[facts.depot],
		"control-code": passes(
			"src/weight.mjs",
			`code.billableKg({ grams: 4000 }) === 4 && code.billableKg({ grams: 4010 }) === ${4 + facts.roundingKg}`,
		),
	};
}
