//! Pi as the core knows it: its entries and session files, the host that lends them, and its own limits.

mod capability;
mod content;
mod entry;
mod host;
mod limits;
mod log;
mod message;
pub mod torn;

pub use capability::Missing;
pub use content::{Block, BlockKind, Content, IMAGE_TOKENS};
pub use entry::{Body, Entry, TreeLink};
#[cfg(test)]
pub use host::Outline;
pub use host::{Host, HostRequest, OutlineRow, Outlined};
pub use limits::{
    CompactionSettings, OPTIONAL_TOOLS, OUTPUT_SAFETY_TOKENS, Uncounted, is_built_in_tool, is_writing_tool,
    leaves_no_output, output_room,
};
pub use log::read_lines;
pub use message::{Message, ReportedTokens, ResponseEnd, Role, StopReason};
