/** Published extensions for todos, dialogs, processes and subagents, with Pi alone as the control. */

import { describe, expect, test } from "vitest";
import { RUNS_TWINS } from "../../harness/host.mjs";
import { call, emit, last, results, roll, text, windowOf, write } from "../../harness/pi.mjs";
import { launch, SUBAGENTS, startTeam } from "../teams/subagents.mjs";
import { COMPACTS_ANYTHING, endWindow, HOSTS, installed, startBeside } from "./neighbours.mjs";

const GOAL = "Port the parser.";
const save = write("plan.md", "Half done.");
const start = (entries, name, options) =>
	startBeside({ entries: [...entries, installed(name)], settings: COMPACTS_ANYTHING, ...options });

describe("rpiv-todo", () => {
	const NAME = "@juicesharp/rpiv-todo";
	const create = call("todo", { action: "create", subject: "Port the lexer" });

	test.each(HOSTS)("%s: the list outlasts the window", async (_host, entries) => {
		const pi = await start(entries, NAME);
		await pi.prompt(GOAL, create, "Added.");
		await endWindow(pi);
		await pi.prompt("What is left?", call("todo", { action: "list" }), "The lexer.");
		expect(results(pi.request)[0].text).toMatch(/pending.*Port the lexer/);
	});

	test("an open todo is in the work log", async () => {
		const pi = await start(["full"], NAME);
		await pi.prompt(GOAL, create, emit(5), [save, roll], "Done.");
		expect(text(pi.request)).toMatch(/: todo `.*Port the lexer/);
	});
});

describe("rpiv-ask-user-question", () => {
	const NAME = "@juicesharp/rpiv-ask-user-question";
	const options = [
		{ label: "SQLite", description: "A file." },
		{ label: "Postgres", description: "A server." },
	];
	const ask = call("ask_user_question", { questions: [{ question: "Which database?", header: "Database", options }] });
	const dialogs = { select: async (_title, choices) => choices[1], input: async () => undefined };

	test.each(HOSTS)("%s: the model gets the answer", async (_host, entries) => {
		const pi = await start(entries, NAME, { dialogs });
		await pi.prompt(GOAL, ask, "Noted.");
		expect(last(pi.request)).toContain('"Which database?"="Postgres"');
	});

	test("the answer is carried as the user's words", async () => {
		const pi = await start(["full"], NAME, { dialogs });
		await pi.prompt(GOAL, ask, emit(5), [save, roll], "Done.");
		expect(text(pi.request)).toMatch(/\[User[^\]]*\]\n.*"Which database\?"="Postgres"/);
	});
});

describe("pi-processes", () => {
	const NAME = "@aliou/pi-processes/extensions/processes/index.ts";
	const serve = call("process", { action: "start", name: "dev-server", command: "sleep 60" });

	test.each(HOSTS)("%s: a process outlasts the window", async (_host, entries) => {
		const pi = await start(entries, NAME);
		await pi.prompt(GOAL, serve, "Started.");
		await endWindow(pi);
		await pi.prompt("What runs?", call("process", { action: "list" }), "The server.");
		expect(results(pi.request)[0].text).toMatch(/dev-server.*running|running.*dev-server/s);
	});

	test("a started process is in the work log, as one that may still be running", async () => {
		const pi = await start(["full"], NAME);
		await pi.prompt(GOAL, serve, emit(5), [save, roll], "Done.");
		const line = text(pi.request).match(/: process `.*sleep 60.*/)?.[0];
		expect(line).toBeDefined();
		expect(line).toContain("may still be running");
	});
});

describe("pi-subagents", () => {
	test.runIf(RUNS_TWINS)("Pi alone: the parent gets the child's answer", async () => {
		const team = await startTeam({ entries: [SUBAGENTS] });
		const root = team.play("root", launch("child"), "Done.");
		team.play("child", "Child's answer.");
		expect(await team.run(["-p", GOAL])).toMatchObject({ stdout: "Done.\n", code: 0 });
		expect(last(root.at(-1))).toContain("Child's answer.");
	});

	test("with us: the same, although both go through Pi's compaction on the way", async () => {
		const team = await startTeam({ settings: COMPACTS_ANYTHING });
		const root = team.play("root", [save, roll], launch("child"), "Done.");
		const child = team.play("child", call("bash", { command: "true" }), [save, roll], "Child's answer.");
		expect(await team.run(["-p", GOAL])).toMatchObject({ stdout: "Done.\n", code: 0 });
		expect(last(root.at(-1))).toContain("Child's answer.");
		expect(root.map(windowOf)).toEqual([1, 2, 2]);
		expect(child.map(windowOf)).toEqual([1, 1, 2]);
	});
});
