/** What a scenario imports. Every Pi that it starts is closed afterwards, and must have gone by the rules. */

import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openCli } from "./cli.mjs";
import { ROOT } from "./host.mjs";
import { extendsRequest } from "./providers/cache.mjs";
import { windowOf } from "./script.mjs";
import { openPi } from "./sdk.mjs";

export * from "./script.mjs";

/** Takes the options of `openPi`. A scenario that expects an extension error takes it out of `pi.errors`. */
export async function startPi(options) {
	const pi = await openPi(options);
	onTestFinished(async () => {
		await pi.close();
		expect(pi.violations, "rules of the provider, and failures of the script").toEqual([]);
		expect(pi.errors, "extension errors").toEqual([]);
		expect(pi.model.steps, "steps that no request asked for").toEqual([]);
	});
	return pi;
}

/** Node and jiti keep compiled code under TMPDIR, which is fresh for each Pi. Compiling would take most of its time. */
function shareCompiledCode(temporaryFolder) {
	for (const name of ["jiti", "node-compile-cache"]) {
		const cache = join(ROOT, "node_modules/.cache/tests", name);
		mkdirSync(cache, { recursive: true });
		symlinkSync(cache, join(temporaryFolder, name), "junction");
	}
}

/** Takes the options of `openCli`. */
export async function startCli(options) {
	const cli = await openCli(options);
	shareCompiledCode(cli.env.TMPDIR);
	onTestFinished(async () => {
		await cli.close();
		expect(cli.violations, "rules of the provider, and failures of the script").toEqual([]);
		expect(cli.model.steps, "steps that no request asked for").toEqual([]);
	});
	return cli;
}

/** A 128k window, behind a provider that refuses what a real one would. */
export const start128k = (options) => startPi({ api: "openai-completions", window: 128_000, ...options });

export const startSimple = (options) => startPi({ entries: ["simple"], ...options });

/** Within a window, each request extends the one before it; and the prompt and tools never change. */
export function expectCacheHolds(requests) {
	expect(requests.length).toBeGreaterThan(1);
	for (const [index, later] of requests.slice(1).entries()) {
		const earlier = requests[index];
		const prefix = windowOf(earlier) === windowOf(later) ? earlier : { ...earlier, messages: [] };
		if (!extendsRequest(prefix, later)) {
			const cut = ({ system, tools, messages }) => ({
				system,
				tools,
				messages: messages.slice(0, prefix.messages.length),
			});
			expect(cut(later), `request ${index + 1}`).toEqual(cut(prefix));
		}
	}
}
