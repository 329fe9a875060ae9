/** Errors that last for a time. The clock is the sum of the waits that Pi announces, so a slow machine changes nothing. */

import { TOO_MANY_TOKENS } from "../../harness/script.mjs";

/** Pi's back-off, which waits 1, 2 and 4 milliseconds. */
export const BACK_OFF = { maxRetries: 3, baseDelayMs: 1, provider: { maxRetries: 0 } };
export const WHOLE_BACK_OFF = 7;

export const PASSING_OUTAGES = {
	"a rate limit that Pi takes for an overflow": TOO_MANY_TOKENS,
	"a rate limit": { error: { status: 429, message: "Rate limit reached for requests." } },
	"an overload": { error: { status: 529, message: "Overloaded" } },
};
export const OUTAGES = {
	...PASSING_OUTAGES,
	"an empty balance": { error: { status: 400, message: "Your credit balance is too low." } },
};

export class Outages {
	#met = new Set();
	#current;
	#timeLeft = 0;

	constructor(session) {
		session.subscribe((event) => {
			if (["auto_retry_start", "summarization_retry_scheduled"].includes(event.type)) this.#timeLeft -= event.delayMs;
		});
	}

	get count() {
		return this.#met.size;
	}

	/** The error that a request gets, if any. `outage` is `{ kind, lasts }`, and begins the first time that it is given. */
	errorFor(outage) {
		if (this.#timeLeft > 0) return this.#current;
		if (!outage || this.#met.has(outage)) return undefined;
		this.#met.add(outage);
		this.#timeLeft = outage.lasts;
		this.#current = OUTAGES[outage.kind];
		return this.#current;
	}

	/** Whether a run that ended with `errorMessage` was ended by an outage. The person then waits until it is over. */
	outlast(errorMessage) {
		this.#timeLeft = 0;
		return Object.values(OUTAGES).some(({ error }) => errorMessage?.includes(error.message));
	}
}
