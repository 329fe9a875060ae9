/** A file that a release wrote must open in every later one. The fixtures are never written again. */

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkpoints, emit, results, startPi, text, write } from "../../harness/pi.mjs";

test("format 1 opens with its opening, its notes, its fence and its history", async () => {
	const { directory } = await startPi({ entries: [] });
	const session = join(directory, "format-1.jsonl");
	copyFileSync(new URL("fixtures/format-1.jsonl", import.meta.url), session);
	const pi = await startPi({ api: "openai-completions", window: 128_000, directory, session });
	const [first, blocked, opened] = await pi.prompt("Go on.", emit(5), write("new.md", "Saved."), "Done.");

	expect(first.messages[0]).toMatchObject({
		text: expect.stringContaining("in progress]\nPort the parser."),
		images: 1,
	});
	expect(text(first)).toContain("Step one \x1b[1mdone.\nStep two next.");
	expect(text(first)).toContain('"old.md" has since been cleared');
	expect(checkpoints(first).map((message) => message.text)).toEqual(
		Array(2).fill(expect.stringContaining("w2 is full")),
	);
	expect(results(blocked)[0].text).toContain("Not run");
	expect(text(opened)).toMatch(
		/w3[\s\S]*answered\]\nPort the parser\.[\s\S]*Saved\.[\s\S]*Checkpoint\.[\s\S]*Step two next\./,
	);
	expect(await pi.command("/windows w1")).toMatch(/Ended: +it was full · notes saved/);
	expect(await pi.command("/history evidence ends")).toMatch(/\nw1 \w+ emit/);
});
