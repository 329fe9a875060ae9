//! Tool calls: the fence's gate for all of them, and the running of ours.

use anyhow::{Context as _, Result, bail, ensure};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Engine, Json};
use crate::budget::{FENCED_TURNS, REQUEST_TOKENS};
use crate::history::Wait;
use crate::notes::NotePath;
use crate::session::Host;
use crate::tools::{Context, Declaration, Image, Output, Room, Tool};
use crate::{prompts, text};

const AGENTS_SHOWN: usize = 100;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolCall {
    name: String,
    id: String,
    input: Json,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ToolReply {
    text: String,
    images: Vec<Image>,
    is_error: bool,
    /// Pi ends the run if every result of the batch says so.
    terminate: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Blocked {
    reason: String,
    terminate: bool,
}

fn ours(name: &str) -> Result<Tool> {
    Tool::named(name).with_context(|| format!("{name} is not a tool of pi-rollover"))
}

impl Engine {
    pub(super) fn declarations(&mut self, (): ()) -> Result<Vec<Declaration>> {
        Ok(Tool::ALL.map(Tool::declaration).into())
    }

    pub(super) fn tidy(&mut self, call: ToolCall) -> Result<Json> {
        Ok(Json(ours(&call.name)?.tidy(call.input.0)?.into()))
    }

    /// Someone other than the running loop takes over after this window's rollover.
    fn rollover_ends_run(&self) -> bool {
        self.compacting.is_some() || self.continuation.owner().is_some() || self.waits_for_user()
    }

    pub(super) fn gate(&mut self, _: &dyn Host, call: ToolCall) -> Result<Option<Blocked>> {
        let blocked =
            |reason: &str, terminate| Ok(Some(Blocked { reason: json!({ "error": reason }).to_string(), terminate }));
        // `/compact` cannot finish while its turn runs on, whatever the tool set, and even for a queued message.
        if self.compacting.as_ref().is_some_and(|compacting| compacting.outcome.is_some()) {
            return blocked(prompts::CLOSED, true);
        }
        let stuck = self.failed_in == Some(self.session.branch.window()) && self.compacting.is_none();
        let Some(fence) = self.session.budget.fence.filter(|_| self.is_on() && !stuck) else { return Ok(None) };
        // A bad path is admitted, so that the write itself says what is wrong with it.
        let path = call.input.0["path"].as_str().and_then(|path| NotePath::parse(path, self.team.me()).ok());
        let saves = Tool::named(&call.name).is_some_and(Tool::is_write)
            && path.is_none_or(|path| path.agent == *self.team.me());
        if !self.kit.is_full() || (saves && !fence.saved) {
            return Ok(None);
        }
        let reason = if fence.saved { prompts::CLOSED.into() } else { prompts::blocked(&self.kit) };
        let last = fence.saved || fence.turns >= FENCED_TURNS || self.session.window.batch_has(Tool::is_write);
        blocked(&reason, last && self.rollover_ends_run())
    }

    /// `None`: run the job, and call again.
    pub(super) fn tool(&mut self, host: &dyn Host, call: ToolCall) -> Result<Option<ToolReply>> {
        let tool = ours(&call.name)?;
        let output = self.run(host, tool, &call.id, call.input.0);
        let Some(output) = self.unless_waiting(output).transpose() else { return Ok(None) };
        let (budget, is_error) = (&self.session.budget, output.is_err());
        let terminate = if is_error {
            tool == Tool::NewContext && budget.is_looping() && budget.is_last_refusal()
        } else {
            let rolls = budget.due().is_some() || self.session.window.batch_has(|tool| tool == Tool::NewContext);
            rolls && self.is_on() && self.rollover_ends_run()
        };
        let Output { json, images } = output.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }).into());
        let text = json.to_string();
        self.granted.insert(call.id, text::tokens(&text) + images.len() * text::IMAGE_TOKENS);
        Ok(Some(ToolReply { text, images, is_error, terminate }))
    }

    /// Keeps the job of an answer that has to wait for one.
    pub(super) fn unless_waiting<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        outcome.map(Some).or_else(|error| {
            self.job = Some(error.downcast::<Wait>()?.0);
            Ok(None)
        })
    }

    fn run(&mut self, host: &dyn Host, tool: Tool, call_id: &str, input: Value) -> Result<Output> {
        ensure!(self.settings.enabled, "pi-rollover is switched off. Go on without this tool.");
        let arguments = tool.tidy(input)?;
        // Writes that were queued first land first. A task that cannot be read does not stop the agent's own work.
        self.upkeep(host);
        match tool {
            Tool::NewContext => self.new_context().map(Into::into),
            Tool::GetContextRemaining => self.remaining().map(Into::into),
            _ => {
                let (room, whole_room) = self.room(tool);
                Context { whole_room, ..self.context(host, call_id, room) }.run(tool, arguments)
            }
        }
    }

    pub(super) fn context<'a>(&'a mut self, host: &'a dyn Host, call_id: &'a str, room: Room) -> Context<'a> {
        Context {
            session: &mut self.session,
            team: &mut self.team,
            archive: &self.archive,
            file: self.info.file.as_deref(),
            host,
            settings: &self.settings,
            kit: &self.kit,
            call_id,
            sees_images: self.model.images,
            room,
            whole_room: room,
        }
    }

    /// The room for a page, which is its share of what the batch's reads have left; and for a whole record.
    fn room(&mut self, tool: Tool) -> (Room, Room) {
        let window = &self.session.window;
        let results =
            window.items[window.unseen_from..].values().filter_map(|item| Some(item.call.as_ref()?.id.as_str()));
        let stored: FxHashSet<_> = results.collect();
        let open = window.batch.iter().filter(|call| !stored.contains(call.id.as_str()));
        let response = window.items.get_index(window.unseen_from).map(|(_, item)| item.position);
        if std::mem::replace(&mut self.granted_to, response) != response {
            self.granted.clear();
        }
        self.granted.retain(|id, _| open.clone().any(|call| call.id == id));
        let reads = open.filter(|call| Tool::named(&call.name).is_some_and(|tool| !tool.is_sequential()));
        let sharers = reads.filter(|call| !self.granted.contains_key(call.id.as_str())).count().max(1);
        let taken = self.used() + REQUEST_TOKENS + 20 * window.batch.len() + self.granted.values().sum::<usize>();
        let chars = if tool.reads_whole() { usize::MAX } else { self.settings.max_output_chars };
        let page = Room::new(chars, self.limits.result_line().saturating_sub(taken) / sharers);
        (page, Room::new(chars, self.limits.room.saturating_sub(taken)))
    }

    fn new_context(&self) -> Result<Value> {
        let budget = &self.session.budget;
        if !self.is_on() {
            bail!("This session has no tool to write notes or none to read history, so Pi compacts by itself. Go on.");
        }
        ensure!(!budget.write_failed(), prompts::WRITE_FAILED);
        ensure!(!budget.is_looping(), prompts::LOOPING);
        Ok(json!({ "status": "A fresh window opens after this batch of calls." }))
    }

    fn remaining(&mut self) -> Result<Value> {
        let (limits, used) = (self.session.budget.armed(&self.limits), self.used());
        // The counts matter more than a registry that cannot be read, which `upkeep` reports.
        let agents = self.team.agents().unwrap_or_else(|_| vec![self.team.me().clone()]);
        let until =
            |threshold: Option<usize>| threshold.filter(|_| self.is_on()).map(|tokens| tokens.saturating_sub(used));
        let mut value = json!({
            "tokens_left": limits.window.saturating_sub(used),
            "tokens_to_fence": until(limits.fence()),
            "tokens_to_hard_trigger": until(limits.hard),
            "window_id": self.session.branch.window().to_string(),
            "agent_name": self.team.me(),
            "task": self.team.member.task.run_id,
            "agents": agents[agents.len().saturating_sub(AGENTS_SHOWN)..],
        });
        if agents.len() > AGENTS_SHOWN {
            value["earlier_agents"] = (agents.len() - AGENTS_SHOWN).into();
        }
        if let Some(warning) = self.session.notes.bloat_warning(self.settings.max_note_bytes) {
            value["warning"] = warning.into();
        }
        Ok(value)
    }
}
