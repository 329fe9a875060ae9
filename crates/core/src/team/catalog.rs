//! The sessions in a folder, as the start of each file shows them. No file is read further than that.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;

use crate::history::Pending;
use crate::pi::{Body, Entry, Role};
use crate::session::skill_block;
use crate::stored::{self, Forgotten, millis};
use crate::{json, text};

const HEADER_BYTES: u64 = 16 << 10;
/// How much of a file is searched for its first request.
const START_BYTES: u64 = 256 << 10;
const REQUEST_CHARS: usize = 200;

/// Finds the start of a user's text in a line that is too long to be read whole, as one with an image is.
static CUT_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""role":"user","content":(?:\[\{"type":"text","text":)?("(?:[^"\\]|\\u[0-9a-f]{4}|\\[^u])*)"#)
        .expect("valid pattern")
});

/// The first line of a session file.
#[derive(Deserialize)]
pub struct SessionHeader {
    #[serde(rename = "type")]
    kind: String,
    pub id: String,
    #[serde(default)]
    timestamp: String,
    /// The project's directory.
    #[serde(default)]
    pub cwd: PathBuf,
}

impl SessionHeader {
    /// `None` if the file does not start with a header.
    pub fn read(file: &Path) -> io::Result<Option<Self>> {
        let mut line = Vec::new();
        BufReader::new(File::open(file)?.take(HEADER_BYTES)).read_until(b'\n', &mut line)?;
        let header = json::parse::<Self>(&String::from_utf8_lossy(&line)).ok();
        Ok(header.filter(|header| header.kind == "session" && !header.id.is_empty()))
    }

    /// Milliseconds since 1970.
    pub fn started(&self) -> u64 {
        humantime::parse_rfc3339(&self.timestamp).map_or(0, millis)
    }
}

pub struct ListedSession {
    pub file: PathBuf,
    pub header: SessionHeader,
    /// On one printable line.
    pub first_request: Option<String>,
}

#[derive(Default)]
pub struct SessionFolder {
    /// Newest first.
    pub sessions: Vec<ListedSession>,
    /// The session files that cannot be opened, or have no header.
    pub unreadable: Vec<PathBuf>,
}

/// Holds a folder's listing between the job that reads it and the call that wants it.
#[derive(Default)]
pub struct Catalog(Arc<Mutex<Option<SessionFolder>>>);

impl Catalog {
    /// Each listing is given out once, so the next is read afresh.
    pub fn list(&self, directory: &Path, with_requests: bool) -> Pending<SessionFolder> {
        if let Some(folder) = self.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return Pending::Ready(folder);
        }
        let slot = self.0.clone();
        let directory = directory.to_owned();
        Pending::After(Box::new(move || {
            let folder = read_folder(&directory, with_requests)?;
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(folder);
            Ok(())
        }))
    }
}

fn read_folder(directory: &Path, with_requests: bool) -> Result<SessionFolder> {
    let mut folder = SessionFolder::default();
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(folder),
        entries => entries.with_context(|| format!("Cannot list the sessions in {}", directory.display()))?,
    };
    for file in entries.flatten().map(|entry| entry.path()) {
        if file.extension().is_none_or(|extension| extension != "jsonl") || !file.is_file() {
            continue;
        }
        let Ok(Some(header)) = SessionHeader::read(&file) else {
            folder.unreadable.push(file);
            continue;
        };
        let first_request = if with_requests { first_request(&file) } else { None };
        folder.sessions.push(ListedSession { file, header, first_request });
    }
    // Of several copies of one session, the longest is listed.
    folder.sessions.sort_by_cached_key(|ListedSession { file, header, .. }| {
        let bytes = file.metadata().map_or(0, |metadata| metadata.len());
        std::cmp::Reverse((header.started(), header.id.clone(), bytes))
    });
    folder.sessions.dedup_by(|later, earlier| later.header.id == earlier.header.id);
    Ok(folder)
}

/// The first message of the user's that the start of the file does not show to be edited or forgotten.
fn first_request(file: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(START_BYTES).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let edits = start.lines().filter(|line| line.contains(stored::FORGET) || line.contains("context_edit"));
    let edited: Vec<_> = edits
        .filter_map(|line| match Entry::parse(line)?.body {
            Body::Edit { target, .. } => Some(target),
            Body::Custom { data, .. } => Some(stored::read::<Forgotten>(data.as_deref()).ok()?.item),
            _ => None,
        })
        .collect();
    start.lines().filter(|line| line.contains(r#""user""#)).find_map(|line| {
        let request = match Entry::parse(line) {
            Some(Entry { link, .. }) if edited.contains(&link.id) => return None,
            Some(entry) => entry.body.into_message().filter(|message| message.role == Role::User)?.content.text(),
            None => json::parse(&format!("{}\"", &CUT_REQUEST.captures(line)?[1])).ok()?,
        };
        Some(text::shorten_line(as_typed(&request).trim_start(), REQUEST_CHARS)).filter(|line| !line.is_empty())
    })
}

/// A request with the command that loaded a skill in place of that skill's body.
fn as_typed(request: &str) -> String {
    match (skill_block(request), request.split('"').nth(1)) {
        (Some(block), Some(name)) => format!("/skill:{name} {}", &request[block.end..]),
        _ => request.to_owned(),
    }
}
