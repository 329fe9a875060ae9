//! Another session's file as a [`Host`], so that the fold which reads our own session reads that one too.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Result, bail};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde_json::json;

use crate::ids::EntryId;
use crate::pi::{Body, Entry, Host, HostRequest, Outlined, Role, read_lines};
use crate::stored;

/// How many of the bytes that were read last are compared, to tell a file that has grown from one that was rewritten.
const MARK_BYTES: u64 = 256;

#[derive(Default)]
pub struct SessionFile {
    pub path: PathBuf,
    /// The entries on every branch. A file lists parents before their children.
    entries: IndexMap<EntryId, Line, FxBuildHasher>,
    /// The entry on the last line.
    leaf: Option<usize>,
    /// How many bytes have been read as whole lines, and how long the file was then.
    offset: u64,
    length: u64,
    /// The bytes before `offset`.
    mark: Vec<u8>,
}

struct Line {
    offset: u64,
    parent: Option<usize>,
    outlined: Outlined,
}

/// What `extension/host.ts` makes of an entry.
pub fn outlined(body: &Body) -> Outlined {
    match body {
        Body::Custom { kind, .. } => Outlined::Custom(kind.into()),
        Body::Edit { target, .. } => Outlined::Edit(target.clone()),
        Body::Compaction { summary, .. } if stored::version(summary.details.as_deref()).is_some() => Outlined::Rollover,
        Body::Compaction { .. } => Outlined::Compaction,
        Body::Message(message) => match message.role {
            Role::User => Outlined::User,
            Role::Assistant => Outlined::Response(message.stop_reason, message.content.calls().next().is_some()),
            Role::ToolResult => Outlined::Result(message.tool_name.clone()),
            Role::Custom => Outlined::CustomMessage(message.custom_type.as_str().into()),
            Role::BranchSummary => Outlined::BranchSummary,
            _ => Outlined::Other,
        },
        Body::Private | Body::Other => Outlined::Other,
    }
}

impl SessionFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// How many bytes are left to read. `None` if the file has been rewritten, as by a repair or from a backup.
    pub fn backlog(&self) -> Option<u64> {
        let Ok(metadata) = self.path.metadata() else { return Some(0) };
        if self.read_mark().is_ok_and(|mark| mark != self.mark) {
            return None;
        }
        metadata.len().checked_sub(self.length)
    }

    fn read_mark(&self) -> io::Result<Vec<u8>> {
        let bytes = self.offset.min(MARK_BYTES);
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset - bytes))?;
        let mut mark = Vec::new();
        file.take(bytes).read_to_end(&mut mark)?;
        Ok(mark)
    }

    /// Reads the lines that are new. An entry that is already known stays as it is, but becomes the leaf.
    pub fn follow(&mut self) -> io::Result<()> {
        let length = self.path.metadata().map_or(0, |metadata| metadata.len());
        if length <= self.length {
            return Ok(());
        }
        self.offset = read_lines(&self.path, self.offset, |line, offset| {
            if let Some(Entry { link, body }) = Entry::parse(line) {
                let parent = link.parent.and_then(|parent| self.entries.get_index_of(&parent));
                let slot = self.entries.entry(link.id);
                self.leaf = Some(slot.index());
                slot.or_insert(Line { offset, parent, outlined: outlined(&body) });
            }
            true
        })?;
        self.length = length.max(self.offset);
        self.mark = self.read_mark()?;
        Ok(())
    }

    /// One line for each id, which is `null` for an entry that the file lacks.
    fn lines(&self, ids: &[&str]) -> io::Result<String> {
        let mut reader = BufReader::new(File::open(&self.path)?);
        let mut lines = Vec::new();
        for id in ids {
            let start = lines.len();
            if let Some(line) = self.entries.get(*id) {
                reader.seek(SeekFrom::Start(line.offset))?;
                reader.read_until(b'\n', &mut lines)?;
            }
            if !lines[start..].ends_with(b"\n") {
                lines.splice(start.., *b"null\n");
            }
        }
        Ok(String::from_utf8_lossy(&lines).into_owned())
    }
}

impl Host for SessionFile {
    fn answer(&self, request: &HostRequest) -> Result<String> {
        match request {
            HostRequest::Outline { after } => {
                let mut rows = Vec::new();
                let mut at = self.leaf.and_then(|leaf| self.entries.get_index(leaf));
                while let Some((id, line)) = at.filter(|(id, _)| Some(id.as_str()) != *after) {
                    rows.push((id, &line.outlined));
                    at = line.parent.and_then(|parent| self.entries.get_index(parent));
                }
                rows.reverse();
                Ok(json!({ "fromRoot": at.is_none(), "rows": rows }).to_string())
            }
            HostRequest::Entries { ids } => Ok(self.lines(ids)?),
            HostRequest::Ids { custom_type } => {
                let is_wanted = |line: &Line| {
                    custom_type.is_none_or(|wanted| matches!(&line.outlined, Outlined::Custom(kind) if kind == wanted))
                };
                let ids: Vec<_> = self.entries.iter().filter(|(_, line)| is_wanted(line)).map(|(id, _)| id).collect();
                Ok(serde_json::to_string(&ids)?)
            }
            HostRequest::Append { .. } | HostRequest::Edit { .. } => bail!("Another session's file is only read."),
        }
    }
}
