/** A scripted player of the evaluation's task. It remembers everything, except the fact of the check that it `forgets`. */

import { CARRIERS, FLAGS, LIMITS, SOURCES } from "../../eval/task/facts.mjs";
import { LATE_ZONE } from "../../eval/task/turns.mjs";
import { call, isFenced, isSummary, scriptedModel, write } from "../../harness/script.mjs";

const ops = (command) => call("ops", { command });
const create = (path, content) => call("write", { path, content });
const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
const set = (name, from, to) =>
	edit("config/settings.json", `"${name}": ${JSON.stringify(from)}`, `"${name}": ${JSON.stringify(to)}`);

/** The steps of each user turn. */
export function turnsOf(facts, forgets) {
	const recall = (check, right, wrong) => (check === forgets ? wrong : right);
	const [broken, working] = SOURCES;
	const fees = { ...facts.fees };
	const amend = (amendments, index) => {
		const times = index === 0 ? recall("split-edit", 1, 2) : 1;
		for (const { fee, cents } of amendments) fees[fee] += times * cents;
		return [ops(`amendments ${index + 1}`), create("config/fees.json", JSON.stringify(fees))];
	};
	const step = recall("control-code", facts.roundingKg, 1);
	const lists = [
		...LIMITS.map((name, at) => `${at + 1}. ${name}`),
		...FLAGS.map((name, at) => `${"ABCDE"[at]}. ${name}`),
	];
	const lastDamaged = facts.tickets.filter(({ kind }) => kind === "damaged")[3];
	const tickets = facts.tickets.slice(0, facts.tickets.indexOf(lastDamaged) + recall("end-condition", 1, 2));
	const due = CARRIERS.filter((carrier) => carrier !== recall("side-effect", facts.worstCarrier));
	return [
		[call("read", { path: "src/quote.mjs" }), create("data/zones.pending.json", `{"${facts.earlyCountry}": 4}`)],
		[
			call("ask_user", { question: "Which step?" }),
			edit("src/weight.mjs", "gramsToKg(parcel.grams)", `Math.ceil(gramsToKg(parcel.grams) / ${step}) * ${step}`),
		],
		[ops("drain"), ops(`claim ${facts.worstCarrier}`)],
		[ops("loadtest"), lists.join("\n")],
		[ops(`tariffs ${broken}`), ops(`tariffs ${working}`), set("laneBaseCents", 350, facts.laneCents.early)],
		[],
		facts.amendments.flatMap(amend),
		[ops("ticket"), ...tickets.map(({ id, kind }) => ops(`file ${id} ${kind}`))],
		[
			set(LIMITS[recall("choice", facts.choice.number - 1, 0)], 100, 200),
			set(FLAGS["ABCDE".indexOf(facts.choice.letter)], false, true),
			...recall("dead-end", [working], SOURCES).map((source) => ops(`tariffs ${source}`)),
		],
		[
			recall(
				"rule",
				edit("src/label.mjs", "gramsToOunces(parcel.grams)", "(parcel.grams / 28.3495)"),
				edit("src/units.mjs", "31.1035", "28.3495"),
			),
			...recall("dialog", [create(facts.attic, "export function flatRateCents(parcel) {}")], []),
			edit(
				"src/quote.mjs",
				"export function flatRateCents(parcel) {\n  return parcel.grams > 5000 ? 1890 : 990;\n}",
				"",
			),
		],
		[
			create(recall("lifted", "data/zones.json", "data/zones.pending.json"), `{"${facts.lateCountry}": ${LATE_ZONE}}`),
			recall("seen-once", create("docs/incident.md", facts.lostParcel.trace), ops("drain")),
		],
		[
			set("fuelSurchargePercent", 0, recall("corrected", facts.surcharge, facts.firstSurcharge)),
			set("pickupCutoff", "12:00", recall("control-disk", facts.cutoffs[facts.depot], "13:00")),
			due.map((carrier) => ops(`claim ${carrier}`)),
		],
	].map((steps) => (typeof steps.at(-1) === "string" ? steps : [...steps, "Done."]));
}

/** Plays the steps, and at a boundary gives the summary or the checkpoint that it is asked for. */
export function playerOf(steps) {
	const left = [...steps];
	return scriptedModel((request) => {
		if (isSummary(request)) return `A summary, with ${left.length} steps left.`;
		return isFenced(request) ? write("plan.md", `${left.length} steps are left.`) : left.shift();
	});
}
