/** The selected model is a router, which picks a physical model for each request. */

import { describe, expect, test } from "vitest";
import { emit, filler, isFenced, startPi, text } from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS, SIDES, steps, windowsWithoutCheckpoint } from "./task.mjs";

/** The virtual model `auto` is selected. It routes to the model that `router.target` names. */
async function startRouted(options) {
	const router = { target: "main" };
	const register = (api) =>
		api.registerVirtualModel({
			provider: "scripted",
			id: "auto",
			name: "Auto",
			route: (_request, ctx) => ({ model: ctx.modelRegistry.find("scripted", router.target), thinkingLevel: "off" }),
		});
	const pi = await startPi({
		api: "openai-completions",
		window: 128_000,
		models: [{ id: "small", contextWindow: 48_000 }],
		extensions: [register],
		model: obedient(() => ANSWER),
		...options,
	});
	await pi.setModel("auto");
	return { pi, router };
}

const cancelledCompactions = (pi) => pi.events.filter(({ type, aborted }) => type === "compaction_end" && aborted);

describe.each(SIDES)("with %s, a route to a smaller model yields a request that fits", (_side, entries) => {
	const reads = Array(6).fill(emit(10_000));

	test("at a prompt", async () => {
		const { pi, router } = await startRouted({ entries });
		await pi.prompt("Goal.", ...reads);
		router.target = "small";
		await pi.prompt("Next.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(pi.request.model).toBe("small");
		expect(pi.answer()).toBe(ANSWER);
	});

	test("in the middle of a run", async () => {
		const { pi, router } = await startRouted({ entries });
		const reroute = () => {
			router.target = "small";
			return emit(5);
		};
		await pi.prompt("Goal.", ...reads, reroute);
		expect(refusals(pi.requests)).toEqual([]);
		expect(pi.request.model).toBe("small");
		expect(pi.answer()).toBe(ANSWER);
	});
});

describe.each(SETS)("with the %s set, the fence", (set) => {
	test.each([
		["Pi's defaults", {}],
		["an override on the selected id", { modelOverrides: { "scripted/auto": { reserveTokens: 64_000 } } }],
	])("lies under Pi's threshold by %s", async (_source, compaction) => {
		const model = obedient(steps(40, (tag) => emit(4000, tag)));
		const { pi } = await startRouted({ entries: [set], settings: { compaction }, model });
		await pi.prompt("Do the long task.");
		expect(cancelledCompactions(pi).length).toBe(0);
		expect(windowsWithoutCheckpoint(pi.requests)).toEqual([]);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("meets the first prompt after a reopen", async () => {
		const { pi } = await startRouted({ entries: [set], main: { maxTokens: 32_000 } });
		await pi.prompt("Goal.", ...Array(9).fill(emit(10_000)), filler(17_000, "answer"));
		await pi.reopen();
		const [first] = await pi.prompt("Next.");
		expect(isFenced(first)).toBe(true);
		expect(text(pi.request)).toContain("checkpoint of w1");
	});
});
