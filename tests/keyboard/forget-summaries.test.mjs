/** What was forgotten reaches no summariser: neither Pi's, nor another extension's. */

import { describe, expect, test } from "vitest";
import { emit, isSummary, roll, startPi, text } from "../../harness/pi.mjs";
import { LOAD_ORDERS } from "../neighbours/neighbours.mjs";
import { idOf } from "./items.mjs";

const KEY = "sk-live-4f9a77c1e2";

/** Each place for a key, and how it gets there. Resolves to the id of its item. */
const PLACES = {
	"a message of the open window": async (pi) => {
		await pi.prompt(`Deploy with token ${KEY}.`, "Deployed.");
		return idOf(pi, KEY);
	},
	"a message of the opening": async (pi) => {
		await pi.prompt(`Deploy with token ${KEY}.`, roll, "Deployed.");
		return idOf(pi, KEY);
	},
	"a shell command": async (pi) => {
		await pi.session.executeBash(`echo token ${KEY}`);
		return pi.branch().at(-1).id;
	},
};

async function forgetKeyIn(place, options) {
	const pi = await startPi(options);
	await pi.prompt("Goal.", "Fine.");
	const start = pi.branch().at(-1).id;
	await pi.command(`/forget ${await PLACES[place](pi)}`);
	return { pi, start };
}

describe.each(Object.keys(PLACES))("%s", (place) => {
	test("is not in Pi's summary of a branch that is left", async () => {
		const { pi, start } = await forgetKeyIn(place);
		await pi.prompt("More.", "Done.");
		pi.model.steps.push("A summary.");
		await pi.session.navigateTree(start, { summarize: true });
		expect(text(pi.request)).toContain("More.");
		expect(text(pi.request)).not.toContain(KEY);
	});

	test("is not in Pi's compaction, once a preset has switched our tools off", async () => {
		const { pi } = await forgetKeyIn(place);
		await pi.prompt("More.", emit(30_000), "Done.");
		pi.session.setActiveToolsByName(["bash"]);
		await pi.prompt("Last.", "Done.");
		pi.model.fallback = "A summary.";
		await pi.session.compact();
		const summarised = pi.requests.filter(isSummary).map(text).join("\n");
		expect(summarised).toContain("Goal.");
		expect(summarised).not.toContain(KEY);
	});

	test.each(LOAD_ORDERS)("is not handed to a summariser that is loaded %s", async (_order, load) => {
		let handed = "";
		const summariser = (api) =>
			api.on("session_before_compact", ({ preparation }) => {
				handed = JSON.stringify(preparation);
			});
		const { pi } = await forgetKeyIn(place, load(summariser));
		await pi.prompt("More.", emit(30_000), "Done.");
		await pi.prompt("Last.", roll, "Done.");
		expect(handed).toContain("Goal.");
		expect(handed).not.toContain(KEY);
	});
});

test("a shell command that another's summary keeps in view stays forgotten", async () => {
	const keepsAll = (api) =>
		api.on("session_before_compact", ({ branchEntries, preparation: { tokensBefore } }) => ({
			compaction: { summary: "Theirs.", firstKeptEntryId: branchEntries[0].id, tokensBefore },
		}));
	const { pi } = await forgetKeyIn("a shell command", { extensions: [keepsAll] });
	await pi.prompt("More.", emit(30_000), "Done.");
	await pi.prompt("Last.", roll, "Done.");
	expect(text(pi.request)).toContain("Theirs.");
	expect(text(pi.request)).not.toContain(KEY);
});
