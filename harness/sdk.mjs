/** A real Pi in this process, through its SDK, with a scripted model. It needs no test runner. */

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dense } from "./dense.mjs";
import { startFaux } from "./faux.mjs";
import { ENTRIES, loadSdk } from "./host.mjs";
import { PIXEL, POISONED_IMAGE, screenshot } from "./images.mjs";
import { mannerOptions } from "./providers/manners.mjs";
import { startProvider } from "./providers/server.mjs";
import { call, filler, results, scriptedModel } from "./script.mjs";

process.env.PI_OFFLINE = "1";
export const sdk = await loadSdk();

function emittedText({ text, kind, characters, tokens, tag }) {
	if (text !== undefined) return text;
	return kind ? dense(kind, characters, tag) : filler(tokens, tag);
}

function emittedImages({ image, imageBytes, tag }) {
	if (image === "poisoned") return [POISONED_IMAGE];
	if (imageBytes !== undefined) return [screenshot(tag, imageBytes)];
	return image ? [PIXEL] : [];
}

const emitTool = {
	name: "emit",
	label: "emit",
	description: "Returns text.",
	parameters: { type: "object", properties: { tokens: { type: "number" }, tag: { type: "string" } } },
	async execute(_id, args) {
		return { content: [{ type: "text", text: emittedText(args) }, ...emittedImages(args)] };
	},
};

/** Pi loads factories after paths. This moves the last `count` extensions to the front. */
const withLastFirst = (count) => (loaded) => {
	const split = loaded.extensions.length - count;
	return { ...loaded, extensions: [...loaded.extensions.slice(split), ...loaded.extensions.slice(0, split)] };
};

export const temporaryDirectory = () => realpathSync(mkdtempSync(join(tmpdir(), "pi-rollover-test-")));

/**
 * `entries`: which of ours to load, by name or path. `extensions`: more, as factories.
 * `earlierExtensions`: more again, whose handlers run before ours.
 * `api`: talk to a loopback server of that API rather than the faux provider.
 * `serve`: a stand-in for `startFaux`.
 * `window`: what the model `main` declares; `realWindow`: what its provider accepts; `models`: more models.
 * `model`: what answers when no step is queued. `session`: "memory", entries to hold there, or a file to open.
 * `directory`: share another Pi's, which is then not removed. `bind: false`: a host that fires no `session_start`.
 * How the provider counts and what it refuses: see providers/manners.mjs.
 */
export async function openPi(options = {}) {
	const { entries = ["full"], extensions = [], window = 200_000, settings = {}, api, bind = true } = options;
	const directory = options.directory ?? temporaryDirectory();
	const [cwd, agentDir, sessions] = ["work", "agent", "sessions"].map((name) => join(directory, name));
	for (const path of [cwd, agentDir]) mkdirSync(path, { recursive: true });
	const retry = { enabled: false, provider: { maxRetries: 0 } };
	writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ retry, ...settings }));

	const model = scriptedModel(options.model);
	const main = { id: "main", contextWindow: window, maxTokens: 4096, input: ["text", "image"], ...options.main };
	const models = [main, ...(options.models ?? [])];
	const limit = (id) => (id === "main" && options.realWindow) || models.find((other) => other.id === id).contextWindow;
	const serve = options.serve ?? startFaux;
	const provider = { window: limit, model, ...mannerOptions(options) };
	const server = api ? await startProvider({ api, ...provider }) : serve({ models, ...provider });
	const modelRuntime = await sdk.ModelRuntime.create({ authPath: join(agentDir, "auth.json"), modelsPath: null });
	if (api) modelRuntime.registerProvider("scripted", server.config(models));
	else modelRuntime.registerNativeProvider(server.provider);
	await modelRuntime.setRuntimeApiKey("scripted", "key");

	const pi = {
		directory,
		cwd,
		model,
		requests: server.requests,
		violations: server.violations,
		/** What the person was told, and the errors that Pi caught in extensions. */
		notices: [],
		errors: [],
		events: [],
		get session() {
			return pi.runtime.session;
		},
		get file() {
			return pi.session.sessionFile;
		},
		get request() {
			return pi.requests.at(-1);
		},
		branch: () => pi.session.sessionManager.getBranch(),
		rollovers: () => pi.branch().filter((entry) => entry.type === "compaction"),
		answer: () => pi.session.getLastAssistantText(),
		/** Sends a message, plays the steps, and returns the requests that it led to. */
		async prompt(message, ...steps) {
			const before = pi.requests.length;
			model.steps.push(...steps);
			await (typeof message === "string" ? pi.session.prompt(message) : pi.session.prompt(message.text, message));
			await pi.session.waitForIdle();
			return pi.requests.slice(before);
		},
		/** Has the model make one call, and returns the JSON that it gets back. */
		async call(name, args) {
			const requests = await pi.prompt("go on", call(name, args), "ok");
			return JSON.parse(results(requests[1])[0].text);
		},
		/** Runs a slash command, and returns what it told the person. */
		async command(line, ...steps) {
			const before = pi.notices.length;
			await pi.prompt(line, ...steps);
			return pi.notices.slice(before).join("\n");
		},
		setModel: (id) => pi.session.setModel(modelRuntime.getModel("scripted", id)),
		async reopen(file = pi.file) {
			await pi.runtime.dispose();
			await open(sdk.SessionManager.open(file, sessions));
		},
		async close() {
			await pi.runtime.dispose();
			await server.close();
			if (!options.directory) rmSync(directory, { recursive: true, force: true });
		},
	};

	async function createRuntime({ cwd, sessionManager, sessionStartEvent }) {
		const additionalExtensionPaths = entries.map((entry) => ENTRIES[entry] ?? entry);
		const { earlierExtensions = [] } = options;
		const resourceLoaderOptions = {
			additionalExtensionPaths,
			extensionFactories: [...extensions, ...earlierExtensions],
			extensionsOverride: withLastFirst(earlierExtensions.length),
			...options.loader,
		};
		const services = await sdk.createAgentSessionServices({ cwd, agentDir, modelRuntime, resourceLoaderOptions });
		pi.errors.push(...services.resourceLoader.getExtensions().errors.map(({ error }) => error));
		const created = await sdk.createAgentSessionFromServices({
			services,
			sessionManager,
			sessionStartEvent,
			model: pi.runtime?.session.model ?? modelRuntime.getModel("scripted", "main"),
			tools: options.tools,
			customTools: options.customTools ?? [emitTool],
		});
		return { ...created, services, diagnostics: services.diagnostics };
	}

	async function attach(session) {
		session.subscribe((event) => event.type.startsWith("compaction_") && pi.events.push(event));
		const ui = {
			notify: (text) => pi.notices.push(text),
			setStatus: (_key, text) => Object.assign(pi, { status: text }),
		};
		if (bind)
			await session.bindExtensions({ uiContext: ui, mode: "rpc", onError: ({ error }) => pi.errors.push(error) });
	}

	async function open(sessionManager) {
		pi.runtime = await sdk.createAgentSessionRuntime(createRuntime, { cwd, agentDir, sessionManager });
		pi.runtime.setRebindSession(attach);
		await attach(pi.session);
	}

	if (options.session === "memory") await open(sdk.SessionManager.inMemory(cwd));
	else if (Array.isArray(options.session)) await open(sdk.SessionManager.inMemory(cwd, undefined, options.session));
	else
		await open(
			options.session
				? sdk.SessionManager.open(options.session, sessions, cwd)
				: sdk.SessionManager.create(cwd, sessions),
		);
	return pi;
}
