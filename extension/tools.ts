/** Registers the core's tools with Pi. Whatever goes wrong in one, a panic too, is that call's error and no more. */

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { SessionBridge } from "./bridge.ts";
import type { Declaration } from "./generated/core.ts";
import { toolRenderers } from "./ui/rows.ts";

const failure = (error: unknown): string => JSON.stringify({ error: (error as Error).message });

/** All fifteen are registered, so that an allowlist can name any. Registering again replaces them. */
export function registerTools(bridge: SessionBridge, declarations = bridge.call("declarations", null)): void {
	for (const { name, description, parameters, sequential, sets } of declarations) {
		const tool: ToolDefinition = {
			name,
			label: name,
			description,
			parameters,
			defaultActive: sets.some((set) => bridge.sets.includes(set)),
			executionMode: sequential ? "sequential" : "parallel",
			// A script's calls leave no results on the branch, from which the core learns of saves, loops and echoes.
			exposure: "model-only",
			prepareArguments(input) {
				try {
					return bridge.call("tidy", { name, id: "", input: input ?? null });
				} catch (error) {
					throw new Error(failure(error));
				}
			},
			async execute(id, input, signal, _onUpdate, ctx) {
				try {
					bridge.enter(ctx);
					const { text, images, isError, terminate } = await bridge.ask("tool", { name, id, input }, signal);
					const imageBlocks = images.map((image) => ({ type: "image" as const, ...image }));
					return { content: [{ type: "text", text }, ...imageBlocks], details: undefined, isError, terminate };
				} catch (error) {
					throw new Error(failure(error));
				}
			},
			...toolRenderers(bridge, name),
		};
		bridge.pi.registerTool(tool);
	}
}

/** The read tools state their page size, which is a setting, and settings cannot be read while extensions load. */
export function updateDescriptions(bridge: SessionBridge): void {
	const ours = bridge.pi.getAllTools().filter((tool) => tool.exposure === "model-only");
	const isOutdated = ({ name, description }: Declaration): boolean =>
		ours.some((tool) => tool.name === name && tool.description !== description);
	registerTools(bridge, bridge.call("declarations", null).filter(isOutdated));
}
