//! What the person sees and changes. All text that comes out of here for display is safe for a terminal.

mod cache;
mod digest;
mod forget;
mod gauge;
mod history;
mod history_query;
mod item;
mod note_watch;
mod notes;
mod opening;
mod pin;
mod recall;
mod receipt;
mod screen;
mod tool_row;
mod window;
mod windows;
mod words;

use anyhow::{Result, bail};

pub use cache::{CacheQuestion, CacheState, cache_state};
pub use forget::{Forgetting, forget, plan_forgetting};
pub use gauge::{Gauge, gauge};
pub use note_watch::NoteWatch;
pub use notes::{NoteEdit, NoteEdited, NoteView, edit_note, notes};
pub use pin::{pin, pin_row};
pub use recall::{RecallOutcome, RecallRequest, recall};
pub use receipt::{ReceiptRow, last_reply, last_rollover, receipt, receipt_row, unasked_loss};
pub use screen::{Line, Screen};
pub use tool_row::{ToolRow, ToolRowRequest, tool_row};

use crate::history::Pending;
use crate::tools::Workspace;

/// The screen of a command line. Screens lead to each other by such lines, so each can also be reached by typing.
pub fn screen(workspace: &mut Workspace, line: String) -> Result<Pending<Screen>> {
    let (command, argument) = words::first_word(&line);
    let screen = match command {
        "/history" => return history::screen(workspace, argument),
        "/windows" => windows::screen(workspace, argument)?,
        "/opening" => opening::screen(workspace, argument)?,
        "/pin" => pin::screen(workspace)?,
        "/forget" => forget::screen(workspace, argument)?,
        _ => bail!("There is no screen {}.", words::typed(command)),
    };
    Ok(Pending::Ready(screen))
}
