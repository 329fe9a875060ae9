import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { providerManners } from "./manners.mjs";
import { shapeReply } from "./reply.mjs";
import { readRequest } from "./request.mjs";
import { reasoningRule, sign } from "./signature.mjs";
import { alternationProblem } from "./template.mjs";
import * as anthropic from "./wire/anthropic-messages.mjs";
import * as google from "./wire/google-generative-ai.mjs";
import * as completions from "./wire/openai-completions.mjs";
import * as responses from "./wire/openai-responses.mjs";

const WIRES = {
	"openai-completions": completions,
	"openai-responses": responses,
	"anthropic-messages": anthropic,
	"google-generative-ai": google,
};

export const APIS = Object.keys(WIRES);

/**
 * Starts a loopback server that speaks one provider API, enforces its rules and answers from a script.
 *
 * `window` is the real input limit in tokens, or a function from model id to that limit.
 * `model` maps each accepted request (see request.mjs) to a reply (see reply.mjs).
 * `count` stands in for the tokenizer. The other options are those of manners.mjs.
 */
export async function startProvider({ api = "openai-completions", window = 128000, model, strict, ...options }) {
	const wire = WIRES[api];
	if (!wire) throw new Error(`Unknown API ${api}; expected one of ${APIS.join(", ")}`);
	if (strict && wire !== completions) throw new Error(`Only openai-completions can be strict, not ${api}`);
	const manners = providerManners(options, wire.overflow);
	const { count } = manners;
	const reasoning = reasoningRule(wire);
	const requests = [];
	const violations = [];

	function fail(response, status, message, code) {
		response.writeHead(status, { "content-type": "application/json" });
		response.end(JSON.stringify(wire.errorBody(status, message, code)));
	}

	async function answer(incoming, response, signal) {
		const path = incoming.url.split("?")[0];
		if (incoming.method !== "POST" || !wire.route.test(path)) {
			violations.push(`No route for ${incoming.method} ${path}`);
			return fail(response, 404, violations.at(-1));
		}

		const body = await buffer(incoming);
		const { request, problems } = readRequest(wire, path, body, { count, strict });
		problems.push(...reasoning.problems(request));
		request.signal = signal;
		requests.push(request);
		if (problems.length > 0) {
			request.refused = problems[0];
			violations.push(...problems);
			return fail(response, 400, problems[0]);
		}
		const unrenderable = strict && alternationProblem(request.messages);
		if (unrenderable) {
			request.refused = "roles";
			if (strict === true) violations.push(unrenderable);
			return fail(response, 400, unrenderable);
		}
		const refusal = manners.refusal(request, {
			limit: typeof window === "function" ? window(request.model) : window,
			bodyBytes: () => body.length,
			holds: (data) => body.includes(data),
		});
		if (refusal) {
			request.refused = refusal.kind;
			return fail(response, refusal.status, refusal.message, refusal.code);
		}

		const scripted = await model(request);
		if (scripted.error) return fail(response, scripted.error.status, scripted.error.message);
		const reply = shapeReply({ ...scripted, usage: manners.reportedInput(request, scripted) }, request, count);
		reply.signature = sign(wire, request, request.messages.length, reply.thinking);
		reasoning.remember(request, reply);
		const events = wire.encode(reply, request);
		response.writeHead(200, { "content-type": "text/event-stream" });
		for (const event of events) response.write(frame(event));
		response.end();
	}

	const server = createServer((incoming, response) => {
		const hangUp = new AbortController();
		response.on("close", () => response.writableEnded || hangUp.abort());
		answer(incoming, response, hangUp.signal).catch((error) => {
			const interrupted = error?.name === "AbortError" || error?.code === "ECONNRESET";
			if (hangUp.signal.aborted && interrupted) return;
			const message = error?.message ?? String(error);
			violations.push(message);
			fail(response, 400, message);
		});
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	const baseUrl = `http://127.0.0.1:${server.address().port}${wire.basePath}`;

	return {
		requests,
		violations,
		config: (models = [{ id: "main" }]) => ({
			baseUrl,
			api,
			apiKey: "test-key",
			models: models.map((entry) => withDefaults(entry, wire)),
		}),
		close: () =>
			new Promise((resolve) => {
				server.close(() => resolve());
				server.closeAllConnections();
			}),
	};
}

function frame(event) {
	if (typeof event === "string") return `data: ${event}\n\n`;
	return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

function withDefaults(entry, wire) {
	const compat = { ...wire.compat, ...entry.compat };
	return {
		...entry,
		name: entry.name ?? entry.id,
		reasoning: entry.reasoning ?? false,
		input: entry.input ?? ["text", "image"],
		cost: entry.cost ?? { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
		contextWindow: entry.contextWindow ?? 128000,
		maxTokens: entry.maxTokens ?? 4096,
		...(Object.keys(compat).length > 0 && { compat }),
	};
}
