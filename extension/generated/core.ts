// Written from crates/core/src/engine/calls.rs by `npm run types`. Do not edit.

export interface Calls {
  configure: { input: Config, output: null };
  check_settings: { input: Surroundings, output: null };
  missing: { input: Missing, output: null };
  declarations: { input: null, output: Array<Declaration> };
  guidance: { input: Array<string>, output: string | null };
  tidy: { input: ToolCall, output: Json };
  count_for_pi: { input: Uncounted, output: number | null };
  claim: { input: Json, output: ClaimResult | null };
  release: { input: Json, output: null };
  leave: { input: boolean, output: null };
  tool_row: { input: ToolRowRequest, output: ToolRow };
  pin_row: { input: string, output: Array<Span> };
  invocation: { input: string, output: Invocation };
  start: { input: Start, output: Started };
  task: { input: boolean, output: TaskView | null };
  journal: { input: null, output: boolean };
  event: { input: Occurrence, output: Array<Effect> };
  would_act: { input: Occurrence, output: boolean };
  tool: { input: ToolCall, output: Answer<ToolReply> };
  before_request: { input: UnfilteredRequest, output: BeforeFilters };
  request: { input: FilteredRequest, output: RequestPlan | null };
  output_limit: { input: null, output: number | null };
  response: { input: ResponseReport, output: string | null };
  compaction_input: { input: Array<MessageKey>, output: CompactionInput };
  withheld_from_branch_summary: { input: Array<string>, output: Array<string> };
  gauge: { input: null, output: Array<Span> | null };
  cache_state: { input: number, output: CacheState | null };
  receipt_row: { input: Receipt, output: ReceiptRow };
  last_reply: { input: null, output: string | null };
  completions: { input: string, output: Array<Completion> };
  screen: { input: ScreenRequest, output: Answer<Screen> };
  pin: { input: string, output: ControlMessage };
  forget: { input: string, output: Answer<string> };
  edit_note: { input: NoteEdit, output: Answer<NoteEdited> };
  recall: { input: RecallRequest, output: Answer<RecallOutcome> };
}

/**
 * The value of a call that may first need history to be loaded.
 */
export type Answer<T> = { "status": "ready", value: T, } | { "status": "after_job" };

/**
 * What is done to a request before the filters see it.
 */
export type BeforeFilters = {
/**
 * The indexes of the messages whose text gives way to `stand_in`.
 */
forgotten: Array<number>, standIn: string,
/**
 * What they must be shown of the opening, if there are filters and an opening.
 */
opening: OpeningSources | null, };

export type CacheState = { "state": "warm", millis: number, } | { "state": "cold", text: string, };

export type Capability = "filters" | "auto_compaction" | "compaction_order" | "compact_checkpoint" | "storing" | "announcing" | "queue" | "routing" | "copying" | "late_listener";

/**
 * What is done to one message, in the order of the fields.
 */
export type Change = {
/**
 * A response with this text goes before the message.
 */
bridge?: string, treatment?: Treatment,
/**
 * Takes the place of its content. A response keeps its calls, without their arguments.
 */
replacement?: string, before?: string, after?: string,
/**
 * Its content goes to the end of the last message that is sent, after this separator.
 */
joins?: string, };

export type ClaimRefusal = "disabled" | "session_mismatch" | "already_claimed";

export type ClaimResult = { sessionId: string, ownerId: string, accepted: boolean, reason?: ClaimRefusal, };

/**
 * One compaction entry that retains nothing.
 */
export type CompactionEntry = { summary: string, details: Json, tokensBefore: number, };

/**
 * The changes to what Pi has prepared for a compaction.
 */
export type CompactionInput = {
/**
 * Takes the place of the window's stored summary.
 */
previousSummary: string | null,
/**
 * The indexes of the messages to leave out.
 */
forgotten: Array<number>, };

/**
 * Pi's own names for why it compacts.
 */
export type CompactionReason = "threshold" | "overflow" | "manual";

export type Completion = { value: string, description: string, };

export type Config = {
/**
 * The keys `tokenBudget` and `compaction` of Pi's settings.
 */
settings: Json, compaction: Json, env: { [key in string]: string },
/**
 * The model whose limits apply. Under a virtual model, that is the one that it last routed to.
 */
model?: DeclaredModel,
/**
 * `provider/id` of the model that is selected, by which settings are chosen.
 */
selectedModel?: string, activeTools: Array<string>, systemPrompt: string,
/**
 * The active tools' declarations, as JSON.
 */
declarations: string, };

/**
 * Pi's context edit.
 */
export type ContextEdit = { targetId: string,
/**
 * With none, the entry is left out of requests.
 */
replacement: Replacement | null, };

/**
 * A message for the model that the person does not see, as Pi takes it.
 */
export type ControlMessage = { customType: string, content: string, display: boolean, details: Json, };

export type CoordinationPhase = "disabled" | "ready" | "checkpoint_required" | "rollover_pending" | "rolling_over";

export type CoordinationState = { sessionId: string, windowId: string, phase: CoordinationPhase, sequence: number, continuationOwner?: string, previousWindowId?: string, error?: string, };

/**
 * A tool as Pi registers it.
 */
export type Declaration = { name: string, description: string, parameters: Record<string, unknown>,
/**
 * It changes state, so it runs in order.
 */
sequential: boolean, sets: Array<ToolSet>, };

/**
 * A model as the host describes it.
 */
export type DeclaredModel = {
/**
 * `provider/id`.
 */
key: string,
/**
 * Whether a subscription pays for it.
 */
subscription: boolean,
/**
 * Pi's `contextWindow`, `maxTokens`, `input`, `inputLimits`, `cost` and `promptCache`.
 * What makes no sense counts as not declared.
 */
declared: Json, };

/**
 * Something for the adapter to do. `run/action.rs` says more of each.
 */
export type Effect = { "effect": "message", message: ControlMessage, } | { "effect": "send", message: ControlMessage, } | { "effect": "run_checkpoint", message: ControlMessage, } | { "effect": "edit", edit: ContextEdit, } | { "effect": "block_call", reason: string, } | { "effect": "answer_hook", rollover: CompactionEntry, } | { "effect": "store_rollover", rollover: CompactionEntry, } | Signal;

/**
 * Something that Pi or the person did. The adapter sends these in the order in which they happen.
 */
export type Event = { "event": "run_starting" } | { "event": "turn_started", aborted: boolean, } | { "event": "tool_called", name: string, path: string | null, nested: boolean, } | { "event": "turn_ended", turn: TurnReport, } | { "event": "run_settled", aborted: boolean, } | { "event": "rollover_command", instructions: string | null, working: boolean, now: boolean, } | { "event": "compact_called", working: boolean, instructions: string | null, } | { "event": "compact_returned" } | { "event": "checkpoint_run_ended", aborted: boolean, error: string | null, } | { "event": "auto_compaction_wanted", reason: CompactionReason, } | { "event": "compaction_hook", reason: CompactionReason, instructions: string | null, neighbours: NeighboursAnswer, } | { "event": "compaction_ended", cancelled: boolean, } | { "event": "rollover_stored" } | { "event": "fault" };

/**
 * A source that a filter has changed.
 */
export type Filtered = { source: OpeningSource,
/**
 * What it became, with its calls where they were and a nameless call for each that was removed. Null if dropped.
 */
message: unknown, };

/**
 * A request as the filters have left it.
 */
export type FilteredRequest = { messages: Array<MessageKey>, filtering: Filtering, };

/**
 * What is known of other extensions' filters in one request.
 */
export type Filtering = "no_filters" | { "seen": { key: string | null, changed: Array<Filtered>, } } | "unproven";

/**
 * What the core can ask of the session.
 */
export type HostRequest = { "ask": "outline", after: string | null, } | { "ask": "entries", ids: Array<string>, } | { "ask": "ids", customType: string | null, } | { "ask": "edit", targetId: string, content: unknown, } | { "ask": "append", customType: string, data: unknown, };

export type Image = { data: string, mimeType: string, };

/**
 * What only the host knows of the installation.
 */
export type Installation = { piVersion: string,
/**
 * The system and the runtime, such as `linux x64 · Node 22.19.0`.
 */
platform: string,
/**
 * Our short commands whose names something else has.
 */
takenNames: Array<string>, };

/**
 * What the host is to do for a command line.
 */
export type Invocation = {
/**
 * The answer is to be one line of JSON.
 */
json: boolean, action: ScreenAction, };

/**
 * Any JSON value, which TypeScript knows as `unknown`.
 */
export type Json = unknown;

export type KeptMessage = { isReply: boolean, text: string, };

export type Level = "info" | "warning" | "error";

export type ListRow = { line: Array<Span>,
/**
 * What typing finds the row by, besides its line. It is never shown.
 */
wholeText: string, keys: Array<ScreenKey>, };

export type ListSearch = {
/**
 * The command line that searches, up to the text.
 */
command: string, text: string, };

/**
 * A session as Pi lists it.
 */
export type ListedSession = { id: string, path: string,
/**
 * In RFC 3339. `None` if its header has no valid time.
 */
created?: string, name?: string, firstMessage: string, messageCount: number, };

/**
 * A message's role, timestamp and tool call id. Pi gives the messages of a request no entry ids.
 * One damaged message must not cost the others their changes.
 */
export type MessageKey = [string, number | null, string | null];

/**
 * What one version of Pi lacks.
 */
export type Missing = { version: string, capabilities: Array<Capability>, };

/**
 * What the other extensions answered to a compaction's hook.
 */
export type NeighboursAnswer = "nothing" | "cancel" | "summary";

export type NoteEdit = { path: string,
/**
 * The text that the editor was opened with.
 */
base: string, text: string, };

export type NoteEdited = { "outcome": "saved", message: ControlMessage, } | { "outcome": "overtaken", text: string, };

export type Occurrence = { event: Event,
/**
 * A message that Pi is about to store, and that counts as stored.
 */
pending?: unknown, };

export type OpeningBlock = { text: string, } | { imagesOf: string, };

/**
 * Something for the filters to see.
 */
export type OpeningSource = { "kind": "entry", id: string, withImages: boolean, } | { "kind": "text", part: number, text: string, } | { "kind": "note_name", text: string, };

export type OpeningSources = {
/**
 * Changes whenever the opening does.
 */
key: string,
/**
 * What the filters are shown as its summary.
 */
header: string, sources: Array<OpeningSource>, };

/**
 * The entries of the branch that follow a known one.
 */
export type Outline = {
/**
 * The known entry is not on the branch, so the rows are the whole branch.
 */
fromRoot: boolean, rows: Array<OutlineRow>, };

export type OutlineRow = [string, Outlined];

/**
 * The little that the core needs to know of every entry, however old.
 */
export type Outlined = "user" | { "response": [string, boolean] } | { "custom_message": string } | { "custom": string } | { "edit": string } | { "result": string } | "rollover" | "compaction" | "branch_summary" | "other";

export type RecallOutcome = { "outcome": "listed", screen: Screen, } | { "outcome": "answered", text: string, message: ControlMessage | null, };

export type RecallRequest = {
/**
 * What follows `/recall`: a session's id, or its start or end. Empty for the list.
 */
id: string,
/**
 * The project's sessions, this one included.
 */
sessions: Array<ListedSession>, ownId: string, };

/**
 * The data of a `pi-rollover:receipt` entry: what the TUI shows of a rollover.
 */
export type Receipt = { window: string,
/**
 * Why the previous window ended.
 */
reason: string,
/**
 * What was carried, in a few words, and the notes among it.
 */
carried: string, notes: Array<string>,
/**
 * The tokens in use before and after.
 */
before: number, after: number,
/**
 * That there was no checkpoint, as a sentence.
 */
warning: string | null,
/**
 * The ids of the last reply and the person's latest message, in their order. Their text may yet be forgotten.
 */
kept: Array<string>, };

export type ReceiptRow = { lines: Array<Array<Span>>,
/**
 * What expanding the row adds.
 */
details: Array<Array<Span>>, kept: Array<KeptMessage>, };

export type Replacement = { content: string, };

/**
 * What every call returns beside its value.
 */
export type Reply<T> = { value: T, alerts: Array<ShownAlert>, states: Array<CoordinationState>, };

export type RequestPlan = {
/**
 * One for each message.
 */
changes: Array<Change>,
/**
 * The tag that only control text may have. Anywhere else it is defused.
 */
controlTag: string,
/**
 * The content of the window's opening.
 */
opening: Array<OpeningBlock>, };

/**
 * A response that Pi is about to store.
 */
export type ResponseReport = { error: string | null,
/**
 * Pi takes it to mean that the request was too large.
 */
tooLarge: boolean,
/**
 * The provider's count of the request, or 0.
 */
inputTokens: number | null, };

export type Screen = {
/**
 * A picker is in no tab.
 */
tab: Tab | null,
/**
 * It may take a few rows of the terminal.
 */
title: Array<Span>,
/**
 * Each is cut to one row.
 */
facts: Array<Array<Span>>, content: ScreenContent, keys: Array<ScreenKey>,
/**
 * What to type in place of the keys, where there are none.
 */
hints: Array<string>,
/**
 * What `--json` prints. Its text is as it was recorded.
 */
data: unknown, };

/**
 * What a key or a command line asks the host to do.
 */
export type ScreenAction = { "kind": "open", line: string, } | { "kind": "go", line: string, } | { "kind": "say", text: string, } | { "kind": "forget", id: string, question: string | null, } | { "kind": "pin", text: string | null, } | { "kind": "edit", path: string, label: string, text: string, } | { "kind": "copy", line: string, } | { "kind": "recall", id: string, } | { "kind": "rollover", instructions: string, now: boolean, };

export type ScreenContent = { "kind": "list" } & ScreenList | { "kind": "page" } & ScreenPage;

export type ScreenKey = {
/**
 * As Pi names keys. Never a bare letter, since those are typed into the filter.
 */
key: string, label: string, action: ScreenAction, };

export type ScreenList = { rows: Array<ListRow>, selected: number,
/**
 * What stands in the place of no rows.
 */
whenEmpty: string,
/**
 * Typing narrows the rows, unless they are only some of many. Then it searches.
 */
search: ListSearch | null, };

export type ScreenPage = { lines: Array<Array<Span>>,
/**
 * The page opens at the first line that has this text.
 */
find: string,
/**
 * As plain text it has no title, so that it can be saved as a file.
 */
isDocument: boolean, };

export type ScreenRequest = {
/**
 * Such as `/windows w3`.
 */
line: string,
/**
 * Whether Pi is in a run just now.
 */
isWorking: boolean, installation: Installation, };

export type SessionInfo = { id: string, file?: string, directory: string, parentFile?: string, hasTui: boolean, };

export type ShownAlert = { level: Level, text: string, };

/**
 * A step that the adapter takes as it is.
 */
export type Signal = { "effect": "terminate" } | { "effect": "continue" } | { "effect": "retry" } | { "effect": "abort" } | { "effect": "join_compact" } | { "effect": "leave_to_pi" } | { "effect": "ask_pi_to_compact", reason: CompactionReason, };

export type Span = { tone: Tone, text: string, } | { time: number | null, };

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

/**
 * What lies around our settings in Pi.
 */
export type Surroundings = {
/**
 * The keys at the top of Pi's settings.
 */
keys: Array<string>,
/**
 * `provider/id` of every model that Pi knows. The host may leave them out if the settings have no patterns.
 */
models: Array<string>, };

/**
 * `/windows <name>` opens a tab.
 */
export type Tab = "Report" | "Context" | "History" | "Notes" | "Status";

/**
 * A root session and its subagents.
 */
export type Task = { runId: string, taskDir: string, };

/**
 * A place in a task, as a launcher gives it.
 */
export type TaskOptions = { parentAgentName?: string, agentName?: string, runId: string, taskDir: string, };

export type TaskView = { context: Task, agentName: string, };

/**
 * A colour of Pi's theme, bold, or neither.
 */
export type Tone = "plain" | "bold" | "accent" | "muted" | "dim" | "success" | "warning" | "error";

export type ToolCall = { name: string, id: string, input: Json, };

export type ToolReply = { text: string, images: Array<Image>, isError: boolean,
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

export type Treatment = "drop" | "detach" | "opening";

/**
 * How a turn ended.
 */
export type TurnReport = {
/**
 * Pi takes the provider's error to mean that the request was too large.
 */
tooLarge: boolean, error: string | null,
/**
 * The output limit cut the response off.
 */
cut: boolean,
/**
 * That limit was lower than the model's own.
 */
cutEarly: boolean, aborted: boolean,
/**
 * A message waits for the next turn.
 */
queued: boolean, };

/**
 * What a request holds after its last response. Pi adds an estimate of it to that response's count.
 */
export type Uncounted = { characters: number, images: number, };

/**
 * A request as Pi has made it.
 */
export type UnfilteredRequest = { messages: Array<MessageKey>,
/**
 * Another extension may change it.
 */
hasFilters: boolean, };
