/** Loads Pi with the change that its argument names, uses everything of ours once, and prints what happened as JSON. */

import { enableCompileCache, registerHooks } from "node:module";
import { CHANGES } from "./changes.mjs";

const { edits } = CHANGES[process.argv[2]];
const unusedEdits = new Set(edits);

enableCompileCache();
registerHooks({
	load(url, context, nextLoad) {
		const loaded = nextLoad(url, context);
		if (!/@earendil-works\/pi-(coding-agent\/dist\/core|agent-core)\/.*\.js$/.test(url)) return loaded;
		let source = String(loaded.source);
		for (const edit of edits) {
			const changed = source.replace(...edit);
			if (changed !== source) unusedEdits.delete(edit);
			source = changed;
		}
		return { ...loaded, source };
	},
});

const { openPi } = await import("../../harness/sdk.mjs");
const { call, emit, isFenced, isSummary, json, roll, text, windowOf, write } = await import("../../harness/script.mjs");

const MASKED = "sk-masked-by-a-filter";
const FORGOTTEN = "sk-forgotten";
const work = [emit(15_000), emit(15_000)];

/** Masks a key, and subscribes as late as it can. */
function redactor(api) {
	const mask = ({ messages }) => ({ messages: JSON.parse(JSON.stringify(messages).replaceAll(MASKED, "[masked]")) });
	let unsubscribe;
	api.on("turn_start", () => {
		unsubscribe?.();
		unsubscribe = api.on("context", mask);
	});
}

/** `/compact`, through the extension API. */
function compactCommand(api) {
	const handler = (_argument, ctx) => new Promise((done) => ctx.compact({ onComplete: done, onError: done }));
	api.registerCommand("compact-now", { handler });
}

/** Saves when it has just been asked to. */
function model(request) {
	if (isSummary(request)) return "A summary.";
	return isFenced({ messages: request.messages.slice(-1) }) ? write("plan.md", "checkpoint text") : "Done.";
}
const pi = await openPi({ window: 128_000, extensions: [redactor, compactCommand], model });
/** The number of the window that the next request is in. */
const nextWindow = async () => windowOf((await pi.prompt("Next.")).at(-1));
const windows = {};

await pi.prompt(`Use ${MASKED}.`);
const firstId = pi.branch().find(({ message }) => message?.role === "user").id;
const start = pi.branch().at(-1).id;
await pi.prompt(`Then ${FORGOTTEN}.`);
// Pi's context edits do not reach a `!` command, so nothing but our own shaping keeps that out.
await pi.session.executeBash(`echo ${FORGOTTEN}`);
for (const role of ["user", "bashExecution"]) {
	await pi.command(`/forget ${pi.branch().findLast(({ message }) => message?.role === role).id}`);
}
const sentBeforeForgetting = pi.requests.length;

await pi.prompt("Work.", emit(5), [write("other.md", "a note"), roll]);
await pi.prompt("Again.", roll);
windows.newContext = await nextWindow();
const opening = pi.request.messages[0].text;
await pi.prompt("Work.", ...work, { calls: [emit(5)], usage: 108_000 });
windows.fence = await nextWindow();
await pi.prompt("Work.", ...work);
await pi.command("/compact-now");
windows.compact = await nextWindow();
await pi.command("/rollover");
windows.rollover = await nextWindow();
const note = json((await pi.prompt("Read.", call("notes_read_file", { path: "other.md" })))[1]).text;
const found = json((await pi.prompt("Search.", call("history_search_contents", { query: "Again." })))[1]).items.length;
const ownRequests = pi.requests.slice();
await pi.session.navigateTree(start, { summarize: true });
await pi.close();

const outcome = {
	unusedEdits: [...unusedEdits].map(([pattern]) => String(pattern)),
	// Pi itself shows its summarisers what the filters hide.
	sentMasked: ownRequests.some((request) => text(request).includes(MASKED)),
	sentForgotten: pi.requests.slice(sentBeforeForgetting).some((request) => text(request).includes(FORGOTTEN)),
	windows,
	quotesTask: opening.includes("Use [masked]."),
	citesTask: opening.includes(firstId),
	note,
	found,
	notices: pi.notices,
	errors: [...pi.errors, ...pi.violations],
};
process.stdout.write(JSON.stringify(outcome), () => process.exit());
