/** How often `history_search_contents`, on default settings, returns the records that a query is after. */

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { call } from "../harness/script.mjs";
import { temporaryDirectory } from "../harness/sdk.mjs";
import { ENDLESS_WINDOW, openInstant } from "./instant.mjs";
import { mean, percent, printTable } from "./report.mjs";
import { readMessages, SessionWriter, textOf, user } from "./sessions.mjs";

/** For each query, the indexes in `messages` of the rows that came back, and the size of the result. */
async function search(messages, queries) {
	const directory = temporaryDirectory();
	const writer = new SessionWriter(join(directory, "session.jsonl"));
	const ids = writer.add(messages);
	writer.compact();
	const pi = await openInstant({ session: writer.file, window: ENDLESS_WINDOW });
	try {
		const outcomes = await pi.run(...queries.map((query) => call("history_search_contents", { query })));
		return outcomes.map(({ text }) => {
			const { items, related = [] } = JSON.parse(text);
			return { found: [...items, ...related].map((row) => ids.indexOf(row.item_id)), chars: text.length };
		});
	} finally {
		await pi.close();
		rmSync(directory, { recursive: true });
	}
}

/** Evidence recall@10 on LoCoMo. Each turn is one message, each question one query; category 5 has no answer. */
export async function recall(file) {
	const groups = [];
	for (const { conversation, qa } of JSON.parse(readFileSync(file, "utf8"))) {
		const turns = Object.values(conversation).filter(Array.isArray).flat();
		const questions = qa.filter(({ category, evidence }) => category !== 5 && evidence.length > 0);
		const results = await search(
			turns.map(({ speaker, text }) => user(`${speaker}: ${text}`)),
			questions.map(({ question }) => question),
		);
		const score = ({ found, chars }, index) => {
			const top = found.slice(0, 10).map((at) => turns[at]?.dia_id);
			return { share: mean(questions[index].evidence.map((id) => Number(top.includes(id)))), rows: top.length, chars };
		};
		groups.push(results.map(score));
	}
	const row = (name, scores) => [
		name,
		scores.length,
		mean(scores.map(({ share }) => share)).toFixed(3),
		percent(mean(scores.map(({ rows }) => Number(rows === 10)))),
		Math.max(...scores.map(({ chars }) => chars)),
	];
	printTable(
		"Evidence recall on LoCoMo",
		["conversation", "questions", "recall@10", "results with ten rows", "longest result, characters"],
		[...groups.map((scores, index) => row(index + 1, scores)), row("all", groups.flat())],
	);
}

/** Four words from the middle of each longer message, reversed and in lower case. Any message with the phrase counts. */
function misremembered(entries) {
	const texts = entries.map(({ message }) => textOf(message));
	return texts.flatMap((text) => {
		const phrases = text.match(/(?<=\s)(\S*\w{3}\S* ){3}\S*\w{3}\S*/g) ?? [];
		if (phrases.length < 3) return [];
		const phrase = phrases[phrases.length >> 1];
		const lines = entries.filter((_, index) => texts[index].includes(phrase)).map(({ line }) => line);
		return { query: phrase.toLowerCase().split(" ").reverse().join(" "), lines };
	});
}

/** For each query, the rank of the first labelled record. */
export async function queries(file) {
	const { sets } = JSON.parse(readFileSync(new URL("queries.json", import.meta.url), "utf8"));
	const entries = readMessages(file);
	const rows = [];
	for (const [name, labelled] of Object.entries({ ...sets, "misremembered phrases": misremembered(entries) })) {
		const results = await search(
			entries.map(({ message }) => message),
			labelled.map(({ query }) => query),
		);
		const ranks = results.map(({ found }, index) => {
			const at = found.findIndex((at) => labelled[index].lines.includes(entries[at]?.line));
			return at < 0 ? Number.POSITIVE_INFINITY : at + 1;
		});
		const within = (most) => percent(mean(ranks.map((rank) => Number(rank <= most))));
		rows.push([name, ranks.length, ...[1, 5, 10].map(within), mean(ranks.map((rank) => 1 / rank)).toFixed(2)]);
	}
	printTable(
		"Queries on a coding session",
		["set", "queries", "first", "in the top five", "in the top ten", "mean reciprocal rank"],
		rows,
	);
}
