import { expect, test } from "vitest";
import { startPi } from "./pi.mjs";

test("earlier extensions run before ours, and the others after", async () => {
	const seesOurGuidance = {};
	const observer = (name) => (api) =>
		api.on("before_agent_start", ({ systemPromptOptions }) => {
			seesOurGuidance[name] = JSON.stringify(systemPromptOptions.sections).includes("new_context");
		});
	const pi = await startPi({ earlierExtensions: [observer("earlier")], extensions: [observer("later")] });
	await pi.prompt("Hello.", "Hi.");
	expect(seesOurGuidance).toEqual({ earlier: false, later: true });
});
