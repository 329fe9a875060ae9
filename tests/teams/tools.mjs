/** Calls that reach across agents, and a look at what is left on disk. */

import { globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../harness/script.mjs";

export const status = call("get_context_remaining");
export const read = (path) => call("notes_read_file", { path });
export const append = (path, text) => call("notes_append_to_file", { path, text });

export const filesHolding = (directory, text) =>
	readdirSync(directory, { recursive: true, withFileTypes: true })
		.filter((entry) => entry.isFile())
		.map((entry) => join(entry.parentPath, entry.name))
		.filter((file) => readFileSync(file).includes(text));

/** The task directories of the roots that have no session file, in the temporary directory of a `pi` command. */
export const temporaryTasks = (cli) => globSync(join(cli.directory, "pi-rollover-tasks*/*"));

/** Runs a session's tool with no model turn around it, so that writers contend far harder than agents do. */
export async function run(pi, name, args) {
	const tool = pi.session.agent.state.tools.find((tool) => tool.name === name);
	const { content, isError } = await tool.execute("call", args);
	if (isError) throw new Error(content[0].text);
	return JSON.parse(content[0].text);
}
