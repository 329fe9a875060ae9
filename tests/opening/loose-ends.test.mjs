/** What an opening does not hold, it names. */

import { expect, test } from "vitest";
import { call, emit, filler, last, roll, startPi, text, write } from "../../harness/pi.mjs";

const idOf = (pi, role) => pi.branch().findLast(({ message }) => message?.role === role).id;

test("a ! command that the model has not seen", async () => {
	const pi = await startPi({ api: "openai-completions", window: 128_000 });
	await pi.prompt("Goal.", { text: "Done.", usage: 118_000 });
	await pi.session.executeBash("seq 1 2000 | sed 's/$/ an error line/'");
	const id = idOf(pi, "bashExecution");
	await pi.prompt("Fix the error above.", "Done.");
	expect(text(pi.request)).toContain(`w1 item ${id} (a command of the user's)`);
});

test("an earlier summary", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", "Done.");
	const summary = pi.session.sessionManager.appendCompaction("Pi's summary.", null, 100);
	await pi.prompt("More.", emit(5), roll, "Done.");
	expect(last(pi.request)).toContain(`Summaries of earlier work: w2 item ${summary}\n`);
});

test("the question behind a short answer", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", "Shall I drop table A or B?");
	const question = idOf(pi, "assistant");
	await pi.prompt("the second", emit(5), roll, "Done.");
	expect(last(pi.request)).toContain(`Your last reply to the user is w1 item ${question}.\n`);
});

test("notes and indexes that had no room, while long skill paths do not cut the task", async () => {
	const pi = await startPi({
		window: 32_768,
		customTools: [
			{
				name: "read",
				description: "Reads.",
				parameters: { type: "object", properties: {} },
				execute: async () => ({ content: [] }),
			},
		],
	});
	await pi.prompt("Goal.", "Done.");
	await pi.prompt(filler(5500, "paste"), "Done.");
	const skills = Array.from({ length: 12 }, (_, index) =>
		call("read", { path: `${"deep/".repeat(100)}${index}/SKILL.md` }),
	);
	const task = filler(400, "task");
	await pi.prompt(
		task,
		skills,
		[call("write", { path: "a.ts", content: "" }), write("plan.md", "plan"), write("log.md", "log"), roll],
		"Done.",
	);
	expect(text(pi.request)).toContain(task);
	expect(last(pi.request)).toMatch(
		/Notes not shown above.*: "plan\.md"\n[\s\S]*files you edited or read are not listed[\s\S]*11\/SKILL\.md", 11 more/,
	);
});

test("unread results, also after a refit", async () => {
	const pi = await startPi({ models: [{ id: "small", contextWindow: 32_768 }] });
	await pi.prompt(filler(40_000), [emit(5), roll], { error: { status: 429, message: "Rate limit" } });
	await pi.setModel("small");
	await pi.prompt("continue", "Done.");
	expect(text(pi.request)).toMatch(/characters cut[\s\S]*not read in full.*\(emit\)/);
});

test("the instructions of a /rollover that got no checkpoint are carried whole", async () => {
	const pi = await startPi({ window: 32_768 });
	await pi.prompt("Goal.", "Done.");
	await pi.prompt(`/rollover ${filler(700, "instructions")}`, emit(5), emit(5), emit(5));
	expect(pi.rollovers()[0].summary).toContain(filler(700, "instructions"));
});

test("files that a script edited", async () => {
	const script = {
		name: "script",
		description: "Calls other tools.",
		parameters: { type: "object", properties: {} },
		execute: async (_id, _args, _signal, _onUpdate, ctx) =>
			(await ctx.executeTool("write", { path: "a.ts", content: "" })).result,
	};
	const pi = await startPi({ customTools: [script] });
	await pi.prompt("Goal.", call("script"), roll, "Done.");
	expect(last(pi.request)).toContain('Files you edited, latest first: "a.ts"');
	expect(pi.session.getCallableToolNames().filter((name) => /^(notes|history)_/.test(name))).toEqual([]);
});

test("but a message that a context edit has redacted or removed does not come back", async () => {
	const pi = await startPi();
	for (const [words, replacement] of [
		["The key is SECRET.", { content: "The key is ***." }],
		["SECRET again.", null],
	]) {
		await pi.prompt(words, "Done.");
		pi.session.sessionManager.appendContextEdit(idOf(pi, "user"), replacement);
	}
	await pi.prompt("Roll.", roll, emit(5), roll, "Done.");
	expect(text(pi.request)).toContain("]\nThe key is ***.\n");
	expect(text(pi.request)).not.toContain("SECRET");
});
