/** What real servers and models do that a tidy script does not. */

import { describe, expect, test } from "vitest";
import {
	call,
	emit,
	filler,
	isFenced,
	json,
	results,
	roll,
	start128k,
	startPi,
	text,
	windowOf,
	worker,
	write,
} from "../../harness/pi.mjs";

const api = "openai-completions";
const atFence = { calls: [emit(5)], usage: 108_000 };

describe("a server", () => {
	test("that reports an ordinary stop with calls has not answered the request", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", { calls: [write("a", "b"), roll], stop: "end" }, "Done.");
		expect(pi.branch().find(({ message }) => message?.role === "assistant").message.stopReason).toBe("stop");
		expect(text(pi.request)).toContain("in progress]\nGoal.");
	});

	test("that gives every call one id still rolls over, and its history is whole", async () => {
		const pi = await startPi({ api: "anthropic-messages" });
		const same = (...calls) => calls.map((one) => ({ ...one, id: "call_0" }));
		await pi.prompt(
			"Goal.",
			same(emit(5)),
			same(write("a", "b"), roll),
			same(call("history_list_items", { tool_name: "emit" })),
			"Done.",
		);
		expect([windowOf(pi.request), json(pi.request).items.map(({ role }) => role)]).toEqual([2, ["assistant", "tool"]]);
	});

	test("that reports a small part of its usage is still fenced", async () => {
		const work = worker({ steps: 30, tokens: 2000 });
		const model = (request, step = work(request)) => ({
			...(step.name ? { calls: [step] } : { text: step }),
			usage: 600,
		});
		const pi = await startPi({ api, window: 32_768, model });
		await pi.prompt("Goal.");
		expect(new Set(pi.rollovers().map(({ details }) => details.cause))).toEqual(new Set(["checkpoint"]));
	});

	test("that cuts requests in silence is named once, with the setting to correct", async () => {
		const work = worker({ steps: 30, tokens: 2000 });
		const model = (request, step = work(request)) => ({
			...(step.name ? { calls: [step] } : { text: step }),
			usage: request.tokens > 32_768 ? 16_384 : request.tokens,
		});
		const pi = await start128k({ model });
		await pi.prompt("Goal.");
		expect(pi.notices).toEqual([expect.stringMatching(/seems to cut requests.*contextWindow/)]);
	});

	test("that refuses a small request once does not shred the opening", async () => {
		const pi = await start128k();
		const [task, plan] = [filler(1000, "task"), filler(1000, "plan")];
		await pi.prompt(task, write("a", plan), { error: { status: 413, message: "request_too_large" } }, "Done.");
		expect([windowOf(pi.request), text(pi.request).includes(task), text(pi.request).includes(plan)]).toEqual([
			2,
			true,
			true,
		]);
	});

	test("that asks for a retry has not interrupted the request, also for a message that is typed meanwhile", async () => {
		const pi = await start128k({ settings: { retry: { enabled: true, baseDelayMs: 1, provider: { maxRetries: 0 } } } });
		const limited = () => pi.session.steer("Use tabs.").then(() => ({ error: { status: 429, message: "Rate limit" } }));
		await pi.prompt("Goal.", limited, roll, "Done.");
		expect(text(pi.request)).toMatch(/in progress\]\nGoal\.[\s\S]*in progress\]\nUse tabs\./);
	});

	test("that cuts an output in a nearly empty window causes no rollover", async () => {
		const pi = await start128k({ main: { maxTokens: 128_000 } });
		await pi.prompt("Goal.", { calls: [emit(5)], cut: true }, "Done.");
		expect(pi.rollovers()).toEqual([]);
	});
});

describe("a model", () => {
	test("that sends 0 for no cursor finds the newest match, and can page to the very first entry", async () => {
		const pi = await startPi({ entries: ["simple"] });
		await pi.prompt("needle", "A needle.");
		const page = await pi.call("history_search", { query: "needle", limit: 1, cursor: 0 });
		expect(page.items).toMatchObject([{ role: "assistant" }]);
		expect((await pi.call("history_search", { query: "needle", cursor: page.next_cursor })).items).toMatchObject([
			{ role: "user" },
		]);
	});

	test("that works on beside its checkpoint is told which calls were not run", async () => {
		const pi = await start128k();
		await pi.prompt(
			"Goal.",
			atFence,
			[call("write", { path: "a.ts", content: "" }), write("a", "wrote a.ts"), write("b", "more")],
			"Done.",
		);
		expect(text(pi.request)).toMatch(
			/write `a.ts` REFUSED, so not run\n[\s\S]*text: more\n\n\[It was REFUSED, so not run: w1 item \w+\]/,
		);
		expect(text(pi.request)).not.toMatch(/do not run them again|Files you edited/);
	});

	test("that sends content for text has saved its checkpoint", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", atFence, call("notes_write_file", { path: "a", content: "half done" }), "Done.");
		expect(windowOf(pi.request)).toBe(2);
		expect(text(pi.request)).toContain("half done\n</note");
	});

	test("that appends nothing has saved no checkpoint", async () => {
		const pi = await start128k();
		const requests = await pi.prompt(
			"Goal.",
			atFence,
			call("notes_append_to_file", { path: "a", text: "" }),
			write("a", "b"),
			"Done.",
		);
		expect(requests.map(windowOf)).toEqual([1, 1, 1, 2]);
	});

	test("that gives a workspace path for a note is told to give a relative one", async () => {
		const pi = await startPi();
		expect((await pi.call("notes_write_file", { path: "/home/me/notes/plan.md", text: "" })).error).toMatch(
			/^Give a relative path/,
		);
	});
});

describe("the fence", () => {
	test("is lifted by a switch to a larger model", async () => {
		const pi = await start128k({ models: [{ id: "large", contextWindow: 1_000_000 }] });
		await pi.prompt("Goal.", atFence, { error: { status: 503, message: "offline" } });
		await pi.setModel("large");
		const [told, ran] = await pi.prompt("Go on.", emit(5, "ran"), "Done.");
		expect([text(told), results(ran)[0].text]).toEqual([
			expect.stringContaining("has room again"),
			expect.stringContaining("ran ends"),
		]);
	});

	test("serves a /rollover that is typed while it is up", async () => {
		const pi = await start128k();
		await pi.prompt("Goal.", atFence, () => pi.session.prompt("/rollover").then(() => write("a", "b")), "Done.");
		expect([pi.rollovers().length, isFenced(pi.request)]).toEqual([1, false]);
	});
});
