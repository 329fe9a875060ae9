import { describe, expect, test } from "vitest";
import {
	call,
	checkpoints,
	emit,
	expectCacheHolds,
	filler,
	isFenced,
	isSummary,
	json,
	last,
	note,
	PIXEL,
	reminders,
	results,
	roll,
	start128k,
	startPi,
	startSimple,
	text,
	windowOf,
	worker,
	write,
} from "../../harness/pi.mjs";

const api = "openai-completions";
/** A step after which the provider reports this usage. On a 128k window the reminder is at 96,000 and the fence at 107,520. */
const at = (usage, ...calls) => ({ usage, calls: calls.length > 0 ? calls : [emit(5)] });
const causes = (pi) => pi.rollovers().map(({ details }) => details.cause);

function expectClean(pi) {
	expect(pi.requests.filter((request) => request.refused || isSummary(request))).toEqual([]);
	expect(pi.events.filter(({ aborted, errorMessage }) => aborted || errorMessage)).toEqual([]);
	expect(pi.answer()).toBe("All done.");
}

describe.each([16_384, 32_768, 128_000, 1_000_000])("a long task from one prompt on a window of %i", (window) => {
	const task = { steps: 50, tokens: window / 16 };

	test.each(["full", "simple"])("finishes with a checkpoint before every rollover (%s)", async (set) => {
		const atFence = set === "simple" ? (done) => note(`finished ${done} steps`) : undefined;
		const pi = await startPi({ api, window, entries: [set], model: worker({ ...task, atFence }) });
		await pi.prompt("Do the long task.");
		expectClean(pi);
		expect(causes(pi).length).toBeGreaterThan(2);
		expect(new Set(causes(pi))).toEqual(new Set(["checkpoint"]));
		expect(Math.min(...pi.requests.map((request) => request.maxOutput))).toBeGreaterThan(1000);
		expect(Math.max(...pi.requests.map((request) => reminders(request).length))).toBeLessThanOrEqual(1);
		expectCacheHolds(pi.requests);
	});

	test.each(["full", "simple"])("finishes if the model never saves (%s)", async (set) => {
		const pi = await startPi({ api, window, entries: [set], model: worker({ ...task, atFence: () => undefined }) });
		await pi.prompt("Do the long task.");
		expectClean(pi);
		expect(causes(pi).length).toBeGreaterThan(1);
		expect(text(pi.request)).toContain("You have no notes");
	});
});

describe("the reminder", () => {
	test("comes once, with recent ids, and says to keep working", async () => {
		const pi = await start128k();
		const requests = await pi.prompt("Goal.", at(95_000), at(96_100), ...Array(10).fill(at(99_000)), "Done.");
		expect(requests.map((request) => reminders(request).length)).toEqual([0, 0, ...Array(11).fill(1)]);
		const id = pi.branch().filter(({ message }) => message?.role === "toolResult")[1].id;
		expect(last(requests[2])).toMatch(new RegExp(`Keep working[\\s\\S]*w1 item ${id}: result of emit`));
		expect(pi.branch().find(({ type }) => type === "custom_message").display).toBe(false);
	});

	test("never follows a final answer, and comes with the next prompt instead", async () => {
		const pi = await start128k();
		expect(await pi.prompt("Goal.", { text: "Done.", usage: 100_000 })).toHaveLength(1);
		expect(pi.session.messages.at(-1).role).toBe("assistant");
		await pi.prompt("More.", "Done.");
		expect(reminders(pi.request)).toHaveLength(1);
		expect(last(pi.request)).toMatch(/^More\.[\s\S]*Keep working/);
	});

	test("has the bloat warning", async () => {
		const pi = await start128k({ settings: { tokenBudget: { notesMaxFileBytes: 1600 } } });
		await pi.prompt("Goal.", at(97_000, write("big.md", "x".repeat(500))), "Done.");
		expect(last(pi.request)).toContain('"big.md" is 500 bytes; all notes total 500 bytes');
	});

	test("does not come from a stale count after a rollover at 95% and a reopen", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", at(121_000, write("a", "b"), roll), { error: { status: 400, message: "offline" } });
		await pi.reopen();
		await pi.prompt("Go on.", emit(5), "Done.");
		expect([windowOf(pi.request), reminders(pi.request), checkpoints(pi.request)]).toEqual([2, [], []]);
	});
});

describe("the fence", () => {
	test("admits one write, blocks all else, and the save rolls over by itself", async () => {
		const pi = await start128k();
		const blocked = [emit(5), call("history_list_items"), roll];
		const batch = [write("a.md", "first"), write("b.md", "second"), emit(5)];
		const [, asked, refused, opened] = await pi.prompt("Goal.", at(108_000), blocked, batch, "Done.");
		expect(last(asked)).toMatch(/Save a checkpoint now[\s\S]*w1 item \w+: result of emit/);
		expect(results(refused).map((result) => result.text)).toEqual(
			Array(3).fill(expect.stringMatching(/Not run.*notes_write_file/)),
		);
		expect(text(opened)).toMatch(/w2[\s\S]*first/);
		expect(text(opened), "the second write comes along with the newest work").toContain("second");
		expect(text(opened)).not.toContain("stale");
	});

	test("lets a failed write be tried again, and an append count as the save", async () => {
		const pi = await start128k();
		const append = call("notes_append_to_file", { path: "a.md", text: "saved" });
		const [, , failed, opened] = await pi.prompt("Goal.", at(108_000), write("../a.md", "x"), append, "Done.");
		expect([windowOf(failed), json(failed).error]).toEqual([1, expect.stringContaining("Give a plain path")]);
		expect(text(opened)).toMatch(/w2[\s\S]*saved/);
	});

	test("blocks nested calls", async () => {
		let nested;
		// The fence admits only a write, so a host's own tool of that name makes the nested call.
		const nesting = {
			name: "notes_write",
			description: "Runs bash.",
			parameters: { type: "object", properties: {} },
			async execute(_id, _args, _signal, _onUpdate, ctx) {
				nested = await ctx.executeTool("bash", { command: "true" });
				return { content: [{ type: "text", text: "called" }] };
			},
		};
		const pi = await start128k({ customTools: [nesting] });
		await pi.prompt("Goal.", at(108_000, call("bash", { command: "true" })), call("notes_write"), "Done.", "Done.");
		expect(nested).toMatchObject({
			isError: true,
			result: { content: [{ text: expect.stringContaining("Not run") }] },
		});
	});

	test("gives up after three turns, and the opening says that the notes are stale", async () => {
		const pi = await start128k();
		const requests = await pi.prompt("Goal.", write("a.md", "early"), at(108_000), emit(5), emit(5), emit(5), "Done.");
		expect(requests.map(windowOf)).toEqual([1, 1, 1, 1, 1, 2]);
		expect(text(pi.request)).toMatch(/early[\s\S]*Your notes are stale/);
	});

	test("with the simple set blocks nothing, and new_context works", async () => {
		const pi = await start128k({ entries: ["simple"] });
		const [, asked, ran] = await pi.prompt("Goal.", at(108_000), at(108_100, emit(5, "ran")), roll, "Done.");
		expect([isFenced(asked), results(ran)[0].text]).toEqual([true, expect.stringContaining("ran ends")]);
		expect(causes(pi)).toEqual(["asked"]);
	});

	test("is still up after a reopen", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", at(108_000), { error: { status: 503, message: "offline" } });
		await pi.reopen();
		const [asked, opened] = await pi.prompt("Go on.", write("a.md", "saved"), "Done.");
		expect(checkpoints(asked)).toHaveLength(2);
		expect(windowOf(opened)).toBe(2);
	});

	test("gets its checkpoint when one batch jumps past it, and nothing is run again", async () => {
		const pi = await start128k();
		const [, , , fenced, opened] = await pi.prompt(
			"Goal.",
			emit(70_000),
			emit(28_000),
			[emit(64_000, "huge"), emit(200, "small")],
			write("a.md", "saved"),
			"Done.",
		);
		const [huge, small] = results(fenced).map((result) => result.text);
		expect(huge).toMatch(/^huge begins[\s\S]{0,400}characters cut[\s\S]{0,400}huge ends\n\[Shortened/);
		expect(small).toContain(filler(200, "small"));
		expect(isFenced(fenced)).toBe(true);
		expect(causes(pi)).toEqual(["checkpoint"]);
		const [, window_id, item_id] = huge.match(/whole as (w1) item (\w+)/);
		expect(last(opened)).toContain(`w1 item ${item_id} (emit)`);
		expect(await pi.call("history_read_item", { window_id, item_id })).toMatchObject({
			total_chars: filler(64_000, "huge").length,
		});
		expectCacheHolds(pi.requests);
	});

	test("is skipped where no excerpt can make room for it", async () => {
		const pi = await start128k({ main: { maxTokens: 200_000 } });
		await pi.prompt("Goal.", at(125_000), "Done.");
		expect(causes(pi)).toEqual(["no_room"]);
	});

	test("leaves a final answer past it alone, and meets the next prompt with that answer in view", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", emit(30_000), { text: "Shall I drop the table?", usage: 115_000 });
		expect([pi.requests.length, pi.rollovers(), pi.answer()]).toEqual([2, [], "Shall I drop the table?"]);
		expect(pi.branch().at(-1).message.role).toBe("assistant");
		const [fenced, opened] = await pi.prompt("yes", write("a.md", "drop approved"), "Done.");
		expect(text(fenced)).toMatch(/Shall I drop the table\?\n<pi-rollover>[\s\S]*Save a checkpoint/);
		expect(text(opened)).toMatch(/in progress\]\nyes[\s\S]*drop approved/);
	});

	test("carries a question along where there is no room left to ask for a checkpoint", async () => {
		const pi = await startPi({ api, window: 32_768 });
		await pi.prompt("Goal.", { text: "Shall I drop the table?", usage: 31_000 });
		const [first] = await pi.prompt("yes", "Done.");
		expect(text(first)).toMatch(/w2[\s\S]*Shall I drop the table\?[\s\S]*\nyes/);
	});

	test("meets a follow-up that was queued behind a final answer", async () => {
		const pi = await start128k();
		const answer = () => pi.session.followUp("Next job.").then(() => ({ text: "First done.", usage: 108_000 }));
		const [, fenced, opened] = await pi.prompt("Goal.", answer, write("a.md", "saved"), "Done.");
		expect(isFenced(fenced)).toBe(true);
		expect(text(opened)).toMatch(/answered\]\nGoal\.[\s\S]*in progress\]\nNext job\./);
	});

	test("is absent with Pi's compaction off, while the reminder and new_context stay", async () => {
		const pi = await start128k({ settings: { compaction: { enabled: false } } });
		const [, , late] = await pi.prompt("Goal.", at(110_000), at(123_000), roll, "Done.");
		expect([reminders(late).length, isFenced(late), causes(pi)]).toEqual([1, false, ["asked"]]);
	});

	test("follows Pi's reserveTokens for the model", async () => {
		const pi = await start128k({
			settings: { compaction: { modelOverrides: { "scripted/main": { reserveTokens: 64_000 } } } },
		});
		const left = await pi.call("get_context_remaining");
		expect(left.tokens_left - left.tokens_to_fence).toBe(64_000 + 4096);
	});
});

describe("the hard trigger", () => {
	const settings = { tokenBudget: { hardRolloverUsedTokens: 20_000 } };
	const save = write("a.md", "saved");

	test.each([true, false])("fences, with Pi's compaction enabled: %s", async (enabled) => {
		const pi = await start128k({ settings: { ...settings, compaction: { enabled } } });
		const requests = await pi.prompt("Goal.", at(19_000), at(20_000), save, at(21_000), save, "Done.");
		expect(requests.map(isFenced)).toEqual([false, false, true, false, true, false]);
	});

	test("re-arms only once usage has fallen below 90% of it", async () => {
		const pi = await start128k({ settings, loader: { appendSystemPrompt: [filler(15_000)] } });
		const steps = [
			at(20_000),
			at(20_500, save),
			at(21_000),
			at(18_100),
			at(21_000),
			at(17_000),
			at(21_000),
			save,
			"Done.",
		];
		const requests = await pi.prompt("Goal.", ...steps);
		expect(requests.map(isFenced)).toEqual([false, true, false, false, false, false, false, true, false]);
	});
});

describe("overflow", () => {
	const task = { steps: 40, tokens: 3000 };

	test.each([
		["above Pi's own floor", 128_000, 40_000],
		["below it", 32_768, 14_000],
	])("from a real window %s rolls over and retries, then fences under it", async (_where, window, realWindow) => {
		const pi = await startPi({ api, window, realWindow, model: worker({ ...task, steps: 60 }) });
		await pi.prompt("Do the long task.");
		expect([pi.answer(), pi.requests.some(isSummary)]).toEqual(["All done.", false]);
		expect(causes(pi).slice(0, 3)).toEqual(["overflow", "checkpoint", "checkpoint"]);
		// A learned limit is tried again after twenty windows.
		expect(pi.requests.filter((request) => request.refused && windowOf(request) <= 20)).toHaveLength(1);
		expect(text(pi.requests.find((request) => windowOf(request) === 2))).toMatch(
			/in progress\]\nDo the long task[\s\S]*not read in full/,
		);
	});

	test("is rescued with Pi's compaction off too", async () => {
		const pi = await startPi({ api, window: 32_768, settings: { compaction: { enabled: false } } });
		await pi.prompt("Goal.", emit(40_000), "Done.");
		expect([causes(pi), pi.answer()]).toEqual([["overflow"], "Done."]);
	});

	test("of the output, cut for lack of room, rolls over and retries", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", emit(5), { text: "The ans", cut: true, usage: 124_000 }, "The answer.");
		expect([causes(pi), pi.answer()]).toEqual([["overflow"], "The answer."]);
		expect(text(pi.request)).toContain("in progress]\nGoal.");
	});

	test("by a prompt that can never fit is a clear error, and the session goes on", async () => {
		const pi = await startPi({ api, window: 32_768 });
		expect(await pi.prompt(filler(50_000, "paste"))).toHaveLength(1);
		expect(pi.notices).toEqual([expect.stringContaining("your last message can never fit the 32768-token window")]);
		const [next] = await pi.prompt("Never mind.", "Fine.");
		expect(text(next)).toMatch(/paste begins[\s\S]*characters cut; read w1 item[\s\S]*Never mind/);
	});

	test("of every request is tried once more and no further", async () => {
		const pi = await startPi({ api, realWindow: 100 });
		expect(await pi.prompt("Goal.")).toHaveLength(2);
		expect(pi.notices).toEqual(
			[/w1 ended .* no checkpoint/, /even in a fresh window/].map((words) => expect.stringMatching(words)),
		);
	});

	test("under a system prompt that passes the fence stops, and says why", async () => {
		const pi = await startPi({
			api,
			window: 32_768,
			loader: { appendSystemPrompt: [filler(19_000)] },
			model: worker(task),
		});
		expect((await pi.prompt("Goal.")).length).toBeLessThan(6);
		expect(pi.rollovers()).toEqual([]);
		expect(pi.notices.at(-1)).toMatch(/Stopped: the system prompt and tools .* leave no room/);
	});

	test.each([429, 500, 529])("is not what a %i is", async (status) => {
		const pi = await start128k();
		const limited = { error: { status, message: "Rate limit: too many tokens per minute" } };
		await pi.prompt("Goal.", at(100_000), limited, limited);
		expect(pi.rollovers()).toEqual([]);
		expect(pi.notices).toEqual([expect.stringContaining("The window stays as it is")]);
	});
});

describe("a switch to a smaller model", () => {
	const models = [{ id: "small", contextWindow: 32_768 }];

	test.each([
		[200_000, 150_000],
		[200_000, 60_000],
	])("from %i with %i used yields a request that fits", async (window, used) => {
		const pi = await startPi({ api, window, models });
		await pi.prompt("Goal.", [write("a.md", "plan"), emit(used)], "Done.");
		await pi.setModel("small");
		const requests = await pi.prompt("Next.", "Done.");
		expect(requests).toMatchObject([{ model: "small", maxOutput: 4096 }]);
		expect(text(pi.request)).toMatch(/Goal\.[\s\S]*plan[\s\S]*Next\./);
	});

	test("works where Pi finds too little to compact", async () => {
		const pi = await startPi({ api, models: [{ id: "small", contextWindow: 16_384 }] });
		await pi.prompt("Goal.", emit(16_000), "Done.");
		await pi.setModel("small");
		expect(await pi.prompt("Next.", "Done.")).toMatchObject([{ maxOutput: 4096 }]);
		expect(causes(pi)).toEqual(["no_room"]);
	});

	test("in the middle of a run takes effect at the next turn", async () => {
		const pi = await startPi({ api, models });
		await pi.prompt("Goal.", emit(90_000), () => pi.setModel("small").then(() => emit(5)), "Done.");
		expect([pi.request.model, pi.requests.filter((request) => request.refused), pi.answer()]).toEqual([
			"small",
			[],
			"Done.",
		]);
	});

	test("fits the opening again, in the same window and for good", async () => {
		const pi = await startPi({ api, models });
		await pi.prompt("Goal.", "Done.");
		await pi.prompt(filler(40_000, "paste"), "Done.");
		await pi.prompt("Roll.", roll, "Done.");
		expect(pi.request.tokens).toBeGreaterThan(40_000);
		await pi.setModel("small");
		const before = await pi.prompt("Next.", "Done.");
		await pi.reopen();
		const after = await pi.prompt("Again.", "Done.");
		expect([...before, ...after].map((request) => [windowOf(request), request.maxOutput])).toEqual([
			[2, 4096],
			[2, 4096],
		]);
		expect(text(pi.request)).toMatch(/Goal\.[\s\S]*paste begins[\s\S]*characters cut[\s\S]*paste ends/);
		expectCacheHolds([...before, ...after]);
	});
});

test("usage is estimated where the provider reports none", async () => {
	const work = worker({ steps: 30, tokens: 2000 });
	const silent = (request, step = work(request)) => ({
		...(step.name ? { calls: [step] } : { text: step }),
		usage: null,
	});
	const pi = await startPi({ api, window: 32_768, model: silent });
	await pi.prompt("Do the long task.");
	expectClean(pi);
	expect(new Set(causes(pi))).toEqual(new Set(["checkpoint"]));
});

describe("the opening's bound", () => {
	test.each([16_384, 128_000])(
		"holds over fifty rollovers with pastes and images on %i, with the newest corrections verbatim",
		async (window) => {
			const pi = await startSimple({ window });
			const { tokens_left, tokens_to_fence } = await pi.call("get_context_remaining");
			const fixed = pi.requests[0].tokens;
			const usable = window - (tokens_left - tokens_to_fence) - fixed;
			const corrections = [];
			for (let round = 0; round < 50; round++) {
				await pi.prompt({ text: filler(window / 20, `paste-${round}`), images: [PIXEL] }, "Seen.");
				corrections.push(`Correction ${round}: keep flag ${round}.`);
				await pi.prompt(corrections.at(-1), [note(`round ${round}`), roll], "Done.");
				expect(pi.request.tokens - fixed).toBeLessThanOrEqual(usable * 0.4);
				// A small window cannot hold them all, and what it leaves out is the oldest run.
				const due = window > 100_000 ? corrections : corrections.slice(-8);
				expect(due.filter((correction) => !text(pi.request).includes(`${correction}\n`))).toEqual([]);
			}
			expect(pi.rollovers()).toHaveLength(50);
			expect(text(pi.request)).toMatch(/left out.*w\d+ item \w+/);
		},
	);

	test("keeps a correction deep in a long second message through five rollovers", async () => {
		const pi = await startSimple();
		const long = `${filler(3000)}\nNever rename the public API.\n${filler(3000)}`;
		await pi.prompt("Goal.", "Done.");
		await pi.prompt(long, "Done.");
		for (let round = 0; round < 10; round++) {
			await pi.prompt("continue", ...(round % 2 ? [roll] : []), "Done.");
			expect(text(pi.request)).toContain(long);
		}
	});

	test("stretches for the request in progress, and cuts it only as a last resort", async () => {
		const pi = await startSimple({ window: 128_000 });
		await pi.prompt("Goal.", "Done.");
		await pi.prompt("Use tabs.", "Done.");
		await pi.prompt(filler(55_000, "whole"), roll, "Done.");
		expect(text(pi.request)).toContain(filler(55_000, "whole"));
		await pi.prompt("Clear.", roll, "Done.");
		await pi.prompt(filler(80_000, "cut"), roll, "Done.");
		expect(text(pi.request)).toMatch(
			/Goal\.[\s\S]*Use tabs\.[\s\S]*cut begins[\s\S]*characters cut; read w\d item \w+[\s\S]*cut ends/,
		);
	});

	test("has the newest note whole, older ones up to 8,000 tokens, and an index of 25", async () => {
		const pi = await startPi();
		const older = Array.from({ length: 30 }, (_, index) => write(`n${index}.md`, filler(1000, `note-${index}`)));
		await pi.prompt("Goal.", [...older, write("newest.md", filler(12_000, "newest")), roll], "Done.");
		expect(text(pi.request).match(/[\w-]+(?= begins)/g)).toEqual([
			"newest",
			...[29, 28, 27, 26, 25, 24, 23, 22].map((n) => `note-${n}`),
		]);
		expect(last(pi.request).match(/^- "\w+\.md", \d+ bytes/gm)).toHaveLength(25);
		expect(last(pi.request)).toContain("6 note files not listed here; list your notes with notes_list_files_by_prefix");
	});
});
