/** The real `pi` command with real pi-subagents, and one script for each agent. */

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../../harness/host.mjs";
import { call, isSummary, scriptedModel, startCli } from "../../harness/pi.mjs";

export const SUBAGENTS = join(ROOT, "node_modules/pi-subagents");
/** With no `tools` line it has no allowlist. */
const HELPER = "---\nname: helper\ndescription: Helps.\nallowNestedSubagents: true\n---\nYou help.\n";

/** Starts a child that plays the script `name`. */
export const launch = (name, args) =>
	call("subagent", { agent: "helper", task: `Play <${name}>.`, async: false, ...args });

/** The address that an agent's last request gives it. */
export const agentOf = (requests) => requests.at(-1).messages[0].text.match(/agent (\/root[\w/]*)/)?.[1];

/** A detached run outlives the Pi that started it. One that is still running has its process id in its status. */
function stopDetached(directory) {
	const files = readdirSync(directory, { recursive: true }).filter((file) => file.endsWith("status.json"));
	for (const { state, pid } of files.map((file) => JSON.parse(readFileSync(join(directory, file))))) {
		try {
			if (pid && ["queued", "running"].includes(state)) process.kill(pid, "SIGKILL");
		} catch (error) {
			if (error.code !== "ESRCH") throw error;
		}
	}
}

/** A parent's work log quotes the tasks that it gave. */
const WORK_LOG_LINE = /^w\d+ item \w+: subagent .*$/gm;

/** Takes the options of `startCli`. `ambient` installs both packages, so that detached children load them too. */
export async function startTeam({ ambient, settings, ...options } = {}) {
	const agents = new Map();
	const team = await startCli({
		entries: ambient ? [] : ["full", SUBAGENTS],
		settings: { packages: ambient ? [ROOT, SUBAGENTS] : [], ...settings },
		model(request) {
			const said = request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
			const name =
				[
					...said
						.join()
						.replace(WORK_LOG_LINE, "")
						.matchAll(/Play <(\w+)>/g),
				].at(-1)?.[1] ?? "root";
			if (isSummary(request)) return `Pi's summary. Play <${name}>.`;
			const { model, requests } = agents.get(name);
			requests.push(request);
			return model(request);
		},
		...options,
	});
	onTestFinished(() => {
		stopDetached(team.directory);
		for (const [name, { model }] of agents) expect(model.steps, `steps that ${name} did not play`).toEqual([]);
	});
	/** Gives an agent its steps, and returns the list that its requests go to. */
	team.play = (name, ...steps) => {
		const agent = { model: scriptedModel(), requests: [] };
		agent.model.steps.push(...steps);
		agents.set(name, agent);
		return agent.requests;
	};
	/** Writes a file below the home directory, and returns its path. */
	team.put = (name, content) => {
		const path = join(team.directory, name);
		mkdirSync(dirname(path), { recursive: true });
		writeFileSync(path, content);
		return path;
	};
	team.taskDir = () => join(team.files()[0].replace(/\.jsonl$/, ""), "pi-rollover");
	team.put("agent/agents/helper.md", HELPER);
	return team;
}
