/** Another extension keeps a run going with custom messages, which the model answers in text. */

import { describe, expect, test } from "vitest";
import { filler, startPi, windowOf } from "../../harness/pi.mjs";
import { obedient, refusals, SETS, SIDES, unseenSteps, windowsWithoutCheckpoint } from "./task.mjs";

const NOTICES = 30;

describe.each(["followUp", "steer"])("thirty notices, each queued as a %s", (deliverAs) => {
	/** Queues the next notice whenever the model replies in text. */
	function notifier(api) {
		let sent = 0;
		api.on("message_end", ({ message }) => {
			if (message.stopReason !== "stop" || sent === NOTICES) return;
			const notice = { customType: "build", content: filler(3000, `step-${++sent}`), display: true };
			api.sendMessage(notice, { deliverAs });
		});
	}

	async function watch(entries) {
		const model = obedient(() => "Noted.");
		const pi = await startPi({ api: "openai-completions", window: 64_000, entries, extensions: [notifier], model });
		await pi.prompt("Watch the build.");
		return pi;
	}

	test.each(SIDES)("all reach the model with %s, and no request is refused", async (_side, entries) => {
		const pi = await watch(entries);
		expect(refusals(pi.requests)).toEqual([]);
		expect(unseenSteps(pi.requests, NOTICES)).toEqual([]);
	});

	test.each(SETS)("meet the fence (%s)", async (set) => {
		const pi = await watch([set]);
		expect(windowOf(pi.request)).toBeGreaterThan(1);
		expect(windowsWithoutCheckpoint(pi.requests)).toEqual([]);
	});
});
