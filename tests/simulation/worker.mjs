/**
 * A model that knows only what its request holds. The tags there tell it which task is the newest and how far the work
 * has come, so it does again whatever a new window has lost.
 */

import { emit, filler, isFenced, isSummary, note, text, write } from "../../harness/script.mjs";

/** The size of Pi's summaries, and of the model's checkpoints. */
const MEMORY_TOKENS = 300;

const RESULT = /result-(\d+) (?:begins|ends|is done)/g;
const LOGGED_CALL = /: emit `.*"result-(\d+)"\}`(?! REFUSED)/g;

const highest = (view, pattern) => Math.max(0, ...Array.from(view.matchAll(pattern), ([, number]) => Number(number)));

export function reply({ prompts, set, atCheckpoint }, request) {
	const view = text(request);
	const task = highest(view, /task-(\d+)/g);
	const done = Math.max(highest(view, RESULT), highest(view, LOGGED_CALL));
	const memory = filler(MEMORY_TOKENS, `Working on task-${task}; result-${done} is done; this note`);
	if (isSummary(request)) return memory;

	const prompt = prompts[task - 1];
	if (!prompt) return "What was I asked?";
	const step = prompt.steps.find(({ lastResult }) => lastResult > done);
	if (isFenced(request) && atCheckpoint === "save") return set === "simple" ? note(memory) : write("plan.md", memory);
	if (!step) return prompt.answer;
	if (isFenced(request) && atCheckpoint === "status") return `So far, result-${done} is done.`;

	const missing = step.files.find(({ tokens, tag }) => !view.includes(filler(tokens, tag)));
	return { step, thinking: step.thinking, calls: missing ? [emit(missing.tokens, missing.tag)] : step.calls };
}
