export const basePath = "/v1";

export const toolName = /^[a-zA-Z0-9_-]{1,64}$/;

export const sharedWording = {
	unicode: "Invalid body: failed to parse JSON value. The body contains an unpaired surrogate.",
	repeatedCall: (id) => `Duplicate tool call id '${id}'.`,
	toolName: (name, pattern) => `Invalid tool name '${name}': string does not match pattern '${pattern}'.`,
	toolRoot: (name) =>
		`Invalid schema for function '${name}': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf' ` +
		"at the top level.",
};

export function errorBody(status, message, code = null) {
	const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
	return { error: { message, type, param: null, code } };
}

export const decodeTool = ({ name, description, parameters }) => ({ name, description, parameters });

export const decodeRole = (role) => (role === "developer" ? "system" : role);

export function roleProblems(entries, roles) {
	return entries
		.filter(({ role }) => !roles.includes(role))
		.map(({ role }) => `Invalid value: '${role}'. Supported values for 'role' are: ${roles.join(", ")}.`);
}
