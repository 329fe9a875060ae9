/** A local server whose chat template wants roles to alternate. Each refusal of it fails the test as a violation. */

import { describe, expect, test } from "vitest";
import {
	emit,
	expectCacheHolds,
	filler,
	hang,
	isFenced,
	reminders,
	roll,
	startCli,
	startPi,
	text,
	windowOf,
} from "../../harness/pi.mjs";
import { ANSWER, obedient, refusals, SETS, SIDES, save, steps } from "./task.mjs";

const startStrict = (options) =>
	startPi({ api: "openai-completions", strict: true, window: 128_000, main: { reasoning: true }, ...options });
const saving = (request) => save(request, "the plan");

describe.each(SIDES)("with %s", (_side, entries) => {
	test("`pi -p hello` prints the answer", async () => {
		const cli = await startCli({ entries, strict: true, model: "Hello." });
		const { code, stdout } = await cli.run(["-p", "hello"]);
		expect(refusals(cli.requests)).toEqual([]);
		expect(code).toBe(0);
		expect(stdout).toBe("Hello.\n");
	});

	test("a task of several windows is finished", async () => {
		const pi = await startStrict({ entries, window: 64_000, model: obedient(steps(30, (tag) => emit(4000, tag))) });
		await pi.prompt("Do the long task.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(pi.answer()).toBe(ANSWER);
		expect(pi.rollovers().length).toBeGreaterThan(1);
	});
});

describe.each(SETS)("roles alternate with the %s set", (set) => {
	/** A finished request, in a session that is large enough for Pi to compact. */
	async function startUsed(options) {
		const pi = await startStrict({ entries: [set], model: obedient(() => ANSWER), ...options });
		await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000));
		expect(refusals(pi.requests)).toEqual([]);
		return pi;
	}

	test("in an opening with several messages and a note, also after a reopen", async () => {
		const pi = await startUsed();
		await pi.prompt("Second goal.", (request) => [saving(request), roll]);
		await pi.reopen();
		await pi.prompt("Third goal.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(text(pi.request)).toMatch(/w2.*Goal\..*Second goal\..*the plan.*Third goal\./s);
		expectCacheHolds(pi.requests);
	});

	test("through the reminder, which keeps the thinking and the cached prefix", async () => {
		const pi = await startStrict({ entries: [set], model: ANSWER });
		const thoughtful = { thinking: "Let me see.", calls: [emit(9000)] };
		await pi.prompt("Goal.", ...Array(11).fill(thoughtful));
		expect(refusals(pi.requests)).toEqual([]);
		expect(reminders(pi.request)).toHaveLength(1);
		expect(pi.request.messages.filter(({ thinking }) => thinking)).toHaveLength(11);
		expectCacheHolds(pi.requests);
	});

	test.each([
		["reminder", 52_000, (request) => reminders(request).length === 1],
		["checkpoint request", 62_000, isFenced],
	])("where the %s comes with the next prompt", async (_control, tokens, hasControl) => {
		const pi = await startUsed({ main: { maxTokens: 64_000 } });
		await pi.prompt("Write it all out.", filler(tokens, "answer"));
		const [next] = await pi.prompt("Next.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(hasControl(next)).toBe(true);
		expect(pi.answer()).toBe(ANSWER);
	});

	test.each([
		["/compact", (pi) => pi.session.compact()],
		["/rollover", (pi) => pi.prompt("/rollover")],
	])("through %s and the prompt after it", async (_command, run) => {
		const pi = await startUsed();
		await run(pi);
		await pi.prompt("Next.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(text(pi.request)).toMatch(/w2.*Goal\..*checkpoint of w1.*Next\./s);
	});

	test("where /compact pauses tool work, which then goes on", async () => {
		const pi = await startUsed();
		let compacting;
		const compact = () => {
			compacting = pi.session.compact();
		};
		await pi.prompt("Second goal.", emit(5), hang(compact));
		await compacting;
		await pi.session.waitForIdle();
		expect(refusals(pi.requests)).toEqual([]);
		expect(windowOf(pi.request)).toBe(2);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("after a checkpoint that Esc cancelled", async () => {
		const pi = await startUsed();
		const pressEscape = () => pi.session.abort();
		await pi.prompt("/rollover", hang(pressEscape));
		await pi.prompt("Next.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(pi.answer()).toBe(ANSWER);
	});

	test("where a failed write keeps the window", async () => {
		const pi = await startUsed({ settings: { tokenBudget: { notesMaxFileBytes: 100 } } });
		await pi.prompt("Second goal.", (request) => [roll, save(request, filler(100))]);
		expect(refusals(pi.requests)).toEqual([]);
		expect(windowOf(pi.request)).toBe(1);
	});

	test("after a switch to a smaller model", async () => {
		const pi = await startUsed({ models: [{ id: "small", contextWindow: 32_768 }] });
		await pi.setModel("small");
		await pi.prompt("Next.");
		expect(refusals(pi.requests)).toEqual([]);
		expect(text(pi.request)).toMatch(/w2.*Goal\..*Next\./s);
	});
});
