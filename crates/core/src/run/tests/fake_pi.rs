//! Plays Pi's part for the machine: it turns a step in words into facts and events, and stores what actions ask for.

use crate::budget::{Budget, Capacity, Exchange, Fact, LastResponse, Limits};
use crate::ids::{Agent, Tool, WindowId};
use crate::opening::{Next, RolloverPlan};
use crate::pi::{CompactionSettings, ReportedTokens, ResponseEnd};
use crate::run::*;
use crate::settings::Settings;
use crate::stored::{self, Cause, CheckpointRequest, ImageChoice};

const WINDOW: usize = 128_000;
const FIXED: usize = 3000;

pub struct FakePi {
    pub machine: Machine,
    budget: Budget,
    exchange: Exchange,
    limits: Limits,
    window: WindowId,
    is_on: bool,
    has_full_set: bool,
    is_claimed: bool,
    is_running: bool,
    has_open_request: bool,
    drops_next_rollover: bool,
    /// The current turn. It has a response once its first call or its text has come.
    has_response: bool,
    batch: Batch,
    report: TurnReport,
    /// The person's checkpoint request, until its run starts.
    checkpoint_request: Option<CheckpointRequest>,
}

fn hook(reason: CompactionReason, neighbours: NeighboursAnswer) -> Event {
    Event::CompactionHook { reason, instructions: None, neighbours }
}

impl FakePi {
    pub fn new() -> Self {
        let capacity = Capacity { window: WINDOW, declared_window: WINDOW, ..Capacity::default() };
        let compaction = CompactionSettings::read(&serde_json::Value::Null, "");
        Self {
            machine: Machine::default(),
            budget: Budget::default(),
            exchange: Exchange::default(),
            limits: Limits::new(capacity, FIXED, &Settings::default(), &compaction),
            window: WindowId(1),
            is_on: true,
            has_full_set: true,
            is_claimed: false,
            is_running: false,
            has_open_request: false,
            drops_next_rollover: false,
            has_response: false,
            batch: Batch::default(),
            report: TurnReport::default(),
            checkpoint_request: None,
        }
    }

    /// Returns the machine's actions in words.
    pub fn play(&mut self, step: &str) -> Vec<String> {
        let event = match step {
            "prompt" => {
                self.budget.apply(Fact::UserSpoke { tokens: 10 });
                self.exchange.user_spoke();
                self.has_open_request = true;
                self.is_running = true;
                Event::RunStarting
            }
            "checkpoint run starts" => {
                let actions = self.send(Event::RunStarting);
                self.is_running = true;
                if let Some(request) = self.checkpoint_request.take() {
                    self.request_checkpoint(request);
                }
                return actions;
            }
            "turn starts" => Event::TurnStarted { aborted: false },
            "save" => return self.call("notes_write_file", true),
            "save fails" => return self.call("notes_write_file", false),
            "new_context" => return self.call("new_context", true),
            "turn ends" => {
                self.has_response = false;
                Event::TurnEnded { turn: self.report.clone() }
            }
            "settles" => {
                self.has_response = false;
                self.is_running = false;
                Event::RunSettled { aborted: std::mem::take(&mut self.report).aborted }
            }
            "/rollover" | "/rollover --now" => {
                Event::RolloverCommand { instructions: None, working: self.is_running, now: step.ends_with("--now") }
            }
            "/compact" => Event::CompactCalled { working: self.is_running, instructions: None },
            "/compact returns" => Event::CompactReturned,
            "manual hook" => hook(CompactionReason::Manual, NeighboursAnswer::Nothing),
            "hook" => hook(CompactionReason::Threshold, NeighboursAnswer::Nothing),
            "a neighbour cancels" => hook(CompactionReason::Threshold, NeighboursAnswer::Cancel),
            "a neighbour summarises" => {
                let actions = self.send(hook(CompactionReason::Threshold, NeighboursAnswer::Summary));
                self.store(&RolloverPlan::new(Cause::Asked, Next::Continue));
                self.is_on = false;
                return actions;
            }
            "a neighbour blocks the save" => {
                self.respond(ResponseEnd::Calls);
                self.machine.expect_write();
                return Vec::new();
            }
            "compaction is cancelled" => Event::CompactionEnded { cancelled: true },
            "checkpoint run ends" => Event::CheckpointRunEnded { aborted: false, error: None },
            "checkpoint run fails" => Event::CheckpointRunEnded { aborted: false, error: Some("no model".into()) },
            "Pi wants to compact" => Event::AutoCompactionWanted { reason: CompactionReason::Threshold },
            "compaction ends" => Event::CompactionEnded { cancelled: false },
            "stored" => Event::RolloverStored,
            "fault" => Event::Fault,
            _ if step.starts_with("call ") => return self.call(&step["call ".len()..], true),
            _ => {
                self.play_silently(step);
                return Vec::new();
            }
        };
        self.send(event)
    }

    /// The steps that the machine does not hear of.
    fn play_silently(&mut self, step: &str) {
        if let Some(tokens) = step.strip_prefix("used ") {
            let total = tokens.parse().unwrap();
            self.budget.apply(Fact::Grew(total as isize - self.budget.used(&self.limits) as isize));
            self.budget.usage.count(ReportedTokens { total, output: 0 });
            return;
        }
        if let Some(error) = step.strip_prefix("error ").or(step.strip_prefix("too large ")) {
            self.budget.apply(Fact::ResponseBroke);
            self.exchange.responded(ResponseEnd::Broken);
            self.report =
                TurnReport { error: Some(error.into()), too_large: step.starts_with("too"), ..TurnReport::default() };
            return;
        }
        match step {
            "answer" => {
                self.respond(ResponseEnd::Text);
                self.has_open_request &= self.exchange.last_response != LastResponse::Answer;
            }
            "output is cut" => self.respond(ResponseEnd::Cut),
            "Esc" => {
                self.budget.apply(Fact::ResponseBroke);
                self.exchange.responded(ResponseEnd::Broken);
                self.report = TurnReport { aborted: true, ..TurnReport::default() };
            }
            "simple set" => self.has_full_set = false,
            "claimed" => self.is_claimed = true,
            "drop the next rollover" => self.drops_next_rollover = true,
            _ => panic!("there is no step {step:?}"),
        }
    }

    fn request_checkpoint(&mut self, request: CheckpointRequest) {
        self.budget.apply(Fact::CheckpointRequested(request));
        self.exchange.checkpoint_requested(request.manual);
    }

    fn respond(&mut self, end: ResponseEnd) {
        let (has_calls, was_cut) = (end == ResponseEnd::Calls, end == ResponseEnd::Cut);
        self.send(Event::TurnStarted { aborted: false });
        let reported = ReportedTokens { total: self.budget.used(&self.limits), output: 0 };
        self.budget.apply(Fact::Responded { has_calls, was_cut, reported_tokens: Some(reported) });
        self.exchange.responded(end);
        self.has_response = true;
        self.batch = Batch::default();
        self.report = TurnReport { cut: was_cut, ..TurnReport::default() };
    }

    fn call(&mut self, name: &str, ok: bool) -> Vec<String> {
        if !self.has_response || self.exchange.last_response != LastResponse::Calls {
            self.respond(ResponseEnd::Calls);
        }
        let tool = Tool::named(name);
        self.batch.calls += 1;
        self.batch.has_write |= tool.is_some_and(Tool::is_write);
        self.batch.has_new_context |= tool == Some(Tool::NewContext);
        if tool.is_some_and(Tool::is_write) {
            self.machine.expect_write();
        }
        let mut actions = self.send(Event::ToolCalled { name: name.into(), path: None, nested: false });
        if !actions.is_empty() {
            return actions;
        }
        if ok && tool.is_some_and(Tool::is_write) {
            self.budget.apply(Fact::NoteWritten { changed: true, is_save: true });
        }
        if let Some(tool) = tool {
            actions = self.send(Event::ToolFinished { tool, ok });
        }
        self.budget.apply(Fact::CallFinished { tool, ok, is_new: tool.is_none() });
        actions
    }

    fn send(&mut self, event: Event) -> Vec<String> {
        let agent = Agent::root();
        let facts = Situation {
            is_on: self.is_on,
            has_full_set: self.has_full_set,
            is_claimed: self.is_claimed,
            agent: &agent,
            budget: self.budget,
            exchange: self.exchange,
            limits: self.limits,
            window: self.window,
            window_is_empty: false,
            user_messages: 1,
            has_open_request: self.has_open_request,
            is_mid_work: false,
            last_request_got_error: self.exchange.last_response == LastResponse::Broken,
            response_is_omitted: false,
            batch: self.batch,
            spare_tokens: 0,
        };
        let would_act = self.machine.would_act(event.clone(), &facts);
        let before = self.machine.clone();
        let actions = self.machine.handle(event, &facts);
        assert_eq!(would_act, !actions.is_empty() || self.machine != before);
        actions.into_iter().filter_map(|action| self.carry_out(action)).collect()
    }

    /// Returns the action in words, unless it is mere bookkeeping.
    fn carry_out(&mut self, action: Action) -> Option<String> {
        let words = match action {
            Action::Say(Control::Reminder { .. }) => {
                self.budget.apply(Fact::Reminded);
                "remind"
            }
            Action::Say(Control::Checkpoint { request, .. }) => {
                self.request_checkpoint(request);
                if request.prompt_waits { "ask for checkpoint while the prompt waits" } else { "ask for checkpoint" }
            }
            Action::Say(Control::SaveWasCut { .. }) => "say that the save was cut",
            Action::RunCheckpoint(Control::ManualCheckpoint { then_wait, .. }) => {
                self.checkpoint_request = Some(CheckpointRequest { manual: true, then_wait, ..Default::default() });
                "run checkpoint"
            }
            Action::Mark(stored::CANCEL) => {
                self.budget.apply(Fact::CheckpointCancelled);
                self.exchange.checkpoint = None;
                "mark cancelled"
            }
            Action::AnswerHook(plan) => return Some(format!("answer hook: {}", self.store(&plan))),
            Action::StoreRollover(plan) => return Some(format!("store: {}", self.store(&plan))),
            Action::Announce { from, under_claim: true } => return Some(format!("announce {from} under claim")),
            Action::Announce { from, under_claim: false } => return Some(format!("announce {from}")),
            Action::Tell(notice) => return Some(format!("tell {}", format!("{notice:?}").split('(').next()?)),
            Action::Mark(stored::HANDOVER) | Action::Mark(stored::NEW_RUN) => return None,
            Action::Send(Control::Resume) => "resume",
            Action::Send(_) => "steer checkpoint",
            Action::Signal(Signal::AskPiToCompact { .. }) => "ask Pi to compact",
            Action::BlockCall(_) => "block",
            Action::OmitLastTurn => "omit last turn",
            Action::Signal(Signal::JoinCompact) => "join compact",
            Action::Signal(signal) => return Some(format!("{signal:?}").to_lowercase()),
            other => return Some(format!("{other:?}").to_lowercase()),
        };
        Some(words.into())
    }

    /// Opens the next window, and returns the plan in words.
    fn store(&mut self, plan: &RolloverPlan) -> String {
        if !std::mem::take(&mut self.drops_next_rollover) {
            let inherited = self.budget.state_for_next_window(plan.cause, FIXED, &self.limits);
            self.budget.apply(Fact::WindowOpened { inherited, tokens: 0 });
            self.exchange.window_opened();
            self.window = self.window.next();
            self.has_response = false;
        }
        match plan.images {
            ImageChoice::Newest => format!("{:?} {:?}", plan.cause, plan.next),
            images => format!("{:?} {:?} {images:?}", plan.cause, plan.next),
        }
    }
}
