/** Things that happen at once, each of the kind that the simulation plays at random. */

import { describe, expect, test } from "vitest";
import { emit, filler, hang, roll, start128k, startPi, text, windowOf, write } from "../../harness/pi.mjs";

const api = "openai-completions";
const tooLong = { error: { status: 400, message: "prompt is too long" } };
const save = write("plan.md", "checkpoint text");

describe("/compact that interrupts a run with a message in the queue", () => {
	async function compactWith(queue, steps, options) {
		const pi = await start128k(options);
		let compacting;
		const interrupt = () => {
			compacting = pi.session[queue]("Queued.").then(() => pi.session.compact());
		};
		await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000), hang(interrupt), ...steps);
		await compacting;
		await pi.session.waitForIdle();
		return pi;
	}
	const bothInProgress = /w2[\s\S]*in progress\]\nGoal\.[\s\S]*in progress\]\nQueued\.[\s\S]*Carry on/;

	test("does not start on a follow-up in the window that is closing", async () => {
		const pi = await compactWith("followUp", [save, emit(5), "Done."]);
		expect(pi.branch().findLast(({ message }) => message?.role === "toolResult").message.isError).toBe(true);
		expect(text(pi.request)).toMatch(bothInProgress);
	});

	test("does not take the answer to a follow-up for the end of the paused request", async () => {
		const pi = await compactWith("followUp", [save, "The follow-up's answer.", "Done."]);
		expect(text(pi.request)).toMatch(/perhaps unfinished\]\nGoal\.[\s\S]*answered\]\nQueued\.[\s\S]*Carry on/);
	});

	test("completes if the provider refuses its turn as too long", async () => {
		const model = (request) => (request.tokens > 20_000 ? tooLong : windowOf(request) === 1 ? save : "Done.");
		const pi = await compactWith("followUp", [], { model });
		expect(text(pi.request)).toMatch(bothInProgress);
	});

	test("still rolls over if the provider refuses every request", async () => {
		const pi = await start128k();
		let compacting;
		const interrupt = () => {
			compacting = pi.session.followUp("Queued.").then(() => pi.session.compact());
		};
		await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000), hang(interrupt), ...Array(5).fill(tooLong));
		pi.model.fallback = "Done.";
		await expect(compacting).rejects.toThrow("Compaction cancelled");
		await pi.session.waitForIdle();
		expect(text(pi.request)).toMatch(/w2[\s\S]*in progress\]\nGoal\.[\s\S]*Queued\./);
	});

	test("does not take a steering message for the end of the first request", async () => {
		const pi = await compactWith("steer", [save, "Done."]);
		expect(text(pi.request)).toMatch(bothInProgress);
	});
});

test("a steering message that arrives with an overflow leaves the first request in progress", async () => {
	const pi = await startPi({ api });
	const refuse = () => pi.session.steer("Queued.").then(() => tooLong);
	await pi.prompt("Goal.", emit(5), refuse, roll, "Done.");
	expect(text(pi.request)).toMatch(/w3[\s\S]*in progress\]\nGoal\.[\s\S]*seen since\]\nQueued\./);
});

test("/rollover is carried out even if the model has been looping", async () => {
	const pi = await startPi();
	const command = () => pi.session.prompt("/rollover").then(() => roll);
	await pi.prompt("Goal.", ...Array(8).fill(roll), command, roll, save, "Done.");
	expect([pi.rollovers().at(-1).details.cause, pi.answer(), pi.notices]).toEqual(["manual", "Done.", []]);
});

test("corrections outlive a first message of any size", async () => {
	const pi = await startPi({ window: 24_000, session: "memory" });
	for (let tokens = 7000; tokens < 9500; tokens += 100) {
		await pi.runtime.newSession();
		await pi.prompt(filler(tokens), "Done.");
		for (const rule of ["Rule one.", "Rule two.", "Rule three."]) await pi.prompt(rule, "Done.");
		await pi.prompt("Go on.", roll, "Done.");
		expect(text(pi.request), `${tokens} tokens`).toMatch(/w2[\s\S]*Rule one\.[\s\S]*Rule two\.[\s\S]*Rule three\./);
	}
});

test("/compact after a switch to a smaller model leaves its checkpoint room to be written", async () => {
	const pi = await startPi({ api, window: 128_000, models: [{ id: "small", contextWindow: 24_000 }] });
	await pi.prompt("Goal.", emit(15_000), emit(15_000), emit(15_000), "Done.");
	await pi.setModel("small");
	pi.model.steps.push(save);
	await pi.session.compact();
	expect(pi.request.maxOutput).toBeGreaterThan(1000);
	expect(pi.rollovers()).toMatchObject([{ summary: expect.stringContaining("checkpoint text") }]);
});
