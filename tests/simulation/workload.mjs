/** A seeded task, provider and kind of model. */

import { APIS } from "../../harness/providers/server.mjs";
import { dice } from "../../harness/random.mjs";
import { call, DENSE_KINDS, dense, filler, screenshot, WRONG_USAGES } from "../../harness/script.mjs";
import { OUTAGES, PASSING_OUTAGES, WHOLE_BACK_OFF } from "./outages.mjs";

const WINDOWS = [16_384, 32_768, 32_768, 64_000, 64_000, 128_000];
/** Dense text has about this many characters to a token. */
const DENSE_CHARACTERS = 2;
const SCREENSHOT_BYTES = 150_000;
/** What the system prompt, the tools and the room for a response take of any window. */
const OVERHEAD_TOKENS = 8000;

/** Options for `openPi`. */
function chooseProvider(random) {
	const strict = random.chance(0.2);
	const window = random.pick(WINDOWS);
	const sometimes = (share, value) => (random.chance(share) ? value : undefined);
	return {
		api: strict ? "openai-completions" : sometimes(0.5, random.pick(APIS)),
		strict: strict ? "refuse" : undefined,
		window,
		realWindow: window >= 64_000 ? sometimes(0.2, window / 2) : undefined,
		overflowFigure: random.chance(0.5),
		countFactor: random.pick([1, 1.35]),
		reportedUsage: sometimes(0.25, random.pick(WRONG_USAGES)),
		maxImages: sometimes(0.2, random.pick([2, 8])),
		maxBytes: sometimes(0.2, 4 * window + 2 * SCREENSHOT_BYTES),
	};
}

function choosePrompts(random, { window, realWindow = window, countFactor, strict }) {
	let serial = 0;
	const tokensUpTo = (share) => Math.ceil((window * share * random.between(10, 100)) / 100);
	// Pi alone sends an image in a result as a user turn, which a strict server refuses.
	const resultOdds = { small: 8, large: 6, dense: 6, screenshot: strict ? 0 : 2 };

	function chooseCall() {
		const args = {
			small: () => ({ tokens: tokensUpTo(0.02) }),
			large: () => ({ tokens: tokensUpTo(0.2) }),
			dense: () => ({ kind: random.pick(DENSE_KINDS), characters: DENSE_CHARACTERS * tokensUpTo(0.2) }),
			screenshot: () =>
				random.chance(0.05) ? { tokens: 5, image: "poisoned" } : { tokens: 5, imageBytes: SCREENSHOT_BYTES },
		}[random.weighted(resultOdds)]();
		return call("emit", { ...args, tag: `result-${++serial}` });
	}

	/** Files that must all be in view, whole, before a step can be taken. */
	function chooseFiles() {
		const count = random.between(2, 4);
		const total = ((realWindow - OVERHEAD_TOKENS) * random.between(30, 70)) / 100 / countFactor;
		return Array.from({ length: count }, (_, index) => ({
			tokens: Math.ceil(total / count),
			tag: `file-${serial}-${index}`,
		}));
	}

	function chooseStep() {
		const calls = Array.from({ length: random.pick([1, 1, 1, 2, 3]) }, chooseCall);
		const lasts = random.between(0, 2 * WHOLE_BACK_OFF);
		return {
			calls,
			lastResult: serial,
			files: random.chance(0.1) ? chooseFiles() : [],
			thinking: random.chance(0.3) ? filler(100, "thought") : undefined,
			outage: random.chance(0.06) ? { kind: random.pick(Object.keys(OUTAGES)), lasts } : undefined,
		};
	}

	function chooseText(tag) {
		return {
			short: () => `Do ${tag}.`,
			prose: () => filler(tokensUpTo(0.2), tag),
			dense: () => dense(random.pick(DENSE_KINDS), DENSE_CHARACTERS * tokensUpTo(0.2), tag),
		}[random.weighted({ short: 6, prose: 1, dense: 2 })]();
	}

	return Array.from({ length: random.between(1, 5) }, (_, index) => ({
		text: chooseText(`task-${index + 1}`),
		images: random.chance(0.2) ? [screenshot(`task-${index + 1}`, SCREENSHOT_BYTES)] : [],
		steps: Array.from({ length: random.between(0, 10) }, chooseStep),
		answer: `Answer ${index + 1}.`,
	}));
}

export function chooseWorkload(seed) {
	const random = dice(`workload ${seed}`);
	const provider = chooseProvider(random);
	const retries = random.chance(0.8);
	const passingOutage = { kind: random.pick(Object.keys(PASSING_OUTAGES)), lasts: WHOLE_BACK_OFF };
	return {
		set: random.pick(["full", "simple"]),
		atCheckpoint: random.weighted({ save: 2, ignore: 1, status: 1 }),
		retries,
		// It begins with the first request for a checkpoint or a summary. Pi's back-off is enough for it.
		outageAtSave: retries && random.chance(0.25) ? passingOutage : undefined,
		provider,
		prompts: choosePrompts(random, provider),
	};
}
