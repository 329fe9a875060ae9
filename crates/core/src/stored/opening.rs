//! An opening as it is stored: its parts, each with the entry or the note that it shows.

use serde::{Deserialize, Serialize};

use super::work_log::LogSource;
use crate::ids::{Agent, EntryId};
use crate::{text, tokens};

#[derive(Deserialize, Serialize)]
pub struct StoredOpening {
    /// The agent that it was fitted for.
    pub agent: Agent,
    /// The last entry of the branch when it was fitted. Format 1 has none.
    pub fitted_after: Option<EntryId>,
    pub tokens: usize,
    /// The room that its window had. Version 0.1.0 stored none, and its openings do not state the window's size.
    pub usable: Option<usize>,
    /// The tools that it could name.
    pub tools: Vec<String>,
    pub carried: Carried,
    /// The first is the header, which has only our own words.
    pub parts: Vec<Part>,
}

/// What an opening was to carry beside the user's words and the notes. It is fitted again from this.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Carried {
    pub has_log: bool,
    /// The first entry that the newest work may be taken from, if that work comes along.
    pub work_from: Option<EntryId>,
    pub images: ImageChoice,
    /// All detail is to give way, however much room there is.
    pub is_small: bool,
    /// The lines that only the old window could give.
    pub loose_ends: String,
}

/// Which of the user's images come along.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageChoice {
    /// Those of the request in progress, and the newest few.
    #[default]
    Newest,
    CurrentRequest,
    None,
}

/// One part of an opening. The label and the end are our own words, but for the name of a note. The body holds anyone
/// else's, and passes through other extensions' filters.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Part {
    pub source: Source,
    pub label: String,
    pub body: String,
    /// The images of its entry follow the body. They are not stored again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_images: bool,
    pub end: String,
}

/// What a part's body shows.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Lines of ours, which may quote paths and names.
    #[default]
    Own,
    /// One of the user's words, an extension's message or a summary.
    Message(EntryId),
    /// The note with this path.
    Note(String),
    /// The text of a reply, a result or a command in the newest work.
    Work(EntryId),
    /// One of a response's calls, by its index.
    Call(EntryId, usize),
    Log(LogSource),
}

impl Source {
    /// The entry that the body was taken from.
    pub fn entry(&self) -> Option<&EntryId> {
        match self {
            Self::Own | Self::Note(_) => None,
            Self::Message(id) | Self::Work(id) | Self::Call(id, _) => Some(id),
            Self::Log(line) => Some(&line.response),
        }
    }

    pub fn note(&self) -> Option<&String> {
        if let Self::Note(path) = self { Some(path) } else { None }
    }
}

impl Part {
    pub fn new(source: Source, label: String, body: String, end: String) -> Self {
        Self { source, label, body, end, has_images: false }
    }

    /// A part that is all our own words.
    pub fn own(words: &str) -> Self {
        Self { label: words.to_owned(), ..Self::default() }
    }

    /// Puts the body between tags that it cannot close, so that it cannot pass for anything else.
    pub fn enclosed(mut self, tag: &str) -> Self {
        let (open, close) = text::tags_for(tag, &self.body);
        self.label += &open;
        self.end.insert_str(0, &close);
        self
    }

    /// What stands between the part before it and this one.
    pub fn separator(&self) -> &'static str {
        if matches!(self.source, Source::Log(_)) { "\n" } else { "\n\n" }
    }

    /// What it takes, with its separator and without its images.
    pub fn tokens(&self) -> usize {
        tokens::estimate(&self.label) + tokens::estimate(&self.body) + tokens::estimate(&self.end) + 1
    }
}

impl StoredOpening {
    /// The entries whose text it repeats.
    pub fn entries(&self) -> impl Iterator<Item = &EntryId> {
        self.parts.iter().filter_map(|part| part.source.entry())
    }

    /// The paths of the notes that it shows.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().filter_map(|part| part.source.note())
    }

    /// All of it as one text, without its images.
    pub fn text(&self) -> String {
        let words = self.parts.iter().flat_map(|part| [part.separator(), &part.label, &part.body, &part.end]);
        words.skip(1).collect()
    }
}
