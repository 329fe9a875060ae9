/** A task that a scripted model can do with either tool set or with Pi alone, and questions about how it went. */

import { piAlone } from "../../harness/host.mjs";
import { filler, isFenced, isSummary, note, text, windowOf, write } from "../../harness/script.mjs";

export const SETS = ["full", "simple"];
/** What to load, by a name for test titles. Pi alone is the control. */
export const SIDES = [...piAlone([]), ["the full set", ["full"]], ["the simple set", ["simple"]]];

export const ANSWER = "All done.";
/** A model that is still being asked after this many requests gives up, so that a loop fails its test. */
const MOST_REQUESTS = 150;

export const hasTool = (request, name) => request.tools.some((tool) => tool.name === name);

/** A write to the model's notes, with whichever tool the request declares. */
export const save = (request, words) => (hasTool(request, "notes_write") ? note(words) : write("plan.md", words));

/** Saves when it is asked to, writes Pi's summaries, and otherwise plays `work`. */
export function obedient(work, atFence = (request) => save(request, `checkpoint of w${windowOf(request)}`)) {
	let requests = 0;
	return (request) => {
		if (++requests > MOST_REQUESTS) return "I give up.";
		if (isSummary(request)) return filler(300, "summary");
		return isFenced(request) ? atFence(request) : work(request);
	};
}

/** Makes the call `step(tag)` this many times, then answers. */
export function steps(count, step) {
	let made = 0;
	return () => (made < count ? step(`step-${++made}`) : ANSWER);
}

export const refusals = (requests) => requests.flatMap(({ refused }) => refused ?? []);

/** The numbers of the first `count` steps whose result the model was never shown. */
export function unseenSteps(requests, count) {
	const shown = requests.filter(({ refused }) => !refused).map(text);
	const numbers = Array.from({ length: count }, (_, index) => index + 1);
	return numbers.filter((number) => !shown.some((messages) => messages.includes(`step-${number} ends`)));
}

/** The windows that ended although the model never got a checkpoint request in them. */
export function windowsWithoutCheckpoint(requests) {
	const asked = requests.filter((request) => !request.refused && isFenced(request)).map(windowOf);
	const ended = Array.from({ length: windowOf(requests.at(-1)) - 1 }, (_, index) => index + 1);
	return ended.filter((window) => !asked.includes(window));
}
