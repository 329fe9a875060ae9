/** A recorded session, played again through Pi with its own compaction, or with us. */

import {
	call,
	controls,
	filler,
	isFenced,
	isSummary,
	reminders,
	roll,
	windowOf,
	withoutControl,
	write,
} from "../harness/script.mjs";
import { openPi } from "../harness/sdk.mjs";
import { createMeter } from "./meter.mjs";
import { readTasks } from "./recording.mjs";
import { percent, printTable, sum, whole } from "./report.mjs";

const SMALL_WINDOW = 64_000;
/** The size of a summary, and of the notes that stand in its place. */
const MEMORY_TOKENS = 1000;
/** In a window that brings no recent work, the model reads 20,000 tokens again, in this many requests. */
const READS_AGAIN = 4;
const READ_AGAIN_TOKENS = 5000;

const isCostReminder = ({ text }) => /^\[Context\] Window w\d+ has plenty of room left/.test(text);

/** Gives the recorded responses, and between them does what Pi or we ask for. No tool really runs. */
class RecordedModel {
	/** How many summaries and checkpoints it wrote. */
	saves = 0;
	#heeds;
	#replies = [];
	#isAtPause = false;
	#isReminded = false;
	#window = 1;
	#readsLeft = 0;
	#calls = 0;
	#results = new Map();

	tool = {
		name: "recorded",
		label: "recorded",
		description: "Returns a recorded result.",
		parameters: { type: "object", properties: {} },
		execute: async (id) => ({ content: [{ type: "text", text: this.#results.get(id) }] }),
	};

	constructor(heeds) {
		this.#heeds = heeds;
	}

	/** The start of a task is the only natural pause that a recording shows. */
	begin(task) {
		this.#replies = [...task.replies];
		this.#isAtPause = true;
	}

	/** A side that stopped early would look cheap. */
	expectFinished() {
		if (this.#replies.length > 0) throw new Error("The run ended before its recorded responses did.");
	}

	respond(request) {
		if (isSummary(request)) return this.#memory();
		if (windowOf(request) !== this.#window) {
			this.#window = windowOf(request);
			this.#isReminded = false;
		}
		const news = { messages: request.added };
		this.#isReminded ||= controls(news).some(isCostReminder) || reminders(news).length > 0;
		const wasAtPause = this.#isAtPause;
		this.#isAtPause = false;

		if (isFenced(news)) return write("plan.md", this.#memory());
		if (this.#heeds && this.#isReminded && wasAtPause) {
			this.#readsLeft = READS_AGAIN;
			return [write("plan.md", this.#memory()), roll];
		}
		if (this.#readsLeft > 0) return this.#readAgain();
		const reply = this.#replies.shift();
		if (!reply) return "Interrupted.";
		if (reply.calls.length === 0) return reply.text;
		return { text: reply.text, calls: reply.calls.map((recorded) => this.#call(recorded)) };
	}

	#memory() {
		return filler(MEMORY_TOKENS, `memory ${++this.saves}`);
	}

	#readAgain() {
		const path = `again-${this.#window}-${this.#readsLeft--}.txt`;
		return this.#call({ name: "read", args: { path }, result: filler(READ_AGAIN_TOKENS, path) });
	}

	#call({ name, args, result }) {
		const id = `recorded_${++this.#calls}`;
		this.#results.set(id, result);
		return { ...call(this.tool.name, { [name]: args }), id };
	}
}

/**
 * `entries`: `[]` for Pi alone. `cost`: the prices that the model declares.
 * `heeds`: whether the model follows a reminder of either kind, or works on until the fence.
 */
export async function play(tasks, { entries, window, cost, settings, heeds = false }) {
	const model = new RecordedModel(heeds);
	const meter = createMeter();
	const pi = await openPi({
		entries,
		window,
		settings,
		main: { cost },
		serve: meter.serve,
		model: (request) => model.respond(request),
		customTools: [model.tool],
	});
	try {
		for (const task of tasks) {
			model.begin(task);
			await pi.prompt({ text: task.text, expandPromptTemplates: false });
			const failure = pi.violations[0] ?? pi.errors[0];
			if (failure) throw new Error(failure);
			model.expectFinished();
		}
		const endedAt = pi.rollovers().map(({ tokensBefore }) => tokensBefore);
		return { usages: meter.usages, messages: meter.messages, windows: endedAt.length + 1, endedAt, saves: model.saves };
	} finally {
		await pi.close();
	}
}

/** How many of the texts stand in the user messages as whole lines. Each match is cut out, so no text is found in another. */
function countVerbatim(texts, messages) {
	const userTexts = messages.filter(({ role }) => role === "user").map(({ text }) => withoutControl(text));
	let shown = `\n${userTexts.join("\n")}\n`;
	let found = 0;
	for (const text of texts.toSorted((a, b) => b.length - a.length)) {
		const before = shown;
		// An opening that is short of room puts ">" before a one-line message.
		shown = shown.replaceAll(`\n${text}\n`, "\n").replaceAll(`\n> ${text}\n`, "\n");
		if (shown !== before) found++;
	}
	return found;
}

async function measure(tasks, options) {
	const { usages, messages, windows, saves } = await play(tasks, { window: SMALL_WINDOW, ...options });
	const cached = sum(usages.map((usage) => usage.cached));
	const fresh = sum(usages.map((usage) => usage.fresh));
	const texts = [...new Set(tasks.map(({ text }) => text))];
	return {
		windows,
		"model calls": usages.length,
		"of those, for a summary or a checkpoint": saves,
		"input tokens": whole(cached + fresh),
		"share that a prompt cache would serve": percent(cached / (cached + fresh)),
		"input tokens that it would not": whole(fresh),
		"distinct user messages in the last request, verbatim": `${countVerbatim(texts, messages)} of ${texts.length}`,
	};
}

export async function replay(file) {
	const tasks = readTasks(file);
	const sides = [
		await measure(tasks, { entries: [] }),
		await measure(tasks, { entries: ["full"], heeds: true }),
		await measure(tasks, { entries: ["full"] }),
	];
	printTable(
		`Replay on a window of ${whole(SMALL_WINDOW)} tokens`,
		["measure", "Pi alone", "pi-rollover, reminder heeded", "pi-rollover, reminder ignored"],
		Object.keys(sides[0]).map((name) => [name, ...sides.map((side) => side[name])]),
	);
}
