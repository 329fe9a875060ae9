/**
 * Shapes the request's copy of the window in one pass: forgotten items go, other extensions' filters run, and the core
 * plans the rest. A fault stops the request, unless the session has nothing to keep from the model.
 */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { Filtering } from "./generated/core.ts";
import type { Filters, Message } from "./internals/index.ts";
import { hasForgottenItems, keyOf, withText } from "./messages.ts";
import { ShownOpening } from "./opening.ts";
import { buildRequest, sizeAfterLastResponse, withLastCount } from "./request-builder.ts";

export function registerRequest(bridge: SessionBridge): void {
	const subscribe = (): (() => void) =>
		bridge.pi.on("context_with_system", ({ messages }, ctx) => shapeAmongFilters(bridge, messages, ctx));
	let unsubscribe = subscribe();
	bridge.onStart(() =>
		bridge.internals.aroundFilters(async (messages, filters) => {
			unsubscribe();
			try {
				return await shapeAroundFilters(bridge, messages, filters);
			} finally {
				unsubscribe = subscribe();
			}
		}),
	);
}

async function shapeAroundFilters(bridge: SessionBridge, messages: Message[], filters: Filters): Promise<Message[]> {
	const { ctx } = bridge;
	const hasFilters = filters.exist();
	let filtered: Message[] | undefined;
	try {
		const { allowed, opening } = prepare(bridge, messages, hasFilters);
		const shown = new ShownOpening(opening, allowed, ctx.sessionManager);
		const { result, reachedHandlers } = await witnessed(bridge.pi, () => filters.run(shown.messages));
		filtered = result;
		if (!reachedHandlers) {
			bridge.internals.lose("filters");
			throw new Error("Pi has run the other extensions' filters somewhere else.");
		}
		const { rest, changed } = shown.takeOut(filtered);
		const filtering: Filtering = hasFilters ? { seen: { key: opening?.key ?? null, changed } } : "no_filters";
		return shape(bridge, rest, filtering, (id) => shown.imagesOf(id));
	} catch (error) {
		if (mayLeak(messages, hasFilters, ctx)) throw stopped(error);
		bridge.reportFault(ctx, error);
		return filtered ?? filters.run(messages);
	}
}

/** For a request that Pi has not given to `shapeAroundFilters`. We are one handler among the filters then. */
function shapeAmongFilters(bridge: SessionBridge, messages: Message[], ctx: ExtensionContext): { messages: Message[] } {
	try {
		bridge.enter(ctx);
		bridge.internals.lose("filters");
		return { messages: shape(bridge, prepare(bridge, messages, true).allowed, "unproven", () => []) };
	} catch (error) {
		const mustStop = mayLeak(messages, true, ctx);
		bridge.reportFault(ctx, mustStop ? stopped(error) : error);
		if (!mustStop) return { messages };
		// Pi sends the request even if its handler throws.
		ctx.abort();
		return { messages: messages.filter(({ role }) => role === "system") };
	}
}

/** Brings the window up to date, and takes out what is forgotten while each message can still be told from the others. */
function prepare(bridge: SessionBridge, messages: Message[], hasFilters: boolean) {
	const { forgotten, standIn, opening } = bridge.call("before_request", { messages: messages.map(keyOf), hasFilters });
	const allowed = [...messages];
	for (const at of forgotten) allowed[at] = withText(messages[at] as Message, standIn);
	return { allowed, opening };
}

/** Runs the filters with a handler of ours on both of their hooks, as proof that they were run. */
async function witnessed<Result>(
	pi: ExtensionAPI,
	run: () => Promise<Result>,
): Promise<{ result: Result; reachedHandlers: boolean }> {
	const heard = new Set<string>();
	const witness = ({ type }: { type: string }): void => void heard.add(type);
	const subscriptions = [pi.on("context", witness), pi.on("context_with_system", witness)];
	try {
		return { result: await run(), reachedHandlers: heard.size === subscriptions.length };
	} finally {
		for (const unsubscribe of subscriptions) unsubscribe();
	}
}

function shape(
	bridge: SessionBridge,
	messages: Message[],
	filtering: Filtering,
	imagesOf: ShownOpening["imagesOf"],
): Message[] {
	const plan = bridge.call("request", { messages: messages.map(keyOf), filtering });
	if (!plan) return messages;
	const request = buildRequest(messages, plan, imagesOf);
	return withLastCount(request, bridge.call("count_for_pi", sizeAfterLastResponse(request)));
}

/** Whether the request, as Pi made it, could hold a hidden or forgotten text. The core cannot be asked after a fault. */
function mayLeak(messages: Message[], hasFilters: boolean, ctx: ExtensionContext): boolean {
	return (hasFilters && messages.some(({ role }) => role === "compactionSummary")) || hasForgottenItems(ctx);
}

function stopped(fault: unknown): Error {
	const cause = (fault as Error).message;
	return new Error(`pi-rollover stopped this request, since it might have held a hidden or forgotten text. ${cause}`);
}
