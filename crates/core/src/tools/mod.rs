//! The fifteen tools. The five of the simple set are views of the same code as the eleven.

mod activation;
mod args;
mod context;
mod declaration;
mod history;
mod notes;
mod page;
mod read;
mod results;
mod room;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod window;

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use activation::choose_tools;
pub use context::ToolContext;
pub use declaration::Declaration;
use results::to_json;
pub use results::{Image, Output, failure};
pub use room::{BatchRoom, Room};

use crate::history::{Pending, ready};
use crate::ids::Tool;
use crate::notes::WORKING_NOTES;

fn parse<T: DeserializeOwned>(arguments: Map<String, Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).context("An argument is not valid. Correct it and call again")
}

impl ToolContext<'_> {
    /// Runs a tool. An error says what the model should do next.
    pub fn run(&mut self, tool: Tool, input: Value) -> Result<Pending<Output>> {
        use Tool::*;
        let arguments = tool.tidy(input)?;
        let text = match tool {
            NotesWrite => to_json(&ready!(self.write(WORKING_NOTES, parse::<args::Text>(arguments)?.text, false)?)),
            NotesWriteFile | NotesAppendToFile => {
                let args::WriteFile { path, text } = parse(arguments)?;
                to_json(&ready!(self.write(&path, text, tool == NotesAppendToFile)?))
            }
            NotesRead => to_json(&self.read_working_notes()?),
            NotesReadFile => to_json(&ready!(self.read_file(parse(arguments)?)?)),
            NotesListFilesByPrefix => to_json(&ready!(self.list_files(parse(arguments)?)?)),
            NotesSearchContents => to_json(&ready!(self.search_files(parse(arguments)?)?)),
            HistoryListWindows => to_json(&ready!(self.list_windows(parse(arguments)?)?)),
            HistoryListItems => to_json(&ready!(self.list_items(parse(arguments)?)?)),
            HistorySearchContents => to_json(&ready!(self.search_items(parse(arguments)?, false)?)),
            HistorySearch => to_json(&ready!(self.search_simply(parse(arguments)?)?)),
            HistoryRead => return self.read_item(args::ReadItem { read: parse(arguments)?, agent_name: None }, true),
            HistoryReadItem => return self.read_item(parse(arguments)?, false),
            GetContextRemaining => to_json(&self.remaining()),
            NewContext => to_json(&self.new_context()?),
        };
        Ok(Pending::Ready(Output { text, images: Vec::new() }))
    }
}
