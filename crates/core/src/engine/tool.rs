//! Calls of our own tools.

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Answer, Engine};
use crate::history::Pending;
use crate::ids::Tool;
use crate::json::Json;
use crate::pi::{Host, IMAGE_TOKENS};
use crate::run::{Action, Event, Signal};
use crate::tokens;
use crate::tools::{Image, Output, ToolContext, failure};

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

fn our_tool(name: &str) -> Result<Tool> {
    Tool::named(name).with_context(|| format!("{name} is not a tool of pi-rollover"))
}

impl Engine {
    pub(super) fn tidy(&mut self, call: ToolCall) -> Result<Json> {
        let tool = our_tool(&call.name)?;
        let arguments = tool.tidy(call.input.0)?;
        if tool.is_write() {
            self.machine.expect_write();
        }
        Ok(Json(arguments.into()))
    }

    pub(super) fn tool(&mut self, host: &dyn Host, call: ToolCall) -> Result<Answer<ToolReply>> {
        let tool = our_tool(&call.name)?;
        let (Output { text, images }, is_error) = match self.run_tool(host, tool, &call.id, call.input) {
            Ok(Pending::Ready(output)) => (output, false),
            Ok(Pending::After(job)) => return Ok(self.answer(Pending::After(job))),
            Err(error) => (Output { text: failure(&format!("{error:#}")), images: Vec::new() }, true),
        };
        let actions = self.decide(Event::ToolFinished { tool, ok: !is_error }, None)?;
        self.batch_room.record_result(call.id, tokens::estimate(&text) + images.len() * IMAGE_TOKENS);
        Ok(Answer::Ready {
            value: ToolReply {
                text,
                images,
                is_error,
                terminate: actions.contains(&Action::Signal(Signal::Terminate)),
            },
        })
    }

    fn run_tool(&mut self, host: &dyn Host, tool: Tool, call_id: &str, input: Json) -> Result<Pending<Output>> {
        ensure!(self.settings.enabled, "pi-rollover is switched off. Go on without this tool.");
        // Writes that were queued first land first. A task that cannot be read does not stop the agent's own work.
        self.apply_external_changes(host);
        let rooms = self.batch_room.for_call(tool, &self.session, &self.limits, self.settings.max_output_chars);
        let mut context = ToolContext {
            session: &mut self.session,
            team: &mut self.team,
            host,
            settings: &self.settings,
            limits: &self.limits,
            tools: &self.tools,
            model: &self.model,
            call_id,
            rooms,
        };
        context.run(tool, input.0)
    }
}
