/**
 * Ways in which a later Pi may differ: one for each thing that we lean on beyond its extension API.
 * `edits` are replacements in Pi's source, each `[pattern, text]`. `told` is what the person must then hear, if anything.
 */

const rename = (name) => [new RegExp(`\\b${name}\\b`, "g"), `${name}Renamed`];

export const QUOTES_NOTHING = /so it quotes nothing/;
const NO_EVENTS = /are not told of most rollovers/;
const NO_ORDER = /may be given what you have had forgotten/;
const NO_CHECKPOINT = /\/compact asks for no checkpoint/;
const NO_STORING = /\/rollover may fail/;
const NOT_ANNOUNCED = /may not show a rollover/;
const LATE_ROUTE = /follow its route one response late/;

export const CHANGES = {
	"nothing is changed": { edits: [] },
	"the session cannot be caught": { edits: [rename("getActiveToolNames")], told: QUOTES_NOTHING },
	"every private member is renamed, and extensions get a read-only session": {
		edits: ["getActiveToolNames", "appendCompaction", "appendContextEdit"].map(rename),
		told: NO_STORING,
	},
	"extensions get a frozen view of the entries": {
		edits: [
			[
				/return runner\.sessionManager;/,
				`return Object.freeze(Object.fromEntries(Object.getOwnPropertyNames(runner.sessionManager.constructor.prototype)
					.filter((name) => /^(get|build)/.test(name))
					.map((name) => [name, (...args) => runner.sessionManager[name](...args)])));`,
			],
		],
	},
	"emitContext is renamed": { edits: [rename("emitContext")], told: QUOTES_NOTHING },
	"requests get a dispatcher of their own": {
		edits: [[/runner\.emitContext\(messages\)/, "runner.constructor.prototype.emitContext.call(runner, messages)"]],
		told: QUOTES_NOTHING,
	},
	"the filters run before emitContext": {
		edits: [
			[
				/async emitContext\(messages\) \{/,
				"async emitContext(messages) { return messages; }\nasync filter(messages) {",
			],
			[/runner\.emitContext\(messages\)/, "runner.emitContext(await runner.filter(messages))"],
		],
		told: QUOTES_NOTHING,
	},
	"hasHandlers is renamed": { edits: [rename("hasHandlers")], told: QUOTES_NOTHING },
	"filters lose the properties that Pi does not know": {
		edits: [[/structuredClone\(messages\)/, "structuredClone(messages).map(({ piRolloverShown, ...known }) => known)"]],
	},
	"_runAutoCompaction is renamed": { edits: [rename("_runAutoCompaction")], told: NO_EVENTS },
	"the compaction hook gets a dispatcher of its own": {
		edits: [
			[
				/this\._extensionRunner\.emit\(\{(?=\s+type: "session_before_compact")/g,
				"this._extensionRunner.constructor.prototype.emit.call(this._extensionRunner, {",
			],
		],
		told: NO_ORDER,
	},
	"a compaction must keep messages": {
		edits: [
			[
				/= extensionCompaction\.firstKeptEntryId;/g,
				"= extensionCompaction.firstKeptEntryId ?? preparation.firstKeptEntryId;",
			],
		],
	},
	"summarisers get a copy of what they summarise": {
		edits: [
			[/(?<=type: "session_before_(?:tree|compact)",\s+)preparation,/g, "preparation: structuredClone(preparation),"],
		],
		told: /only a copy of what it summarises/,
	},
	"compact is renamed": {
		edits: [[/(?<=this\.|async )compact\((?=customInstructions|options)/g, "compactRenamed("]],
		told: NO_CHECKPOINT,
	},
	"sendCustomMessage is renamed": { edits: [rename("sendCustomMessage")], told: NO_CHECKPOINT },
	"isStreaming stays true in /compact": {
		edits: [[/get isStreaming\(\) \{/, "get isStreaming() { if (this._compactionAbortController) return true;"]],
		told: NO_CHECKPOINT,
	},
	"the entries' appenders are renamed": {
		edits: ["appendCompaction", "appendContextEdit"].map(rename),
		told: NO_STORING,
	},
	"_emit is renamed": { edits: [rename("_emit")], told: NOT_ANNOUNCED },
	"refreshContext is renamed": { edits: [rename("refreshContext")], told: NOT_ANNOUNCED },
	"hasQueuedMessages is renamed": {
		edits: [rename("hasQueuedMessages")],
		told: /queued message may meet a full window/,
	},
	"_exceedsCompactionThreshold is renamed": { edits: [rename("_exceedsCompactionThreshold")], told: LATE_ROUTE },
	"routedModel is renamed": { edits: [rename("routedModel")], told: LATE_ROUTE },
	"getLastAssistantText is renamed": { edits: [rename("getLastAssistantText")], told: /\/copy finds no reply/ },
	"a turn's listeners are fixed when it starts": {
		edits: [
			[
				/if \(event\.type === "agent_start" && this\._agentRunAbortRequested\)/,
				'if (event.type === "message_start") this._hearsTurnEnd ??= this._extensionRunner.hasHandlers("turn_end");\n$&',
			],
			[
				/if \(!this\._extensionRunner\.hasHandlers\("turn_end"\)\)/,
				"const isHeard = this._hearsTurnEnd; this._hearsTurnEnd = undefined; if (!isHeard)",
			],
		],
		told: /Each turn takes a little longer/,
	},
};
