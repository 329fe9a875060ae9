/**
 * How a provider counts and what it refuses, for the loopback servers and the faux provider alike.
 * `openPi`, `openCli` and `startProvider` all take these options:
 *
 * `countFactor`: multiplies the o200k count of text, for a model with a less thrifty tokenizer.
 * `countsOutput`: the output that a request asks for counts against the window, as with vLLM.
 * `maxImages`: more images in one request get HTTP 400. So does `POISONED_IMAGE`, always.
 * `maxBytes`: a larger request body gets HTTP 413.
 * `overflowFigure`: whether a token refusal names the limit. By default it is worded as the API words it.
 * `reportedUsage`: one of `WRONG_USAGES`, in place of the true input count.
 * `strict`: a local server's chat template, on openai-completions only (see template.mjs).
 *   With `true` its refusals are also violations. With `"refuse"` they are only refusals, which Pi alone may meet too.
 */

import { POISONED_IMAGE } from "../images.mjs";
import { defaultCount } from "./tokens.mjs";
import { overflow as overflowWithFigure } from "./wire/openai-completions.mjs";
import { overflow as overflowWithoutFigure } from "./wire/openai-responses.mjs";

/** Each maps the true count of a request, and the sum of all so far, to what is reported. `null` reports nothing. */
const USAGE_REPORTS = {
	none: () => null,
	huge: () => 2_000_000,
	cumulative: (_tokens, sum) => sum,
	tiny: () => 12,
};

export const WRONG_USAGES = Object.keys(USAGE_REPORTS);

/** A scripted step: a rate limit in Bedrock's words, which Pi takes for an overflow. */
export const TOO_MANY_TOKENS = {
	error: { status: 429, message: "Too many tokens, please wait before trying again." },
};

export const imageCount = (request) => request.messages.reduce((sum, message) => sum + message.images, 0);

/** Picks this module's options out of a larger set. */
export function mannerOptions(options) {
	const { countFactor, countsOutput, maxImages, maxBytes, overflowFigure, reportedUsage, strict } = options;
	return { countFactor, countsOutput, maxImages, maxBytes, overflowFigure, reportedUsage, strict };
}

/** `usualOverflow` words the API's own token refusal. */
export function providerManners(options, usualOverflow) {
	const { countFactor = 1, count = defaultCount, maxImages, maxBytes, overflowFigure, reportedUsage } = options;
	if (reportedUsage && !USAGE_REPORTS[reportedUsage]) {
		throw new Error(`Unknown reportedUsage ${reportedUsage}; expected one of ${WRONG_USAGES.join(", ")}`);
	}
	let overflow = usualOverflow;
	if (overflowFigure !== undefined) overflow = overflowFigure ? overflowWithFigure : overflowWithoutFigure;
	let sumOfInputs = 0;

	return {
		count: (text) => Math.ceil(count(text) * countFactor),

		/** Why the request is refused, if it is. `kind` is what `request.refused` is set to. */
		refusal(request, { limit, bodyBytes, holds }) {
			if (maxBytes !== undefined && bodyBytes() > maxBytes) {
				return { kind: "bytes", status: 413, message: "Request exceeds the maximum allowed number of bytes." };
			}
			const images = imageCount(request);
			if (maxImages !== undefined && images > maxImages) {
				return {
					kind: "images",
					status: 400,
					message: `At most ${maxImages} image(s) may be provided in one request.`,
				};
			}
			if (images > 0 && holds(POISONED_IMAGE.data)) {
				return { kind: "poisoned", status: 400, message: "Could not process image" };
			}
			const tokens = request.tokens + (options.countsOutput ? (request.maxOutput ?? 0) : 0);
			if (tokens > limit) {
				const message = overflow(tokens, limit);
				return { kind: "overflow", status: 400, message, code: "context_length_exceeded" };
			}
		},

		/** The input count to report with a reply, or `null` for none. A count in the script comes first. */
		reportedInput(request, scripted) {
			sumOfInputs += request.tokens;
			if (scripted.usage !== undefined) return scripted.usage;
			return reportedUsage ? USAGE_REPORTS[reportedUsage](request.tokens, sumOfInputs) : request.tokens;
		},
	};
}
