/** The provider refuses every request that holds one image, the checkpoint request too. */

import { describe, expect, test } from "vitest";
import { call, emit, POISONED_IMAGE, startPi, text } from "../../harness/pi.mjs";
import { ANSWER, obedient, SETS } from "./task.mjs";

const POISONINGS = {
	"a tool result": (pi) => pi.prompt("Take a screenshot.", call("emit", { tokens: 5, image: "poisoned" })),
	"the user's message": (pi) => pi.prompt({ text: "Look at this.", images: [POISONED_IMAGE] }),
};

const COMMANDS = {
	"/compact": (pi) => pi.session.compact().catch((error) => pi.notices.push(error.message)),
	"/rollover": (pi) => pi.prompt("/rollover"),
	"/rollover --now": (pi) => pi.prompt("/rollover --now"),
};

async function startPoisoned(entries, place) {
	const pi = await startPi({ api: "openai-completions", entries, model: obedient(() => ANSWER) });
	await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000));
	await POISONINGS[place](pi);
	expect(pi.requests.some(({ refused }) => refused === "poisoned")).toBe(true);
	return pi;
}

describe.each(SETS)("with the %s set", (set) => {
	describe.each(Object.keys(POISONINGS))("and the image in %s", (place) => {
		test.each(Object.keys(COMMANDS))("%s gets out", async (command) => {
			const pi = await startPoisoned([set], place);
			await COMMANDS[command](pi);
			await pi.session.waitForIdle();
			await pi.prompt("Go on without it.");
			expect(pi.request.refused).toBeUndefined();
			expect(text(pi.request)).toMatch(/Goal\..*Go on without it\./s);
			expect(pi.answer()).toBe(ANSWER);
		});
	});

	test.each(["/compact", "/rollover"])("%s tells the person what the provider said", async (command) => {
		const pi = await startPoisoned([set], "a tool result");
		await COMMANDS[command](pi);
		await pi.session.waitForIdle();
		expect(pi.notices.join("\n")).toContain("Could not process image");
	});
});
