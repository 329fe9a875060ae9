// @ts-check
/** The entry of `npm run eval`. See README.md beside this file. */

import { constants } from "node:os";
import { evaluate } from "./command.mjs";

// Exiting, rather than dying of the signal, removes the temporary workspace.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
	process.once(signal, () => process.exit(128 + constants.signals[signal]));
}

try {
	await evaluate(process.argv.slice(2));
} catch (error) {
	console.error(`\n${/** @type {Error} */ (error).message}`);
	process.exitCode = 1;
}
