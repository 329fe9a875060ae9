import { once } from "node:events";
import { completeSimple, isContextOverflow } from "@earendil-works/pi-ai/compat";
import { describe, expect, onTestFinished, test } from "vitest";
import { extendsRequest } from "./cache.mjs";
import { APIS, startProvider } from "./server.mjs";

const [COMPLETIONS, RESPONSES, ANTHROPIC, GOOGLE] = APIS;

const text = (value) => ({ type: "text", text: value });
const user = (...content) => ({ role: "user", content, timestamp: 1 });
const image = { type: "image", mimeType: "image/png", data: "aW1hZ2U=" };
const parameters = { type: "object", properties: { format: { type: "string" } }, required: ["format"] };
const look = { name: "look", description: "Looks at a thing.", parameters };
const twoCalls = {
	thinking: "Both are needed.",
	text: "Looking 🔍",
	calls: [
		{ name: "look", args: { format: "a" } },
		{ name: "look", args: { format: "b" } },
	],
};

/** A server, with `ask` to reach it through Pi's client and `post` to send it a body directly. */
async function start(api, options, entry) {
	const server = await startProvider({ api, model: () => ({ text: "ok" }), ...options });
	onTestFinished(() => server.close());
	const { baseUrl, apiKey, models } = server.config([{ id: "main", reasoning: true, ...entry }]);
	const model = { ...models[0], api, baseUrl, provider: "scripted" };
	const path = {
		[COMPLETIONS]: "/chat/completions",
		[RESPONSES]: "/responses",
		[ANTHROPIC]: "/v1/messages",
		[GOOGLE]: "/models/main:streamGenerateContent",
	}[api];
	return {
		...server,
		ask: (messages, extra) =>
			completeSimple(
				model,
				{ systemPrompt: "Be brief.", tools: [look], messages },
				{ apiKey, reasoning: "low", maxRetries: 0, ...extra },
			),
		async post(body) {
			const response = await fetch(baseUrl + path, { method: "POST", body: JSON.stringify(body) });
			return { status: response.status, body: await response.text() };
		},
	};
}

/** Runs a turn with thinking and two calls, then sends the results, one of them with an image. */
async function converse(api, entry) {
	const script = [twoCalls, { thinking: "Enough.", text: "Done." }];
	const server = await start(api, { model: () => script.shift() ?? { text: "ok" } }, entry);
	const history = [user(text("one"), text("two")), user(text("three"))];
	const first = await server.ask(history);
	const calls = first.content.filter((block) => block.type === "toolCall");
	const contents = [
		[text("seen"), text("note")],
		[text("picture"), image],
	];
	const results = calls.map(({ id, name }, index) => ({
		role: "toolResult",
		toolCallId: id,
		toolName: name,
		content: contents[index],
		isError: false,
		timestamp: 1,
	}));
	history.push(first, ...results);
	history.push(await server.ask(history));
	return { server, history, first, script };
}

describe.each(APIS)("%s through Pi's client", (api) => {
	test("carries thinking, parallel calls, an image and a second turn", async () => {
		const { server, history, first } = await converse(api);
		const last = await server.ask([...history, user(text("again"), image)]);

		expect(server.violations).toEqual([]);
		expect(first).toMatchObject({
			stopReason: "toolUse",
			usage: { input: server.requests[0].tokens },
			content: [
				{ thinking: twoCalls.thinking },
				{ text: twoCalls.text },
				...twoCalls.calls.map(({ name, args }) => ({ name, arguments: args })),
			],
		});
		expect(last).toMatchObject({ stopReason: "stop", content: [{ text: "ok" }] });

		const [one, two, three] = server.requests;
		const [a, b] = three.messages[2].calls;
		const picture =
			api === COMPLETIONS
				? [
						{ role: "tool", text: "picture", images: 0, callId: b.id },
						{ role: "user", images: 1 },
					]
				: [{ role: "tool", text: "picture", images: 1, callId: b.id }];
		expect(three).toMatchObject({ model: "main", system: "Be brief.", tools: [look], maxOutput: 4096 });
		expect(three.messages).toMatchObject([
			{ role: "user", text: "onetwo" },
			{ role: "user", text: "three" },
			{ role: "assistant", ...twoCalls },
			{ role: "tool", text: "seen\nnote", callId: a.id },
			...picture,
			{ role: "assistant", text: "Done." },
			{ role: "user", text: "again", images: 1 },
		]);
		expect(two.tokens - one.tokens).toBeGreaterThan(1200);
		expect(extendsRequest(one, two) && extendsRequest(two, three)).toBe(true);
		expect(three.cacheMarks).toEqual(api === ANTHROPIC ? ["tools", "system", 6] : []);
	});

	test("refuses overflow in words Pi recognises, without asking the model", async () => {
		const asked = [];
		const model = (request) => asked.push(request) && { text: "ok" };
		const server = await start(api, { model, window: (id) => (id === "main" ? 500 : 0), count: (s) => s.length });
		expect((await server.ask([user(text("short"))])).stopReason).toBe("stop");
		expect(isContextOverflow(await server.ask([user(text("x".repeat(500)))]))).toBe(true);
		expect(server.requests.map((request) => request.refused)).toEqual([undefined, "overflow"]);
		expect(asked).toHaveLength(1);
		expect(server.violations).toEqual([]);
	});

	test("cuts text and calls at the output limit", async () => {
		const script = [
			{ text: "x".repeat(400) },
			{ text: "abcd", calls: [{ name: "look", args: { format: "y".repeat(400) } }] },
			{ text: "short", cut: true },
		];
		const count = (text) => Math.ceil(text.length / 4);
		const server = await start(api, { model: () => script.shift(), count }, { maxTokens: 20, reasoning: false });
		const ask = () => server.ask([user(text("go"))], { reasoning: undefined });
		expect(await ask()).toMatchObject({ stopReason: "length", content: [text("x".repeat(80))], usage: { output: 20 } });
		const partial = api === GOOGLE ? [] : [{ type: "toolCall", name: "look" }];
		expect(await ask()).toMatchObject({ stopReason: "length", content: [text("abcd"), ...partial] });
		expect(await ask()).toMatchObject({ stopReason: "length", content: [text("short")] });
	});

	test("reports scripted usage and errors, and a script that throws", async () => {
		const script = [{ text: "a", usage: 77 }, { text: "a", usage: null }, { error: { status: 429, message: "Slow" } }];
		const model = () => {
			if (script.length === 0) throw new Error("Script ended");
			return script.shift();
		};
		const server = await start(api, { model });
		const ask = () => server.ask([user(text("go"))]);
		expect((await ask()).usage.input).toBe(77);
		expect(await ask()).toMatchObject({ stopReason: "stop", usage: { totalTokens: 0 } });
		expect((await ask()).errorMessage).toMatch(/429.*Slow|Slow.*429/s);
		expect((await ask()).errorMessage).toContain("Script ended");
		expect(server.violations).toEqual(["Script ended"]);
	});

	test("tells the model when the client hangs up", async () => {
		const client = new AbortController();
		const hungUp = Promise.withResolvers();
		const model = async ({ signal }) => {
			client.abort();
			await once(signal, "abort");
			hungUp.resolve();
			signal.throwIfAborted();
		};
		const server = await start(api, { model });
		expect((await server.ask([user(text("go"))], { signal: client.signal })).stopReason).toBe("aborted");
		await hungUp.promise;
		await server.close();
		expect(server.violations).toEqual([]);
	});
});

describe("mid-conversation changes", () => {
	const extra = { ...look, name: "extra" };
	const update = { role: "system", content: "Be kind.", toolsAdded: [extra], timestamp: 1 };

	test.each([
		[COMPLETIONS, { supportsMidConvoToolAdditions: true }],
		[RESPONSES, { supportsAdditionalTools: true }],
		[RESPONSES, { supportsToolSearch: true }],
		[ANTHROPIC, { supportsMidConvoToolChanges: true }],
		[ANTHROPIC, { supportsMidConvoToolChanges: true, supportsMidConvoEffort: true }],
	])("%s with %j keeps the prefix", async (api, compat) => {
		const { server, history } = await converse(api, { compat: { supportsMidConvoSystemMessages: true, ...compat } });
		await server.ask([...history, update, user(text("again"))]);
		const [, earlier, later] = server.requests;
		const updates = later.messages.filter((message) => message.role === "system");
		expect(server.violations).toEqual([]);
		expect(later).toMatchObject({ system: "Be brief.", tools: [look] });
		expect(updates.at(-1).text).toBe("Be kind.");
		expect(updates.flatMap((message) => message.toolsAdded ?? [])).toEqual([extra]);
		expect(extendsRequest(earlier, later)).toBe(true);
	});

	test("Anthropic accepts a changed prefix when told to drop stale thinking", async () => {
		const { server, history } = await converse(ANTHROPIC, { compat: { supportsMidConvoEffort: true } });
		const reply = await server.ask([...history.slice(1), user(text("again"))]);
		expect(reply.stopReason).toBe("stop");
	});
});

test("Gemini pairs calls by position when they carry no ids", async () => {
	const { server } = await converse(GOOGLE, { compat: { requiresToolCallId: false } });
	const [, , { calls }, ...results] = server.requests[1].messages;
	expect(server.violations).toEqual([]);
	expect(results.map((result) => result.callId)).toEqual(calls.map((call) => call.id));
});

test("extendsRequest notices a changed system prompt, tool or message", () => {
	const earlier = { system: "s", tools: [look], messages: [{ text: "a" }, { text: "b" }], raw: 1 };
	expect(extendsRequest(earlier, { ...earlier, messages: [...earlier.messages, { text: "c" }], raw: 2 })).toBe(true);
	for (const change of [
		{ system: "t" },
		{ tools: [] },
		{ messages: [{ text: "a" }] },
		{ messages: [{ text: "a" }, { text: "c" }] },
	]) {
		expect(extendsRequest(earlier, { ...earlier, ...change })).toBe(false);
	}
});

const set = (target, fields) => Object.assign(target, fields);
const declaration = (body) => body.tools[0].functionDeclarations[0];
const geminiProperty = (schema) => (body) => set(declaration(body).parametersJsonSchema.properties, { p: schema });

// Each case damages the accepted second request of `converse`, whose layout is given above the API's cases.
const BAD_BODIES = {
	// messages: system, user, user, assistant, tool, tool, user (the image)
	[COMPLETIONS]: [
		["a missing result", (b) => b.messages.splice(4, 1), /did not have response messages/],
		["an orphan result", (b) => b.messages.splice(3, 1), /must be a response to/],
		["a doubled result", (b) => b.messages.splice(4, 0, b.messages[4]), /must be a response to/],
		["text between results", (b) => b.messages.splice(5, 0, b.messages[2]), /did not have response messages/],
		["a repeated call id", (b) => b.messages.push(...b.messages.slice(3, 6)), /Duplicate tool call id/],
		[
			"missing reasoning",
			(b) => b.messages.pop() && delete b.messages[3].reasoning_content,
			/Missing `reasoning_content`/,
		],
		["an empty call list", (b) => b.messages.push({ role: "assistant", content: "a", tool_calls: [] }), /empty array/],
		["an image in a result", (b) => set(b.messages[5], { content: b.messages[6].content }), /only allowed/],
		["an unknown role", (b) => set(b.messages[1], { role: "human" }), /Supported values/],
		["empty content", (b) => set(b.messages[1], { content: [] }), /non-empty/],
		["no messages", (b) => set(b, { messages: [] }), /empty array/],
		["a bad tool name", (b) => set(b.tools[0].function, { name: "a.b" }), /pattern/],
		["an array root", (b) => set(b.tools[0].function.parameters, { type: "array" }), /type 'object'/],
		["a lone surrogate", (b) => set(b.messages[4], { content: "\ud83d" }), /surrogate/],
		["a malformed body", (b) => set(b, { messages: null }), /Malformed/],
	],
	// input: developer, user, user, reasoning, message, call, call, output, output
	[RESPONSES]: [
		["a missing result", (b) => b.input.pop(), /No tool output found/],
		["an orphan result", (b) => b.input.splice(6, 1), /No tool call found/],
		["a doubled result", (b) => b.input.push(b.input[8]), /No tool call found/],
		["a result before its call", (b) => b.input.splice(3, 0, b.input.pop()), /No tool call found/],
		["a repeated item", (b) => b.input.push(b.input[4]), /Duplicate item/],
		["reasoning alone", (b) => b.input.splice(4), /required following item/],
		["calls without their reasoning", (b) => b.input.splice(3, 1), /required 'reasoning' item/],
		["a changed prefix", (b) => b.input.splice(1, 1), /could not be verified/],
		["an unknown role", (b) => b.input.push({ role: "human", content: "a" }), /Supported values/],
		["empty content", (b) => b.input.push({ role: "user", content: [] }), /non-empty/],
		["a bad tool name", (b) => set(b.tools[0], { name: "a.b" }), /pattern/],
		["a union root", (b) => set(b.tools[0].parameters, { anyOf: [] }), /type 'object'/],
		["a lone surrogate", (b) => set(b.input[7], { output: "\ud83d" }), /surrogate/],
	],
	// messages: user, user, assistant (thinking, text, call, call), user (result, result)
	[ANTHROPIC]: [
		["a missing result", (b) => b.messages[3].content.pop(), /without `tool_result`/],
		["an orphan result", (b) => b.messages.splice(2, 1), /unexpected `tool_use_id`/],
		["a doubled result", (b) => b.messages[3].content.push(b.messages[3].content[0]), /unexpected `tool_use_id`/],
		["text before results", (b) => b.messages[3].content.unshift(text("a")), /without `tool_result`/],
		["a bad call id", (b) => set(b.messages[2].content[2], { id: "a|b" }), /tool_use.id/],
		["an image in an error", (b) => set(b.messages[3].content[1], { is_error: true }), /must be type `text`/],
		["an empty error", (b) => set(b.messages[3].content[0], { is_error: true, content: "" }), /cannot be empty/],
		["a changed prefix", (b) => b.messages.shift(), /Invalid `signature`/],
		["a changed system prompt", (b) => set(b, { system: "Other." }), /Invalid `signature`/],
		["edited thinking", (b) => set(b.messages[2].content[0], { thinking: "Other." }), /Invalid `signature`/],
		["system before user", (b) => b.messages.push({ role: "system", content: "a" }, b.messages[0]), /must follow/],
		["an unknown role", (b) => b.messages.push({ role: "human", content: "a" }), /Unexpected role/],
		["empty content", (b) => b.messages.push({ role: "user", content: [] }), /non-empty/],
		["a blank block", (b) => b.messages[3].content[1].content.push(text(" ")), /non-whitespace/],
		["five cache marks", (b) => b.messages[0].content.map((block) => set(block, b.system[0])), /Found 5/],
		["no output limit", (b) => set(b, { max_tokens: 0 }), /max_tokens/],
		["a bad tool name", (b) => set(b.tools[0], { name: "a.b" }), /pattern/],
		["a repeated tool", (b) => b.tools.push(b.tools[0]), /must be unique/],
		["an array root", (b) => set(b.tools[0].input_schema, { type: "array" }), /should be 'object'/],
		["a lone surrogate", (b) => b.messages[3].content.push(text("\ud83d")), /surrogate/],
	],
	// contents: user, user, model (thought, text, call, call), user (response, response)
	[GOOGLE]: [
		["a missing result", (b) => b.contents[3].parts.pop(), /number of function response parts/],
		["an orphan result", (b) => b.contents.splice(2, 1), /function response turn comes/],
		["split results", (b) => b.contents.push({ role: "user", parts: [b.contents[3].parts.pop()] }), /number of/],
		["a call that opens the request", (b) => b.contents.splice(0, 2), /function call turn comes/],
		["a changed prefix", (b) => b.contents.shift(), /thought signature/],
		[
			"a missing signature",
			(b) => b.contents.splice(4) && b.contents[2].parts.map((part) => delete part.thoughtSignature),
			/missing a thought_signature/,
		],
		["an unknown role", (b) => set(b.contents[0], { role: "system" }), /valid role/],
		["empty content", (b) => b.contents.push({ role: "user", parts: [] }), /parts must not be empty/],
		["an empty part", (b) => b.contents[0].parts.push({ text: "" }), /text part must not be empty/],
		["a bad tool name", (b) => set(declaration(b), { name: "1a" }), /Invalid function name/],
		["a repeated tool", (b) => b.tools.push(b.tools[0]), /Duplicate function declaration/],
		["an array root", (b) => set(declaration(b).parametersJsonSchema, { type: "array" }), /type object/],
		["a type list", geminiProperty({ type: ["string", "null"] }), /not repeating/],
		...["anyOf", "oneOf", "const", "$ref", "$schema", "format", "exclusiveMinimum"].map((keyword) => [
			`the keyword ${keyword}`,
			geminiProperty({ type: "array", items: { [keyword]: 1 } }),
			`Unknown name "${keyword}"`,
		]),
		["a lone surrogate", (b) => b.contents.push({ role: "user", parts: [{ text: "\ud83d" }] }), /surrogate/],
	],
};

describe.each(APIS)("%s refuses", (api) => {
	test.each(BAD_BODIES[api])("%s", async (_name, damage, expected) => {
		const { server, script } = await converse(api);
		const body = structuredClone(server.requests[1].raw);
		expect((await server.post(body)).status).toBe(200);

		damage(body);
		script.push({ text: "unused" });
		const response = await server.post(body);
		expect(response.status).toBe(400);
		expect(server.violations.join("\n")).toMatch(expected);
		expect(JSON.parse(response.body).error.message).toBe(server.requests.at(-1).refused);
		expect(script).toHaveLength(1);
	});
});
