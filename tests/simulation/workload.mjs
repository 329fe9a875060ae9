/** A seeded task and provider, and a model that does the task in the same way whoever manages its context. */

import { APIS } from "../../harness/providers/server.mjs";
import { dice } from "../../harness/random.mjs";
import {
	call,
	DENSE_KINDS,
	dense,
	filler,
	isFenced,
	isSummary,
	note,
	screenshot,
	TOO_MANY_TOKENS,
	WRONG_USAGES,
	write,
} from "../../harness/script.mjs";

const WINDOWS = [16_384, 32_768, 32_768, 64_000, 64_000, 128_000];
/** Dense text has about this many characters to a token. */
const DENSE_CHARACTERS = 2;
const SCREENSHOT_BYTES = 150_000;
/** The size of Pi's summaries, and of the model's checkpoints. */
const MEMORY_TOKENS = 300;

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

function choosePrompts(random, { window, strict }) {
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

	function chooseStep() {
		return {
			calls: Array.from({ length: random.pick([1, 1, 1, 2, 3]) }, chooseCall),
			thinking: random.chance(0.3) ? filler(100, "thought") : undefined,
			rateLimited: random.chance(0.02),
		};
	}

	function chooseText(tag) {
		return {
			short: () => `Do ${tag}.`,
			repeated: () => "continue",
			prose: () => filler(tokensUpTo(0.2), tag),
			dense: () => dense(random.pick(DENSE_KINDS), DENSE_CHARACTERS * tokensUpTo(0.2), tag),
		}[random.weighted({ short: 4, repeated: 2, prose: 1, dense: 2 })]();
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
	return {
		set: random.pick(["full", "simple"]),
		atCheckpoint: random.weighted({ save: 2, ignore: 1, status: 1 }),
		provider,
		prompts: choosePrompts(random, provider),
	};
}

/** The model at work on one prompt. It makes each call until it has run, and then answers as often as it is asked. */
export class Worker {
	#workload;
	#prompt;
	#tagsRun = new Set();
	#stepsRateLimited = new Set();

	constructor(workload, prompt) {
		this.#workload = workload;
		this.#prompt = prompt;
	}

	/** To be called when a tool has really run, and was not blocked. */
	ran(tag) {
		this.#tagsRun.add(tag);
	}

	#callsLeft(step) {
		return step.calls.filter(({ args }) => !this.#tagsRun.has(args.tag));
	}

	reply(request) {
		if (isSummary(request)) return filler(MEMORY_TOKENS, "summary");
		const step = this.#prompt.steps.find((step) => this.#callsLeft(step).length > 0);
		if (isFenced(request) && this.#workload.atCheckpoint !== "ignore") return this.#replyToCheckpoint(step);
		if (!step) return this.#prompt.answer;
		if (step.rateLimited && !this.#stepsRateLimited.has(step)) {
			this.#stepsRateLimited.add(step);
			return TOO_MANY_TOKENS;
		}
		return { thinking: step.thinking, calls: this.#callsLeft(step) };
	}

	/** Before any work on the prompt there is no status to give, so every model but a deaf one saves. */
	#replyToCheckpoint(nextStep) {
		const { atCheckpoint, set } = this.#workload;
		const done = this.#tagsRun.size;
		if (atCheckpoint === "status" && done > 0) return nextStep ? `${done} calls are done.` : this.#prompt.answer;
		const checkpoint = filler(MEMORY_TOKENS, `${done} calls towards ${this.#prompt.answer}`);
		return set === "simple" ? note(checkpoint) : write("plan.md", checkpoint);
	}
}
