/** What the scenarios beside other extensions share. */

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { piAlone, ROOT } from "../../harness/host.mjs";
import { startCli, startPi } from "../../harness/pi.mjs";
import { temporaryDirectory } from "../../harness/sdk.mjs";

/** The options of `startPi` that load a neighbour on either side of us. */
export const LOAD_ORDERS = [
	["before us", (...factories) => ({ earlierExtensions: factories })],
	["after us", (...factories) => ({ extensions: factories })],
];

/** The entries for the control, and for the same scenario with us. */
export const HOSTS = [...piAlone([]), ["with us", ["full"]]];

export const installed = (name) => join(ROOT, "node_modules", name);
export const example = (name) =>
	join(process.env.PI_UNDER_TEST ?? ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions", name);

/** All that a request's messages say, the arguments of calls included. */
export const sent = (request) =>
	request.messages.flatMap(({ text, calls }) => [text, ...calls.map(({ args }) => JSON.stringify(args))]).join("\n");

export const occurrences = (text, part) => text.split(part).length - 1;

/** Checks that a client was told of each of these compactions once, and that none was cancelled. */
export function expectClientEvents(events, ...reasons) {
	expect(events.filter(({ type }) => type.startsWith("compaction_"))).toMatchObject(
		reasons.flatMap((reason) => [
			{ type: "compaction_start", reason },
			{ type: "compaction_end", reason, aborted: false, result: { summary: expect.any(String) } },
		]),
	);
}

function writeConfig(agentDir, config = {}) {
	for (const [name, content] of Object.entries(config)) {
		const path = join(agentDir, name);
		mkdirSync(dirname(path), { recursive: true });
		writeFileSync(path, JSON.stringify(content));
	}
}

/** Takes the options of `startCli`, and `config`: JSON files to put in Pi's own folder, by their path there. */
export async function startCommand({ config, ...options }) {
	const cli = await startCli(options);
	writeConfig(cli.agentDir, config);
	return cli;
}

/**
 * A Pi for a real neighbour: with a home of its own, and enough of a screen to draw on.
 * Takes the options of `startPi`, `config` as above, the `dialogs` that the person answers, and Pi's `mode`.
 */
export async function startBeside({ config, dialogs, mode = "rpc", ...options }) {
	const directory = temporaryDirectory();
	const agentDir = join(directory, "agent");
	vi.stubEnv("HOME", directory);
	vi.stubEnv("XDG_CONFIG_HOME", directory);
	vi.stubEnv("PI_CODING_AGENT_DIR", agentDir);
	onTestFinished(() => {
		vi.unstubAllEnvs();
		rmSync(directory, { recursive: true, force: true });
	});
	writeConfig(agentDir, config);
	const pi = await startPi({ ...options, directory, bind: false });
	const plain = (...args) => args.at(-1);
	const uiContext = {
		notify: (text) => pi.notices.push(text),
		setStatus() {},
		setWidget() {},
		theme: { fg: plain, strikethrough: plain },
		...dialogs,
	};
	const bind = () => pi.session.bindExtensions({ uiContext, mode, onError: ({ error }) => pi.errors.push(error) });
	await bind();
	const { reopen } = pi;
	return Object.assign(pi, { reopen: () => reopen().then(bind) });
}

/** Ends the window when Pi is idle, with no checkpoint: by a rollover, or by a summary where Pi is alone. */
export async function endWindow(pi) {
	if (pi.session.extensionRunner.getCommand("rollover")) {
		await pi.command("/rollover --now");
	} else {
		pi.model.fallback = "Pi's summary.";
		await pi.session.compact();
		pi.model.fallback = undefined;
	}
}

/** The settings under which Pi finds even a short session large enough to compact. */
export const COMPACTS_ANYTHING = { compaction: { keepRecentTokens: 1 } };
