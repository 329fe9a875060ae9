/** Whichever part of Pi changes, we work or say once what is off. There is never a leak, a raw error or a hang. */

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CHANGES, QUOTES_NOTHING } from "./changes.mjs";

const TOUR = fileURLToPath(new URL("tour.mjs", import.meta.url));

test.each(Object.entries(CHANGES))("%s", async (name, { told }) => {
	const { stdout } = await promisify(execFile)(process.execPath, [TOUR, name], {
		timeout: 60_000,
		killSignal: "SIGKILL",
	});
	const outcome = JSON.parse(stdout);
	const said = outcome.notices.join("\n");

	expect(outcome.unusedEdits, "edits that no longer match Pi's source").toEqual([]);
	expect(outcome.errors).toEqual([]);
	expect(said).not.toMatch(/TypeError|is not a function|Cannot read prop|undefined/);
	expect(outcome.sentMasked, "a masked key was sent").toBe(false);
	expect(outcome.sentForgotten, "a forgotten key was sent").toBe(false);
	if (QUOTES_NOTHING.test(said)) expect(outcome.citesTask, "the opening cites the task").toBe(true);
	else expect(outcome.quotesTask, "the opening quotes the task").toBe(true);

	const { newContext, fence, compact, rollover } = outcome.windows;
	expect(newContext).toBeGreaterThan(1);
	expect(fence).toBe(newContext + 1);
	expect(compact).toBe(fence + 1);
	expect(rollover).toBe(/store that only when a turn ends/.test(said) ? compact : compact + 1);
	expect(outcome.note).toBe("a note");
	expect(outcome.found).toBe(1);

	const warnings = outcome.notices.filter((notice) => /differs from|version of Pi/.test(notice));
	if (told) expect(warnings.filter((warning) => told.test(warning))).toHaveLength(1);
	else expect(warnings).toEqual([]);
});
