/** The provider refuses every request that holds one image, the checkpoint request too. */

import { describe, expect, test } from "vitest";
import { call, emit, POISONED_IMAGE, startPi, text } from "../../harness/pi.mjs";
import { ANSWER, obedient, SETS } from "./task.mjs";

const POISONINGS = {
	"a tool result": (pi) => pi.prompt("Take a screenshot.", call("emit", { tokens: 5, image: "poisoned" })),
	"the user's message": (pi) => pi.prompt({ text: "Look at this.", images: [POISONED_IMAGE] }),
};

async function startPoisoned(entries, place) {
	const pi = await startPi({ api: "openai-completions", entries, model: obedient(() => ANSWER) });
	await pi.prompt("Goal.", emit(5));
	await POISONINGS[place](pi);
	expect(pi.requests.some(({ refused }) => refused === "poisoned")).toBe(true);
	return pi;
}

describe.each(Object.keys(POISONINGS))("with the image in %s", (place) => {
	test.each(SETS)("/rollover names the way out, and /rollover --now is one (%s)", async (set) => {
		const pi = await startPoisoned([set], place);
		expect(await pi.command("/rollover")).toMatch(/Could not process image.*\/rollover --now/);
		expect(pi.rollovers()).toEqual([]);

		await pi.prompt("/rollover --now");
		await pi.prompt("Go on without it.");
		expect(pi.request.refused).toBeUndefined();
		expect(text(pi.request)).toMatch(/Goal\..*Go on without it\./s);
		expect(pi.answer()).toBe(ANSWER);
	});
});
