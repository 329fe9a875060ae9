// Written from crates/core/src/engine/calls.rs by `npm run types`. Do not edit.

export interface Calls {
  declarations: { input: null, output: Array<Declaration> };
  configure: { input: Config, output: null };
  tidy: { input: ToolCall, output: Json };
  tool_row: { input: ToolRowRequest, output: ToolRow };
  claim: { input: Json, output: ClaimResult | null };
  release: { input: Json, output: null };
  leave: { input: null, output: null };
  start: { input: Start, output: Started };
  prompt: { input: Prompt, output: PromptPlan };
  request: { input: RequestShape, output: RequestPlan | null };
  foresee: { input: Ending, output: boolean };
  gate: { input: ToolCall, output: Blocked | null };
  tool: { input: ToolCall, output: ToolReply | null };
  turn_end: { input: TurnEnd, output: Boundary };
  settled: { input: Settled, output: null };
  compact: { input: CompactRequest, output: CompactPlan };
  checkpointed: { input: Settled, output: CompactPlan };
  compacted: { input: string | null, output: Control | null };
  task: { input: boolean, output: TaskView | null };
  journal: { input: null, output: boolean };
  gauge: { input: null, output: Gauge | null };
  timeline: { input: null, output: Timeline };
  notes: { input: string | null, output: Array<NoteView> };
  edit_note: { input: NoteEdit, output: NoteEdited };
  find: { input: string, output: Array<Hit> | null };
  item: { input: string, output: string };
}

export type Blocked = { reason: string, terminate: boolean, };

/**
 * What to store at the end of a turn, in this order, and what the run does then.
 */
export type Boundary = { edits: Array<Edit>, messages: Array<Control>, rollover: Compaction | null, run: Run, };

export type Change = "drop" | "expand" | "detach" | { marker: string, } | { text: string, };

export type ClaimResult = { sessionId: string, ownerId: string, accepted: boolean, reason?: Refusal, };

export type CompactPlan = { "plan": "pi" } | { "plan": "cancel" } | { "plan": "now", rollover: Compaction, } | { "plan": "turn", edits: Array<Edit>, message: Control, };

export type CompactRequest = { trigger: Trigger, instructions?: string,
/**
 * A run is under way, or `/compact` has just aborted one.
 */
working: boolean, };

/**
 * One compaction entry that retains nothing.
 */
export type Compaction = { summary: string, details: Json, tokensBefore: number, receipt: Receipt, };

export type Config = {
/**
 * The keys `tokenBudget` and `compaction` of Pi's settings.
 */
settings: Json, compaction: Json, env: { [key in string]: string }, model?: Model, activeTools: Array<string>, systemPrompt: string,
/**
 * The active tools' declarations, as JSON.
 */
declarations: string, };

/**
 * A message for the model that the person does not see.
 */
export type Control = { customType: string, content: string, display: boolean, details: Json, };

export type CoordinationState = { sessionId: string, windowId: string, phase: Phase, sequence: number, continuationOwner?: string, previousWindowId?: string, error?: string, };

/**
 * A tool as Pi registers it.
 */
export type Declaration = { name: string, description: string, parameters: Record<string, unknown>,
/**
 * It changes state, so it runs in order.
 */
sequential: boolean, sets: Array<ToolSet>, };

/**
 * Pi's context edit. With no replacement, the entry is left out of requests.
 */
export type Edit = { targetId: string, replacement: Replacement | null, };

/**
 * A message that Pi is about to store.
 */
export type Ending = { message: unknown, turn: TurnEnd, };

export type Gauge = { window: string,
/**
 * How far along the way to the fence, from 0 to 1.
 */
share: number,
/**
 * The reminder's threshold has been passed.
 */
late: boolean, checkpoint: boolean, };

export type Hit = { window: string, item: string, origin: string, preview: string, related: boolean, };

/**
 * Any JSON value.
 */
export type Json = unknown;

export type Level = "info" | "warning" | "error";

export type Model = {
/**
 * `provider/id`.
 */
key: string, contextWindow?: number, images: boolean, };

export type NoteEdit = { path: string,
/**
 * The text that the editor was opened with.
 */
base: string, text: string, };

export type NoteEdited = { "outcome": "saved", message: Control, } | { "outcome": "overtaken", text: string, };

export type NoteView = {
/**
 * As typed after `/notes`. Unlike `label`, it is not for display.
 */
path: string, label: string, about: string,
/**
 * Only for a note that was asked for by its path.
 */
text: string | null,
/**
 * An editor would not give back the text that it was given.
 */
readOnly: boolean, };

/**
 * For the person.
 */
export type Notice = { level: Level, text: string, };

/**
 * A user message of the request: text blocks, then an entry's images, then a last block.
 */
export type OpeningMessage = { blocks: Array<OpeningText>, imagesOf: string | null, end: OpeningText | null, };

export type OpeningPlan = { key: string, entry: string, timestamp: number,
/**
 * Absent if the host has them.
 */
messages: Array<OpeningMessage> | null, };

export type OpeningText = string | [number, number];

export type Phase = "disabled" | "ready" | "checkpoint_required" | "rollover_pending" | "rolling_over";

export type Prompt = {
/**
 * The message that starts the run, which Pi has not stored yet.
 */
message: unknown,
/**
 * The files of Pi's skills.
 */
skills: Array<string>, };

export type PromptPlan = {
/**
 * For the system prompt.
 */
guidance: string | null,
/**
 * To be stored before the prompt.
 */
rollover: Compaction | null,
/**
 * To follow the prompt.
 */
message: Control | null, };

/**
 * What the TUI shows of a rollover.
 */
export type Receipt = { piRollover: number, window: string,
/**
 * Why the previous window ended, what was carried, and the notes among it.
 */
reason: string, carried: string, notes: Array<string>, before: number, after: number, };

export type Refusal = "disabled" | "session_mismatch" | "already_claimed";

export type Replacement = { content: string, };

/**
 * What every call returns beside its value.
 */
export type Reply<T> = { value: T, notices: Array<Notice>, states: Array<CoordinationState>, };

export type RequestPlan = {
/**
 * One for each message.
 */
changes: Array<Change | null>, opening: OpeningPlan | null,
/**
 * Goes before the first message, in a window that has no opening.
 */
identity: string | null, };

export type RequestShape = {
/**
 * Each message's role, timestamp and tool call id. Pi gives them no entry ids.
 */
messages: Array<[string, number | null, string | null]>,
/**
 * The key of the opening that the host already has.
 */
opening?: string, aborted: boolean, };

export type Run = "continue" | "finish" | "end" | "abort" | "retry";

export type SessionInfo = { id: string, file?: string, directory: string, parentFile?: string, };

export type Settled = { aborted: boolean, };

export type Start = { session: SessionInfo,
/**
 * The sets of the entries that were loaded.
 */
sets: Array<ToolSet>,
/**
 * A launcher started this session as a subagent of its parent session.
 */
child: boolean, task?: TaskOptions, registeredTools: Array<string>, activeTools: Array<string>, };

export type Started = {
/**
 * The tools to make active, if they differ.
 */
activeTools: Array<string> | null,
/**
 * Why the place that a launcher gave could not be taken.
 */
error: string | null, };

export type Task = { runId: string, taskDir: string, };

/**
 * A place in a task, as a launcher gives it.
 */
export type TaskOptions = { parentAgentName?: string, agentName?: string, runId: string, taskDir: string, };

export type TaskView = { context: Task, agentName: string, };

export type Timeline = {
/**
 * How many windows come before those listed.
 */
earlier: number, windows: Array<WindowRow>,
/**
 * A name and a number of tokens; none where it is off.
 */
thresholds: Array<[string, number | null]>, };

export type ToolCall = { name: string, id: string, input: Json, };

export type ToolReply = { text: string, images: Array<image>, isError: boolean,
/**
 * Pi ends the run if every result of the batch says so.
 */
terminate: boolean, };

export type ToolRow = { subject: string, options: string,
/**
 * The result in a few words, or its error.
 */
outcome: string,
/**
 * What expanding the row shows.
 */
body: string, };

export type ToolRowRequest = {
/**
 * The arguments, which may still be streaming in.
 */
input: Json, result?: string, };

export type ToolSet = "simple" | "full";

export type Trigger = "threshold" | "overflow" | "manual" | "command";

/**
 * How Pi classes a response, and what is waiting behind it.
 */
export type TurnEnd = {
/**
 * The provider said that the request was too long.
 */
refused: boolean,
/**
 * The output stopped short of the model's own limit.
 */
cut: boolean, aborted: boolean, queued: boolean, };

export type WindowRow = { id: string, tokens: number,
/**
 * Its size against the model's window, from 0 to 1.
 */
share: number,
/**
 * Why it ended; none for the current window.
 */
ended: string | null,
/**
 * Whether the notes were up to date then, if that is known.
 */
saved: boolean | null, };

export type image = { "type": "image", data: string, mimeType: string, };
