/** A forgotten item is in no later request, by any route. */

import { describe, expect, test } from "vitest";
import { call, emit, isSummary, PIXEL, roll, search, startPi, text, write } from "../../harness/pi.mjs";
import { startPair } from "../teams/agents.mjs";
import { idOf } from "./items.mjs";

const KEY = "sk-live-4f9a77c1e2";
const leaks = (requests) =>
	requests.flatMap(({ messages }) => messages.map((message) => JSON.stringify(message))).filter((m) => m.includes(KEY));

/** Each way in which a key gets into a session, and the role of the entry that then holds it. */
const SOURCES = {
	"a message": { role: "user", add: (pi) => pi.prompt(`Deploy with token ${KEY} please.`, "Deployed.") },
	"a reply": { role: "assistant", add: (pi) => pi.prompt("Which?", `The token ${KEY} it is.`) },
	"a call": { role: "assistant", add: (pi) => pi.prompt("Run.", call("bash", { command: `: token ${KEY}` }), "Ran.") },
	"a file that was written": {
		role: "assistant",
		add: (pi) => pi.prompt("Run.", call("write", { path: "token", content: KEY }), "Ran."),
	},
	"a result": {
		role: "toolResult",
		add: (pi) => pi.prompt("Run.", call("bash", { command: "echo token sk-live-4f9a7$((3 + 4))c1e2" }), "Ran."),
	},
	"a pin": { add: (pi) => pi.command(`/pin Use token ${KEY}.`) },
};

/** Has the model try every lookup, and then opens a window in each way. */
async function tryEveryRoute(pi, id) {
	const lookups = [
		search("token"),
		search("tokens deploying"),
		call("history_list_items"),
		call("history_list_items", { tool_namespace: "history" }),
		call("history_list_items", { tool_name: "bash" }),
		call("history_read_item", { window_id: "w1", item_id: id }),
	];
	for (const [index, opening] of pi.rollovers().entries()) {
		lookups.push(call("history_read_item", { window_id: `w${index + 2}`, item_id: opening.id }));
	}
	await pi.prompt("Look.", lookups, "Looked.");
	await pi.command("/rollover --now");
	await pi.prompt("Go on.", [write("plan.md", "saved"), roll], "Went on.");
}

describe.each(Object.entries(SOURCES))("%s", (_name, { role, add }) => {
	test.each(["the open window", "the opening", "an older window"])(
		"is gone from %s, after a reopen and in a fork",
		async (where) => {
			const pi = await startPi({ api: "anthropic-messages" });
			await pi.prompt("Goal.", "Fine.");
			await add(pi);
			const id = idOf(pi, KEY, role);
			if (where !== "the open window") await pi.command("/rollover --now");
			if (where === "an older window") await pi.prompt("More.", emit(5), roll, "Done.");
			else expect(leaks(await pi.prompt("More.", "Done."))).not.toEqual([]);

			expect(await pi.command(`/forget ${id}`)).toContain(
				`The session file still holds it, and so do /export and /share: ${pi.file}`,
			);
			const from = pi.requests.length;
			await pi.prompt("Next.", "Next done.");
			const leaf = pi.branch().at(-1).id;
			await pi.reopen();
			await tryEveryRoute(pi, id);
			await pi.runtime.fork(leaf, { position: "at" });
			await tryEveryRoute(pi, id);
			expect(leaks(pi.requests.slice(from))).toEqual([]);
			for (const command of ["/history", "/history token", "/windows", "/windows w1", "/opening", "/pin"]) {
				expect(await pi.command(command), command).not.toContain(KEY);
			}
		},
	);
});

test("what the model had looked up goes with the item", async () => {
	const pi = await startPi();
	await pi.prompt(`Deploy with token ${KEY}.`, roll, "Deployed.");
	const id = idOf(pi, KEY);
	await pi.prompt("Look.", [search("token"), call("history_read_item", { window_id: "w1", item_id: id })], "Looked.");
	expect(await pi.command(`/forget ${id}`)).toContain("Also forgot 2 items in which");
	const from = pi.requests.length;
	await tryEveryRoute(pi, id);
	expect(leaks(pi.requests.slice(from))).toEqual([]);
});

test("an opening that the model had read goes with the item that it repeats", async () => {
	const pi = await startPi();
	await pi.prompt(`Deploy with token ${KEY}.`, roll, "Deployed.");
	await pi.prompt("Look.", call("history_read_item", { window_id: "w2", item_id: pi.rollovers()[0].id }), "Looked.");
	await pi.command(`/forget ${idOf(pi, KEY)}`);
	expect(leaks(await pi.prompt("Next.", "Done."))).toEqual([]);
});

test("a shell command of the person's, which Pi cannot edit, is forgotten too", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", "Fine.");
	await pi.session.executeBash(`echo token ${KEY}`);
	const { id } = pi.branch().at(-1);
	await pi.command(`/forget ${id}`);
	const from = pi.requests.length;
	await tryEveryRoute(pi, id);
	expect(leaks(pi.requests.slice(from))).toEqual([]);
});

test.each([0, 1, 2])("the path of a forgotten call leaves the list of files, %i windows later", async (windows) => {
	const pi = await startPi();
	await pi.prompt(
		"Run.",
		call("write", { path: KEY, content: "x" }),
		...Array(windows).fill([write("a", "b"), roll]),
		"Ran.",
	);
	const id = idOf(pi, KEY, "assistant");
	for (const item of [id, idOf(pi, KEY, "toolResult")]) await pi.command(`/forget ${item}`);
	const from = pi.requests.length;
	await pi.prompt("Next.", "Done.");
	await pi.reopen();
	await tryEveryRoute(pi, id);
	await pi.reopen();
	await tryEveryRoute(pi, id);
	expect(leaks(pi.requests.slice(from))).toEqual([]);
});

test("a message's images go with it", async () => {
	const pi = await startPi();
	await pi.prompt({ text: "See this.", images: [PIXEL] }, roll, "Seen.");
	await pi.command(`/forget ${idOf(pi, "See this.")}`);
	await pi.prompt("Next.", "Done.");
	expect(pi.request.messages.filter((message) => message.images)).toEqual([]);
});

test("it holds from the next request of a run that is under way", async () => {
	const pi = await startPi({ api: "openai-completions" });
	const forgetting = async () => {
		await pi.session.prompt(`/forget ${idOf(pi, KEY)}`);
		return emit(5);
	};
	const requests = await pi.prompt(`Deploy with token ${KEY}.`, forgetting, emit(5), "Done.");
	expect(leaks(requests.slice(1))).toEqual([]);
});

test.each([
	["a session file", {}],
	["a journal", { session: "memory" }],
])("a teammate that reads %s loses it too", async (_kind, options) => {
	const [root, child] = await startPair(options);
	await child.prompt(`Deploy with token ${KEY}.`, roll, "Deployed.");
	const id = idOf(child, KEY);
	const agent_name = "child";
	expect((await root.call("history_search_contents", { agent_name, query: "token" })).items).toHaveLength(1);
	await child.command(`/forget ${id}`);
	const answers = [
		await root.call("history_search_contents", { agent_name, query: "token" }),
		await root.call("history_search_contents", { agent_name, query: "tokens deploying" }),
		await root.call("history_list_items", { agent_name }),
		await root.call("history_read_item", { agent_name, window_id: "w1", item_id: id }),
		await root.call("history_read_item", { agent_name, window_id: "w2", item_id: child.rollovers()[0].id }),
	];
	expect(JSON.stringify(answers)).not.toContain(KEY);
});

test("without us, an item of the open window is sent neither to the model nor to Pi's summariser", async () => {
	const pi = await startPi();
	await pi.prompt(`Deploy with token ${KEY}.`, call("bash", { command: `: ${KEY}` }), "Deployed.");
	for (const role of ["user", "assistant"]) await pi.command(`/forget ${idOf(pi, KEY, role)}`);
	const bare = await startPi({ entries: [], session: pi.file, api: "openai-completions", model: () => "Fine." });
	await bare.prompt("More.", emit(30_000), "Done.");
	await bare.prompt("More.", "Done.");
	await bare.session.compact();
	expect(bare.requests.some(isSummary)).toBe(true);
	expect(leaks(bare.requests)).toEqual([]);
});

test("it warns that the stored opening holds the item, and after a rollover Pi alone has nothing of it", async () => {
	const pi = await startPi();
	await pi.prompt(`Deploy with token ${KEY}.`, roll, "Deployed.");
	expect(await pi.command(`/forget ${idOf(pi, KEY)}`)).toContain("/rollover ends that");
	await pi.command("/rollover --now");
	const bare = await startPi({ entries: [], session: pi.file });
	expect(leaks(await bare.prompt("More.", "Done."))).toEqual([]);
});

test("it names the notes and the items that repeat it, and an old version of a note can be forgotten", async () => {
	const pi = await startPi();
	await pi.prompt(
		`Deploy with token ${KEY}.`,
		[write("keys.md", `token=${KEY}`)],
		write("plan.md", "x"),
		`Used ${KEY}.`,
	);
	const answer = await pi.command(`/forget ${idOf(pi, KEY)}`);
	expect(answer).toContain("The note keys.md repeats some of it. /notes keys.md");
	expect(answer).not.toContain("plan.md");
	const reply = idOf(pi, "Used ");
	expect(answer).toContain(`${reply} (model)`);
	await pi.command(`/forget ${reply}`);

	const { id } = pi.branch().find((entry) => entry.data?.path === "keys.md");
	await pi.prompt("Drop it.", write("keys.md", "none"), "Dropped.");
	expect(await pi.command("/history token=")).toContain(`${id} old note`);
	await pi.command(`/forget ${id}`);
	const from = pi.requests.length;
	await tryEveryRoute(pi, id);
	expect(leaks(pi.requests.slice(from))).toEqual([]);
});

test("an old version of a note leaves the opening that shows it", async () => {
	const pi = await startPi();
	await pi.prompt("Goal.", [write("keys.md", `token=${KEY}`), roll], "Saved.");
	await pi.prompt("Look.", call("history_read_item", { window_id: "w2", item_id: pi.rollovers()[0].id }), "Looked.");
	expect(leaks(await pi.prompt("Drop it.", write("keys.md", "none"), "Dropped."))).not.toEqual([]);
	const { id } = pi.branch().find((entry) => entry.data?.path === "keys.md");
	await pi.prompt(`Is it ${KEY}?`, "Yes.");
	expect(await pi.command(`/forget ${idOf(pi, "Is it ")}`)).toContain(`still has some of it in ${id} (old note).`);
	await pi.command(`/forget ${id}`);
	const from = pi.requests.length;
	await pi.prompt("Next.", "Done.");
	await pi.reopen();
	await tryEveryRoute(pi, id);
	await tryEveryRoute(pi, id);
	expect(leaks(pi.requests.slice(from))).toEqual([]);
});

describe.each([
	["a session file", {}],
	["no session file", { session: "memory" }],
])("with %s, it holds one message back", (_kind, options) => {
	test.each([
		["after /tree", (pi, id) => pi.session.navigateTree(id)],
		["in a fork", (pi, id) => pi.runtime.fork(id, { position: "at" })],
	])("%s", async (_name, goTo) => {
		const pi = await startPi(options);
		await pi.prompt(`Deploy with token ${KEY}.`, "Deployed.");
		await pi.prompt(`Deploy with token ${KEY}.`, roll, "Again.");
		const id = idOf(pi, KEY);
		const before = pi.branch().at(-1).id;
		await pi.command(`/forget ${id}`);
		const from = pi.requests.length;
		await goTo(pi, before);
		await pi.prompt("Next.", "Done.");
		await tryEveryRoute(pi, id);
		expect(text(pi.requests[from])).toContain("Again.");
		expect(leaks(pi.requests.slice(from))).toEqual([]);
	});
});

test("the copies that it names are all that the next request has, in the opening and after it", async () => {
	const pi = await startPi();
	await pi.prompt(`Deploy with token ${KEY}.`, call("bash", { command: `: ${KEY}` }), `Used ${KEY}.`);
	await pi.command("/rollover --now");
	await pi.prompt("Which?", `It was ${KEY}.`);
	const answer = await pi.command(`/forget ${idOf(pi, KEY)}`);
	const named = [...answer.matchAll(/(\w+) \(model\)/g)].map(([, id]) => id);
	expect(named).toHaveLength(3);
	for (const id of named) await pi.command(`/forget ${id}`);
	expect(leaks(await pi.prompt("Next.", "Done."))).toEqual([]);
});
