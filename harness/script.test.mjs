import { expect, test } from "vitest";
import { extendsRequest } from "./providers/cache.mjs";
import { message } from "./providers/message.mjs";
import { checkpoints, isFenced, json, reminders, results } from "./script.mjs";

const REMINDER = "[Context] About 900 tokens are left.\nKeep working.";
const FULL = "[Context] Window w1 is full. Save.";
const ASKED = "[Context] The user asks for a fresh window. Save.";

const tagged = (text) => `<pi-rollover>\n${text}\n</pi-rollover>`;
const [user, assistant, tool] = ["user", "assistant", "tool"].map((role) => (text) => message(role, { text }));
const request = (...messages) => ({ system: "", tools: [], messages });

test("control text is found as a bare user message", () => {
	const sent = request(user("Go."), user(REMINDER), user(FULL));
	expect(reminders(sent)).toMatchObject([{ text: REMINDER }]);
	expect(checkpoints(sent)).toMatchObject([{ text: FULL }]);
});

test("control text is found in tags, after a user's words, after a result and on its own", () => {
	const sent = request(
		user(`Go.\n\n${tagged(REMINDER)}`),
		assistant(""),
		tool(`output\n\n${tagged(REMINDER)}\n\n${tagged(FULL)}`),
		assistant("Status."),
		user(tagged(ASKED)),
	);
	expect(reminders(sent)).toEqual([{ text: REMINDER }, { text: REMINDER }]);
	expect(checkpoints(sent)).toEqual([{ text: FULL }, { text: ASKED }]);
});

test("what the model says, and a result with no tags, are no control text", () => {
	expect(isFenced(request(user("Go."), assistant(tagged(FULL)), tool(FULL)))).toBe(false);
});

test("results come without their control text", () => {
	const sent = request(assistant(""), tool(`{"saved":true}\n\n${tagged(REMINDER)}\n\n${tagged(FULL)}`));
	expect(results(sent)[0].text).toBe('{"saved":true}');
	expect(json(sent)).toEqual({ saved: true });
});

test("a request extends another whose last message has grown at its end, and in no other place", () => {
	const earlier = request(user("Go."), tool("output"));
	expect(extendsRequest(earlier, request(user("Go."), tool("output, and more"), assistant("Done.")))).toBe(true);
	expect(extendsRequest(earlier, request(user("Go."), tool("more, and output")))).toBe(false);
	expect(extendsRequest(earlier, request(user("Go. More."), tool("output")))).toBe(false);
	expect(extendsRequest(earlier, request(user("Go."), user("output")))).toBe(false);
});
