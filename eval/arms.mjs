// @ts-check
/** The setups that are compared. */

/**
 * A small window makes a long session affordable. The settings that are given in tokens are scaled down with it, on both
 * sides: Pi's default of 20,000 recent tokens would have it compact at nearly every step.
 */
export const WINDOW_TOKENS = 32_768;
const TRIGGER_TOKENS = 24_576;
const KEEP_RECENT_TOKENS = 6000;
/** The fence lies this far under Pi's threshold, which is raised by as much so that both arms stop work at one line. */
const CHECKPOINT_TURN_TOKENS = WINDOW_TOKENS / 16;
/** A run that was meant to cross boundaries is scored only if it had this many windows. */
const LEAST_WINDOWS = 5;

/**
 * `entry` names the harness's entry of pi-rollover to load. An arm with no `window` keeps the model's own.
 * @typedef {{ entry?: "full" | "simple", window?: number, settings: object }} Arm
 */

/** @param {number} threshold */
const compactingAt = (threshold) => ({
	reserveTokens: WINDOW_TOKENS - threshold,
	keepRecentTokens: KEEP_RECENT_TOKENS,
});

/** @type {(entry: Arm["entry"], tokenBudget?: object) => Arm} */
const withRollover = (entry, tokenBudget) => ({
	entry,
	window: WINDOW_TOKENS,
	settings: {
		compaction: compactingAt(TRIGGER_TOKENS + CHECKPOINT_TURN_TOKENS),
		// Without its floor the reminder comes at 85% of the way to the fence, much as it does on a window of 200,000.
		tokenBudget: { reminderRemainingFloorTokens: 0, ...tokenBudget },
	},
});

/** @type {Record<string, Arm>} */
export const ARMS = {
	pi: { window: WINDOW_TOKENS, settings: { compaction: compactingAt(TRIGGER_TOKENS) } },
	rollover: withRollover("full"),
	ceiling: { settings: {} },
	simple: withRollover("simple"),
	"recent-work": withRollover("full", { recentWork: "always" }),
};

/** @param {{ arm: string, windows: number }} run */
export const isScored = ({ arm, windows }) => (ARMS[arm]?.window ? windows >= LEAST_WINDOWS : windows === 1);
