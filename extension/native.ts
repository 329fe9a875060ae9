/** Finds the native library. A source checkout that has none, or a stale one, builds it. */

import { createRequire } from "node:module";
import { buildNative, isSourceCheckout, isStale, libraryPaths } from "../scripts/native.mjs";

/** The binding's whole surface. What `call` takes and returns is typed in `generated/core.ts`. */
export interface NativeEngine {
	call(name: string, input: string, host: (operation: string, first: string, second: string) => string): string;
	work(): Promise<void>;
}

export interface Native {
	Engine: new () => NativeEngine;
}

export async function loadNative(): Promise<Native> {
	if (isSourceCheckout() && isStale()) {
		console.error("pi-rollover: building its native library, which takes about a minute the first time…");
		await buildNative({ quiet: true });
	}
	const require = createRequire(import.meta.url);
	const failures: string[] = [];
	for (const path of libraryPaths()) {
		try {
			return require(path) as Native;
		} catch (error) {
			failures.push((error as Error).message.split("\n", 1).join());
		}
	}
	throw new Error(
		`This package has no native library that loads on ${process.platform}-${process.arch} (${failures[0]}). ` +
			"Install it from its git repository, which builds one with Rust (https://rustup.rs).",
	);
}
