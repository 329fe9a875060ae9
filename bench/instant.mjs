/** A Pi whose scripted model costs nothing. The faux provider reads every request, and that would hide our share. */

import { loadAi } from "../harness/host.mjs";
import { openPi } from "../harness/sdk.mjs";

const ai = await loadAi();
/** What every response reports: far from any threshold. */
const USED_TOKENS = 50_000;

/** A step is given Pi's own context, not a decoded request. */
function serve({ models, model }) {
	let calls = 0;
	function stream({ api, provider, id }, context) {
		const events = ai.createAssistantMessageEventStream();
		model(context).then((reply) => {
			const toolCall = ({ name, args }) => ai.fauxToolCall(name, args, { id: `call_${process.pid}_${++calls}` });
			const stopReason = reply.calls ? "toolUse" : "stop";
			const message = ai.fauxAssistantMessage(reply.calls?.map(toolCall) ?? reply.text, { stopReason });
			const usage = { ...message.usage, input: USED_TOKENS, totalTokens: USED_TOKENS };
			events.push({ type: "done", reason: stopReason, message: { ...message, api, provider, model: id, usage } });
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
