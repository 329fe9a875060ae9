/** A command's answer in words. */

import { writeSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { tell } from "../bridge.ts";

export function answer(ctx: ExtensionContext, text: string): void {
	// Under `pi -p`, Pi sends what extensions print to stderr, and this is the answer.
	if (ctx.mode === "print" && !ctx.hasUI) writeOut(Buffer.from(`${text}\n`));
	else tell(ctx, { level: "info", text });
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
