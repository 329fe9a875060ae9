import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
	call,
	checkpoints,
	emit,
	hang,
	isFenced,
	isSummary,
	last,
	note,
	results,
	roll,
	start128k,
	startCli,
	startPi,
	text,
	windowOf,
	write,
} from "../../harness/pi.mjs";

const save = write("plan.md", "checkpoint text");

/** An idle session that is large enough for Pi to compact. */
async function startLarge(options, usage) {
	const pi = await start128k(options);
	await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000), { text: "Done.", usage });
	pi.events.length = 0;
	/** Resolves to the requests, and to Pi's error if it gives one. */
	pi.compact = async (instructions, ...steps) => {
		const before = pi.requests.length;
		pi.model.steps.push(...steps);
		const error = await pi.session.compact(instructions).then(
			() => undefined,
			({ message }) => message,
		);
		await pi.session.waitForIdle();
		return { error, requests: pi.requests.slice(before) };
	};
	return pi;
}
const reasons = (pi) => pi.events.filter(({ type }) => type === "compaction_start").map(({ reason }) => reason);

describe("/compact", () => {
	test.each([
		["full", save],
		["simple", note("checkpoint text")],
	])("runs one checkpoint turn, completes, and waits (%s)", async (set, step) => {
		const pi = await startLarge({ entries: [set] });
		const { error, requests } = await pi.compact("Keep the schema.", step);
		expect([error, requests.length, pi.rollovers().length]).toEqual([undefined, 1, 1]);
		expect(last(requests[0])).toMatch(
			/asks for a fresh window[\s\S]*Keep the schema\.[\s\S]*w1 item \w+: result of emit/,
		);
		await pi.prompt("Next.", "Done.");
		expect(text(pi.request)).toMatch(
			/w2[\s\S]*answered\]\nGoal\.[\s\S]*checkpoint text[\s\S]*Wait for the user\.\n\n\[User, now\]\nNext\./,
		);
	});

	test.each([
		["a blocked call first", [emit(5), save]],
		["a batch with blocked calls", [[emit(5), save, roll]]],
		["a failed write first", [write("", "x"), save]],
		["no save in three turns", [emit(5), emit(5), emit(5)]],
	])("completes after %s", async (_case, steps) => {
		const pi = await startLarge();
		const { error, requests } = await pi.compact(undefined, ...steps);
		expect([error, requests.length, pi.rollovers().length]).toEqual([undefined, steps.length, 1]);
	});

	test("with the simple set completes after a mixed batch, however eager the model", async () => {
		const pi = await startLarge({ entries: ["simple"] });
		const { error } = await pi.compact(undefined, [emit(5), note("saved")], emit(5));
		expect([error, pi.rollovers().length]).toEqual([undefined, 1]);
	});

	test("keeps the instructions of a /rollover --now that was waiting", async () => {
		const pi = await startLarge();
		let compacting;
		const interrupted = hang(async () => {
			await pi.session.prompt("/rollover --now Keep the schema.");
			compacting = pi.session.compact("Keep the tests.");
		});
		pi.model.steps.push(interrupted, save, "Finished.");
		await pi.session.prompt("More.");
		await compacting;
		await expect.poll(() => pi.answer()).toBe("Finished.");
		expect(checkpoints(pi.requests.at(-2)).at(-1).text).toContain("Keep the schema.\nKeep the tests.");
	});

	test("resumes the work that it interrupted", async () => {
		const pi = await startLarge();
		let compacting;
		await pi.prompt(
			"Second goal.",
			hang(() => (compacting = pi.compact(undefined, save, "Finished."))),
		);
		const { error, requests } = await compacting;
		expect([error, pi.answer()]).toEqual([undefined, "Finished."]);
		expect(text(requests[1])).toMatch(/w2[\s\S]*in progress\]\nSecond goal\.[\s\S]*Carry on/);
	});

	test("does not resume work that Esc had stopped", async () => {
		const pi = await startLarge();
		await pi.prompt(
			"Second goal.",
			hang(() => pi.session.abort()),
		);
		await new Promise(setImmediate);
		expect((await pi.compact(undefined, save)).requests).toHaveLength(1);
		expect(pi.rollovers()[0].summary).toMatch(/interrupted\]\nSecond goal\.[\s\S]*Wait for the user/);
	});

	test("is cancelled by Esc, and its instruction leaves later requests", async () => {
		const pi = await startLarge();
		const { error } = await pi.compact(
			"Stale.",
			hang(() => pi.session.abortCompaction()),
		);
		expect([error, pi.rollovers()]).toEqual(["Compaction cancelled", []]);
		await pi.reopen();
		const [first, second] = await pi.prompt("Next.", emit(5, "ran"), "Done.");
		expect([isFenced(first), results(second)[0].text]).toEqual([false, expect.stringContaining("ran ends")]);
	});

	test("cancelled while its turn is slow to start waits for that turn to end", async () => {
		let slow = false;
		const delay = (api) =>
			api.on("before_agent_start", async () => {
				if (!slow) return;
				slow = false;
				pi.session.abortCompaction();
				await sleep(100);
			});
		const pi = await startLarge({ extensions: [delay], model: "Stopped." });
		slow = true;
		await expect(pi.session.compact()).rejects.toThrow("Compaction cancelled");
		expect(pi.session.isIdle).toBe(true);
	});

	test("keeps the window and the fence if the turn saves nothing", async () => {
		const pi = await startLarge();
		const { error } = await pi.compact(undefined, "I would rather not.");
		expect([error, pi.rollovers(), pi.notices]).toEqual([
			"Compaction cancelled",
			[],
			[expect.stringContaining("saved no checkpoint")],
		]);
		const [asked, opened] = await pi.prompt("Next.", save, "Done.");
		expect(checkpoints(asked)).toHaveLength(2);
		expect(text(opened)).toMatch(/w2[\s\S]*in progress\]\nNext\.[\s\S]*checkpoint text/);
	});

	describe("whose save worked and whose compaction failed", () => {
		async function startFailed() {
			const pi = await startLarge();
			const unsubscribe = pi.session.subscribe(({ type }) => type === "agent_settled" && pi.session.abortCompaction());
			expect((await pi.compact(undefined, save)).error).toBe("Compaction cancelled");
			unsubscribe();
			expect(pi.rollovers()).toEqual([]);
			return pi;
		}

		test("lends its checkpoint to the next one", async () => {
			const pi = await startFailed();
			expect(await pi.compact()).toEqual({ error: undefined, requests: [] });
			expect(pi.rollovers()[0].summary).toContain("checkpoint text");
		});

		test("loses it to a user message, which opens the tools again", async () => {
			const pi = await startFailed();
			const [, second] = await pi.prompt("Next.", emit(5, "ran"), "Done.");
			expect([windowOf(second), results(second)[0].text]).toEqual([1, expect.stringContaining("ran ends")]);
			expect((await pi.compact(undefined, save)).requests).toHaveLength(1);
		});
	});

	test("repeated before the turn starts counts as one", async () => {
		const pi = await startLarge();
		const [first] = await Promise.all([pi.compact(undefined, save), pi.compact()]);
		expect([first.error, first.requests.length, pi.rollovers().length]).toEqual([undefined, 1, 1]);
	});

	test("repeated during the turn joins it, and says that its instructions were not used", async () => {
		const pi = await startLarge();
		let second;
		await pi.compact("first", () => {
			second = pi.compact("second");
			return save;
		});
		expect((await second).error).toBeUndefined();
		expect(pi.rollovers()).toHaveLength(1);
		expect(pi.notices).toEqual([expect.stringContaining("already under way")]);
	});

	test.each([
		["usage is already past Pi's threshold", 116_000, { calls: [save], usage: 117_000 }],
		["the checkpoint itself crosses it", 105_000, { calls: [save], usage: 113_000 }],
	])("has its turn, and no automatic compaction inside it, when %s", async (_case, usage, step) => {
		const pi = await startLarge({}, usage);
		const { error, requests } = await pi.compact(undefined, step);
		expect([error, requests.length, reasons(pi)]).toEqual([undefined, 1, ["manual"]]);
		expect(pi.rollovers()).toMatchObject([{ summary: expect.stringContaining("checkpoint text") }]);
	});

	test("rolls over with its instructions if the provider refuses the checkpoint turn as too long", async () => {
		const pi = await startLarge();
		const { error } = await pi.compact("Keep the schema.", { error: { status: 400, message: "prompt is too long" } });
		expect([error, reasons(pi), pi.requests.some(isSummary)]).toEqual([undefined, ["manual"], false]);
		expect(pi.rollovers()[0].summary).toContain("Keep the schema.");
	});

	test("works over RPC, and so does abort", async () => {
		const cli = await startCli();
		const rpc = cli.rpc();
		const big = call("bash", { command: "seq 1 1500 | sed 's/$/ lorem ipsum dolor sit amet/'" });
		await rpc.prompt("Goal.", big, big, big, big, "Done.");
		cli.model.steps.push(hang(() => rpc.send({ type: "abort" })));
		expect(await rpc.send({ type: "compact" })).toMatchObject({ success: false, error: "Compaction cancelled" });
		cli.model.steps.push(save);
		const done = await rpc.send({ type: "compact", customInstructions: "Keep the schema." });
		expect(done).toMatchObject({ success: true, data: { summary: expect.stringContaining("checkpoint text") } });
		expect(checkpoints(cli.requests.at(-1))).toHaveLength(1);
	});
});

describe("/rollover", () => {
	test("works where Pi has nothing to compact, and then waits", async () => {
		const pi = await startPi();
		await pi.prompt("Goal.", "Done.");
		await expect(pi.session.compact()).rejects.toThrow("Nothing to compact");
		const requests = await pi.prompt("/rollover Keep the schema.", save);
		expect(requests.map(last)).toEqual([expect.stringContaining("Keep the schema.")]);
		expect(pi.rollovers()[0].summary).toMatch(/checkpoint text[\s\S]*Wait for the user/);
	});

	test("during a run waits for the boundary, counts once, and the work goes on", async () => {
		const pi = await startPi();
		const twice = () =>
			Promise.all([pi.session.prompt("/rollover"), pi.session.prompt("/rollover")]).then(() => emit(5));
		const [, asked, opened] = await pi.prompt("Goal.", twice, save, "Done.");
		expect(checkpoints(asked)).toHaveLength(1);
		expect(text(opened)).toMatch(/w2[\s\S]*in progress\]\nGoal\./);
	});

	test("behind a final answer does not set the model to work again", async () => {
		const pi = await startPi();
		expect(await pi.prompt("Goal.", () => pi.session.prompt("/rollover").then(() => "Done."), save)).toHaveLength(2);
		expect(pi.rollovers()[0].summary).toContain("answered]\nGoal.");
	});

	test("is cancelled by Esc", async () => {
		const pi = await startPi();
		await pi.prompt("Goal.", "Done.");
		await pi.prompt(
			"/rollover",
			hang(() => pi.session.abort()),
		);
		expect((await pi.prompt("Next.", "Done.")).map(isFenced)).toEqual([false]);
	});

	test("says so when there is nothing yet", async () => {
		const pi = await startPi();
		expect(await pi.command("/rollover")).toContain("nothing to roll over");
	});
});

test("the person is told when a /rollover that came with the final answer gets no save", async () => {
	const pi = await startPi();
	const answer = async () => {
		await pi.session.prompt("/rollover");
		return "Done.";
	};
	await pi.prompt("Goal.", answer, "There is nothing to save.");
	expect(pi.rollovers()).toEqual([]);
	expect(pi.notices).toEqual([expect.stringContaining("The model saved no checkpoint, so the window stays")]);
});

test("a checkpoint run that goes on after a switch to a smaller model sends a request that fits", async () => {
	const pi = await start128k({ models: [{ id: "small", contextWindow: 32_000, maxTokens: 4096 }] });
	await pi.prompt("Goal.", emit(25_000), emit(25_000), "Done.");
	const switching = async () => {
		await pi.setModel("small");
		return emit(5);
	};
	pi.model.steps.push(switching, write("plan.md", "saved"));
	await pi.session.compact();
	expect(pi.requests.filter(({ refused }) => refused)).toEqual([]);
	expect(pi.rollovers().map(({ details }) => details.saved)).toEqual([true]);
});
