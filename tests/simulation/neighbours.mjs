/** Other extensions that are slow, or that throw. They change nothing, but move every event in time. */

import { setTimeout as sleep } from "node:timers/promises";
import { dice } from "../../harness/random.mjs";

export const NEIGHBOUR_ERROR = "a neighbour failed";

/** Not `session_compact_failed`: with any listener to it, a second `/compact` throws inside Pi. */
const HOOKS = `session_start session_shutdown session_before_compact session_compact session_before_tree session_tree
	session_before_fork model_select input before_agent_start agent_start turn_start context context_with_system
	before_provider_request after_provider_response message_start message_end tool_execution_start tool_call tool_result
	tool_execution_end turn_end agent_end agent_before_settle agent_settled`.split(/\s+/);
/** The hooks around the end of a run, where timing matters most. */
const SETTLING_HOOKS = ["agent_settled", "agent_settled", "agent_end", "session_before_compact", "session_compact"];
const THROWING_SHARE = 0.3;

/** None for a third of all worlds. */
export function chooseNeighbours(random) {
	return Array.from({ length: random.between(0, 2) }, () => ({
		place: random.pick(["before", "after"]),
		delayMs: random.pick([0, 1, 2, 5]),
		throws: random.chance(0.4),
		hooks: [...new Set([random.pick(SETTLING_HOOKS), random.pick(HOOKS), random.pick(HOOKS)])],
	}));
}

export class Neighbourhood {
	#neighbours;
	#random;
	#sleeping = new Set();
	/** Pi blocks a call for which a `tool_call` handler throws. */
	blockedCalls = 0;

	constructor(neighbours, seed) {
		this.#neighbours = neighbours;
		this.#random = dice(`throws of ${seed}`);
	}

	/** The factories of the neighbours whose handlers run "before" or "after" ours. */
	extensions(place) {
		return this.#neighbours
			.filter((neighbour) => neighbour.place === place)
			.map((neighbour) => (pi) => {
				for (const hook of neighbour.hooks) pi.on(hook, () => this.#handle(hook, neighbour));
			});
	}

	async #handle(hook, { delayMs, throws }) {
		if (delayMs > 0) {
			const delay = sleep(delayMs);
			this.#sleeping.add(delay);
			await delay;
			this.#sleeping.delete(delay);
		}
		if (!throws || !this.#random.chance(THROWING_SHARE)) return;
		if (hook === "tool_call") this.blockedCalls++;
		throw new Error(NEIGHBOUR_ERROR);
	}

	/** Resolves once the event loop has turned with no neighbour asleep. Pi can look idle while one is. */
	async quiet() {
		do {
			await Promise.all(this.#sleeping);
			await new Promise(setImmediate);
		} while (this.#sleeping.size > 0);
	}
}
