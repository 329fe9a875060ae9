/** Finds the entries of a session as a person would: by their text. */

export function idOf(pi, needle, role) {
	const holds = (entry) => JSON.stringify(entry.message?.content ?? entry.content ?? "").includes(needle);
	return pi.branch().find((entry) => holds(entry) && (!role || entry.message?.role === role)).id;
}

/** The rows of a list in plain text, which start with a window. */
export const rowsOf = (answer) => answer.split("\n").filter((line) => /^w\d+ /.test(line));
