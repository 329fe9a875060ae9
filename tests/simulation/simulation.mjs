/** One random session through real Pi: a restless person, an unruly model, a flaky provider and odd neighbours. */

import assert from "node:assert/strict";
import { APIS } from "../../harness/providers/server.mjs";
import { dice } from "../../harness/random.mjs";
import {
	call,
	checkpoints,
	emit,
	filler,
	hang,
	isFenced,
	note,
	PIXEL,
	roll,
	text,
	windowOf,
	write,
} from "../../harness/script.mjs";
import { openPi } from "../../harness/sdk.mjs";
import { promptWaits } from "./cache-check.mjs";
import { chooseNeighbours, NEIGHBOUR_ERROR, Neighbourhood } from "./neighbours.mjs";
import { Reference, said, textOf } from "./reference.mjs";

const WINDOWS = [16_384, 24_000, 32_768, 64_000, 128_000];
const MOST_REQUESTS_IN_A_STEP = 120;
/** Between the fence and the end of the window there is room for a message of this many characters. */
const SURE_TO_FIT = 8000;

function chooseWorld(random, seed) {
	const window = random.pick(WINDOWS);
	return {
		set: random.pick(["full", "simple"]),
		api: seed % 3 === 0 ? APIS[(seed / 3) % APIS.length] : undefined,
		window,
		realWindow: window > 32_768 && random.chance(0.25) ? window / 2 : undefined,
		otherWindow: random.pick(WINDOWS),
		hard: random.chance(0.15) ? window / 2 : 0,
		retry: random.chance(0.3),
		obedience: random.pick([0, 0.5, 0.9, 1]),
		neighbours: chooseNeighbours(dice(`neighbours of ${seed}`)),
	};
}

const isAskedByCommand = (request) => checkpoints(request).some(({ text }) => text.includes("The user asks"));

class Simulation {
	reference = new Reference();
	/** What happened, for the report of a failure. */
	story = [];
	#serial = 0;
	#pending = [];
	#openCompactions = 0;
	#step;

	constructor(seed) {
		this.random = dice(seed);
		this.world = chooseWorld(this.random, seed);
		this.neighbourhood = new Neighbourhood(this.world.neighbours, seed);
	}

	async open() {
		const { set, api, window, realWindow, otherWindow, hard, retry } = this.world;
		const model = (id, contextWindow) => ({ id, contextWindow, maxTokens: 4096, input: ["text", "image"] });
		this.pi = await openPi({
			entries: [set],
			api,
			window,
			realWindow,
			main: { reasoning: true },
			models: [{ ...model("other", otherWindow), reasoning: true }, model("roomy", 10_000_000)],
			settings: {
				tokenBudget: { hardRolloverUsedTokens: hard, notesMaxFileBytes: 10_000 },
				retry: { enabled: retry, baseDelayMs: 1, provider: { maxRetries: 0 } },
			},
			earlierExtensions: this.neighbourhood.extensions("before"),
			extensions: [
				(pi) => pi.on("tool_result", async () => void (await this.#interfere(0.04))),
				...this.neighbourhood.extensions("after"),
			],
			model: (request) =>
				this.#respond(request).catch((error) => {
					this.#step.failure ??= error;
					return { error: { status: 400, message: "a check failed" } };
				}),
		});
	}

	#tag(kind) {
		return `${kind}-${++this.#serial}.`;
	}

	#share(most) {
		return Math.ceil((this.pi.session.model.contextWindow * most * this.random.between(1, 100)) / 100);
	}

	#words() {
		const tag = this.#tag("Rule");
		const words = this.random.chance(0.15) ? filler(this.#share(0.3), tag) : `${tag} Keep 日本語 and 😀 as they are.`;
		this.reference.typed.push(words);
		this.story.push(`  types ${tag} (${words.length} characters)`);
		return words;
	}

	#save(odds = { short: 8, long: 2, cleared: 1, refused: 1 }) {
		const [kind, tag] = [this.random.weighted(odds), this.#tag("Note")];
		const text = { short: tag, long: filler(600, tag), cleared: "", refused: filler(2600, tag) }[kind];
		if (this.world.set === "simple") return note(text);
		const path = this.random.pick(["plan.md", "log.md", "deep/facts.md"]);
		return this.random.chance(0.3) ? call("notes_append_to_file", { path, text }) : write(path, text);
	}

	#call() {
		const full = this.world.set === "full";
		const calls = {
			small: () => emit(this.#share(0.02), this.#tag("Result")),
			large: () => emit(this.#share(0.35), this.#tag("Result")),
			huge: () => emit(this.#share(1.5), this.#tag("Result")),
			image: () => call("emit", { tokens: 5, image: true }),
			save: () => this.#save(),
			roll: () => roll,
			search: () => call(full ? "history_search_contents" : "history_search", { query: "lorem" }),
			read: () => {
				const item_id = this.random.pick(this.pi.branch()).id;
				const window_id = `w${this.random.between(1, this.pi.rollovers().length + 1)}`;
				return call(full ? "history_read_item" : "history_read", { window_id, item_id });
			},
			unknown: () => call("no_such_tool"),
		};
		const odds = { small: 4, large: 10, huge: 1, image: 1, save: 5, roll: 2, search: 1, read: 2, unknown: 1 };
		return calls[this.random.weighted(odds)]();
	}

	#reply(request) {
		const { random } = this;
		const step = this.#step;
		if (step.loops) return { calls: [roll] };
		if (isFenced(request) && random.chance(this.world.obedience)) return { calls: [this.#save()] };
		if (step.turns-- <= 0)
			return { text: this.#tag(step.askedByCommand || promptWaits(request) ? "Status" : "Answer") };
		if (random.chance(0.06)) return { error: { status: random.pick([400, 429, 500]), message: "try later" } };
		const size = random.pick([1, 1, 1, 1, 2, 2, 3, 12]);
		return { calls: Array.from({ length: size }, () => this.#call()) };
	}

	async #respond(request) {
		const step = this.#step;
		assert(this.pi.requests.length - step.first < MOST_REQUESTS_IN_A_STEP, "the run does not end");
		if (request.signal?.aborted) return "too late";
		this.reference.checkRequest(request, this.pi.branch());
		if (step.goal) {
			const label = text(request).match(new RegExp(`\\[User, w\\d+, ([a-z ]+)\\]\\n${step.goal}`))?.[1];
			assert.equal(label ?? "in progress", "in progress", `the request in progress is marked as ${label}`);
		}
		// A reply in text to the checkpoint request of a command in this step is not the answer to the work.
		step.askedByCommand = step.manual && isAskedByCommand(request);
		const stop = await this.#interfere(0.12);
		if (stop) return request.signal.aborted ? "too late" : hang(() => {});
		const reply = this.#reply(request);
		const what = reply.calls?.map(({ name, args }) => `${name}(${args.tokens ?? args.text?.length ?? ""})`).join(" ");
		const where = `w${windowOf(request)} ${request.tokens}${isFenced(request) ? " fenced" : ""}`;
		this.story.push(`  ${where}: ${what ?? reply.text ?? reply.error.status}`);
		step.last = reply;
		step.hadError ||= Boolean(reply.error);
		if (!reply.calls && !promptWaits(request)) step.goal = undefined;
		return this.random.chance(0.4) ? { ...reply, thinking: this.#tag("Thought") } : reply;
	}

	/** What the person does while the model or a tool is at work. Returns true if that stops the run. */
	async #interfere(odds) {
		const { session } = this.pi;
		if (this.#step.interferences >= 3 || !this.random.chance(odds)) return;
		this.#step.interferences++;
		const act = this.random.weighted({ steer: 4, followUp: 3, escape: 2, compact: 2, rollover: 2, model: 1 });
		this.story.push(`  meanwhile: ${act}`);
		if (act === "steer" || act === "followUp") await session[act](this.#words());
		if (act === "rollover") await this.#rollover();
		if (act === "model") await this.#switchModel();
		// A second `/compact` joins the first, and so ends no response.
		const endsResponse = act === "escape" || (act === "compact" && this.#openCompactions === 0);
		if (act === "compact") this.#pending.push(this.#compact());
		if (act === "escape") {
			this.#step.goal = undefined;
			this.#step.stopped = true;
			this.#takeBackQueue();
			session.abortCompaction();
			this.#pending.push(session.abort());
		}
		return endsResponse;
	}

	/** As the TUI does, which puts it back into the editor. */
	#takeBackQueue() {
		const queue = Object.values(this.pi.session.clearQueue()).flat();
		this.reference.typed = this.reference.typed.filter((words) => !queue.includes(words));
	}

	async #compact() {
		const step = this.#step;
		step.manual = true;
		if (this.#openCompactions++ > 0) step.compactedTwice = true;
		await this.pi.session.compact().catch(({ message }) => {
			this.story.push(`  /compact: ${message}`);
			assert.match(message, /Nothing to compact|Already compacted|Compaction cancelled/);
			// Pi has aborted the run and asked no extension, as it does alone.
			if (/Nothing to compact|Already compacted/.test(message)) step.stopped = true;
		});
		this.#openCompactions--;
	}

	#rollover() {
		this.#step.manual = true;
		return this.pi.session.prompt("/rollover");
	}

	#switchModel() {
		return this.pi.setModel(this.pi.session.model.id === "main" ? "other" : "main");
	}

	#acts = {
		prompt: () => {
			const words = this.#words();
			this.#step.prompted = true;
			this.#step.goal = words.split(" ")[0];
			return this.pi.session.prompt(words, { images: this.random.chance(0.15) ? [PIXEL] : [] });
		},
		loop: () => {
			this.#step.loops = true;
			return this.#acts.prompt();
		},
		compact: () => this.#compact(),
		rollover: () => this.#rollover(),
		model: () => this.#switchModel(),
		reopen: () => this.pi.reopen(),
		tree: () => {
			const ends = this.pi.branch().filter(({ type, message }) => type === "compaction" || message?.role === "user");
			const answers = this.pi.session.sessionManager
				.getEntries()
				.filter(({ message }) => message?.stopReason === "stop");
			const target = this.random.pick([...ends, ...answers]);
			return target && this.pi.session.navigateTree(target.id);
		},
		fork: () => {
			const target = this.random.pick(said(this.pi.branch()).slice(1));
			return target && this.pi.runtime.fork(target.id);
		},
	};

	async #settle() {
		do {
			await Promise.all(this.#pending.splice(0));
			await this.pi.session.waitForIdle();
			await this.neighbourhood.quiet();
		} while (this.#pending.length > 0 || !this.pi.session.isIdle);
	}

	async play(act) {
		const { pi, random } = this;
		const [requests, notices] = [pi.requests.length, pi.notices.length];
		this.#step = { turns: random.between(0, 9), first: requests, interferences: 0 };
		this.story.push(act);
		await this.#acts[act]();
		await this.#settle();
		this.#checkRun(pi.requests.slice(requests), pi.notices.slice(notices));
		this.#takeBackQueue();
		await this.reference.checkState(pi, () => random.chance(0.1));
	}

	#checkRun(requests, notices) {
		const { pi, world } = this;
		const { loops, stopped, manual, last, failure } = this.#step;
		this.story.push(...notices.map((notice) => `  told: ${notice}`));
		if (failure) throw failure;
		assert.deepEqual([...pi.violations, ...pi.errors.filter((error) => error !== NEIGHBOUR_ERROR)], []);
		// A paste that suited one model may be too long for the next. Saying so is then the right end.
		const pasted = textOf(said(pi.branch()).at(-1)?.message ?? { content: "" }).length;
		if (pasted > 3 * pi.session.model.contextWindow && /can never fit/.test(notices.at(-1))) return;
		assert.deepEqual(
			notices.filter((notice) => !this.#wouldExplain(notice, requests)),
			[],
		);
		for (const { refused, model, tokens, messages } of requests) {
			const unseen = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
			const typed = unseen.filter(({ role }) => role === "user").reduce((sum, { text }) => sum + text.length, 0);
			const misled = model === "main" && world.realWindow;
			assert(!refused || misled || typed > SURE_TO_FIT, `a request of ${tokens} tokens does not fit ${model}`);
		}
		if (requests.length === 0 || stopped || last?.error) return;
		const rolled = pi.rollovers().length >= windowOf(requests.at(-1));
		assert(!requests.at(-1).refused || (manual && rolled), "the run ended on a request that was too long");
		if (manual) return this.#checkWorkWentOn(notices);
		if (loops) assert.match(notices.join(), /kept opening new windows/);
		else assert.equal(textOf(pi.session.messages.at(-1)), last.text, "the run ended before its answer");
		assert(loops || pi.session.pendingMessageCount === 0, "a message was left in the queue");
	}

	/** Whether this step had the cause that the notice names. */
	#wouldExplain(notice, requests) {
		const { manual, loops, hadError } = this.#step;
		const failed = hadError || requests.some(({ refused }) => refused);
		const causes = [
			[/w\d+ ended .* no checkpoint/, requests.length > 0],
			[/saved no checkpoint|nothing to roll over/, manual],
			[/request for a checkpoint failed/, manual && failed],
			[/The window stays as it is/, failed],
			[/the output limit cut it off/, this.pi.branch().some(({ message }) => message?.stopReason === "length")],
			[/refuses requests within/, this.world.realWindow && requests.some(({ refused }) => refused)],
			[/kept opening new windows/, loops],
			[/already under way/, this.#step.compactedTwice],
			[/blocked the model from saving/, this.neighbourhood.blockedCalls > 0],
		];
		return causes.some(([words, hasCause]) => hasCause && words.test(notice));
	}

	/** Work that `/compact` or `/rollover` paused gets its answer, unless the window stayed and the person was told. */
	#checkWorkWentOn(notices) {
		const { prompted, loops, last } = this.#step;
		if (!prompted) return;
		const savedNothing = last?.text?.startsWith("Status") && /no checkpoint/.test(notices.join());
		if (savedNothing) return;
		if (loops) {
			assert.match(notices.join(), /kept opening new windows/, "the paused loop did not go on");
			return;
		}
		const branch = this.pi.branch();
		const sinceLastMessage = branch.slice(branch.indexOf(said(branch).at(-1)));
		const isAnswer = ({ message }) => message?.stopReason === "stop" && textOf(message).startsWith("Answer");
		assert(sinceLastMessage.some(isAnswer), "the paused work did not get its answer");
	}

	async run() {
		const odds = { prompt: 12, loop: 1, compact: 3, rollover: 2, model: 2, reopen: 2, tree: 2, fork: 1 };
		await this.play("prompt");
		for (let steps = this.random.between(4, 9); steps > 0; steps--) await this.play(this.random.weighted(odds));
		// A session that never got to a new window would show nothing.
		for (let steps = 0; this.reference.counts.opened === 0; steps++) {
			assert(steps < 30, "no window ever rolled over");
			await this.play("prompt");
		}
		await this.pi.setModel("roomy");
		await this.reference.checkState(this.pi);
	}
}

/** Throws, with the story so far, at the first broken promise. Returns how much happened. */
export async function simulate(seed) {
	const simulation = new Simulation(seed);
	await simulation.open();
	const { pi, world, story } = simulation;
	let timer;
	const stalled = new Promise((_, reject) => {
		timer = setTimeout(() => reject(new Error("the session hangs")), 60_000);
	});
	try {
		await Promise.race([simulation.run(), stalled]);
		return { ...simulation.reference.counts, causes: pi.rollovers().map(({ details }) => details.cause) };
	} catch (cause) {
		throw new Error([`seed ${seed}: ${cause.message}`, JSON.stringify(world), ...story].join("\n"), { cause });
	} finally {
		clearTimeout(timer);
		await pi.close();
	}
}
