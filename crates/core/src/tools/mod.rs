//! The fifteen tools. The five of the simple set are views of the same code as the eleven.

mod args;
mod declaration;
mod history;
mod notes;
mod page;
mod read;
pub mod results;
mod room;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod window;

use std::path::Path;

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use declaration::Declaration;
pub use read::Image;
use results::ToolResult;
pub use room::{BatchRoom, Room, Rooms};

use crate::budget::{Limits, ListedPrices};
use crate::history::{Pending, SharedArchive, ready};
use crate::ids::{ActiveTools, Tool};
use crate::notes::WORKING_NOTES;
use crate::opening::ImageLimits;
use crate::pi::Host;
use crate::session::Session;
use crate::settings::Settings;
use crate::team::Team;

/// What one call of a tool works on.
pub struct ToolContext<'a> {
    pub session: &'a mut Session,
    pub team: &'a mut Team,
    pub archive: &'a SharedArchive,
    pub session_file: Option<&'a Path>,
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub limits: &'a Limits,
    pub tools: &'a ActiveTools,
    pub call_id: &'a str,
    pub model: &'a ModelFacts,
    pub rooms: Rooms,
}

/// What is known of the current model, beside its limits.
#[derive(Default)]
pub struct ModelFacts {
    /// `provider/id`.
    pub key: String,
    pub sees_images: bool,
    pub image_limits: ImageLimits,
    pub prices: ListedPrices,
}

pub struct Output {
    pub result: ToolResult,
    pub images: Vec<Image>,
}

fn parse<T: DeserializeOwned>(arguments: Map<String, Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).context("An argument is not valid. Correct it and call again")
}

impl ToolContext<'_> {
    /// Runs a tool. An error says what the model should do next.
    pub fn run(&mut self, tool: Tool, input: Value) -> Result<Pending<Output>> {
        use Tool::*;
        let arguments = tool.tidy(input)?;
        let result = match tool {
            NotesWrite => ToolResult::Saved(self.write(WORKING_NOTES, parse::<args::Text>(arguments)?.text, false)?),
            NotesWriteFile | NotesAppendToFile => {
                let args::WriteFile { path, text } = parse(arguments)?;
                ToolResult::Saved(self.write(&path, text, tool == NotesAppendToFile)?)
            }
            NotesRead => ToolResult::Text(self.read_working_notes()?),
            NotesReadFile => ToolResult::Text(self.read_file(parse(arguments)?)?),
            NotesListFilesByPrefix => ToolResult::Files(self.list_files(parse(arguments)?)?),
            NotesSearchContents => ToolResult::FileMatches(self.search_files(parse(arguments)?)?),
            HistoryListWindows => ToolResult::Windows(ready!(self.list_windows(parse(arguments)?)?)),
            HistoryListItems => ToolResult::Items(ready!(self.list_items(parse(arguments)?)?)),
            HistorySearchContents => ToolResult::Items(ready!(self.search_items(parse(arguments)?, false)?)),
            HistorySearch => ToolResult::Items(ready!(self.search_simply(parse(arguments)?)?)),
            HistoryRead => return self.read_item(args::ReadItem { read: parse(arguments)?, agent_name: None }, true),
            HistoryReadItem => return self.read_item(parse(arguments)?, false),
            GetContextRemaining => ToolResult::Remaining(self.remaining()),
            NewContext => ToolResult::Status(self.new_context()?),
        };
        Ok(Pending::Ready(Output { result, images: Vec::new() }))
    }

    /// The other way on from a read that is too large.
    fn or_roll_over(&self) -> &'static str {
        if self.tools.has(Tool::NewContext) { " Or save your notes and call new_context first." } else { "" }
    }
}
