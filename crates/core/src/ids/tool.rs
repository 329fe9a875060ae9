//! The names of our fifteen tools, their two sets, and which of them the model has.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ToolSet {
    Simple,
    Full,
}

/// The model knows each by its name in snake case.
#[derive(Clone, Copy, Debug, Display, EnumString, IntoStaticStr, PartialEq, VariantArray)]
#[strum(serialize_all = "snake_case")]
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

impl Tool {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().expect("the lengths agree");

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The one set that has this tool; `None` if both have it.
    pub fn only_in(self) -> Option<ToolSet> {
        match self {
            NotesWrite | NotesRead | HistorySearch | HistoryRead => Some(ToolSet::Simple),
            GetContextRemaining | NewContext => None,
            NotesWriteFile
            | NotesAppendToFile
            | NotesReadFile
            | NotesListFilesByPrefix
            | NotesSearchContents
            | HistoryListWindows
            | HistoryListItems
            | HistorySearchContents
            | HistoryReadItem => Some(ToolSet::Full),
        }
    }

    pub fn is_in(self, set: ToolSet) -> bool {
        self.only_in().is_none_or(|only| only == set)
    }

    pub fn is_write(self) -> bool {
        matches!(self, NotesWrite | NotesWriteFile | NotesAppendToFile)
    }

    /// Whether it changes state, and so runs in order.
    pub fn is_sequential(self) -> bool {
        self.is_write() || self == NewContext
    }

    /// Whether its result is never capped and never excerpted.
    pub fn reads_whole(self) -> bool {
        matches!(self, NotesRead | HistoryRead)
    }
}

/// The tools that the model has. Prompts and errors name no other.
#[derive(Clone, Default)]
pub struct ActiveTools(Vec<Tool>);

impl ActiveTools {
    pub fn new(active: &[String]) -> Self {
        Self(active.iter().filter_map(|name| Tool::named(name)).collect())
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|tool| tool.name()).collect()
    }

    pub fn has(&self, tool: Tool) -> bool {
        self.0.contains(&tool)
    }

    /// The first of `tools` that the model has.
    pub fn first(&self, tools: &[Tool]) -> Option<Tool> {
        tools.iter().copied().find(|&tool| self.has(tool))
    }

    /// Whether the model can write notes and read history. Without either, a rollover would lose work.
    pub fn is_sufficient(&self) -> bool {
        self.has(self.write()) && self.has(self.read())
    }

    /// Whether any tool of the full set is active. The fence then blocks other calls, and messages carry their ids.
    pub fn is_full(&self) -> bool {
        self.0.iter().any(|tool| tool.only_in() == Some(ToolSet::Full))
    }

    /// The tool that prompts name for a save.
    pub fn write(&self) -> Tool {
        self.first(&[NotesWriteFile, NotesWrite]).unwrap_or(NotesAppendToFile)
    }

    /// The tool that prompts name for reading an item.
    pub fn read(&self) -> Tool {
        self.first(&[HistoryReadItem]).unwrap_or(HistoryRead)
    }

    /// The tool that prompts name for finding an item.
    pub fn search(&self) -> Option<Tool> {
        self.first(&[HistorySearchContents, HistorySearch, HistoryListItems])
    }
}
