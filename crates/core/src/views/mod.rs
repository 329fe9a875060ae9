//! What the person sees. All text that comes out of here for display is safe for a terminal.

mod cache;
mod context;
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
mod receipt;
mod screen;
mod tool_row;
mod window;
mod windows;
mod words;

use anyhow::{Result, bail};

pub use cache::{CacheQuestion, CacheState, cache_state};
pub use context::ViewContext;
pub use gauge::{Gauge, gauge};
pub use item::HistoryItem;
pub use note_watch::NoteWatch;
pub use notes::{NoteView, notes, own_note};
pub use pin::pin_row;
pub use receipt::{ReceiptRow, last_reply, last_rollover, receipt, receipt_row, unasked_loss};
pub use screen::{Line, Screen};
pub use tool_row::{ToolRow, ToolRowRequest, tool_row};

use crate::history::Pending;

/// The screen of a command line. Screens lead to each other by such lines, so each can also be reached by typing.
pub fn screen(context: &mut ViewContext, line: String) -> Result<Pending<Screen>> {
    let (command, argument) = words::first_word(&line);
    let screen = match command {
        "/history" => return history::screen(context, argument),
        "/windows" => windows::screen(context, argument)?,
        "/opening" => opening::screen(context, argument)?,
        "/pin" => pin::screen(context)?,
        "/forget" => forget::screen(context, argument)?,
        _ => bail!("There is no screen {}.", words::typed(command)),
    };
    Ok(Pending::Ready(screen))
}
