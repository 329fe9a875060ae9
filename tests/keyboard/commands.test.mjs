import { expect, test } from "vitest";
import { emit, isFenced, last, roll, startCli, startPi, text, write } from "../../harness/pi.mjs";

test("outside the TUI the commands answer in plain text, and escapes stay text", async () => {
	const pi = await startPi({ window: 128_000 });
	expect(await pi.command("/notes")).toContain("no notes yet");
	await pi.prompt(
		"Goal \x1b[2J with a needle.",
		emit(30_000),
		[write("plan.md", "step \x1b[31mone"), roll],
		emit(5),
		roll,
		"Done.",
	);
	expect(text(pi.request).split("\x1b").slice(1)).toEqual([
		expect.stringMatching(/^\[2J with/),
		expect.stringMatching(/^\[31mone/),
	]);
	expect((await pi.command("/windows")).split("\n")).toEqual([
		expect.stringMatching(/^w1 ▰{4}▱{12} +3\d(\.\d)?k {2}the model asked · notes saved$/),
		expect.stringMatching(/^w2 .* the model asked · notes not saved$/),
		expect.stringMatching(/^w3 .* current$/),
		"reminder 96k · fence 107.5k · hard trigger off · window 128k",
	]);
	expect(await pi.command("/notes")).toMatch(/^plan\.md {2}13 bytes, \d{4}-/);
	expect(await pi.command("/notes plan.md")).toBe("step ␛[31mone");
	expect(await pi.command("/notes ../x")).toContain("Give a plain path");
	expect(await pi.command("/history NEEDLE")).toMatch(/\nw1 \w+ user {2}.*␛\[2J with a needle\.$/);
	expect(await pi.command("/history needles goals")).toMatch(/^No exact match; related items\nw1 \w+ user/);
	expect([await pi.command("/history"), await pi.command("/history zzz")]).toEqual([
		expect.stringContaining("Usage"),
		expect.stringContaining("Nothing"),
	]);
});

test("under pi -p a command prints its answer, and /rollover runs to its end", async () => {
	const cli = await startCli();
	await cli.run(["-p", "Goal.", "/rollover"], "Done.", write("plan.md", "saved"));
	expect(last(cli.requests.at(-1))).toContain("asks for a fresh window");
	expect((await cli.run(["-p", "--continue", "/windows"])).stdout).toMatch(/^w1 .*you asked · notes saved\nw2 /);
});

test("the footer shows the window, the way to the fence, and the checkpoint", async () => {
	const pi = await startPi({ api: "openai-completions", window: 128_000 });
	const seen = [];
	const after = (step) => (request) => seen.push([pi.status, isFenced(request)]) && step;
	const at = (usage) => after({ calls: [emit(5)], usage });
	await pi.prompt("Goal.", at(64_000), at(108_000), after(write("a", "b")), after("Done."));
	expect(seen).toEqual([
		["w1 ▱▱▱▱▱", false],
		["w1 ▰▰▰▱▱", false],
		["w1 ▰▰▰▰▰ checkpoint", true],
		["w2 ▱▱▱▱▱", false],
	]);
});
