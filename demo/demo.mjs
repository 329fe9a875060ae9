/** `npm run demo`: the real `pi -p`, with its real tools, finishes a task across three windows. Only the model is scripted. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { openCli } from "../harness/cli.mjs";
import { call, json, note, results, roll, windowOf } from "../harness/script.mjs";

const TASK = "Find out from server.log why the service is down, and fix config.json. Do not change the timeout.";
const port = 8000 + Math.floor(Math.random() * 1000);

const cli = await openCli({ entries: ["simple"], window: 64_000 });
const log = Array.from({ length: 900 }, (_, line) => `INFO request ${line} served in ${10 + (line % 80)} ms`);
log.splice(450, 0, `ERROR connection refused: the database has moved to port ${port}`);
writeFileSync(join(cli.cwd, "server.log"), log.join("\n"));
writeFileSync(join(cli.cwd, "config.json"), '{ "dbPort": 5432, "timeout": 30 }\n');

// The port is random and is in no note, so the script can only get it from history.
const steps = [
	call("read", { path: "server.log" }),
	[note("Cause: the database moved to another port (see server.log). Next: read config.json."), roll],
	[call("read", { path: "config.json" }), call("bash", { command: "grep INFO server.log | tail -n 600" })],
	[note("Cause: the database moved. config.json has dbPort 5432. Next: get the new port from history, edit."), roll],
	call("notes_read"),
	call("history_search", { query: "moved to port" }),
	(request) => {
		const [{ window_id, item_id, regions }] = json(request).items;
		return call("history_read", { window_id, item_id, offset_chars: regions[0].matches[0].start, limit_chars: 18 });
	},
	(request) =>
		call("edit", { path: "config.json", edits: [{ oldText: "5432", newText: json(request).text.match(/\d+/)[0] }] }),
	"The database had moved to another port. config.json now points there; the timeout is unchanged.",
];

const short = (text) => (text.length > 100 ? `${text.slice(0, 99)}…` : text).replaceAll("\n", " ");
const dim = (text) => styleText("dim", text);

/** Prints what a request brings to the model, and what the model does about it. */
const narrated = (step) => (request) => {
	const before = cli.requests.at(-2);
	if (!before || windowOf(before) !== windowOf(request)) {
		const freed = before ? `, down from ${before.tokens}: ${before.tokens - request.tokens} tokens freed` : "";
		console.log(styleText("bold", `\nWindow w${windowOf(request)} opens at ${request.tokens} tokens${freed}`));
		for (const { text } of request.messages) console.log(text.trimEnd().replace(/^/gm, dim("  │ ")));
	}
	for (const { text } of results(request)) console.log(dim(`    ← ${short(text)}`));
	const reply = typeof step === "function" ? step(request) : step;
	if (typeof reply !== "string")
		for (const { name, args } of [reply].flat()) console.log(`  → ${short(`${name} ${JSON.stringify(args)}`)}`);
	return reply;
};

try {
	console.log(
		"Real Pi and real tools. The model is scripted, so no API key is needed; it counts four characters as a token.",
	);
	const { stdout, stderr, code } = await cli.run(["-p", TASK], ...steps.map(narrated));
	const config = readFileSync(join(cli.cwd, "config.json"), "utf8");
	if (code !== 0 || JSON.parse(config).dbPort !== port)
		throw new Error(`The demo failed.\n${stderr}${cli.violations.join("\n")}`);
	console.log(`\n${styleText("bold", "Pi printed:")} ${stdout}${styleText("bold", "config.json:")} ${config}`);
	console.log(`${cli.requests.length} model calls in ${windowOf(cli.requests.at(-1))} windows, from one prompt.`);
} finally {
	await cli.close();
}
