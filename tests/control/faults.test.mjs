/** A run, `/compact` and the fence all come to an end when another extension is slow, Pi fails, or we do. */

import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { emit, hang, note, results, start128k, text, windowOf, write } from "../../harness/pi.mjs";
import { loadLibrary } from "../../scripts/native.mjs";

const save = write("plan.md", "checkpoint text");
const enoughToCompact = [emit(15_000), emit(15_000), emit(15_000)];
const atFence = { calls: [emit(5)], usage: 108_000 };
const slowIn = (hook) => (api) => api.on(hook, () => sleep(5));

describe("/compact during a run resumes the work", () => {
	test.each(["agent_end", "agent_settled", "session_before_compact", "session_compact"])(
		"when another extension is slow in %s",
		async (hook) => {
			const pi = await start128k({ extensions: [slowIn(hook)] });
			let compacting;
			const interrupt = hang(() => (compacting = pi.session.compact()));
			await pi.prompt("Goal.", ...enoughToCompact, interrupt, save, "Finished.");
			await compacting;
			await pi.session.waitForIdle();
			expect(text(pi.request)).toMatch(/in progress\]\nGoal\.[\s\S]*Carry on/);
			expect(pi.answer()).toBe("Finished.");
		},
	);

	test("when it comes while Pi waits to try a request again", async () => {
		const retry = { enabled: true, baseDelayMs: 60_000, provider: { maxRetries: 0 } };
		const pi = await start128k({ settings: { retry } });
		let compacting;
		pi.session.subscribe(({ type }) => {
			if (type === "auto_retry_start") setImmediate(() => (compacting = pi.session.compact()));
		});
		await pi.prompt("Goal.", ...enoughToCompact, { error: { status: 500, message: "overloaded" } }, save, "Finished.");
		await compacting;
		await pi.session.waitForIdle();
		expect(pi.answer()).toBe("Finished.");
	});
});

test("/compact straight after Esc does not resume the work", async () => {
	const pi = await start128k();
	let compacting;
	const escapeThenCompact = hang(() => (compacting = pi.session.abort().then(() => pi.session.compact())));
	await pi.prompt("Goal.", ...enoughToCompact, escapeThenCompact, save);
	expect((await compacting).summary).toContain("Wait for the user");
});

test("/compact from an extension's agent_settled gets its checkpoint", async () => {
	const done = Promise.withResolvers();
	let hasAsked = false;
	const compactOnce = (api) =>
		api.on("agent_settled", async (_event, ctx) => {
			if (hasAsked) return;
			hasAsked = true;
			ctx.compact({ onComplete: done.resolve, onError: done.reject });
			await sleep(20);
		});
	const pi = await start128k({ extensions: [compactOnce] });
	await pi.prompt("Goal.", ...enoughToCompact, "Done.", save);
	expect((await done.promise).summary).toContain("checkpoint text");
});

test.each([
	["/compact", (pi) => expect(pi.session.compact()).rejects.toThrow("cancelled")],
	["/rollover", (pi) => pi.prompt("/rollover")],
])("%s keeps the window, and names the cause, when Pi fails to start its turn", async (_command, run) => {
	const spoil = (api) =>
		api.on("before_agent_start", ({ messageType, systemPromptOptions }) => {
			if (messageType === "custom") systemPromptOptions.sections["no name"] = "text";
		});
	const pi = await start128k({ extensions: [spoil] });
	await pi.prompt("Goal.", ...enoughToCompact, "Done.");
	await run(pi);
	expect(pi.notices).toEqual([expect.stringContaining("section name")]);
	expect((await pi.prompt("Next.", "Done.")).map(windowOf)).toEqual([1]);
});

describe("a fault blocks no later tool", () => {
	test("when an edit cannot be stored in /compact", async () => {
		const pi = await start128k({ models: [{ id: "small", contextWindow: 32_768 }] });
		await pi.prompt("Goal.", ...enoughToCompact, "Done.");
		await pi.setModel("small");
		const entries = pi.session.sessionManager;
		entries.appendContextEdit = () => {
			delete entries.appendContextEdit;
			throw new Error("The disk is full.");
		};
		await expect(pi.session.compact()).rejects.toThrow("cancelled");
		expect(pi.notices).toEqual([expect.stringContaining("The disk is full.")]);
		await pi.setModel("main");
		const [, second] = await pi.prompt("Next.", emit(5, "ran"), "Done.");
		expect(results(second)[0].text).toContain("ran ends");
	});

	test("when the core panics at each turn's end behind the fence", async () => {
		const { prototype } = loadLibrary().library.Engine;
		const real = prototype.call;
		let panics = false;
		prototype.call = function (name, input, host) {
			return panics && input.includes('"turn_ended"') ? this.panic() : real.call(this, name, input, host);
		};
		onTestFinished(() => Object.assign(prototype, { call: real }));
		const pi = await start128k();
		const saveAndPanic = () => {
			panics = true;
			return save;
		};
		await pi.prompt("Goal.", atFence, saveAndPanic, emit(5, "ran"), "Done.");
		expect(results(pi.request)[0].text).toContain("ran ends");
		expect(pi.notices).toEqual([expect.stringContaining("internal fault")]);
	});
});

test.each([
	["full", write("x.md", ""), save],
	["full", write("x.md", " \n"), save],
	["simple", note(""), note("checkpoint text")],
])("an empty write at the fence is no save (%s, %j)", async (set, empty, real) => {
	const pi = await start128k({ entries: [set] });
	const requests = await pi.prompt("Goal.", atFence, empty, real, "Done.");
	expect(requests.map(windowOf)).toEqual([1, 1, 1, 2]);
	expect(text(pi.request)).toContain("checkpoint text");
});
