import { getEncoding } from "js-tiktoken";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
	call,
	emit,
	isFenced,
	isSummary,
	json,
	note,
	roll,
	startCli,
	startPi,
	startSimple,
	text,
	windowOf,
	write,
} from "../../harness/pi.mjs";
import { loadLibrary } from "../../scripts/native.mjs";

const SIMPLE = ["get_context_remaining", "history_read", "history_search", "new_context", "notes_read", "notes_write"];
const ours = (request) =>
	request.tools
		.map(({ name }) => name)
		.filter((name) => /^(notes|history)_|context/.test(name))
		.sort();
async function toolsOf(options) {
	const pi = await startPi(options);
	await pi.prompt("Hello.", "Hi.");
	return ours(pi.request);
}

describe("the real CLI", () => {
	const steps = [
		[call("bash", { command: "echo evidence" }), note("plan"), roll],
		call("history_search", { query: "EVIDENCE\n" }),
	];

	test.each([[["-p"]], [["-p", "--no-session"]]])("%j prints the answer from the new window", async (flags) => {
		const cli = await startCli({ entries: ["simple"] });
		const answer = (request) => `w${windowOf(request)} ${json(request).items[0].truncated_content.trim()}`;
		expect(await cli.run([...flags, "Goal."], ...steps, answer)).toEqual({
			stdout: "w2 evidence\n",
			stderr: "",
			code: 0,
		});
		expect(cli.files()).toHaveLength(flags.length === 1 ? 1 : 0);
	});

	test("--mode json keeps to JSON", async () => {
		const cli = await startCli({ entries: ["simple"], settings: { tokenBudget: { typo: 1 } } });
		const { stdout, stderr } = await cli.run(["--mode", "json", "Goal."], ...steps, "Done.");
		const events = stdout
			.trim()
			.split("\n")
			.map((line) => JSON.parse(line));
		expect(events.filter(({ entry }) => entry?.type === "compaction")).toHaveLength(1);
		expect(stderr).toBe("pi-rollover: tokenBudget.typo is not a known setting, so it is ignored.\n");
	});

	test.each([100_000, 109_000, 120_000])(
		"-p prints a final answer at %i of 128,000 tokens, and nothing follows",
		async (usage) => {
			const cli = await startCli({ window: 128_000 });
			const big = call("bash", { command: "seq 1 1500 | sed 's/$/ lorem ipsum dolor sit amet/'" });
			expect(await cli.run(["-p", "Goal."], big, big, big, { text: "The answer.", usage })).toMatchObject({
				stdout: "The answer.\n",
				code: 0,
			});
			expect(cli.entries().at(-1).message.role).toBe("assistant");
		},
	);

	test.each([
		["alone", roll],
		["with a note", [write("plan.md", "same"), roll]],
	])("-p fails, and says why, when new_context loops %s", async (_, step) => {
		const cli = await startCli({ model: () => step });
		const { stderr, code } = await cli.run(["-p", "Goal."]);
		expect(stderr).toContain("Stopped: the model kept opening new windows");
		expect([code, cli.requests.length]).toEqual([1, 10]);
	});

	test("takes both entries at once, with both sets and one engine", async () => {
		const cli = await startCli({ entries: ["simple", "full"] });
		const { stdout } = await cli.run(
			["-p", "Goal."],
			[note("shared"), roll],
			call("notes_read_file", { path: "notes.md" }),
			(request) => json(request).text,
		);
		expect([stdout, ours(cli.requests[0]).length, windowOf(cli.requests.at(-1))]).toEqual(["shared\n", 15, 2]);
	});

	test("keeps the guidance under --system-prompt", async () => {
		const cli = await startCli();
		await cli.run(["-p", "--system-prompt", "Be brief.", "Goal."], "Done.");
		expect(cli.requests[0].system).toMatch(/^Be brief\.[\s\S]*no deadline/);
	});
});

describe("the SDK", () => {
	test("works in memory for a host that never fires session_start", async () => {
		const pi = await startPi({ session: "memory", bind: false, settings: { tokenBudget: { tools: "simple" } } });
		await pi.prompt(
			"Goal.",
			[emit(5, "evidence"), note("plan"), roll],
			call("history_search", { query: "evidence ends" }),
			"Done.",
		);
		expect([ours(pi.requests[0]), windowOf(pi.request), json(pi.request).items.length]).toEqual([SIMPLE, 2, 1]);
	});

	test("adds the guidance to a prompt that an earlier extension forced", async () => {
		const { createTokenBudgetExtension } = await import("../../dist/api.js");
		const force = (api) => api.on("before_agent_start", () => ({ systemPrompt: "Forced." }));
		const pi = await startPi({ entries: [], extensions: [force, createTokenBudgetExtension()] });
		const [first, second] = await pi.prompt("Goal.", roll, "Done.");
		expect([first.system, windowOf(second)]).toEqual([second.system, 2]);
		expect(first.system).toMatch(/^Forced\.\n\nYour context is a window/);
	});

	test("carries on after /reload", async () => {
		const pi = await startSimple();
		await pi.prompt("Goal.", [note("plan"), roll], "Done.");
		await pi.session.reload();
		expect([await pi.call("notes_read"), ours(pi.request)]).toEqual([{ text: "plan" }, SIMPLE]);
	});
});

describe("the tool set", () => {
	test("is the entry's, unless the setting says otherwise", async () => {
		const full = await toolsOf();
		expect([full.length, await toolsOf({ entries: ["simple"] })]).toEqual([11, SIMPLE]);
		expect(await toolsOf({ settings: { tokenBudget: { tools: "simple" } } })).toEqual(SIMPLE);
		expect(await toolsOf({ entries: ["simple"], settings: { tokenBudget: { tools: "full" } } })).toEqual(full);
	});

	test.each([[{ tools: "full" }], [{ enabled: false }]])(
		"follows the settings in a session that was begun with %j",
		async (tokenBudget) => {
			const first = await startSimple({ settings: { tokenBudget } });
			await first.prompt("Hello.", "Hi.");
			expect(await toolsOf({ entries: ["simple"], session: first.file, directory: first.directory })).toEqual(SIMPLE);
		},
	);

	test("is what an allowlist names, and the prompts name no other tool", async () => {
		const tools = ["history_read", "new_context", "notes_append_to_file"];
		const pi = await startSimple({ tools: ["read", ...tools] });
		await pi.prompt("Goal.", [call("notes_append_to_file", { path: "a", text: "b" }), roll], "Done.");
		expect(ours(pi.request)).toEqual(tools);
		expect([...new Set((pi.request.system + text(pi.request)).match(/\b(notes|history)_\w+/g))].sort()).toEqual([
			tools[0],
			tools[2],
		]);
	});

	test.each([[["notes_write_file", "new_context"]], [["history_read_item", "new_context"]]])(
		"%j alone leaves compaction to Pi",
		async (names) => {
			const model = (request) =>
				isSummary(request) ? "Pi's summary." : pi.requests.length < 8 ? emit(10_000) : "Done.";
			const pi = await startPi({ window: 64_000, tools: ["emit", ...names], model });
			await pi.prompt("Goal.", roll);
			expect(json(pi.requests[1]).error).toContain("needs no new_context");
			expect([
				pi.requests.some(isSummary),
				pi.requests.some(isFenced),
				pi.requests[0].system.includes("no deadline"),
			]).toEqual([true, false, false]);
		},
	);

	test.each([
		["full", 1200],
		["simple", 500],
	])("%s adds at most %i o200k tokens to a request", async (set, most) => {
		const encoding = getEncoding("o200k_base");
		const size = async (entries) => {
			const pi = await startPi({ api: "openai-completions", entries });
			await pi.prompt("Hello.", "Hi.");
			const { tools, messages } = pi.request.raw;
			return encoding.encode(JSON.stringify({ tools, messages }).replaceAll(pi.directory, "")).length;
		};
		expect((await size([set])) - (await size([]))).toBeLessThanOrEqual(most);
	});
});

describe("switched off", () => {
	test.each([
		["by the setting", { tokenBudget: { enabled: false } }, ""],
		["by the variable", {}, "1"],
	])("%s, requests are byte for byte bare Pi's, compaction included", async (_how, settings, variable) => {
		vi.stubEnv("PI_TOKEN_BUDGET_DISABLED", variable);
		onTestFinished(() => vi.unstubAllEnvs());
		async function play(entries, directory) {
			const model = (request) => (isSummary(request) ? "Summary." : pi.requests.length < 8 ? emit(10_000) : "Done.");
			const pi = await startPi({ api: "anthropic-messages", window: 64_000, entries, directory, settings, model });
			await pi.prompt("Goal.");
			return pi;
		}
		const bare = await play([]);
		const off = await play(["full", "simple"], bare.directory);
		const bodies = (pi) => pi.requests.map(({ raw }) => JSON.stringify(raw).replace(/call_\d+/g, "call"));
		expect(bare.requests.some(isSummary)).toBe(true);
		expect(bodies(off)).toEqual(bodies(bare));
		expect(await off.command("/windows")).toContain("switched off");
		expect(await off.command("/windows status")).toMatch(/^pi-rollover \d.* · Pi \d.*\n! It is switched off/);
	});
});

describe("settings", () => {
	test("apply per model, and a bad value is one warning while the others hold", async () => {
		const tokenBudget = {
			defaults: { hardRolloverUsedTokens: 50_000, reminderRemainingPercent: 25 },
			models: { "Scripted/*ll": { hardRolloverUsedTokens: 20_000 } },
		};
		const pi = await startPi({ settings: { tokenBudget }, models: [{ id: "small", contextWindow: 100_000 }] });
		const gap = ({ tokens_left, tokens_to_hard_trigger }) => tokens_left - tokens_to_hard_trigger;
		expect(gap(await pi.call("get_context_remaining"))).toBe(150_000);
		await pi.setModel("small");
		expect(gap(await pi.call("get_context_remaining"))).toBe(80_000);
		expect(pi.notices).toEqual([
			expect.stringContaining("tokenBudget.defaults.reminderRemainingPercent must be a number between 0 and 1"),
		]);
	});
});

describe("a fault in the core", () => {
	/** Makes the core panic for real whenever `when` says so. */
	function panicWhen(when) {
		const { prototype } = loadLibrary().library.Engine;
		const real = prototype.call;
		prototype.call = function (name, input, host) {
			return when(name, input) ? this.panic() : real.call(this, name, input, host);
		};
		onTestFinished(() => Object.assign(prototype, { call: real }));
	}

	test("is that tool's error, and the run, the window and the notes go on", async () => {
		panicWhen((name, input) => name === "tool" && input.includes("history_search"));
		const pi = await startSimple();
		const [, , failed, read] = await pi.prompt(
			"Goal.",
			[note("plan"), roll],
			call("history_search", { query: "x" }),
			call("notes_read"),
			"Done.",
		);
		expect(json(failed).error).toMatch(/internal fault \(asked for by a test\)/);
		expect([json(read), windowOf(read), pi.answer()]).toEqual([{ text: "plan" }, 2, "Done."]);
	});

	test("at a boundary keeps the window and tells the person, and Pi writes no summary", async () => {
		panicWhen((name, input) => name === "event" && /"event":"(turn_ended|compaction_hook)"/.test(input));
		const pi = await startPi();
		await pi.prompt("Goal.", emit(20_000), emit(20_000), [write("a", "plan"), roll], "Done.");
		await expect(pi.session.compact()).rejects.toThrow("cancelled");
		expect([pi.rollovers(), pi.answer(), pi.notices]).toEqual([
			[],
			"Done.",
			[expect.stringContaining("internal fault")],
		]);
	});
});
