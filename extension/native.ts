/** Finds the native library. A source checkout that has none, or a stale one, builds it. */

import { isSourceCheckout, loadLibrary, PLATFORM } from "../scripts/native.mjs";

/** The binding's whole surface. What `call` takes and returns is typed in `generated/core.ts`. */
export interface NativeEngine {
	call(name: string, input: string, host: (request: string) => string): string;
	/** Runs the job that the last call left, off this thread. */
	work(): Promise<void>;
}

interface Native {
	Engine: new () => NativeEngine;
}

export async function loadNative(): Promise<Native> {
	const { library, failure } = loadLibrary();
	if (library) return library as Native;
	if (isSourceCheckout()) {
		const { buildLibrary } = await import("../scripts/cargo.mjs");
		return (await buildLibrary({ quiet: true })) as Native;
	}
	throw new Error(
		`This package has no native library that loads on ${PLATFORM}${failure ? ` (${failure})` : ""}. ` +
			"Install it from its git repository, which builds one with Rust (https://rustup.rs).",
	);
}
