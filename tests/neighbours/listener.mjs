/** An extension that logs Pi's compaction hooks to a file, and sends its rule again after each compaction. */

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const RULE = "House rule: indent with tabs.";
const logIn = (cwd) => join(cwd, "heard.log");

/** The hooks that the listener has heard, in a Pi or a `pi` command of the harness. */
export const heardIn = ({ cwd }) => (existsSync(logIn(cwd)) ? readFileSync(logIn(cwd), "utf8").trim().split("\n") : []);

/** What it hears if each of these compactions happens once. */
export const hooksFor = (...reasons) =>
	reasons.flatMap((reason) => [`session_before_compact ${reason}`, `session_compact ${reason}`]);

export default function listener(api) {
	for (const type of ["session_before_compact", "session_compact", "session_compact_failed"]) {
		api.on(type, ({ reason }, ctx) => appendFileSync(logIn(ctx.cwd), `${type} ${reason}\n`));
	}
	api.on("session_compact", () => api.sendMessage({ customType: "rule", content: RULE, display: false }));
}
