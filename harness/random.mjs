import { createHash } from "node:crypto";

/** Dice that fall the same way for the same seed. */
export function dice(seed) {
	let throws = 0;
	const fraction = () => createHash("sha256").update(`${seed} ${throws++}`).digest().readUInt32BE() / 2 ** 32;
	const between = (low, high) => low + Math.floor(fraction() * (high - low + 1));
	const pick = (choices) => choices[between(0, choices.length - 1)];
	return {
		between,
		pick,
		chance: (share) => fraction() < share,
		/** One key of `weights`, as often as its value says. */
		weighted: (weights) => pick(Object.entries(weights).flatMap(([key, weight]) => Array(weight).fill(key))),
	};
}

/** `COUNT=n` runs n seeds in place of `usual`, from `SEED` on. */
export function seeds(variable, usual) {
	const first = Number(process.env.SEED ?? 1);
	return Array.from({ length: Number(process.env[variable] ?? usual) }, (_, index) => first + index);
}
