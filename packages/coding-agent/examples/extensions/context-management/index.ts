/** pi-rollover with the simple tool set: one page of notes, a fresh window on request, and a searchable history. */

import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { install } from "../../../../../extension/install.ts";

const contextManagement: ExtensionFactory = (pi) => install(pi, { set: "simple" });

export default contextManagement;
