// @ts-check
/** Who sits in the model's seat, and what that costs: a model of the user's own Pi, or a function of the request. */

import { InMemoryCredentialStore } from "@earendil-works/pi-ai";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { startFaux } from "../harness/faux.mjs";
import { extendsRequest } from "../harness/providers/cache.mjs";
import { defaultCount, requestTokens } from "../harness/providers/tokens.mjs";
import { isSummary } from "../harness/script.mjs";
import { ARMS } from "./arms.mjs";

/**
 * @import { Player } from "./play.mjs"
 * @typedef {{ name: string, args: object }} Call
 * @typedef {{ role: string, text: string, calls: (Call & { id: string })[], callId?: string }} Message
 * @typedef {{ system: string, tools: { name: string }[], messages: Message[], tokens: number }} Request
 * @typedef {{ text?: string, calls?: Call[] }} Reply
 * @typedef {{ input: number, output: number, cacheRead: number, cacheWrite: number }} Prices Dollars for a million tokens.
 */

/** @type {Prices} */
export const STATED_PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const MOST_OUTPUT_TOKENS = 16_384;
const WINDOW_FOR_EVERYTHING = 1_000_000;

/** @type {(prices: Prices, tokens: { cached?: number, fresh: number, output: number }) => number} */
export function dollarsFor(prices, { cached = 0, fresh, output }) {
	const freshPrice = Math.max(prices.input, prices.cacheWrite);
	return (cached * (prices.cacheRead || prices.input) + fresh * freshPrice + output * prices.output) / 1e6;
}

/** @type {(name: string) => Promise<Player>} `name` is `provider/id`. */
export async function modelPlayer(name) {
	const runtime = await ModelRuntime.create();
	const [provider = "", ...id] = name.split("/");
	const model = runtime.getModel(provider, id.join("/"));
	if (!model) throw new Error(`Pi knows no model "${name}". Write provider/id, as \`pi --list-models\` shows them.`);
	if (!(await runtime.checkAuth(provider))) {
		throw new Error(`Pi has no key or login for ${provider}. Set its API key variable, or use /login in Pi.`);
	}
	const maxTokens = Math.min(model.maxTokens, MOST_OUTPUT_TOKENS);
	return { runtime, model: { ...model, maxTokens }, dollarsOf: (response) => response.usage.cost.total };
}

/** @type {(earlier: Request, later: Request) => number} The tokens at the start of `later` that a cache of `earlier` has. */
function cachedTokens(earlier, later) {
	if (extendsRequest(earlier, later)) return earlier.tokens;
	for (let length = earlier.messages.length - 1; length >= 0; length--) {
		const start = { ...earlier, messages: earlier.messages.slice(0, length) };
		if (extendsRequest(start, later)) return requestTokens(start, defaultCount);
	}
	return 0;
}

/**
 * Its tokens are counted with o200k and billed at `STATED_PRICES`, with a prompt cache that never expires.
 * @type {(arm: string, answer: (request: Request) => Promise<Reply>) => Promise<Player>}
 */
export async function outsidePlayer(arm, answer) {
	const contextWindow = ARMS[arm]?.window ?? WINDOW_FOR_EVERYTHING;
	const models = [{ id: "main", contextWindow, maxTokens: MOST_OUTPUT_TOKENS }];
	/** @type {Request | undefined} */
	let inCache;
	let [cached, prices] = [0, STATED_PRICES];
	/** @param {Request} request */
	function answerWithCache(request) {
		// Pi asks for its summaries with the cache off, so they pay for no write and evict nothing.
		prices = isSummary(request) ? { ...STATED_PRICES, cacheWrite: 0 } : STATED_PRICES;
		cached = inCache ? cachedTokens(inCache, request) : 0;
		if (!isSummary(request)) inCache = request;
		return answer(request);
	}
	const runtime = await ModelRuntime.create({ credentials: new InMemoryCredentialStore(), modelsPath: null });
	runtime.registerNativeProvider(startFaux({ models, window: () => contextWindow, model: answerWithCache }).provider);
	await runtime.setRuntimeApiKey("scripted", "key");
	return {
		runtime,
		model: /** @type {Player["model"]} */ (runtime.getModel("scripted", "main")),
		dollarsOf: ({ stopReason, usage: { input, output } }) =>
			stopReason === "error" ? 0 : dollarsFor(prices, { cached, fresh: input - cached, output }),
	};
}
