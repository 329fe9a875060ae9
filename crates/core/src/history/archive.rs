//! The searchable text of one branch, loaded at the first search and then extended by what was added.

use std::path::Path;

use anyhow::Result;

use super::index::{self, Passage};
use super::job::{Lendable, Pending, ready};
use super::record::{LastCalls, Record, ToolFilter};
use super::terms::TermScanner;
use crate::ids::{EntryId, WindowId};
use crate::pi::{Entry, Host, read_lines};
use crate::session::{FETCH_BATCH, Session};

/// About how many bytes of entries are asked of the host between two turns of its event loop.
const BATCH_BYTES: usize = 1 << 20;

/// One session, ready to be read: the caller's own, a teammate's or a recalled one.
pub struct History<'a> {
    pub session: &'a Session,
    pub host: &'a dyn Host,
    /// Where the session is stored, if it is.
    file: &'a Path,
    archive: &'a mut Lendable<Archive>,
}

#[derive(Default)]
pub struct Archive {
    /// The fold of the session that it follows.
    generation: Option<u32>,
    /// By position.
    entries: Vec<Archived>,
    last_calls: LastCalls,
}

/// An entry as it now reads.
#[derive(Default)]
pub(super) struct Archived {
    pub record: Record,
    /// Empty if no search may see it.
    pub text: Box<str>,
    /// `None` until a ranked search needs them.
    pub passages: Option<Box<[Passage]>>,
    /// The position of the edit that gave it this text.
    edit: Option<usize>,
}

/// An entry on the branch.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub id: &'a str,
    pub window: WindowId,
    pub record: &'a Record,
    pub text: &'a str,
}

impl Archived {
    fn new((record, text): (Record, String)) -> Self {
        let text = if record.is_searchable { text.as_str().into() } else { Box::default() };
        Self { record, text, ..Self::default() }
    }
}

impl Archive {
    /// Takes in the entries with these `ids` for as long as the file has them. A file lists parents before children.
    fn read_file(&mut self, file: &Path, ids: &[EntryId]) -> Result<()> {
        self.entries.reserve(ids.len());
        // What cannot be read here is asked of the host.
        let _ = read_lines(file, 0, |line, _| {
            let entry = Entry::parse(line).filter(|entry| ids.get(self.entries.len()) == Some(&entry.link.id));
            if entry.is_some() {
                self.push(entry);
            }
            true
        });
        Ok(())
    }

    fn push(&mut self, entry: Option<Entry>) {
        let read = entry.and_then(|entry| Record::of(entry.body, &mut self.last_calls));
        self.entries.push(read.map(Archived::new).unwrap_or_default());
    }
}

impl<'a> History<'a> {
    pub fn new(session: &'a Session, host: &'a dyn Host, file: &'a Path, archive: &'a mut Lendable<Archive>) -> Self {
        Self { session, host, file, archive }
    }

    /// Brings the text up to date, which lists and searches need.
    pub fn load(&mut self) -> Result<Pending<()>> {
        ready!(self.archive.take_back());
        let Session { generation, branch, .. } = self.session;
        if self.archive.value.generation != Some(*generation) {
            self.archive.value = Archive { generation: Some(*generation), ..Archive::default() };
            // The host is the truth, but the file gives the same text without passing through JavaScript's thread and heap.
            let ids: Vec<_> = (0..branch.len()).map(|position| branch.id(position).into()).collect();
            let file = self.file.to_owned();
            let bytes = file.metadata().map_or(0, |metadata| metadata.len());
            ready!(self.archive.work(bytes, move |archive| archive.read_file(&file, &ids))?);
        }
        while self.entries().len() < branch.len() {
            ready!(self.load_batch()?);
        }
        for (position, edit) in branch.last_edits() {
            let archived = &mut self.archive.value.entries[position];
            if archived.edit != Some(edit) {
                let read = self.session.item(self.host, position)?.map(|message| archived.record.edited(message));
                *archived = Archived { edit: Some(edit), ..read.map(Archived::new).unwrap_or_default() };
            }
        }
        Ok(Pending::Ready(()))
    }

    fn load_batch(&mut self) -> Result<Pending<()>> {
        let mut unread = self.entries().len()..self.session.branch.len();
        let mut batches = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES && !unread.is_empty() {
            let positions: Vec<_> = unread.by_ref().take(FETCH_BATCH).collect();
            let lines = self.session.lines(self.host, &positions)?;
            bytes += lines.len();
            batches.push(lines);
        }
        self.archive.work(bytes as u64, move |archive| {
            batches.iter().flat_map(|lines| lines.lines()).for_each(|line| archive.push(Entry::parse(line)));
            Ok(())
        })
    }

    /// Brings the passages of a loaded history up to date, which the ranked search needs.
    pub fn index(&mut self) -> Result<Pending<()>> {
        let unindexed = self.entries().iter().filter(|entry| entry.passages.is_none());
        self.archive.work(unindexed.map(|entry| entry.text.len() as u64).sum(), |archive| {
            let mut scanner = TermScanner::new();
            for entry in archive.entries.iter_mut().filter(|entry| entry.passages.is_none()) {
                entry.passages = Some(index::passages(&entry.record, &entry.text, &mut scanner));
            }
            Ok(())
        })
    }

    pub(super) fn entries(&self) -> &[Archived] {
        &self.archive.value.entries
    }

    pub fn at(&self, position: usize) -> Place<'_> {
        let Archived { record, text, .. } = &self.entries()[position];
        let branch = &self.session.branch;
        Place { id: branch.id(position), window: branch.window_at(position), record, text }
    }

    /// How many items of a window an unfiltered list shows.
    pub fn item_count(&self, window: WindowId) -> usize {
        let entries = &self.entries()[self.session.branch.positions_of(window)];
        entries.iter().filter(|entry| entry.record.is_shown(&ToolFilter::default())).count()
    }

    /// The note whose earlier text the entry at `position` holds, if it does.
    pub fn earlier_version_of(&self, position: usize) -> Option<&str> {
        let path = self.entries()[position].record.note_path()?;
        self.session.notes.is_earlier_version(path, position).then_some(path)
    }
}
