/** What pi-subagents loads into each child. The child finds its task through its parent's session file. */

import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { install } from "./install.ts";

const child: ExtensionFactory = (pi) => install(pi, { set: "full", child: true });

export default child;
