/** After a fault of ours, a request or a summary that might hold a hidden or forgotten text is not made. */

import { describe, expect, test, vi } from "vitest";
import { call, emit, isSummary, roll, startPi, text, write } from "../../harness/pi.mjs";
import { loadLibrary } from "../../scripts/native.mjs";

const KEY = "sk-live-4f9a8b7c6d5e";
const STOPPED = /pi-rollover stopped this request.*internal fault/;

const filter = (change) => (api) => api.on("context", async ({ messages }) => ({ messages: await change(messages) }));
const redactor = filter((messages) => JSON.parse(JSON.stringify(messages).replaceAll(KEY, "[masked]")));
const lastOf = (pi, role) => pi.branch().findLast(({ message }) => message?.role === role);

/** Has the core panic in each call of this name, and returns what ends that. */
function panicIn(name) {
	const { prototype } = loadLibrary().library.Engine;
	const real = prototype.call;
	const spy = vi.spyOn(prototype, "call").mockImplementation(function (called, ...rest) {
		return called === name ? this.panic() : real.call(this, called, ...rest);
	});
	return () => spy.mockRestore();
}

/** Pi's context edits do not reach a `!` command, so nothing but our own shaping keeps it out. */
async function forgetCommand(pi) {
	await pi.session.executeBash(`echo ${KEY}`);
	await pi.command(`/forget ${lastOf(pi, "bashExecution").id}`);
}

describe.each(["before_request", "request"])("a panic in %s", (name) => {
	test("stops a request whose opening a filter has not seen, and the next one is sent", async () => {
		const pi = await startPi({ extensions: [redactor] });
		await pi.prompt(`Use ${KEY}.`, roll, "Used.");
		const mend = panicIn(name);
		expect(await pi.prompt("Go on.")).toEqual([]);
		expect(lastOf(pi, "assistant").message.errorMessage).toMatch(STOPPED);
		mend();
		await pi.prompt("Again.", "Done.");
		expect(text(pi.request)).toContain("Use [masked].");
	});

	test("stops a request that has a forgotten item", async () => {
		const pi = await startPi();
		await forgetCommand(pi);
		panicIn(name);
		expect(await pi.prompt("Go on.")).toEqual([]);
		expect(lastOf(pi, "assistant").message.errorMessage).toMatch(STOPPED);
	});

	test("stops no request that has nothing to hide, and the filters still run", async () => {
		const pi = await startPi({ extensions: [redactor] });
		panicIn(name);
		await pi.prompt(`Use ${KEY}.`, emit(5), "Used.");
		expect(text(pi.request)).toContain("Use [masked].");
		expect(pi.notices).toEqual([expect.stringContaining("internal fault")]);
	});

	test("stops a request that has a forgotten item where Pi's session cannot be reached", async () => {
		const pi = await startPi({ api: "openai-completions" });
		await forgetCommand(pi);
		delete pi.session.extensionRunner.emitContext;
		panicIn(name);
		expect(await pi.prompt("Go on.")).toEqual([]);
		expect(pi.notices.at(-1)).toMatch(STOPPED);
	});
});

test("a panic cancels the summary of a branch that has a forgotten item", async () => {
	const pi = await startPi();
	await pi.prompt("Start.", "Started.");
	const start = lastOf(pi, "assistant").id;
	await forgetCommand(pi);
	panicIn("withheld_from_branch_summary");
	expect(await pi.session.navigateTree(start, { summarize: true })).toEqual({ cancelled: true });
	expect(pi.notices.at(-1)).toContain("No summary is made");
});

test("a panic keeps a forgotten item from an extension that writes summaries", async () => {
	const summarise = vi.fn();
	const pi = await startPi({
		settings: { compaction: { keepRecentTokens: 1 } },
		earlierExtensions: [(api) => api.on("session_before_compact", summarise)],
	});
	await forgetCommand(pi);
	await pi.prompt("Work.", emit(5), "Done.");
	panicIn("compaction_input");
	await pi.command("/rollover --now");
	expect(summarise).not.toHaveBeenCalled();
	expect(pi.requests.filter(isSummary)).toEqual([]);
	expect(pi.rollovers()).toHaveLength(1);
});

test("a forgotten command stays out beside a filter that gives every message a new time", async () => {
	const restamp = filter((messages) => messages.map((message) => ({ ...message, timestamp: 1 })));
	const pi = await startPi({ extensions: [restamp] });
	await forgetCommand(pi);
	await pi.prompt("Go on.", "Went on.");
	expect(text(pi.request)).not.toContain(KEY);
});

test("what is forgotten while a slow filter has the opening is not in that request", async () => {
	let meanwhile;
	const slow = filter(async (messages) => {
		await meanwhile?.();
		return messages;
	});
	const pi = await startPi({ extensions: [slow] });
	await pi.prompt(`Use ${KEY}.`, [write("plan.md", "Half."), roll], "Used.");
	const { id } = lastOf(pi, "user");
	meanwhile = () => pi.session.prompt(`/forget ${id}`);
	await pi.prompt("Go on.", "Went on.");
	expect(text(pi.request)).not.toContain(KEY);
});

// A quadratic pattern would take hours here.
test("a result with `<` and a million spaces does not stall the run", async () => {
	const pi = await startPi({ window: 2_000_000, count: (text) => text.length / 100 });
	await pi.prompt("Read.", call("emit", { text: `<${" ".repeat(1_000_000)}` }), "Read.");
	expect(pi.answer()).toBe("Read.");
});
