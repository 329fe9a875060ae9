/** A prompt that meets a full window waits for the checkpoint, and is then answered, whole. */

import { describe, expect, test } from "vitest";
import { emit, filler, hang, isFenced, start128k, startCli, text, windowOf } from "../../harness/pi.mjs";
import { SETS, save } from "../impolite/task.mjs";

const saves = (request) => save(request, "checkpoint text");

async function startFull(options) {
	const pi = await start128k(options);
	await pi.prompt("Goal.", emit(80_000), emit(14_000), { text: "Shall I drop the table?", usage: 108_000 });
	return pi;
}

describe.each(SETS)("with the %s set", (set) => {
	test.each([
		["a save", saves],
		["a promise in text", "I will save and then start."],
		["another call", emit(5)],
		["a reply that is cut off", { text: "I will sa", cut: true }],
	])("it is answered after %s", async (_what, step) => {
		const pi = await startFull({ entries: [set] });
		const [asked, opened] = await pi.prompt("Yes, drop it.", step, "Dropped.");
		expect(isFenced(asked)).toBe(true);
		expect(text(asked)).not.toContain("Yes, drop it.");
		expect(windowOf(opened)).toBe(2);
		expect(text(opened)).toContain("Shall I drop the table?");
		expect(text(opened)).toMatch(/in progress\]\nYes, drop it\./);
		expect(pi.answer()).toBe("Dropped.");
	});
});

test.each([
	["waits for a checkpoint", 50_000, [saves]],
	["is too large to wait, and follows the opening", 90_000, []],
])("a paste that %s arrives whole", async (_what, tokens, checkpoint) => {
	const pi = await startFull();
	const paste = filler(tokens, "paste");
	const requests = await pi.prompt(paste, ...checkpoint, "Read.");
	expect(requests.filter(({ refused }) => refused)).toEqual([]);
	expect(windowOf(pi.request)).toBe(2);
	expect(text(pi.request).includes(paste)).toBe(true);
});

test("Esc in the checkpoint's turn interrupts the prompt, and the next one waits in its turn", async () => {
	const pi = await startFull();
	await pi.prompt(
		"First.",
		hang(() => pi.session.abort()),
	);
	const [asked, opened] = await pi.prompt("Second.", saves, "Done.");
	expect(text(asked)).not.toMatch(/First\.|Second\./);
	expect(text(opened)).toMatch(/interrupted\]\nFirst\.[\s\S]*in progress\]\nSecond\./);
});

test("it comes back into view if a larger model takes over before the checkpoint", async () => {
	const pi = await startFull({ models: [{ id: "large", contextWindow: 1_000_000 }] });
	await pi.prompt("First.", { error: { status: 503, message: "offline" } });
	await pi.setModel("large");
	const [request] = await pi.prompt("Second.", "Done.");
	expect(text(request)).toMatch(/First\.[\s\S]*Second\./);
});

test("`pi -p` prints its answer, and not what the model said to the checkpoint request", async () => {
	const cli = await startCli({ window: 128_000 });
	cli.model.steps.push({ text: filler(3000), usage: 108_000 }, "I will save and then start.", "The real answer.");
	const { code, stdout } = await cli.run(["-p", "First job.", "Second job."]);
	expect(stdout).toBe("The real answer.\n");
	expect(code).toBe(0);
});
