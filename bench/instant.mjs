/** A Pi whose scripted model costs nothing. The faux provider reads every request, and that would hide our share. */

import { loadAi } from "../harness/host.mjs";
import { openPi } from "../harness/sdk.mjs";

const ai = await loadAi();
/** What every response reports: far from any threshold. */
const USED_TOKENS = 50_000;
/** A count far below the text that was sent is not believed. Work that must meet no fence needs this window too. */
export const ENDLESS_WINDOW = 1e9;

let calls = 0;

/** A scripted reply as Pi's message. A call may bring its own id. */
export function toMessage(reply) {
	const toolCall = ({ name, args, id = `call_${process.pid}_${++calls}` }) => ai.fauxToolCall(name, args, { id });
	const content = [...(reply.text ? [ai.fauxText(reply.text)] : []), ...(reply.calls ?? []).map(toolCall)];
	return ai.fauxAssistantMessage(content, { stopReason: reply.calls ? "toolUse" : "stop" });
}

/** What `openPi` expects of its option `serve`. `respond(context, options)` returns a message with its usage. */
export function instantServer(models, respond) {
	function stream({ api, provider, id }, context, options) {
		const events = ai.createAssistantMessageEventStream();
		respond(context, options).then((message) => {
			events.push({ type: "done", reason: message.stopReason, message: { ...message, api, provider, model: id } });
			events.end();
		});
		return events;
	}
	const provider = ai.createProvider({
		id: "scripted",
		auth: { apiKey: { name: "Scripted", resolve: async () => ({ auth: {} }) } },
		models: ai.fauxProvider({ provider: "scripted", models }).models,
		api: { stream, streamSimple: stream },
	});
	return { provider, requests: [], violations: [], close() {} };
}

/** A step is given Pi's own context, not a decoded request. */
function serve({ models, model }) {
	return instantServer(models, async (context) => {
		const message = toMessage(await model(context));
		return { ...message, usage: { ...message.usage, input: USED_TOKENS, totalTokens: USED_TOKENS } };
	});
}

/** Takes the options of `openPi`. */
export async function openInstant(options) {
	const pi = await openPi({ serve, model: "Done.", ...options });
	if (pi.errors.length > 0) throw new Error(pi.errors.join("\n"));

	/** Has the model make the calls, one a turn. Each is timed from Pi's start of it to its end, and must succeed. */
	pi.run = async (...calls) => {
		const outcomes = [];
		let started;
		const unsubscribe = pi.session.subscribe(({ type, result, isError }) => {
			if (type === "tool_execution_start") started = performance.now();
			if (type === "tool_execution_end")
				outcomes.push({ ms: performance.now() - started, text: result.content[0].text, isError });
		});
		await pi.prompt("Go on.", ...calls);
		unsubscribe();
		const failure = outcomes.find((outcome) => outcome.isError)?.text ?? pi.errors[0];
		if (failure || outcomes.length !== calls.length) throw new Error(failure ?? "A call did not run.");
		return outcomes;
	};
	return pi;
}
