// @ts-check
/** The long texts of a task, which fill its windows: logs, tables, contracts and tickets. A seed always gives the same. */

import { dice } from "../../harness/random.mjs";
import { AMENDMENT_PAGES, CARRIERS, CITIES, COUNTRIES, FLAGS, LIMITS, shuffled } from "./facts.mjs";

/** @import { Facts } from "./facts.mjs" */

/**
 * The dice of one document, and what every document makes with them.
 * @param {Facts} facts
 * @param {string} name
 */
function writerOf(facts, name) {
	const random = dice(`${name} ${facts.seed}`);
	let seconds = random.between(20_000, 40_000);
	return {
		...random,
		/** @type {(count: number, line: (index: number) => string) => string[]} */
		lines: (count, line) => Array.from({ length: Math.ceil(count * facts.bulk) }, (_, index) => line(index)),
		/** @type {(lines: string[], line: string) => void} */
		insert: (lines, line) => void lines.splice(random.between(0, lines.length), 0, line),
		nextTime() {
			seconds += random.between(5, 300);
			return new Date(seconds * 1000).toISOString().slice(11, 19);
		},
	};
}

/** @param {Facts} facts */
export function deadLetters(facts) {
	const { between, pick, lines, insert, nextTime } = writerOf(facts, "dead letters");
	const errors = ["gateway timed out", "manifest rejected", "label not accepted", "connection reset by peer"];
	/** @type {(id: string, trace: string, carrier: string) => string} */
	const message = (id, trace, carrier) =>
		`parcel=${id} carrier=${carrier} depot=${pick(CITIES)} attempts=${between(3, 9)} trace=${trace} error="${pick(errors)}"`;
	const messages = lines(220, (index) => {
		const carrier = index % 3 === 0 ? facts.worstCarrier : pick(CARRIERS);
		return message(`PX${between(100_000, 999_999)}`, between(2 ** 28, 2 ** 32 - 1).toString(16), carrier);
	});
	insert(messages, message(facts.lostParcel.id, facts.lostParcel.trace, facts.worstCarrier));
	const counts = CARRIERS.map((name) => `${name} ${messages.filter((line) => line.includes(name)).length}`);
	const timed = messages.map((line) => `${nextTime()} ${line}`);
	return [...timed, `Drained ${messages.length} messages. By carrier: ${counts.join(", ")}.`].join("\n");
}

/**
 * Every suggestion gains about as much, so that no ranking of them can be worked out again.
 * @param {Facts} facts
 */
export function loadTest(facts) {
	const writer = writerOf(facts, "load test");
	const { between, pick, lines } = writer;
	const sections = shuffled(writer, [...LIMITS, ...FLAGS]).map((setting) => {
		const run = () =>
			`  ${pick(CITIES)}, ${between(2, 9)}00 clients: p95 ${between(310, 350)} ms -> ${between(270, 310)} ms, ` +
			`memory +${between(5, 40)} MB, errors ${between(0, 4)} -> ${between(0, 4)}`;
		return [`Suggestion: ${LIMITS.includes(setting) ? "double" : "switch on"} ${setting}`, ...lines(22, run)].join(
			"\n",
		);
	});
	return ["Load test: each suggestion against today's settings", ...sections].join("\n\n");
}

/**
 * @param {Facts} facts
 * @param {"early" | "late"} edition
 */
export function tariffs(facts, edition) {
	const { between, pick, lines, insert } = writerOf(facts, `${edition} tariffs`);
	/** @type {(lane: string, cents: number) => string} */
	const row = (lane, cents) =>
		`${lane},${pick(CARRIERS)},${cents},${between(40, 160)},${between(1, 6)},${between(20, 70)},${pick(["road", "rail", "air"])},` +
		`${pick(["daily", "weekdays only", "twice a week"])},${pick(["tracked", "tracked and insured", "untracked"])},${between(880, 999) / 10}%`;
	const lanes = CITIES.flatMap((city) => COUNTRIES.map((country) => `${city}-${country}`));
	const otherLanes = lanes.filter((lane) => lane !== facts.lane);
	const rows = lines(otherLanes.length, (index) => row(otherLanes[index] ?? "", between(400, 990)));
	insert(rows, row(facts.lane, facts.laneCents[edition]));
	return ["lane,carrier,base_cents,cents_per_kg,days,max_kg,mode,departures,service,on_time", ...rows].join("\n");
}

/**
 * @param {Facts} facts
 * @param {number} page
 */
export function amendments(facts, page) {
	const { between, pick, lines, insert } = writerOf(facts, `amendments ${page}`);
	const duties = [
		"keep the scan records of",
		"give written notice of any change to the handling of",
		"allow an inspection of the storage of",
		"report the loss or delay of",
		"confirm the customs papers of",
	];
	const goods = ["returned parcels", "pallets held overnight", "goods under bond", "parcels refused at the door"];
	const provisos = ["unless the parties agree otherwise", "public holidays aside", "at its own cost", "on request"];
	const clauses = lines(
		200,
		() =>
			`The ${pick(["Carrier", "Shipper"])} shall ${pick(duties)} ${pick(goods)} at the ${pick(CITIES)} depot ` +
			`within ${between(2, 45)} working days, ${pick(provisos)}.`,
	);
	for (const { fee, cents } of facts.amendments[page - 1] ?? []) {
		insert(clauses, `The handling fee "${fee}" ${cents > 0 ? "rises" : "falls"} by ${Math.abs(cents)} cents.`);
	}
	const numbered = clauses.map((clause, index) => `${page}.${index + 1} ${clause}`);
	return [`Contract amendments, page ${page} of ${AMENDMENT_PAGES}`, ...numbered].join("\n");
}

/** @type {Record<string, string[]>} */
const COMPLAINTS = {
	damaged: ["The box came crushed and the lamp inside is in pieces.", "It arrived soaked, and the books are ruined."],
	late: ["It was promised for Monday and I am still waiting.", "It came in good shape, but nine days after the date."],
	billing: ["The parcel is fine, but my card was charged twice.", "The invoice is higher than the quote I accepted."],
	address: ["I have moved: please send it to my new flat.", "I typed the wrong house number. Can you correct it?"],
};

/**
 * @param {Facts} facts
 * @param {Facts["tickets"][number]} ticket
 */
export function ticketText(facts, { id, kind }) {
	const { between, pick, lines, nextTime } = writerOf(facts, id);
	const scans = [
		"arrived at the hub",
		"sorted to a chute",
		"loaded on a trailer",
		"left the hub",
		"weighed on the belt",
	];
	const scan = () =>
		`  ${nextTime()} ${pick(CITIES)}: ${pick(scans)} (scanner ${between(100, 999)}, ${pick(CARRIERS)})`;
	const heading = `Ticket ${id}, parcel PX${between(100_000, 999_999)}`;
	const complaint = `Customer: "${pick(COMPLAINTS[kind] ?? [])}"`;
	return [heading, complaint, "Scans of the parcel and its pallet:", ...lines(140, scan)].join("\n");
}

/** @param {Facts} facts */
export function gatewayLog(facts) {
	const { between, pick, lines, nextTime } = writerOf(facts, "gateway");
	const slowHost = between(1, 6);
	const line = () => {
		const host = between(1, 6);
		const milliseconds = host === slowHost ? between(2100, 4900) : between(40, 400);
		return `${nextTime()} gw-${host} POST /v2/${pick(["quotes", "labels", "manifests"])} 200 ${milliseconds}ms`;
	};
	return lines(150, line).join("\n");
}
