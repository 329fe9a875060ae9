//! The calls that the host makes, as JSON in and JSON out. `extension/generated/core.ts` is written from this list.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use super::boundary::{Boundary, Ending, Prompt, PromptPlan, Settled, TurnEnd};
use super::compact::{CompactPlan, CompactRequest};
use super::config::Config;
use super::describe::{ToolRow, ToolRowRequest};
use super::request::{RequestPlan, RequestShape};
use super::start::{Start, Started, TaskView};
use super::tool::{Blocked, ToolCall, ToolReply};
use super::views::{Gauge, Hit, NoteEdit, NoteEdited, NoteView, Timeline};
use super::{Control, Engine, Notice};
use crate::continuation::{ClaimResult, CoordinationState};
use crate::json;
use crate::session::Host;
use crate::tools::Declaration;

/// What every call returns beside its value.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reply<T> {
    value: T,
    notices: Vec<Notice>,
    states: Vec<CoordinationState>,
}

macro_rules! calls {
    (
        plain { $($plain:ident($plain_in:ty) -> $plain_out:ty;)* }
        synced { $($synced:ident($synced_in:ty) -> $synced_out:ty;)* }
    ) => {
        impl Engine {
            /// Runs one call. Those that depend on the session first catch up with it.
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
                    _ => bail!("The core has no call {name}. Rebuild it with `npm run build`."),
                }
            }
        }

        #[cfg(test)]
        pub(super) fn describe(types: &mut super::tests::Types) {
            types.add::<Reply<()>>();
            $(types.call::<$plain_in, $plain_out>(stringify!($plain));)*
            $(types.call::<$synced_in, $synced_out>(stringify!($synced));)*
        }
    };
}

calls! {
    plain {
        declarations(()) -> Vec<Declaration>;
        configure(Config) -> ();
        tidy(ToolCall) -> Json;
        tool_row(ToolRowRequest) -> ToolRow;
        claim(Json) -> Option<ClaimResult>;
        release(Json) -> ();
        leave(()) -> ();
    }
    synced {
        start(Start) -> Started;
        prompt(Prompt) -> PromptPlan;
        request(RequestShape) -> Option<RequestPlan>;
        foresee(Ending) -> bool;
        gate(ToolCall) -> Option<Blocked>;
        tool(ToolCall) -> Option<ToolReply>;
        turn_end(TurnEnd) -> Boundary;
        settled(Settled) -> ();
        compact(CompactRequest) -> CompactPlan;
        checkpointed(Settled) -> CompactPlan;
        compacted(Option<String>) -> Option<Control>;
        task(bool) -> Option<TaskView>;
        journal(()) -> bool;
        gauge(()) -> Option<Gauge>;
        timeline(()) -> Timeline;
        notes(Option<String>) -> Vec<NoteView>;
        edit_note(NoteEdit) -> NoteEdited;
        find(String) -> Option<Vec<Hit>>;
        item(String) -> String;
    }
}

/// Any JSON value.
#[derive(Clone, Default, serde::Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "unknown"))]
pub struct Json(pub Value);

impl Engine {
    fn reply(&mut self, value: impl Serialize) -> Result<String> {
        let (notices, states) = (std::mem::take(&mut self.notices), std::mem::take(&mut self.states));
        Ok(serde_json::to_string(&Reply { value, notices, states })?)
    }
}
