//! What the model is told about each tool. Every word here is paid for on every request.

use std::sync::LazyLock;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{args, schema};
use crate::ids::Tool::{self, *};
use crate::ids::ToolSet;

/// A tool as Pi registers it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Declaration {
    name: &'static str,
    description: String,
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    parameters: &'static Value,
    /// It changes state, so it runs in order.
    sequential: bool,
    sets: Vec<ToolSet>,
}

impl Tool {
    /// `{page}` stands for the size of a page.
    fn description(self) -> &'static str {
        match self {
            NotesWrite => "Replace your working notes, which open every later context window. Empty text clears them.",
            NotesRead => "Read your working notes.",
            HistorySearch => {
                "Search this session's messages and tool output in all windows, newest first, ignoring case. With no \
                 literal match, returns related items. For more, pass next_cursor as cursor."
            }
            HistoryRead => {
                "Read one history item whole, whatever its size, or a part with offset_chars and limit_chars."
            }
            NotesWriteFile => {
                "Create or replace a note. Notes are virtual files: a relative path is yours, <agent>/notes/<path> is \
                 any agent's."
            }
            NotesAppendToFile => "Append text exactly to a note, creating it if absent.",
            NotesReadFile => {
                "Read a note, {page} characters a page. Lines count from 1, inclusive; negative ones from the end."
            }
            NotesListFilesByPrefix => "List notes.",
            NotesSearchContents => "Find lines in notes (literal, case-sensitive).",
            HistoryListWindows => "List context windows.",
            HistoryListItems => "List past messages, tool calls and results, with previews.",
            HistorySearchContents => {
                "Search all windows for literal, case-sensitive text. With no match, returns related items, so plain \
                 words work too."
            }
            HistoryReadItem => {
                "Read a history item and its images, {page} characters a page. A search region's offset and limit open its match."
            }
            GetContextRemaining => "Tokens left in this context window.",
            NewContext => "Start a fresh context window once this batch of calls is done. Save your notes first.",
        }
    }

    fn schema(self) -> &'static Value {
        static SCHEMAS: LazyLock<[Value; 15]> = LazyLock::new(|| {
            Tool::ALL.map(|tool| match tool {
                NotesWrite => schema::of::<args::Text>(),
                NotesRead | GetContextRemaining | NewContext => schema::of::<args::Nothing>(),
                HistorySearch => schema::of::<args::Search>(),
                HistoryRead => schema::of::<args::Read>(),
                NotesWriteFile | NotesAppendToFile => schema::of::<args::WriteFile>(),
                NotesReadFile => schema::of::<args::ReadFile>(),
                NotesListFilesByPrefix => schema::of::<args::ListFiles>(),
                NotesSearchContents => schema::of::<args::SearchFiles>(),
                HistoryListWindows => schema::of::<args::Listing>(),
                HistoryListItems => schema::of::<args::ListItems>(),
                HistorySearchContents => schema::of::<args::SearchItems>(),
                HistoryReadItem => schema::of::<args::ReadItem>(),
            })
        });
        &SCHEMAS[self as usize]
    }

    pub fn declaration(self, page_chars: usize) -> Declaration {
        Declaration {
            name: self.name(),
            description: self.description().replace("{page}", &page_chars.to_string()),
            parameters: self.schema(),
            sequential: self.is_sequential(),
            sets: [ToolSet::Simple, ToolSet::Full].into_iter().filter(|&set| self.is_in(set)).collect(),
        }
    }

    /// The arguments in the form that the schema asks for, or an error that says what to correct.
    pub fn tidy(self, arguments: Value) -> Result<Map<String, Value>> {
        let is_ours = |name: &str| Tool::ALL.iter().any(|tool| tool.schema()["properties"].get(name).is_some());
        schema::tidy(self.schema(), arguments, is_ours)
    }
}
