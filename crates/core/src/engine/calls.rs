//! The calls that the host makes, as JSON in and JSON out. `extension/generated/core.ts` is written from this list.

use anyhow::{Result, bail};
use serde::Serialize;

use super::Engine;
use super::config::Config;
use super::effects::Effect;
use super::events::Occurrence;
use super::notices::ShownNotice;
use super::provider::ResponseReport;
use super::request::{BeforeFilters, FilteredRequest, UnfilteredRequest};
use super::start::{Start, Started, TaskView};
use super::tool::{ToolCall, ToolReply};
use crate::commands::{self, NoteEdit, NoteEdited};
use crate::continuation::{ClaimResult, CoordinationState};
use crate::history::Pending;
use crate::json::{self, Json};
use crate::pi::{Host, Missing, Uncounted};
use crate::prompts::ControlMessage;
use crate::request::{CompactionInput, MessageKey, RequestPlan};
use crate::stored::Receipt;
use crate::tools::Declaration;
use crate::views::{self, CacheQuestion, CacheState, Gauge, ReceiptRow, Screen, ToolRow, ToolRowRequest, ViewContext};

/// What every call returns beside its value.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reply<T> {
    value: T,
    notices: Vec<ShownNotice>,
    states: Vec<CoordinationState>,
}

/// The value of a call that may first need history to be loaded.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Answer<T> {
    Ready {
        value: T,
    },
    /// Run the engine's job, and call again.
    AfterJob,
}

macro_rules! calls {
    (
        plain { $($plain:ident($plain_in:ty) -> $plain_out:ty;)* }
        synced { $($synced:ident($synced_in:ty) -> $synced_out:ty;)* }
        views { $($view_module:ident::$view:ident($view_in:ty) -> $view_out:ty;)* }
        history_views { $($slow_module:ident::$slow:ident($slow_in:ty) -> $slow_out:ty;)* }
    ) => {
        impl Engine {
            /// Runs one call. All but the plain ones first catch up with the session.
            pub fn call(&mut self, name: &str, input: &str, host: &dyn Host) -> Result<String> {
                match name {
                    $(stringify!($plain) => {
                        let value: $plain_out = self.$plain(json::parse::<$plain_in>(input)?)?;
                        self.reply(value)
                    })*
                    $(stringify!($synced) => {
                        self.sync(host)?;
                        let value: $synced_out = self.$synced(host, json::parse::<$synced_in>(input)?)?;
                        self.publish();
                        self.reply(value)
                    })*
                    $(stringify!($view) => {
                        let value: $view_out = $view_module::$view(&mut self.for_view(host)?, json::parse::<$view_in>(input)?)?;
                        self.reply(value)
                    })*
                    $(stringify!($slow) => {
                        let pending = $slow_module::$slow(&mut self.for_view(host)?, json::parse::<$slow_in>(input)?)?;
                        let value: Answer<$slow_out> = self.answer(pending);
                        self.reply(value)
                    })*
                    _ => bail!("The core has no call {name}. Rebuild it with `npm run build`."),
                }
            }
        }

        #[cfg(test)]
        pub(super) fn describe(types: &mut super::tests::Types) {
            $(types.call::<$plain_in, $plain_out>(stringify!($plain));)*
            $(types.call::<$synced_in, $synced_out>(stringify!($synced));)*
            $(types.call::<$view_in, $view_out>(stringify!($view));)*
            $(types.call::<$slow_in, Answer<$slow_out>>(stringify!($slow));)*
        }
    };
}

calls! {
    plain {
        declarations(()) -> Vec<Declaration>;
        configure(Config) -> ();
        guidance(Vec<String>) -> Option<String>;
        tidy(ToolCall) -> Json;
        tool_row(ToolRowRequest) -> ToolRow;
        pin_row(String) -> views::Line;
        check_settings(crate::settings::Surroundings) -> ();
        invocation(String) -> views::Invocation;
        claim(Json) -> Option<ClaimResult>;
        release(Json) -> ();
        leave(bool) -> ();
        missing(Missing) -> ();
        count_for_pi(Uncounted) -> Option<usize>;
    }
    synced {
        start(Start) -> Started;
        event(Occurrence) -> Vec<Effect>;
        would_act(Occurrence) -> bool;
        response(ResponseReport) -> Option<String>;
        output_limit(()) -> Option<usize>;
        before_request(UnfilteredRequest) -> BeforeFilters;
        request(FilteredRequest) -> Option<RequestPlan>;
        compaction_input(Vec<MessageKey>) -> CompactionInput;
        withheld_from_branch_summary(Vec<String>) -> Vec<String>;
        tool(ToolCall) -> Answer<ToolReply>;
        forget(String) -> Answer<String>;
        task(bool) -> Option<TaskView>;
        journal(()) -> bool;
        gauge(()) -> Option<Gauge>;
        cache_state(CacheQuestion) -> Option<CacheState>;
        receipt_row(Receipt) -> ReceiptRow;
        last_reply(()) -> Option<String>;
    }
    views {
        views::completions(String) -> Vec<views::Completion>;
        commands::pin(String) -> ControlMessage;
    }
    history_views {
        views::screen(views::ScreenRequest) -> Screen;
        commands::edit_note(NoteEdit) -> NoteEdited;
        commands::recall(commands::RecallRequest) -> commands::RecallOutcome;
    }
}

impl Engine {
    fn reply(&mut self, value: impl Serialize) -> Result<String> {
        let reply = Reply { value, notices: self.notices.take(), states: std::mem::take(&mut self.states) };
        Ok(serde_json::to_string(&reply)?)
    }

    fn for_view<'a>(&'a mut self, host: &'a dyn Host) -> Result<ViewContext<'a>> {
        anyhow::ensure!(
            self.settings.enabled,
            "It is switched off, by tokenBudget.enabled or PI_TOKEN_BUDGET_DISABLED."
        );
        self.sync(host)?;
        self.apply_external_changes(host);
        Ok(self.view_context(host))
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
