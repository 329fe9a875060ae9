/** The continuation protocol's two channels from companions. What we publish goes out with every core call. */

import { COORDINATION, type SessionBridge } from "./bridge.ts";

export function registerCoordination(bridge: SessionBridge): void {
	const { events } = bridge.pi;
	events.on(`${COORDINATION}claim`, (payload) => {
		const { respond, ...claim } = { ...(payload as { respond?: unknown }) };
		if (typeof respond !== "function") return;
		// A companion that was loaded first claims before our own `session_start`.
		if (!bridge.isStarted() && !bridge.isLoading()) bridge.configure();
		const result = bridge.call("claim", withoutLoss(claim));
		if (!result) return;
		respond(result);
		events.emit(`${COORDINATION}claim-result`, result);
	});
	events.on(`${COORDINATION}release`, (payload) => bridge.call("release", withoutLoss({ ...(payload as object) })));
}

/** JSON drops a field that is a function, and an unknown field must still spoil the payload. */
function withoutLoss(payload: object): Record<string, string | null> {
	return Object.fromEntries(
		Object.entries(payload).map(([key, value]) => [key, typeof value === "string" ? value : null]),
	);
}
