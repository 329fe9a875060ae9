//! The calls that the host makes, as JSON in and JSON out. `extension/generated/core.ts` is written from this list.

use std::mem::take;

use anyhow::{Result, bail};
use serde::Serialize;

use super::config::Config;
use super::effects::Effect;
use super::events::Occurrence;
use super::request::{BeforeFilters, FilteredRequest, UnfilteredRequest};
use super::start::{Start, Started, TaskView};
use super::tool::{ToolCall, ToolReply};
use super::{Answer, Engine};
use crate::alerts::ShownAlert;
use crate::commands::{self, NoteEdit, NoteEdited, RecallOutcome, RecallRequest};
use crate::continuation::{ClaimResult, CoordinationState};
use crate::history::Pending;
use crate::ids::Tool;
use crate::json::{self, Json};
use crate::model::ResponseReport;
use crate::pi::{Host, Missing, Uncounted};
use crate::prompts::ControlMessage;
use crate::request::{self, CompactionInput, MessageKey, RequestPlan};
use crate::settings::Surroundings;
use crate::stored::Receipt;
use crate::tools::Declaration;
use crate::views::{self, CacheState, ReceiptRow, Screen, ToolRow, ToolRowRequest, ViewContext};

/// What every call returns beside its value.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reply<T> {
    value: T,
    alerts: Vec<ShownAlert>,
    states: Vec<CoordinationState>,
}

/// Lists each call as `name(input: Input) -> Output = value;`. The synced ones first catch up with the session.
macro_rules! calls {
    (
        |$engine:ident, $host:ident|
        plain { $($plain:ident($plain_input:tt: $plain_in:ty) -> $plain_out:ty = $plain_value:expr;)* }
        synced { $($synced:ident($synced_input:tt: $synced_in:ty) -> $synced_out:ty = $synced_value:expr;)* }
    ) => {
        impl Engine {
            pub fn call(&mut self, name: &str, input: &str, $host: &dyn Host) -> Result<String> {
                let $engine = self;
                match name {
                    $(stringify!($plain) => {
                        let $plain_input: $plain_in = json::parse(input)?;
                        let value: $plain_out = $plain_value;
                        $engine.reply(value)
                    })*
                    $(stringify!($synced) => {
                        let $synced_input: $synced_in = json::parse(input)?;
                        $engine.sync($host)?;
                        let value: $synced_out = $synced_value;
                        $engine.publish();
                        $engine.reply(value)
                    })*
                    _ => bail!("The core has no call {name}. Rebuild it with `npm run build`."),
                }
            }
        }

        #[cfg(test)]
        pub(super) fn describe(types: &mut super::tests::Types) {
            $(types.call::<$plain_in, $plain_out>(stringify!($plain));)*
            $(types.call::<$synced_in, $synced_out>(stringify!($synced));)*
        }
    };
}

calls! {
    |engine, host|
    plain {
        configure(config: Config) -> () = engine.configure(config);
        check_settings(around: Surroundings) -> () = engine.alerts.warn_once(engine.settings.unread(&around));
        missing(missing: Missing) -> () = engine.alerts.warn_once(missing.warning().filter(|_| engine.settings.enabled));
        declarations(_: ()) -> Vec<Declaration> =
            Tool::ALL.map(|tool| tool.declaration(engine.settings.max_output_chars)).into();
        guidance(skill_files: Vec<String>) -> Option<String> = engine.guidance(skill_files);
        tidy(call: ToolCall) -> Json = engine.tidy(call)?;
        count_for_pi(after_response: Uncounted) -> Option<usize> = engine.count_for_pi(after_response);
        claim(payload: Json) -> Option<ClaimResult> = engine.claim(&payload);
        release(payload: Json) -> () = engine.release(&payload);
        leave(is_reload: bool) -> () = engine.leave(is_reload);

        tool_row(request: ToolRowRequest) -> ToolRow = views::tool_row(request);
        pin_row(text: String) -> views::Line = views::pin_row(&text);
        invocation(line: String) -> views::Invocation = views::invocation(&line);
    }
    synced {
        start(start: Start) -> Started = engine.start(host, start)?;
        task(for_launcher: bool) -> Option<TaskView> = engine.task(host, for_launcher)?;
        journal(_: ()) -> bool = engine.team.is_journaled();
        event(occurrence: Occurrence) -> Vec<Effect> = engine.event(host, occurrence)?;
        would_act(occurrence: Occurrence) -> bool = engine.would_act(occurrence)?;
        tool(call: ToolCall) -> Answer<ToolReply> = engine.tool(host, call)?;

        before_request(request: UnfilteredRequest) -> BeforeFilters = engine.before_request(host, request)?;
        request(request: FilteredRequest) -> Option<RequestPlan> = engine.request(request);
        output_limit(_: ()) -> Option<usize> = engine.model.output_limit(engine.used()).filter(|_| engine.is_on());
        response(response: ResponseReport) -> Option<String> = engine.response(response);
        compaction_input(messages: Vec<MessageKey>) -> CompactionInput = engine.compaction_input(host, messages)?;
        withheld_from_branch_summary(ids: Vec<String>) -> Vec<String> =
            request::withheld_from_branch_summary(&engine.session, host, ids)?;

        // These add no entry, so the host may make them while it draws.
        gauge(_: ()) -> Option<views::Line> = engine.is_on().then(|| views::gauge(&engine.session, &engine.limits));
        cache_state(now: f64) -> Option<CacheState> =
            if engine.is_on() { views::cache_state(&mut engine.view_context(host), now)? } else { None };
        receipt_row(receipt: Receipt) -> ReceiptRow = views::receipt_row(&engine.session, host, receipt)?;
        last_reply(_: ()) -> Option<String> = views::last_reply(&engine.session, host)?;

        completions(line: String) -> Vec<views::Completion> = views::completions(&mut engine.for_view(host)?, line)?;
        screen(request: views::ScreenRequest) -> Answer<Screen> = engine.screen(host, request)?;
        pin(text: String) -> ControlMessage = commands::pin(&mut engine.for_view(host)?, text)?;
        forget(id: String) -> Answer<String> = engine.forget(host, id)?;
        edit_note(edit: NoteEdit) -> Answer<NoteEdited> = engine.ask(host, commands::edit_note, edit)?;
        recall(request: RecallRequest) -> Answer<RecallOutcome> = engine.ask(host, commands::recall, request)?;
    }
}

impl Engine {
    fn reply(&mut self, value: impl Serialize) -> Result<String> {
        let reply = Reply { value, alerts: take(&mut self.alerts.waiting), states: take(&mut self.states) };
        Ok(serde_json::to_string(&reply)?)
    }

    fn for_view<'a>(&'a mut self, host: &'a dyn Host) -> Result<ViewContext<'a>> {
        anyhow::ensure!(self.settings.enabled, views::SWITCHED_OFF);
        self.sync(host)?;
        self.apply_external_changes(host);
        Ok(self.view_context(host))
    }

    /// Runs a view or a command that may first need history to be loaded.
    fn ask<Input, Output>(
        &mut self,
        host: &dyn Host,
        work: impl FnOnce(&mut ViewContext, Input) -> Result<Pending<Output>>,
        input: Input,
    ) -> Result<Answer<Output>> {
        let pending = work(&mut self.for_view(host)?, input)?;
        Ok(self.answer(pending))
    }

    /// Switched off, there is still a status to show.
    fn screen(&mut self, host: &dyn Host, request: views::ScreenRequest) -> Result<Answer<Screen>> {
        let mut context = if self.settings.enabled { self.for_view(host)? } else { self.view_context(host) };
        let pending = views::screen(&mut context, request)?;
        Ok(self.answer(pending))
    }

    fn forget(&mut self, host: &dyn Host, id: String) -> Result<Answer<String>> {
        let answer = match commands::forget(&mut self.for_view(host)?, &id)? {
            // Catching up again tells the task, and fits the opening that the next request will have.
            Pending::Ready(forgetting) => Pending::Ready(forgetting.answer(&self.for_view(host)?)?),
            Pending::After(job) => Pending::After(job),
        };
        Ok(self.answer(answer))
    }
}
