/**
 * A pinned file of format 2. It is never written again.
 *
 * In w1 the person runs a `!` command, and the model's calls are refused, fail and start a job. A checkpoint ends that
 * window. In w2 the model clears a note that the opening showed, so the opening is fitted again.
 */

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { roll, startPi, text } from "../../harness/pi.mjs";

const ENTRIES = readFileSync(new URL("fixtures/format-2.jsonl", import.meta.url), "utf8")
	.trim()
	.split("\n");

/** Opens the fixture up to and including its entry at `last`. */
function openFixture(last = ENTRIES.length) {
	return startPi({ window: 128_000, session: ENTRIES.slice(0, last + 1).map(JSON.parse) });
}

test("the rollover's opening is sent as it was stored, with its image", async () => {
	const pi = await openFixture(ENTRIES.findIndex((line) => JSON.parse(line).type === "compaction"));
	const [request] = await pi.prompt("Go on.", "Done.");
	const stored = pi.rollovers()[0].summary.replace("␛", "\x1b");

	expect(pi.notices).toEqual([]);
	expect(request.messages[0].images).toBe(1);
	expect(request.messages[0].text.slice(0, stored.length)).toBe(stored);
	expect(stored).toContain("3 tests fail in strings");
});

test("the opening that was fitted again takes its place", async () => {
	const pi = await openFixture();
	const [request] = await pi.prompt("Go on.", "Done.");
	const refits = pi.branch().filter((entry) => entry.customType === "pi-rollover:refit");

	expect(refits).toHaveLength(1);
	expect(request.messages[0].text).toContain('"old.md" has since been cleared');
	expect(request.messages[0].text).toContain("Step two \x1b[1mnext.");
	expect(request.messages[0].text).toContain("3 tests fail in strings");
});

test("the next opening has the log, with who made each call and how it ended", async () => {
	const pi = await openFixture();
	const [, opened] = await pi.prompt("Go on.", roll, "Done.");

	expect(text(opened).match(/(?<=^w1 item \w+: ).*/gm)).toEqual([
		"the user ran `echo switched`",
		"bash `rm -rf vendor` REFUSED, so not run",
		"bash `exit 3` FAILED ×2",
		"script `{}`",
		"by a script, bash `sleep 0.1 > /dev/null 2>&1 &` (in the background; may still be running)",
		"bash `echo 3 tests fail in strings`",
	]);
});
