/** The real `pi` command, in a home of its own, against a loopback provider. It needs no test runner. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { CLI, ENTRIES } from "./host.mjs";
import { mannerOptions } from "./providers/manners.mjs";
import { startProvider } from "./providers/server.mjs";
import { scriptedModel } from "./script.mjs";

/** Takes `entries`, `api`, `window`, `realWindow`, `main`, `settings`, `model` and the provider's manners, as `openPi` does. */
export async function openCli({
	entries = ["full"],
	api,
	window = 200_000,
	realWindow,
	main,
	settings,
	model: fallback,
	...options
} = {}) {
	const directory = realpathSync(mkdtempSync(join(tmpdir(), "pi-rollover-test-")));
	const [cwd, agentDir, sessions] = ["work", "agent", "sessions"].map((name) => join(directory, name));
	for (const path of [cwd, agentDir, sessions]) mkdirSync(path);
	const model = scriptedModel(fallback);
	const server = await startProvider({ api, window: realWindow ?? window, model, ...mannerOptions(options) });
	const providers = { scripted: server.config([{ id: "main", contextWindow: window, ...main }]) };
	writeFileSync(join(agentDir, "models.json"), JSON.stringify({ providers }));
	const defaults = { defaultProvider: "scripted", defaultModel: "main", quietStartup: true, retry: { enabled: false } };
	writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ ...defaults, ...settings }));
	// No key of the person who runs the tests gets through, so no real provider can be reached.
	const env = {
		PATH: process.env.PATH,
		HOME: directory,
		TMPDIR: directory,
		PI_CODING_AGENT_DIR: agentDir,
		PI_OFFLINE: "1",
	};
	const children = [];

	const cli = {
		directory,
		cwd,
		agentDir,
		sessions,
		env,
		model,
		requests: server.requests,
		violations: server.violations,
		/** The command line, from the Node binary on. */
		argv: (...args) => [
			process.execPath,
			CLI,
			"--session-dir",
			sessions,
			...entries.flatMap((entry) => ["-e", ENTRIES[entry] ?? entry]),
			...args,
		],
		spawn(args, options) {
			const [command, ...rest] = cli.argv(...args);
			children.push(spawn(command, rest, { cwd, env, ...options }));
			return children.at(-1);
		},
		/** Runs Pi to its end, playing the steps. */
		async run(args, ...steps) {
			model.steps.push(...steps);
			const child = cli.spawn(args, { stdio: ["ignore", "pipe", "pipe"] });
			const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
			return { stdout, stderr, code };
		},
		/** Starts Pi in RPC mode. `send` resolves to a command's response, `next` to the next event of a type. */
		rpc(...args) {
			const child = cli.spawn(["--mode", "rpc", ...args]);
			const events = [];
			const waiting = new Map();
			let [pending, sent] = ["", 0];
			child.stdout.setEncoding("utf8").on("data", (chunk) => {
				const lines = (pending + chunk).split("\n");
				pending = lines.pop();
				for (const event of lines.map((line) => JSON.parse(line))) {
					events.push(event);
					waiting.get(event.type === "response" ? event.id : event.type)?.(event);
				}
			});
			const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
			const send = (command) => {
				child.stdin.write(`${JSON.stringify({ id: `#${++sent}`, ...command })}\n`);
				return next(`#${sent}`);
			};
			const prompt = (message, ...steps) => {
				model.steps.push(...steps);
				return Promise.all([next("agent_settled"), send({ type: "prompt", message })]);
			};
			return { child, events, next, send, prompt };
		},
		files: () =>
			readdirSync(sessions)
				.filter((name) => name.endsWith(".jsonl"))
				.map((name) => join(sessions, name)),
		entries: (file = cli.files()[0]) =>
			readFileSync(file, "utf8")
				.trim()
				.split("\n")
				.map((line) => JSON.parse(line)),
		async close() {
			const running = children.filter((child) => child.exitCode === null && child.signalCode === null);
			await Promise.all(running.map((child) => child.kill("SIGKILL") && once(child, "exit")));
			await server.close();
			rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
		},
	};
	return cli;
}
