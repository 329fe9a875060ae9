//! The fifteen tools. The five of the simple set are views of the same code as the eleven.

mod args;
mod history;
mod notes;
mod page;
mod read;
mod schema;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use page::Room;
pub use read::Image;

use crate::history::SharedArchive;
use crate::notes::WORKING_NOTES;
use crate::session::{Host, Session};
use crate::settings::{Settings, ToolSet};
use crate::team::Team;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    NotesWrite,
    NotesRead,
    HistorySearch,
    HistoryRead,
    NotesWriteFile,
    NotesAppendToFile,
    NotesReadFile,
    NotesListFilesByPrefix,
    NotesSearchContents,
    HistoryListWindows,
    HistoryListItems,
    HistorySearchContents,
    HistoryReadItem,
    GetContextRemaining,
    NewContext,
}

use Tool::*;

/// A tool as Pi registers it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Declaration {
    name: &'static str,
    description: &'static str,
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    parameters: &'static Value,
    /// It changes state, so it runs in order.
    sequential: bool,
    sets: Vec<ToolSet>,
}

impl Tool {
    pub const ALL: [Self; 15] = [
        NotesWrite,
        NotesRead,
        HistorySearch,
        HistoryRead,
        NotesWriteFile,
        NotesAppendToFile,
        NotesReadFile,
        NotesListFilesByPrefix,
        NotesSearchContents,
        HistoryListWindows,
        HistoryListItems,
        HistorySearchContents,
        HistoryReadItem,
        GetContextRemaining,
        NewContext,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            NotesWrite => "notes_write",
            NotesRead => "notes_read",
            HistorySearch => "history_search",
            HistoryRead => "history_read",
            NotesWriteFile => "notes_write_file",
            NotesAppendToFile => "notes_append_to_file",
            NotesReadFile => "notes_read_file",
            NotesListFilesByPrefix => "notes_list_files_by_prefix",
            NotesSearchContents => "notes_search_contents",
            HistoryListWindows => "history_list_windows",
            HistoryListItems => "history_list_items",
            HistorySearchContents => "history_search_contents",
            HistoryReadItem => "history_read_item",
            GetContextRemaining => "get_context_remaining",
            NewContext => "new_context",
        }
    }

    fn description(self) -> &'static str {
        match self {
            NotesWrite => "Replace your working notes, which open every later context window. Empty text clears them.",
            NotesRead => "Read your working notes.",
            HistorySearch => {
                "Search this session's messages and tool output in all windows, newest first, ignoring case. With no \
                 literal match, returns related items. For more, pass next_cursor as cursor."
            }
            HistoryRead => "Read one history item whole, or a part of it with offset_chars and limit_chars.",
            NotesWriteFile => {
                "Create or replace a note. Notes are virtual files: a relative path is yours, <agent>/notes/<path> is \
                 any agent's."
            }
            NotesAppendToFile => "Append text exactly to a note, creating it if absent.",
            NotesReadFile => "Read a note. Lines count from 1, inclusive; negative ones from the end.",
            NotesListFilesByPrefix => "List notes.",
            NotesSearchContents => "Find lines in notes (literal, case-sensitive).",
            HistoryListWindows => "List context windows.",
            HistoryListItems => "List past messages, tool calls and results, with previews.",
            HistorySearchContents => {
                "Search all windows for literal, case-sensitive text. With no match, returns related items, so plain \
                 words work too."
            }
            HistoryReadItem => "Read a history item and its images. A search region's offset and limit open its match.",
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

    /// The one set that has this tool; `None` if both have it.
    pub fn only_in(self) -> Option<ToolSet> {
        match self {
            NotesWrite | NotesRead | HistorySearch | HistoryRead => Some(ToolSet::Simple),
            GetContextRemaining | NewContext => None,
            _ => Some(ToolSet::Full),
        }
    }

    pub fn is_in(self, set: ToolSet) -> bool {
        self.only_in().is_none_or(|only| only == set)
    }

    pub fn is_write(self) -> bool {
        matches!(self, NotesWrite | NotesWriteFile | NotesAppendToFile)
    }

    pub fn is_sequential(self) -> bool {
        self.is_write() || self == NewContext
    }

    /// Its result is never capped and never excerpted.
    pub fn reads_whole(self) -> bool {
        matches!(self, NotesRead | HistoryRead)
    }

    pub fn declaration(self) -> Declaration {
        Declaration {
            name: self.name(),
            description: self.description(),
            parameters: self.schema(),
            sequential: self.is_sequential(),
            sets: [ToolSet::Simple, ToolSet::Full].into_iter().filter(|&set| self.is_in(set)).collect(),
        }
    }

    pub fn tidy(self, arguments: Value) -> Result<Map<String, Value>> {
        schema::tidy(self.schema(), arguments)
    }
}

impl std::fmt::Display for Tool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The tools that the model has. Prompts and errors name no other.
#[derive(Clone, Default)]
pub struct Kit(Vec<Tool>);

impl Kit {
    pub fn new(active: &[String]) -> Self {
        Self(active.iter().filter_map(|name| Tool::named(name)).collect())
    }

    pub fn has(&self, tool: Tool) -> bool {
        self.0.contains(&tool)
    }

    pub fn first(&self, tools: &[Tool]) -> Option<Tool> {
        tools.iter().copied().find(|&tool| self.has(tool))
    }

    /// With no way to write notes or none to read history, a rollover would lose work.
    pub fn is_sufficient(&self) -> bool {
        self.has(self.write()) && self.has(self.read())
    }

    /// The fence blocks other calls, and messages carry their ids.
    pub fn is_full(&self) -> bool {
        self.0.iter().any(|tool| tool.only_in() == Some(ToolSet::Full))
    }

    pub fn write(&self) -> Tool {
        self.first(&[NotesWriteFile, NotesWrite]).unwrap_or(NotesAppendToFile)
    }

    pub fn read(&self) -> Tool {
        self.first(&[HistoryReadItem]).unwrap_or(HistoryRead)
    }

    /// The other way on from a read that is too large.
    pub fn or_roll_over(&self) -> &'static str {
        if self.has(NewContext) { " Or save your notes and call new_context first." } else { "" }
    }

    pub fn search(&self) -> Option<Tool> {
        self.first(&[HistorySearchContents, HistorySearch, HistoryListItems])
    }
}

/// What a notes or history tool works on.
pub struct Context<'a> {
    pub session: &'a mut Session,
    pub team: &'a mut Team,
    pub archive: &'a SharedArchive,
    pub file: Option<&'a Path>,
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub kit: &'a Kit,
    pub call_id: &'a str,
    pub sees_images: bool,
    pub room: Room,
    /// For the simple set's two reads, where they may not page.
    pub whole_room: Room,
}

pub struct Output {
    pub json: Value,
    pub images: Vec<Image>,
}

fn parse<T: DeserializeOwned>(arguments: Map<String, Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).context("An argument is not valid. Correct it and call again")
}

impl Context<'_> {
    /// Runs a notes or history tool. The other two need the budget, and are the engine's.
    pub fn run(&mut self, tool: Tool, arguments: Map<String, Value>) -> Result<Output> {
        let json = match tool {
            NotesWrite => self.write(WORKING_NOTES, parse::<args::Text>(arguments)?.text, false),
            NotesWriteFile | NotesAppendToFile => {
                let args::WriteFile { path, text } = parse(arguments)?;
                self.write(&path, text, tool == NotesAppendToFile)
            }
            NotesRead => self.read_working_notes(),
            NotesReadFile => self.read_file(parse(arguments)?),
            NotesListFilesByPrefix => self.list_files(parse(arguments)?),
            NotesSearchContents => self.search_files(parse(arguments)?),
            HistoryListWindows => self.list_windows(parse(arguments)?),
            HistoryListItems => self.list_items(parse(arguments)?),
            HistorySearchContents => self.search_items(parse(arguments)?, false),
            HistorySearch => self.search_items(parse::<args::Search>(arguments)?.into(), true),
            HistoryRead => return self.read_item(args::ReadItem { read: parse(arguments)?, agent_name: None }, true),
            HistoryReadItem => return self.read_item(parse(arguments)?, false),
            GetContextRemaining | NewContext => unreachable!("{tool} is the engine's"),
        };
        json.map(Output::from)
    }
}

impl From<Value> for Output {
    fn from(json: Value) -> Self {
        Self { json, images: Vec::new() }
    }
}
