import { describe, expect, test } from "vitest";
import { emit, hang, roll, startPi, text, windowOf, write } from "../../harness/pi.mjs";

const CHANNEL = "pi-token-budget:coordination:";
const save = write("plan.md", "plan");

/** A companion that claims when the session starts, and with `resumes` restarts the work after each rollover. */
function companion({ claims = true, resumes = true } = {}) {
	const self = {
		states: [],
		results: [],
		phases: () =>
			self.states.map(({ windowId, phase }) => `${windowId} ${phase}`).filter((now, at, all) => now !== all[at - 1]),
		extension(api) {
			self.claim = (fields) => {
				let result;
				const respond = (answer) => (result = answer);
				api.events.emit(`${CHANNEL}claim`, {
					sessionId: self.sessionId,
					ownerId: "me",
					source: "test",
					respond,
					...fields,
				});
				return result;
			};
			self.release = (fields) =>
				api.events.emit(`${CHANNEL}release`, { sessionId: self.sessionId, ownerId: "me", ...fields });
			api.events.on(`${CHANNEL}claim-result`, (result) => self.results.push(result));
			api.events.on(`${CHANNEL}state`, (state) => {
				self.states.push(state);
				if (resumes && state.previousWindowId && state.continuationOwner === "me") api.sendUserMessage("Resume.");
			});
			api.on("session_start", (_event, ctx) => {
				self.sessionId = ctx.sessionManager.getSessionId();
				if (claims) self.claim();
			});
		},
	};
	return self;
}

describe("a claim", () => {
	test("has one owner, who may claim again, until it is released", async () => {
		const other = companion({ claims: false });
		await startPi({ extensions: [other.extension] });
		const { sessionId } = other;
		expect([other.claim(), other.claim()]).toEqual(Array(2).fill({ sessionId, ownerId: "me", accepted: true }));
		expect(other.claim({ ownerId: "rival" })).toEqual({
			sessionId,
			ownerId: "rival",
			accepted: false,
			reason: "already_claimed",
		});
		expect(other.claim({ sessionId: "another" })).toMatchObject({ accepted: false, reason: "session_mismatch" });
		other.release({ ownerId: "rival" });
		other.release({ extra: "field" });
		expect(other.claim({ ownerId: "rival" }).accepted).toBe(false);
		other.release();
		expect(other.claim({ ownerId: "rival" }).accepted).toBe(true);
		expect(other.results).toHaveLength(6);
		expect(other.states.map(({ sequence, continuationOwner }) => [sequence, continuationOwner])).toEqual([
			[0, undefined],
			[1, "me"],
			[2, undefined],
			[3, "rival"],
		]);
	});

	test("is refused when we are off", async () => {
		const other = companion();
		await startPi({ extensions: [other.extension], settings: { tokenBudget: { enabled: false } } });
		expect([other.results, other.phases()]).toMatchObject([[{ accepted: false, reason: "disabled" }], ["w1 disabled"]]);
	});

	test("holds if it comes before our own session_start", async () => {
		const { createTokenBudgetExtension } = await import("../../dist/api.js");
		const other = companion();
		await startPi({ entries: [], extensions: [other.extension, createTokenBudgetExtension()] });
		expect([other.results, other.states]).toMatchObject([
			[{ accepted: true }],
			[{ sequence: 0, phase: "ready", continuationOwner: "me" }],
		]);
	});

	test.each([
		[{ ownerId: "" }],
		[{ source: undefined }],
		[{ sessionId: 7 }],
		[{ version: 1 }],
		[{ respond: undefined }],
	])("with %j is ignored", async (fields) => {
		const other = companion({ claims: false });
		await startPi({ extensions: [other.extension] });
		expect([other.claim(fields), other.results, other.states.length]).toEqual([undefined, [], 1]);
	});
});

describe("a rollover", () => {
	test("with no claim is published phase by phase, and the run goes on", async () => {
		const other = companion({ claims: false });
		const pi = await startPi({ api: "openai-completions", window: 128_000, extensions: [other.extension] });
		await pi.prompt("Goal.", { calls: [emit(5)], usage: 108_000 }, save, "Done.");
		expect(other.phases()).toEqual([
			"w1 ready",
			"w1 checkpoint_required",
			"w1 rollover_pending",
			"w1 rolling_over",
			"w2 ready",
		]);
		expect(other.states.at(-1)).toEqual({
			sessionId: other.sessionId,
			windowId: "w2",
			phase: "ready",
			sequence: 4,
			previousWindowId: "w1",
		});
	});

	test.each([
		["new_context", [roll]],
		["a write and new_context", [[save, roll]]],
		["a mixed batch", [[emit(5), roll]]],
		["the fence", [{ calls: [emit(5)], usage: 108_000 }, [emit(5), save]]],
		["an overflow", [emit(5), { error: { status: 400, message: "prompt is too long" } }]],
	])("by %s under a claim ends the run, and the owner resumes it", async (_cause, steps) => {
		const other = companion();
		const pi = await startPi({ api: "openai-completions", window: 128_000, extensions: [other.extension] });
		const requests = await pi.prompt("Goal.", ...steps, [emit(5), roll], "Done.");
		await expect.poll(() => pi.answer()).toBe("Done.");
		expect(text(pi.requests[steps.length])).toMatch(/w2[\s\S]*Goal\.[\s\S]*Resume\.\n\[id: \w+\]$/);
		expect(text(pi.request)).toMatch(/w3[\s\S]*in progress\]\nGoal\./);
		expect(requests.length).toBeGreaterThanOrEqual(steps.length);
	});

	test("under a claim makes no request until the owner asks", async () => {
		const other = companion({ resumes: false });
		const pi = await startPi({ extensions: [other.extension] });
		expect(await pi.prompt("Goal.", [emit(5), roll])).toHaveLength(1);
		expect(other.states.at(-1)).toMatchObject({ phase: "ready", previousWindowId: "w1", continuationOwner: "me" });
	});

	test("by /compact under a claim is resumed once, by the owner", async () => {
		const other = companion();
		const pi = await startPi({ extensions: [other.extension] });
		let compacting;
		await pi.prompt(
			"Goal.",
			emit(15_000),
			emit(15_000),
			emit(15_000),
			hang(() => (compacting = pi.session.compact())),
			save,
			"Done.",
		);
		await compacting;
		await expect.poll(() => pi.answer()).toBe("Done.");
		expect(text(pi.request)).toMatch(/w2[\s\S]*in progress\.\n\n\[User, now\]\nResume\./);
	});

	test("whose claim is released after new_context goes on by itself", async () => {
		const other = companion();
		const releasing = (api) => api.on("tool_result", () => other.release());
		const pi = await startPi({ extensions: [other.extension, releasing] });
		expect((await pi.prompt("Goal.", roll, "Done.")).map(windowOf)).toEqual([1, 2]);
	});

	test("that fails publishes the real phase with the error", async () => {
		const other = companion();
		const pi = await startPi({ extensions: [other.extension, (api) => api.on("turn_end", () => ({ entries: [] }))] });
		await pi.prompt("Goal.", roll);
		expect(other.states.at(-1)).toMatchObject({
			windowId: "w1",
			phase: "rollover_pending",
			error: expect.stringContaining("did not store it"),
		});
	});

	test("that is cancelled keeps its intent for the next boundary", async () => {
		const other = companion();
		const esc = (api) => api.on("tool_result", (_event, ctx) => ctx.abort());
		const pi = await startPi({ extensions: [other.extension, esc] });
		await pi.prompt("Goal.", roll);
		expect(other.phases().at(-1)).toBe("w1 rollover_pending");
		expect((await pi.prompt("Go on.", "Done.")).map(windowOf)).toEqual([2]);
		expect(other.phases().slice(-2)).toEqual(["w1 rolling_over", "w2 ready"]);
	});
});
