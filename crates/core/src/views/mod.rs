//! What the person sees. It changes nothing, and all text that comes out of here for display is safe for a terminal.
//!
//! `/windows` is one screen with tabs. Each tab and page is named by a command line, so whatever a key leads to can
//! also be typed, or asked for by a script.

mod agents;
mod cache;
mod command_line;
mod context;
mod context_tab;
mod digest;
mod gauge;
mod history;
mod item;
mod notes;
mod opening;
mod outcome;
mod receipt;
mod report;
mod screen;
mod status;
#[cfg(test)]
mod tests;
mod timeline;
mod tool_row;
mod window;
mod words;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

pub use agents::{SessionChoice, session_picker};
pub use cache::{CacheState, cache_state};
use command_line::{CommandLine, Name};
pub use command_line::{Completion, Invocation, completions, invocation};
pub use context::ViewContext;
pub use gauge::gauge;
pub use item::origin;
pub use notes::pin_row;
pub use receipt::{ReceiptRow, last_reply, last_rollover, receipt, receipt_row, unasked_loss};
pub use screen::{Line, Screen};
use status::Installation;
pub use status::SWITCHED_OFF;
pub use tool_row::{ToolRow, ToolRowRequest, tool_row};

use crate::history::Pending;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ScreenRequest {
    /// Such as `/windows w3`.
    line: String,
    /// Whether Pi is in a run just now.
    is_working: bool,
    installation: Installation,
}

pub fn screen(context: &mut ViewContext, request: ScreenRequest) -> Result<Pending<Screen>> {
    let command = CommandLine::parse(&request.line)?;
    ensure!(context.settings.enabled || command.name == Name::Status, SWITCHED_OFF);
    let screen = match command.name {
        Name::Windows if command.text.is_empty() => report::screen(context, &command, request.is_working)?,
        Name::Windows => window::screen(context, &command.text)?,
        Name::Context => context_tab::screen(context)?,
        Name::Opening => opening::screen(context, &command.text)?,
        Name::History | Name::Forget => return history::screen(context, &command),
        Name::Agents => agents::screen(context)?,
        Name::Notes if !command.text.is_empty() => return notes::note_screen(context, &command.text),
        Name::Notes | Name::Pin => return notes::screen(context),
        Name::Status => status::screen(context, &request.installation)?,
        Name::Recall | Name::Rollover => bail!("That command has no screen."),
    };
    Ok(Pending::Ready(screen))
}
