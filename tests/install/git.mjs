/** The working tree as a repository that a git daemon serves on the loopback address. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { copySources } from "./machine.mjs";

/** Pi takes a URL for a git source only if it has an owner and a name. */
const REPOSITORY = "owner/pi-rollover.git";

export async function serveSources(directory) {
	const cwd = join(directory, REPOSITORY);
	copySources(cwd);
	const author = ["-c", "user.name=check", "-c", "user.email=check@example.invalid", "-c", "commit.gpgSign=false"];
	const git = (...args) => execFileSync("git", [...author, ...args], { cwd });
	git("init", "--quiet", "--initial-branch=main");
	git("add", "--all");
	git("commit", "--quiet", "--no-verify", "--message=Working tree");

	// With `--inetd` the port is ours to choose, and no daemon outlives its connection.
	const server = createServer((socket) => {
		const args = ["daemon", "--inetd", "--export-all", "--log-destination=stderr", `--base-path=${directory}`];
		const daemon = spawn("git", args, { stdio: ["pipe", "pipe", "ignore"] });
		// The client reports a broken connection.
		pipeline(socket, daemon.stdin, () => {});
		pipeline(daemon.stdout, socket, () => {});
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	return { url: `git://127.0.0.1:${server.address().port}/${REPOSITORY}`, close: () => server.close() };
}
