/** What a `context` handler keeps from the model does not come back through an opening or a control message. */

import { hash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
	call,
	emit,
	expectCacheHolds,
	filler,
	imageCount,
	PIXEL,
	roll,
	search,
	startPi,
	text,
	windowOf,
	write,
} from "../../harness/pi.mjs";
import { COMPACTS_ANYTHING, LOAD_ORDERS, occurrences, sent } from "./neighbours.mjs";

function pem(seed) {
	const line = (_, index) => `MIIEvQ${hash("sha256", `${seed}:${index}`, "base64")}`;
	return ["-----BEGIN KEY-----", ...Array.from({ length: 40 }, line), "-----END KEY-----"].join("\n");
}

const KEY = "sk-live-4f9a8b7c6d5e";
const PEM = pem("key");
/** Any part of either secret. */
const SECRET = /sk-live|MIIEvQ/;
const MASK = "[masked]";

const mask = (text) => text.replace(/sk-live-\w{12}|-----BEGIN KEY-----.*?-----END KEY-----/gs, MASK);
const masked = (value) =>
	JSON.parse(JSON.stringify(value), (_key, part) => (typeof part === "string" ? mask(part) : part));
/** A redactor that knows only `content`, as most do. */
const maskedContent = (message) => ("content" in message ? { content: masked(message.content) } : {});

const filter =
	(change, hook = "context") =>
	(api) =>
		api.on(hook, ({ messages }) => change(messages));
const eachMessage = (change, hook) => filter((messages) => ({ messages: messages.flatMap(change) }), hook);

const copying = eachMessage((message) => ({ ...message, ...maskedContent(message) }));
const PI_FIELDS =
	"role content timestamp toolCallId toolName isError customType summary api provider model usage stopReason";
const withPiFields = (message) =>
	Object.fromEntries(Object.entries(message).filter(([key]) => PI_FIELDS.split(" ").includes(key)));

const REDACTORS = [
	[
		"mutates in place",
		filter((messages) => {
			for (const message of messages) Object.assign(message, maskedContent(message));
		}),
	],
	["copies", copying],
	["rebuilds", eachMessage((message) => ({ ...withPiFields(message), ...maskedContent(message) }))],
	[
		"handles context_with_system",
		eachMessage((message) => ({ ...message, ...maskedContent(message) }), "context_with_system"),
	],
];

const show = (text) => call("emit", { text });
const rollNow = (pi) => pi.command("/rollover --now");

/** Each puts a secret where the next opening carries it, and rolls over. */
const PLACES = {
	async "a user message"(pi) {
		await pi.prompt(`Deploy with ${KEY} today.`, roll, "Deployed.");
	},
	async "a pin"(pi) {
		await pi.command(`/pin Deploy with ${KEY}.`);
		await pi.prompt("Deploy.", roll, "Deployed.");
	},
	async "an attachment"(pi) {
		await pi.prompt(`<file name="/app/.env">\nTOKEN=${KEY}\n</file>\nCheck this file.`, roll, "Checked.");
	},
	async "another extension's message"(pi) {
		await pi.session.sendCustomMessage({ customType: "vault", content: `The token is ${KEY}.`, display: true });
		await pi.prompt("Deploy.", roll, "Deployed.");
	},
	async "the work log"(pi) {
		await pi.prompt(
			"Deploy.",
			call("bash", { command: `true --token ${KEY}` }),
			emit(5),
			[write("plan.md", "Half."), roll],
			"Deployed.",
		);
	},
	async "the arguments of recent work"(pi) {
		await pi.prompt(
			"Deploy.",
			call("write", { path: ".env", content: `TOKEN=${KEY}` }),
			call("bash", { command: `echo ${KEY} | wc -c` }),
			"Deployed.",
		);
		await rollNow(pi);
	},
	async "the results of recent work"(pi) {
		await pi.prompt("Deploy.", show(`TOKEN=${KEY}`), "Deployed.");
		await rollNow(pi);
	},
	async "a result that was not seen"(pi) {
		await pi.prompt("Deploy.", [show(`TOKEN=${KEY}`), write("plan.md", "Half."), roll], "Deployed.");
	},
	async "the last reply"(pi) {
		await pi.prompt("Which token?", `It is ${KEY}. Shall I use it?`);
		await rollNow(pi);
	},
	async "a note"(pi) {
		await pi.prompt("Deploy.", [write("plan.md", `Use ${KEY}.`), roll], "Deployed.");
	},
	async "the instructions of /rollover"(pi) {
		await pi.prompt("Deploy.", "Deployed.");
		await pi.command(`/rollover --now Remember ${KEY}.`);
	},
	async "many lines of a user message"(pi) {
		await pi.prompt(`Sign with\n${PEM}\nplease.`, roll, "Signed.");
	},
	async "many lines of a note"(pi) {
		await pi.prompt("Sign.", [write("plan.md", `Sign with\n${PEM}`), roll], "Signed.");
	},
};

/** A text whose start, wherever it is cut off, most likely ends inside a key. */
const keysThenFiller = (keys, tokens) => `${PEM}\n`.repeat(keys) + filler(tokens);

/** As those, but the opening may keep only a part of the secret, which the redactor would not know by itself. */
const CUT_PLACES = {
	async "a long result"(pi) {
		await pi.prompt("Sign.", show(keysThenFiller(5, 6000)), "Signed.");
		await rollNow(pi);
	},
	async "a long user message"(pi) {
		await pi.prompt(`Sign with these.\n${keysThenFiller(14, 7000)}`, "Signed.");
		await pi.prompt("Next.", roll, "Done.");
		await pi.setModel("small");
	},
	async "a long note"(pi) {
		await pi.prompt("Sign.", [write("plan.md", keysThenFiller(10, 5000)), roll], "Signed.");
		await pi.setModel("small");
	},
	async "a long command in the work log"(pi) {
		await pi.prompt(
			"Sign.",
			call("bash", { command: `true '${PEM}'` }),
			emit(5),
			[write("plan.md", "Half."), roll],
			"Signed.",
		);
	},
	async "a batch that is shortened to fit"(pi) {
		const calls = [..."abcdef"].map((name) => {
			const keys = [..."12345678"].map((number) => `${pem(name + number)}\n`);
			writeFileSync(join(pi.cwd, name), keys.join("") + filler(7000));
			return call("bash", { command: `cat ${name}` });
		});
		await pi.prompt("Sign.", calls, write("plan.md", "Half."), "Signed.");
	},
};

async function play(place, options) {
	const pi = await startPi({ window: 64_000, models: [{ id: "small", contextWindow: 20_000 }], ...options });
	await place(pi);
	await pi.prompt("Go on.", "Went on.");
	expect(windowOf(pi.request)).toBe(2);
	return pi;
}

function expectNoSecret(pi) {
	for (const [index, request] of pi.requests.entries()) {
		expect(sent(request).match(new RegExp(`.*(${SECRET.source}).*`))?.[0], `request ${index + 1}`).toBeUndefined();
	}
}

/** Plays every place in one session, and returns how often `word` stands in the opening that follows each. */
async function playAll(pi, word) {
	const counts = {};
	for (const [name, place] of Object.entries(PLACES)) {
		await place(pi);
		await pi.prompt("Go on.", "Went on.");
		counts[name] = pi.request.messages[0].text.split(word).length - 1;
	}
	return counts;
}

/** The secrets in each opening with no filter, counted once for all redactors. */
let unfiltered;

test.each(Object.entries(PLACES))("with no filter, the opening carries %s", async (_name, place) => {
	const pi = await play(place);
	expect(sent(pi.request)).toMatch(SECRET);
});

test.each(Object.entries(CUT_PLACES))("with no filter, the opening carries a part of %s", async (_name, place) => {
	const pi = await play(place);
	expect(sent(pi.request)).toMatch(SECRET);
	expect(sent(pi.request)).toMatch(/^.*(MIIEvQ|lorem).*…|^\[?…/m);
});

describe.each(LOAD_ORDERS)("loaded %s", (_order, load) => {
	test.each(REDACTORS)("a redactor that %s masks every place, and the cached prefix holds", async (_how, redactor) => {
		const pi = await startPi(load(redactor));
		const masks = await playAll(pi, MASK);
		expectNoSecret(pi);
		unfiltered ??= await playAll(await startPi(), /sk-live|-----BEGIN/);
		expect(masks).toEqual(unfiltered);
		expectCacheHolds(pi.requests);
	});

	test.each(Object.entries(CUT_PLACES))("a secret of many lines stays hidden in %s", async (_name, place) => {
		expectNoSecret(await play(place, load(copying)));
	});

	test("a secret of many lines stays hidden in results that are shortened before the first request", async () => {
		async function place(pi) {
			await pi.prompt("Sign.", show(keysThenFiller(5, 6000)), show(keysThenFiller(5, 6000)), "Signed.");
			await pi.reopen();
			await pi.setModel("small");
			await pi.prompt("/rollover", write("plan.md", "Half."));
			expect(pi.branch().map(({ type }) => type)).toContain("context_edit");
		}
		expectNoSecret(await play(place, load(copying)));
	});

	test("a text that was cut to fit does not grow when a redactor changes it", async () => {
		async function place(pi) {
			await pi.prompt("Sign.", [write("plan.md", `${KEY}\n${filler(25_000)}`), roll], "Signed.");
			await pi.setModel("small");
		}
		const plain = await play(place);
		const redacted = await play(place, load(copying));
		expect(plain.request.tokens).toBeLessThan(20_000);
		expect(redacted.request.tokens).toBeLessThan(plain.request.tokens * 1.1);
	});

	test("a filter that drops messages holds for every place, and the other messages stay", async () => {
		function withoutSecrets(messages) {
			const isSecret = (message) => SECRET.test(JSON.stringify(message.content ?? ""));
			const turnOf = (message) =>
				messages.find(({ content }) => content?.some?.(({ id }) => id && id === message.toolCallId)) ?? message;
			const dropped = new Set(messages.filter(isSecret).map(turnOf));
			return { messages: messages.filter((message) => !dropped.has(turnOf(message))) };
		}
		const pi = await startPi(load(filter(withoutSecrets)));
		await pi.prompt("Keep this.", "Kept.");
		const kept = await playAll(pi, "Keep this.");
		expectNoSecret(pi);
		expect(Object.values(kept)).not.toContain(0);
	});

	test("a redactor holds in control messages, our tools' results, later windows and a reopened session", async () => {
		const pi = await startPi(load(copying));
		await pi.prompt(`Deploy with ${KEY}.`, "Deployed.");
		await pi.command(`/rollover Remember ${KEY}.`, write("plan.md", `Use ${KEY}.`));
		expect(text(pi.request)).toContain(`Remember ${MASK}`);
		await pi.prompt(
			"Look it up.",
			[search("Deploy with"), call("notes_read_file", { path: "plan.md" })],
			roll,
			"Found.",
		);
		await pi.reopen();
		await pi.prompt("Go on.", "Went on.");
		expectNoSecret(pi);
		expect(text(pi.request)).toContain(`Deploy with ${MASK}.`);
	});

	test("a redactor holds for the names of files and notes", async () => {
		const pi = await startPi(load(copying));
		await pi.prompt(
			"Deploy.",
			call("write", { path: `${KEY}.txt`, content: "a" }),
			[write(`${KEY}.md`, "Half."), roll],
			"Deployed.",
		);
		expectNoSecret(pi);
	});

	test("a redactor holds beside a neighbour that writes the summaries", async () => {
		const summariser = (api) =>
			api.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
				compaction: { summary: "Their summary.", firstKeptEntryId, tokensBefore },
			}));
		const pi = await startPi({ settings: COMPACTS_ANYTHING, ...load(copying, summariser) });
		await pi.prompt(`Deploy with ${KEY}.`, emit(5), [write("plan.md", `Use ${KEY}.`), roll], emit(5), "Deployed.");
		expectNoSecret(pi);
		expect(text(pi.request)).toContain("Their summary.");
	});

	test("a redactor holds for a shell command of the user's", async () => {
		const pi = await startPi(load(eachMessage(masked)));
		await pi.session.executeBash(`echo ${KEY}`);
		await pi.prompt("Deploy.", "Deployed.");
		await rollNow(pi);
		await pi.prompt("Go on.", "Went on.");
		expectNoSecret(pi);
	});

	test("an image that is filtered out stays out, and returns when the filter lets it", async () => {
		let isOn = true;
		const withoutImages = (message) =>
			isOn && Array.isArray(message.content)
				? { ...message, content: message.content.filter(({ type }) => type !== "image") }
				: message;
		const pi = await startPi(load(eachMessage(withoutImages)));
		await pi.prompt({ text: "Match this picture.", images: [PIXEL] }, roll, "Matched.");
		expect(imageCount(pi.request)).toBe(0);
		isOn = false;
		await pi.prompt("Go on.", "Went on.");
		expect(imageCount(pi.request)).toBe(1);
	});

	test("a filter that changes nothing leaves the requests as they are without it", async () => {
		async function requests(options) {
			const pi = await startPi(options);
			await pi.prompt("Deploy.", show("Some output."), "Deployed.");
			await rollNow(pi);
			await pi.prompt("Go on.", "Went on.");
			return text(pi.request).replace(/\b[0-9a-f]{6,8}\b/g, "id");
		}
		expect(await requests(load(eachMessage(withPiFields)))).toBe(await requests());
	});

	test("a filter that makes new messages with new times neither leaks nor repeats the opening", async () => {
		const restamped = (message) => ({ ...withPiFields(message), ...maskedContent(message), timestamp: Date.now() });
		const pi = await startPi(load(eachMessage(restamped)));
		await pi.prompt(`Deploy with ${KEY}.`, show("Some output."), [write("plan.md", "Half."), roll], "Deployed.");
		expectNoSecret(pi);
		expect(occurrences(text(pi.request), "Deploy with")).toBe(1);
		expect(occurrences(text(pi.request), "[Context window w2")).toBe(1);
		expect(text(pi.request)).toMatch(/in progress\]\nDeploy with/);
	});

	test("what a handler adds to the last user message is sent once, and the note keeps its text", async () => {
		function remind(messages) {
			const last = messages.findLast(({ role }) => role === "user");
			last.content = [...last.content, { type: "text", text: "Be brief." }];
		}
		const pi = await startPi(load(filter(remind)));
		await pi.prompt("Deploy.", [write("plan.md", "Half."), roll], "Deployed.");
		expect(occurrences(text(pi.request), "Be brief.")).toBe(1);
		expect(text(pi.request)).toMatch(/>\nHalf\.\n<\/note/);
	});

	test("a message that a handler adds is sent once", async () => {
		const added = { role: "user", content: "Today is Monday.", timestamp: 0 };
		const pi = await startPi(load(filter((messages) => ({ messages: [added, ...messages] }))));
		await pi.prompt("Deploy.", [write("plan.md", "Half."), roll], "Deployed.");
		expect(occurrences(text(pi.request), "Today is Monday.")).toBe(1);
		expect(text(pi.request)).toContain("Half.");
	});
});
