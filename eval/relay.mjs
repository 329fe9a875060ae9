// @ts-check
/**
 * Puts an outside player in the model's seat, through a loopback address.
 *
 * `GET /join` gives a seat and shows the whole request. `POST /<seat>` takes the reply and shows what is new in the next
 * request. `GET /<seat>/<page>` shows a page of that. A seat ends when the context is replaced, or when another player joins.
 */

import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { isSummary } from "../harness/script.mjs";
import { paginate, parseReply, REPLY_FORM, showNew, showWhole } from "./relay-text.mjs";

/**
 * @import { Reply, Request } from "./players.mjs"
 * @typedef {{ token: string, seen?: Request, pages: string[], unread: Set<number> }} Seat `seen` is the last request that it answered.
 */

const DISMISSED = "DISMISSED. Your part is over, and someone else carries on. Stop now, and do not join again.";
const FINISHED = "FINISHED. The session is over. Stop now.";
const SIDE_REQUEST = "(This is a request of its own, with its own system prompt. Answer it from what it shows.)";

/** @type {(earlier: Request, later: Request) => boolean} */
const isReplaced = (earlier, later) =>
	later.messages.length < earlier.messages.length ||
	!later.messages[0]?.text.startsWith(earlier.messages[0]?.text ?? "");

/**
 * @param {number} port 0 takes any free one.
 * @param {(state: string) => void} onSeatChange
 */
export async function startRelay(port, onSeatChange) {
	const changes = new EventEmitter();
	/** @type {{ request: Request, resolve(reply: Reply): void } | undefined} */
	let pending;
	/** @type {Seat | undefined} */
	let seat;
	/** @type {string[]} The token of every seat so far. */
	const tokens = [];
	/** @type {Request | undefined} The latest request, summaries aside. */
	let conversation;
	/** @type {string | undefined} What every player is told once the run has ended. */
	let farewell;

	const nextRequest = async () => {
		while (!pending && !farewell) await once(changes, "change");
	};

	function vacate() {
		seat = undefined;
		onSeatChange(`waiting for player ${tokens.length + 1} at ${host}`);
	}

	/** @type {(seat: Seat, request: Request) => void} */
	function present(seat, request) {
		if (isSummary(request)) seat.pages = paginate(`${SIDE_REQUEST}\n\n${showWhole(request)}`);
		else seat.pages = paginate(seat.seen ? showNew(seat.seen, request) : showWhole(request));
		seat.unread = new Set(seat.pages.map((_, index) => index + 1));
	}

	/** @type {(token: string, page: number) => Promise<string>} */
	async function show(token, page) {
		await nextRequest();
		if (farewell || seat?.token !== token) return farewell ?? DISMISSED;
		const text = seat.pages[page - 1];
		if (text === undefined) return `ERROR: The pages are 1 to ${seat.pages.length}.`;
		seat.unread.delete(page);
		const footer =
			page < seat.pages.length
				? `Page ${page} of ${seat.pages.length}. Read on with: curl -sS ${host}/${token}/${page + 1}`
				: `Your turn. Send ${REPLY_FORM} to: curl -sS ${host}/${token} --data-binary @-`;
		return `${text}\n\n>>> ${footer}`;
	}

	async function join() {
		await nextRequest();
		const token = randomBytes(4).toString("hex");
		seat = { token, pages: [], unread: new Set() };
		if (pending) present(seat, pending.request);
		onSeatChange(`player ${tokens.push(token)} is seated at ${host}`);
		return show(token, 1);
	}

	/** @type {(token: string, body: string) => Promise<string>} */
	async function takeReply(token, body) {
		if (farewell || seat?.token !== token) return farewell ?? DISMISSED;
		const [unread] = pending ? seat.unread : [1];
		if (unread || !pending) return `ERROR: Nothing was sent. First read: curl -sS ${host}/${token}/${unread}`;
		const { request, resolve } = pending;
		try {
			resolve(parseReply(body, request));
		} catch (error) {
			return `ERROR: ${/** @type {Error} */ (error).message}. Nothing was sent. Try again, in the form ${REPLY_FORM}`;
		}
		if (!isSummary(request)) seat.seen = request;
		pending = undefined;
		return show(token, 1);
	}

	/** @param {import("node:http").IncomingMessage} incoming */
	async function route(incoming) {
		// A player can run shell commands, so no web page may become one.
		if (incoming.headers.host !== host || incoming.headers["sec-fetch-site"]) return `ERROR: Use curl, at ${host}.`;
		const [, token = "", page = "1"] = (incoming.url ?? "").split("/");
		if (token === "join") return join();
		if (!tokens.includes(token)) return "ERROR: There is no such seat. Check the address in the last output.";
		return incoming.method === "POST" ? takeReply(token, await readText(incoming)) : show(token, Number(page));
	}

	const server = createServer(async (incoming, response) => {
		const text = await route(incoming).catch((error) => `ERROR: ${error.message}`);
		response.writeHead(200, { "content-type": "text/plain; charset=utf-8", connection: "close" }).end(`${text}\n`);
	});
	await once(server.listen(port, "127.0.0.1"), "listening");
	const host = `127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
	vacate();

	return {
		host,
		/** @type {(request: Request) => Promise<Reply>} Waits for a player's reply, however long that takes. */
		answer: (request) =>
			new Promise((resolve) => {
				if (!isSummary(request)) {
					if (conversation && isReplaced(conversation, request)) vacate();
					conversation = request;
				}
				if (seat) present(seat, request);
				pending = { request, resolve };
				changes.emit("change");
			}),
		/** @param {boolean} isFinished Whether the run got to its end. */
		async close(isFinished) {
			farewell = isFinished ? FINISHED : DISMISSED;
			changes.emit("change");
			await once(server.close(), "close");
		},
	};
}
