/** Session files to measure on: generated, or a recorded one repeated up to a size. */

import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../harness/host.mjs";

export const MB = 1e6;
/** About what a window of 200,000 tokens holds at its fence. */
export const WINDOW_BYTES = 700_000;
const EPOCH = Date.UTC(2025, 0, 1);

const blocks = (text) => [{ type: "text", text }];
export const user = (text) => ({ role: "user", content: blocks(text) });
const answer = (text) => ({ role: "assistant", content: blocks(text), stopReason: "stop" });

/** The text of a message, with the arguments of its calls. */
export function textOf({ content = [] }) {
	if (typeof content === "string") return content;
	return content.map((block) => block.text ?? Object.values(block.arguments ?? {}).join("\n")).join("\n");
}

/** The messages of a session file, each with its line number. */
export function readMessages(file) {
	const lines = readFileSync(file, "utf8").split("\n");
	const entries = lines.map((line, index) => ({ line: index + 1, message: line && JSON.parse(line).message }));
	return entries.filter(({ message }) => ["user", "assistant", "toolResult"].includes(message?.role));
}

/** Real code and prose, from the installed Pi. */
function corpus(folder, extension) {
	const root = join(ROOT, "node_modules/@earendil-works/pi-coding-agent", folder);
	const files = readdirSync(root, { recursive: true }).filter((file) => file.endsWith(extension));
	return files.sort().flatMap((file) => readFileSync(join(root, file), "utf8").split("\n"));
}

/** Requests, each with its turns and its answer. `calls` and `resultBytes` are means. */
function* generate({ calls, resultBytes }) {
	let seed = 1;
	const random = () => {
		seed = (seed * 48271) % 2147483647;
		return seed / 2147483647;
	};
	const around = (mean) => Math.ceil(-mean * Math.log(random()));
	const hash = () => Math.floor(random() * 2 ** 48).toString(16);
	const [code, prose] = [corpus("dist/core", ".js"), corpus("docs", ".md")];
	/** Consecutive lines. Fresh hashes among them make the vocabulary grow with the session. */
	const passage = (lines, bytes) => {
		let text = "";
		for (let at = Math.floor(random() * lines.length); text.length < bytes; at++)
			text += `${lines[at % lines.length]}${at % 16 === 0 ? ` ${hash()}` : ""}\n`;
		return text.slice(0, bytes);
	};
	for (;;) {
		const request = [user(`Next: ${passage(prose, around(200))}`)];
		for (let left = Math.round(2 * calls * random()); left > 0; left--) {
			const call = { type: "toolCall", id: hash(), name: "read", arguments: { path: `src/${hash()}.ts` } };
			const content = blocks(passage(code, around(resultBytes)));
			request.push(
				{ role: "assistant", content: [...blocks(passage(prose, around(200))), call], stopReason: "toolUse" },
				{ role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: false },
			);
		}
		yield [...request, answer(passage(prose, around(500)))];
	}
}

function* tile(file) {
	const messages = readMessages(file).map(({ message }) => message);
	const starts = messages.flatMap((message, index) => (message.role === "user" ? index : []));
	if (starts.length === 0) throw new Error(`${file} has no user message.`);
	for (;;) for (const [index, start] of starts.entries()) yield messages.slice(start, starts[index + 1]);
}

/** `stored: false` is a session with no file. `windows: false` never compacts, on a model that takes it all. */
export const SHAPES = {
	coding: { requests: () => generate({ calls: 8, resultBytes: 3000 }) },
	memory: { requests: () => generate({ calls: 8, resultBytes: 3000 }), stored: false },
	chat: { requests: () => generate({ calls: 0 }) },
	huge: { requests: () => generate({ calls: 1, resultBytes: MB }) },
	flat: { requests: () => generate({ calls: 8, resultBytes: 3000 }), windows: false },
};

export const shapeOf = (name) => SHAPES[name] ?? { requests: () => tile(name) };

/** Appends entries to one branch. */
export class SessionWriter {
	bytes = 0;
	/** The size of the current window. */
	windowBytes = 0;
	#count = 0;

	constructor(file) {
		this.file = file;
		this.leaf = null;
		const header = { type: "session", version: 3, id: crypto.randomUUID(), timestamp: new Date(EPOCH), cwd: tmpdir() };
		writeFileSync(file, `${JSON.stringify(header)}\n`);
	}

	#line(fields) {
		const id = (0x10000000 + ++this.#count).toString(16);
		const entry = { id, parentId: this.leaf, timestamp: new Date(EPOCH + this.#count * 1000), ...fields(id) };
		const line = `${JSON.stringify({ type: entry.type, ...entry })}\n`;
		this.leaf = id;
		this.bytes += Buffer.byteLength(line);
		this.windowBytes += Buffer.byteLength(line);
		return line;
	}

	/** Returns the ids. Usage is rewritten to fit the window that a response now stands in. */
	add(messages) {
		const ids = [];
		const lines = messages.map((message) => {
			const [input, cost] = [this.windowBytes >> 2, { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 }];
			const usage = { input, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: input, cost };
			const response = message.role === "assistant" && { api: "faux", provider: "scripted", model: "main", usage };
			const timestamp = EPOCH + this.#count * 1000;
			const line = this.#line(() => ({ type: "message", message: { ...message, ...response, timestamp } }));
			ids.push(this.leaf);
			return line;
		});
		appendFileSync(this.file, lines.join(""));
		return ids;
	}

	/** A compaction that retains nothing. */
	compact() {
		const summary = `Summary ${this.#count}`;
		const line = this.#line((id) => ({ type: "compaction", summary, firstKeptEntryId: id, tokensBefore: 0 }));
		appendFileSync(this.file, line);
		this.windowBytes = 0;
	}
}
