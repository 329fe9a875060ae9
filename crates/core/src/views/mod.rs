//! What the person sees and changes. All text that comes out of here is safe for a terminal.

mod history;
mod notes;
mod recall;
mod tool_row;
mod windows;

pub use history::{HistoryHit, find, item};
pub use notes::{NoteEdit, NoteEdited, NoteView, edit_note, notes};
pub use recall::{RecallOutcome, RecallRequest, recall};
pub use tool_row::{ToolRow, ToolRowRequest, tool_row};
pub use windows::{Gauge, Timeline, gauge, receipt, timeline};
