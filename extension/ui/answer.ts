/** A command's answer in words. */

import { writeSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { tell } from "../bridge.ts";

export function answer(ctx: ExtensionContext, text: string, isJson = false): void {
	// Under `pi -p`, Pi sends what extensions print to stderr, and this is the answer.
	if ((ctx.mode === "print" || isJson) && !ctx.hasUI) writeOut(Buffer.from(`${text}\n`));
	else tell(ctx, { level: "info", text });
}

/** JSON leaves some control characters as they are, and a terminal would obey them. */
export function jsonLine(value: unknown): string {
	return JSON.stringify(value).replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** A pipe takes a long answer in pieces, and refuses more while it is full. */
function writeOut(bytes: Buffer): void {
	for (let written = 0; written < bytes.length; ) {
		try {
			written += writeSync(process.stdout.fd, bytes, written);
		} catch (error) {
			const { code } = error as NodeJS.ErrnoException;
			if (code === "EPIPE") return;
			if (code !== "EAGAIN") throw error;
			Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
		}
	}
}
