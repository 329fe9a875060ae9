import { describe, expect, test } from "vitest";
import {
	call,
	emit,
	expectCacheHolds,
	hang,
	isSummary,
	json,
	note,
	PIXEL,
	roll,
	startPi,
	text,
	windowOf,
	worker,
	write,
} from "../../harness/pi.mjs";
import { APIS } from "../../harness/providers/server.mjs";

/** Every response is signed, and the servers refuse a signature whose prefix has changed. */
const thinking = (step) => async (request) => {
	const reply = typeof step === "function" ? await step(request) : step;
	return { thinking: "Let me think.", ...(typeof reply === "string" ? { text: reply } : { calls: [reply].flat() }) };
};

describe.each(APIS)("through Pi's %s client", (api) => {
	async function start(options) {
		const pi = await startPi({ api, main: { reasoning: true, maxTokens: 16_000 }, ...options });
		pi.think = (message, ...steps) => pi.prompt(message, ...steps.map(thinking));
		return pi;
	}

	test("all fifteen schemas are accepted, and a mixed batch rolls over with images, notes and recall", async () => {
		const pi = await start({ entries: ["full", "simple"] });
		const batch = [call("emit", { tokens: 20, tag: "evidence", image: true }), roll, write("plan.md", "plan"), roll];
		const search = call("history_search_contents", { query: "evidence ends", role: "", limit: null });
		const read = (request) => call("history_read_item", { window_id: "w1", item_id: json(request).items[0].item_id });
		const [, opened, , recalled] = await pi.think({ text: "Goal.", images: [PIXEL] }, batch, search, read, "Done.");
		expect(text(opened)).toMatch(/w2[\s\S]*Goal\.[\s\S]*plan/);
		expect(json(recalled).text).toContain("evidence ends");
		expect([opened, recalled].map(({ messages }) => messages.reduce((sum, { images }) => sum + images, 0))).toEqual([
			1, 2,
		]);
		await pi.reopen();
		await pi.think("Next.", "Done.");
		expectCacheHolds(pi.requests);
	});

	test("a long task passes the fence and a jumping batch", async () => {
		const pi = await start({ window: 64_000, model: thinking(worker({ steps: 20, tokens: 5000 })) });
		await pi.think("Goal.", [emit(40_000), emit(30_000)]);
		expect([pi.answer(), pi.requests.filter((request) => request.refused || isSummary(request))]).toEqual([
			"All done.",
			[],
		]);
		expect(pi.rollovers().map(({ details }) => details.cause)).toEqual(Array(3).fill("checkpoint"));
		expectCacheHolds(pi.requests);
	});

	test("its overflow error rolls over and retries", async () => {
		const pi = await start({ realWindow: 10_000 });
		const requests = await pi.think("Goal.", emit(12_000), "Done.");
		expect(requests.map((request) => request.refused ?? windowOf(request))).toEqual([1, "overflow", 2]);
	});

	describe("the request is accepted, with no stale or missing signature, after", () => {
		const entryOf = (pi, role) => pi.branch().findLast(({ message }) => message?.role === role).id;
		/** Makes a change while the model works, and calls a tool. */
		const meanwhile = (change) => async () => {
			await change();
			return emit(5);
		};

		test("a note is cleared in mid-run", async () => {
			const pi = await start({ entries: ["simple"] });
			await pi.think("Goal.", [note("old plan"), roll], emit(5), note(""), emit(5), "Done.");
			expect(text(pi.request)).not.toContain("old plan");
			expect(pi.answer()).toBe("Done.");
		});

		test("a neighbour prunes a result in mid-run", async () => {
			const pruner = (api) =>
				api.on("turn_end", ({ turnIndex, entries }, ctx) => {
					const first = ctx.sessionManager.getBranch().find(({ message }) => message?.role === "toolResult");
					const edit = { type: "context_edit", targetId: first.id, replacement: { content: "pruned" } };
					return turnIndex === 2 ? { entries: [...entries, edit] } : undefined;
				});
			const pi = await start({ extensions: [pruner] });
			await pi.think("Goal.", emit(5, "first"), emit(5), emit(5), emit(5), "Done.");
			expect(text(pi.request)).not.toContain("first ends");
			expect(pi.answer()).toBe("Done.");
		});

		test.each(["toolResult", "assistant"])("the person forgets a message in mid-run (%s)", async (role) => {
			const pi = await start();
			const secret = { thinking: "It is hunter2.", text: "Found hunter2.", calls: [emit(5, "hunter2")] };
			const forget = meanwhile(() => pi.session.prompt(`/forget ${entryOf(pi, role)}`));
			await pi.prompt("Goal.", secret, ...[forget, emit(5), "Done."].map(thinking));
			const forgotten = pi.request.messages[role === "assistant" ? 1 : 2];
			expect(JSON.stringify(forgotten)).not.toContain("hunter2");
			expect(pi.answer()).toBe("Done.");
		});

		test("a checkpoint is cancelled", async () => {
			const pi = await start({ entries: ["simple"] });
			await pi.think("Goal.", emit(5), "Done.");
			await pi.prompt(
				"/rollover",
				thinking(emit(5, "ran")),
				hang(() => pi.session.abort()),
			);
			expectCacheHolds(await pi.think("Next.", emit(5), "Done."));
			expect(pi.answer()).toBe("Done.");
		});

		test("earlier results are shortened for a save that was cut", async () => {
			const pi = await start({ window: 64_000, main: { reasoning: true, maxTokens: 32_000 } });
			const work = [emit(20_000), emit(20_000, "second"), emit(4000)].map(thinking);
			const cut = { thinking: "Hm.", calls: [write("plan.md", "long")], cut: true };
			const requests = await pi.prompt("Goal.", ...work, cut, ...[write("plan.md", "short"), "Done."].map(thinking));
			expect(requests[4].tokens).toBeLessThan(requests[3].tokens - 5000);
			expect(pi.rollovers().map(({ details }) => details.cause)).toEqual(["checkpoint"]);
		});
	});

	test("a learned window limits the output, from the first request of a window on", async () => {
		const options = { window: 128_000, realWindow: 32_768, countsOutput: true, overflowFigure: true };
		const main = { reasoning: true, maxTokens: 64_000 };
		const pi = await start({ ...options, main, model: thinking(worker({ steps: 20, tokens: 2000 })) });
		await pi.think("Goal.");
		expect(pi.requests.filter(({ refused }) => refused)).toHaveLength(1);
		expect(pi.rollovers().at(-1).details.cause).toBe("checkpoint");
		expect(pi.answer()).toBe("All done.");
	});

	test("/compact past Pi's threshold gets its checkpoint", async () => {
		const pi = await start({ window: 128_000 });
		await pi.think("Goal.", emit(15_000), emit(15_000), emit(15_000), "Done.");
		await pi.prompt("More.", { thinking: "Hm.", text: "Done.", usage: 115_000 });
		pi.model.steps.push(thinking(write("plan.md", "checkpoint")));
		expect((await pi.session.compact()).summary).toContain("checkpoint\n</note");
	});

	test("an image with no text, and a blank note, make no empty content", async () => {
		const pi = await start();
		await pi.think({ text: " ", images: [PIXEL] }, [call("emit", { text: "" }), write("a", " "), roll], "Done.");
		expect([windowOf(pi.request), pi.answer()]).toEqual([2, "Done."]);
	});
});

test("Anthropic's cache markers lie on the tools, the system prompt and the last message, also in a new window", async () => {
	const pi = await startPi({ api: "anthropic-messages" });
	const requests = await pi.prompt("Goal.", emit(5), [write("a", "b"), roll], emit(5), "Done.");
	for (const { cacheMarks, messages } of requests)
		expect(new Set(cacheMarks)).toEqual(new Set(["tools", "system", messages.length - 1]));
});
