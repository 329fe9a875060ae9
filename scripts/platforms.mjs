/** The platforms that a release has a library for. */

/** The oldest glibc that Rust supports. */
export const OLDEST_GLIBC = "2.17";
/** The oldest macOS that Node 22 supports. */
export const OLDEST_MACOS = "11.0";

/**
 * @typedef {object} Platform
 * @property {string} name How its library's file name begins.
 * @property {string} target Rust's name for it.
 */

/** @type {Platform[]} */
export const PLATFORMS = [
	{ name: "linux-x64", target: "x86_64-unknown-linux-gnu" },
	{ name: "linux-arm64", target: "aarch64-unknown-linux-gnu" },
	{ name: "linux-x64-musl", target: "x86_64-unknown-linux-musl" },
	{ name: "linux-arm64-musl", target: "aarch64-unknown-linux-musl" },
	{ name: "darwin-x64", target: "x86_64-apple-darwin" },
	{ name: "darwin-arm64", target: "aarch64-apple-darwin" },
	// The `msvc` target cannot be linked without Microsoft's SDK.
	{ name: "win32-x64", target: "x86_64-pc-windows-gnullvm" },
];
