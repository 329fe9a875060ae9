/** Plays one workload on Pi alone and then with us, and compares the two. */

import assert from "node:assert/strict";
import { defaultCount } from "../../harness/providers/tokens.mjs";
import { isFenced, isSummary, windowOf } from "../../harness/script.mjs";
import { openPi } from "../../harness/sdk.mjs";
import { BACK_OFF, Outages } from "./outages.mjs";
import { reply } from "./worker.mjs";
import { chooseWorkload } from "./workload.mjs";

const MOST_REQUESTS_FOR_A_PROMPT = 120;
const MOST_TIMES_PIS_TOKENS = 2;
/** Where several files must be in view together, it takes us a window or two to find that the work needs more room. */
const MOST_TIMES_PIS_TOKENS_WITH_FILES = 3;
const OVERSTATED_USAGES = ["huge", "cumulative"];
const OUR_TOOL = /^(notes_|history_|new_context$|get_context_remaining$)/;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** What a provider bills: the input of every request that it accepted, here without our tool declarations. */
function inputTokens(requests, countFactor) {
	const ourTools = ({ tools }) => tools.filter(({ name }) => OUR_TOOL.test(name));
	const declarations = (request) => sum(ourTools(request).map((tool) => defaultCount(JSON.stringify(tool))));
	const accepted = requests.filter(({ refused }) => !refused);
	return Math.round(sum(accepted.map((request) => request.tokens - countFactor * declarations(request))));
}

function describeRequest(request) {
	const place = isSummary(request) ? "summary" : `w${windowOf(request)}`;
	const remarks = [isFenced(request) && "fenced", request.refused && `refused (${request.refused})`];
	return [place, request.tokens, ...remarks.filter(Boolean)].join(" ");
}

/**
 * Plays the prompts up to the first that gets no answer. `finished` counts those before it. `tokens` is theirs, and so is
 * `nudges`: how often the person had to start the work again after an outage.
 */
async function play(workload, prompts, entries) {
	let requestsLeft;
	const pi = await openPi({
		...workload.provider,
		entries,
		session: "memory",
		main: { reasoning: true },
		// Resizing starts a worker thread for each image, which would take most of the time.
		settings: { images: { autoResize: false }, retry: { ...BACK_OFF, enabled: workload.retries } },
		model: (request) => {
			if (requestsLeft-- <= 0) return { error: { status: 400, message: "the run does not end" } };
			const response = reply(workload, request);
			const isSave = isSummary(request) || isFenced(request);
			const failure = outages.errorFor(isSave ? workload.outageAtSave : response.step?.outage);
			if (failure) request.refused = failure.error.status;
			return failure ?? response;
		},
	});
	const outages = new Outages(pi.session);
	const outcome = { finished: 0, tokens: 0, nudges: 0, story: [], violations: pi.violations, errors: pi.errors };

	async function run(message) {
		const requests = await pi.prompt(message);
		const { content, errorMessage } = pi.branch().findLast(({ message }) => message?.role === "assistant").message;
		const ending = errorMessage ?? content.find(({ type }) => type === "text")?.text;
		outcome.story.push(`  ${requests.map(describeRequest).join(", ")} -> ${ending}`);
		outcome.story.push(...pi.notices.splice(0).map((notice) => `  told: ${notice}`));
		return ending;
	}

	try {
		for (const prompt of prompts) {
			requestsLeft = MOST_REQUESTS_FOR_A_PROMPT;
			const requestsBefore = pi.requests.length;
			let ending = await run({ text: prompt.text, images: prompt.images });
			let nudges = 0;
			for (; outages.outlast(ending); nudges++) ending = await run("Go on.");
			if (ending !== prompt.answer) break;
			outcome.finished++;
			outcome.nudges += nudges;
			outcome.tokens += inputTokens(pi.requests.slice(requestsBefore), workload.provider.countFactor);
		}
		return { ...outcome, rollovers: pi.rollovers().length, outages: outages.count };
	} finally {
		await pi.close();
	}
}

/**
 * The tokens of Pi's that ours are held to. Pi believes a count that is far too high, and then summarises every few
 * turns. That sends fewer tokens than using the window does, so there Pi is also played with true counts.
 */
async function tokensToMatch(workload, alone) {
	if (!OVERSTATED_USAGES.includes(workload.provider.reportedUsage)) return alone.tokens;
	const withTrueCounts = { ...workload, provider: { ...workload.provider, reportedUsage: undefined } };
	const { tokens } = await play(withTrueCounts, workload.prompts.slice(0, alone.finished), []);
	return Math.max(alone.tokens, tokens);
}

/** Throws, with both stories, if we do worse on the prompts that Pi alone finishes. Returns what was played. */
export async function compareWithPi(seed) {
	const workload = chooseWorkload(seed);
	const alone = await play(workload, workload.prompts, []);
	const finished = workload.prompts.slice(0, alone.finished);
	const ours = await play(workload, finished, [workload.set]);
	const needsFiles = finished.some(({ steps }) => steps.some(({ files }) => files.length > 0));
	try {
		assert.deepEqual(ours.violations, [], "we broke a rule of the provider");
		assert.deepEqual(ours.errors, [], "an extension failed");
		assert(ours.finished === alone.finished, `Pi finishes prompt ${ours.finished + 1}, and we do not`);
		assert(ours.nudges <= alone.nudges, `outages end ${ours.nudges} of our runs, and ${alone.nudges} of Pi's`);
		const pisTokens = await tokensToMatch(workload, alone);
		const mostTimes = needsFiles ? MOST_TIMES_PIS_TOKENS_WITH_FILES : MOST_TIMES_PIS_TOKENS;
		assert(ours.tokens <= mostTimes * pisTokens, `we use ${ours.tokens} input tokens, and Pi ${pisTokens}`);
	} catch (cause) {
		const { prompts, ...world } = workload;
		const stories = ["Pi alone:", ...alone.story, "With us:", ...ours.story];
		throw new Error([`seed ${seed}: ${cause.message}`, JSON.stringify(world), ...stories].join("\n"), { cause });
	}
	return {
		finishesSome: alone.finished > 0,
		rollsOver: ours.rollovers > 0,
		meetsOutage: ours.outages > 0,
		needsFiles,
	};
}
