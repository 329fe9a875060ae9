/** A pin is in every request after it. */

import { expect, test } from "vitest";
import { emit, filler, roll, startPi, text, windowOf, worker, write } from "../../harness/pi.mjs";
import { idOf } from "./items.mjs";

const RULE = "Releases go out on Tuesdays.";
const copies = (request) => text(request).split(RULE).length - 1;

test.each(["openai-completions", "anthropic-messages"])(
	"a pin is in every request once, whatever the notes and pastes, after a reopen and in a fork: %s",
	async (api) => {
		const pi = await startPi({ api, window: 40_000 });
		expect(await pi.command(`/pin ${RULE}`)).toContain("Pinned.");
		expect(pi.requests).toEqual([]);
		for (const tag of ["one", "two", "three"]) {
			await pi.prompt(filler(5000, tag), [write(`${tag}.md`, filler(3000, "note")), roll], "Read.");
		}
		await pi.reopen();
		pi.model.fallback = worker({ steps: 12, tokens: 3000 });
		await pi.prompt("Work.");
		await pi.runtime.fork(pi.branch().at(-1).id, { position: "at" });
		await pi.command("/rollover --now");
		await pi.prompt("Next.", "Done.");
		expect(windowOf(pi.request)).toBeGreaterThan(5);
		expect(pi.requests.map(copies)).toEqual(pi.requests.map(() => 1));
	},
);

test("a pin that is made during a run is in its next request, and starts no turn", async () => {
	const pi = await startPi({ api: "openai-completions" });
	const pinning = async () => {
		await pi.session.prompt(`/pin ${RULE}`);
		return [write("plan.md", "saved"), roll];
	};
	const requests = await pi.prompt("Goal.", pinning, emit(5), roll, "Done.");
	expect(requests.map(copies)).toEqual([0, 1, 1, 1]);
	expect(pi.notices).toEqual(["Pinned. The model gets it when this turn ends."]);
});

test("a pin is stored as typed, listed, and refused if it is too long alone or with the others", async () => {
	const pi = await startPi({ window: 40_000 });
	expect(await pi.command("/pin")).toContain("/pin <text> makes a pin");
	expect(await pi.command(`/pin ${filler(9000)}`)).toMatch(/Nothing was pinned: .* put it in a file/);
	await pi.command(`/pin ${filler(3000, "first")}`);
	expect(await pi.command(`/pin ${filler(3000, "second")}`)).toMatch(/the other pins take \d+ .* type \/forget/);
	await pi.command("/pin Say \x1b[2J never.");
	expect(pi.branch().at(-1)).toMatchObject({ content: "Say \x1b[2J never.", display: true });
	expect(await pi.command("/pin Say \x1b[2J never.")).toContain("pinned already");
	expect(await pi.command("/pin")).toMatch(/\npin \w+ {2}Say ␛\[2J never\.\npin \w+ {2}first begins/);
	await pi.command(`/forget ${idOf(pi, "first begins")}`);
	expect(await pi.command(`/pin ${filler(3000, "second")}`)).toContain("Pinned.");
});

test("a pin is refused where our tools are off, since Pi's summary may lose it", async () => {
	const pi = await startPi();
	pi.session.setActiveToolsByName(["bash"]);
	await pi.prompt("Goal.", "Fine.");
	expect(await pi.command(`/pin ${RULE}`)).toContain("Nothing was pinned: pi-rollover's tools are off");
});
