/** Another extension's context edit holds in history, and in an opening that was made before it. */

import { describe, expect, test } from "vitest";
import { IS_OLDEST_PI } from "../../harness/host.mjs";
import { call, imageCount, PIXEL, roll, start128k, startPi, text, write } from "../../harness/pi.mjs";
import { startPair } from "../teams/agents.mjs";
import { sent } from "./neighbours.mjs";

const SECRET = "zanzibar";
const EDITS = [
	["replaced", { content: [{ type: "text", text: "The password is withheld." }] }],
	["removed", null],
];

/** Edits the first message that holds the secret and has this role, and returns its id. */
function edit(pi, role, replacement) {
	const { id } = pi.branch().find(({ message }) => message?.role === role && JSON.stringify(message).includes(SECRET));
	pi.session.sessionManager.appendContextEdit(id, replacement);
	pi.session.refreshContext();
	return id;
}

/** What each history tool gives, with no query that holds the secret. */
async function lookUp(pi, item_id, agent_name) {
	const answers = {
		literal: await pi.call("history_search_contents", { query: "The password is", agent_name }),
		ranked: await pi.call("history_search_contents", { query: "passwords vaults", agent_name }),
		list: await pi.call("history_list_items", { window_id: "w1", agent_name }),
		read: await pi.call("history_read_item", { window_id: "w1", item_id, agent_name }),
	};
	return Object.keys(answers).filter((tool) => JSON.stringify(answers[tool]).includes(SECRET));
}

const TOLD = `The password is ${SECRET}, for the vault.`;
const ALL_TOOLS = ["literal", "ranked", "list", "read"];
const firstMessageId = (pi) => pi.branch().find(({ message }) => message?.role === "user").id;

describe.each(EDITS)("a message that is %s", (_how, replacement) => {
	test("is so in searches, lists and reads, also after a reopen", async () => {
		const pi = await startPi();
		await pi.prompt(TOLD, roll, "Noted.");
		expect(await lookUp(pi, firstMessageId(pi))).toEqual(ALL_TOOLS);
		const id = edit(pi, "user", replacement);
		expect(await lookUp(pi, id)).toEqual([]);
		await pi.reopen();
		expect(await lookUp(pi, id)).toEqual([]);
	});

	test.each([
		["a session file", {}],
		["a journal", { session: "memory" }],
	])("is so for a teammate who reads %s", async (_kind, options) => {
		const [root, child] = await startPair(options);
		await child.prompt(TOLD, roll, "Noted.");
		expect(await lookUp(root, firstMessageId(child), "child")).toEqual(ALL_TOOLS);
		const id = edit(child, "user", replacement);
		await child.prompt("Go on.", "Went on.");
		expect(await lookUp(root, id, "child")).toEqual([]);
	});

	test.each([
		["a user message", "user", [TOLD, "Noted."]],
		["a result", "toolResult", ["Look.", call("bash", { command: "echo rabiznaz | rev" }), "Seen."]],
		["a call", "assistant", ["Look.", call("bash", { command: `true ${SECRET}` }), "Seen."]],
		[
			"the path of a call",
			"assistant",
			["Look.", call("bash", { command: "date > $(echo rabiznaz | rev)" }), call("read", { path: SECRET }), "Seen."],
		],
		["the last reply", "assistant", ["Which?", TOLD]],
	])("is so in an opening already made, in a reopened one and in the next: %s", async (_what, role, prompt) => {
		const pi = await startPi();
		await pi.prompt("Keep this.", "Kept.");
		await pi.prompt(...prompt);
		await pi.command("/rollover --now");
		await pi.prompt("Go on.", "Went on.");
		expect(sent(pi.request)).toContain(SECRET);

		edit(pi, role, replacement);
		const requests = await pi.prompt("Go on.", "Went on.");
		await pi.reopen();
		requests.push(...(await pi.prompt("Go on.", [write("plan.md", "Half."), roll], "Went on.")));
		for (const request of requests) {
			expect(sent(request)).not.toContain(SECRET);
			expect(text(request)).toContain("Keep this.");
		}
	});

	// The oldest Pi itself ignores context edits when it summarises a branch.
	test.skipIf(IS_OLDEST_PI)("is so in Pi's summary of a branch whose opening was made before", async () => {
		const pi = await startPi();
		await pi.prompt("Goal.", "Fine.");
		const start = pi.branch().at(-1).id;
		await pi.prompt(TOLD, roll, "Noted.");
		edit(pi, "user", replacement);
		pi.model.steps.push("A summary.");
		await pi.session.navigateTree(start, { summarize: true });
		expect(sent(pi.request)).toContain("Noted.");
		expect(sent(pi.request)).not.toContain(SECRET);
	});

	test("before the rollover is not brought back by a filter that changes its original", async () => {
		const filter = (api) =>
			api.on("context", ({ messages }) => ({
				messages: JSON.parse(JSON.stringify(messages).replaceAll("password", "word")),
			}));
		const pi = await startPi({ extensions: [filter] });
		await pi.prompt(TOLD, "Noted.");
		edit(pi, "user", replacement);
		const requests = await pi.prompt("Go on.", roll, "Went on.");
		await pi.reopen();
		requests.push(...(await pi.prompt("More.", "Done.")));
		for (const request of requests) {
			expect(sent(request)).not.toContain(SECRET);
			expect(sent(request)).not.toContain("password");
		}
	});

	test("loses its image in an opening already made", async () => {
		const pi = await startPi();
		await pi.prompt({ text: TOLD, images: [PIXEL] }, roll, "Noted.");
		expect(imageCount(pi.request)).toBe(1);
		edit(pi, "user", replacement);
		await pi.prompt("Go on.", "Went on.");
		expect(imageCount(pi.request)).toBe(0);
	});

	test("at the end of the turn that rolls over is so in the new window", async () => {
		const editor = (api) =>
			api.on("turn_end", ({ entries, toolResults }) => {
				if (toolResults.length === 0) return undefined;
				return { entries: [...entries, { type: "context_edit", targetId: firstMessageId(pi), replacement }] };
			});
		const pi = await startPi({ extensions: [editor] });
		await pi.prompt(TOLD, roll, "Noted.");
		expect(sent(pi.request)).not.toContain(SECRET);
	});
});

test("an edit at the end of a turn is not undone by our excerpt of the same result", async () => {
	const editor = (api) =>
		api.on("turn_end", ({ entries, toolResults }, ctx) => {
			if (!JSON.stringify(toolResults).includes(SECRET)) return undefined;
			const replacement = { content: [{ type: "text", text: "Withheld." }] };
			return { entries: [...entries, { type: "context_edit", targetId: ctx.sessionManager.getLeafId(), replacement }] };
		});
	const pi = await start128k({ earlierExtensions: [editor] });
	const large = {
		calls: [call("bash", { command: "echo rabiznaz | rev; seq 1 1900 | sed s/$/_0123456789/" })],
		usage: 118_000,
	};
	const requests = await pi.prompt("Look.", large, write("plan.md", "Half."), "Seen.");
	expect(sent(requests[1])).toContain("Withheld.");
	for (const request of requests) expect(sent(request)).not.toContain(SECRET);
});
