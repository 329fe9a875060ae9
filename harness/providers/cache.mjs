import { isDeepStrictEqual } from "node:util";

/** True when the system prompt, tools and messages of `earlier` are an unchanged prefix of `later`. */
export function extendsRequest(earlier, later) {
	return (
		earlier.system === later.system &&
		isDeepStrictEqual(earlier.tools, later.tools) &&
		isDeepStrictEqual(earlier.messages, later.messages.slice(0, earlier.messages.length))
	);
}
