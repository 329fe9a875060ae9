import { expect, test } from "vitest";
import { launch, startTeam } from "../teams/subagents.mjs";

test("the report and the status name the subagents of pi-subagents that lack our tools", async () => {
	const team = await startTeam();
	const forked = launch("third", { agent: "scout", options: { context: "fork" } });
	team.play("root", launch("first"), launch("second", { agent: "worker" }), forked, "Done.");
	for (const name of ["first", "second", "third"]) team.play(name, "The child's answer.");
	const { stdout } = await team.run(["-p", "Goal.", "/windows", "/windows status"]);
	expect(stdout).toContain("3 subagents helper, worker (cannot keep notes), scout (cannot keep notes)");
	expect(stdout).toContain("set subagents.agentOverrides.worker.tools to");
});
