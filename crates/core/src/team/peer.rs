//! Another agent of the task, as its session file and the queue show it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use anyhow::{Context, Result};

use super::registry::{QueuedWrite, Registry};
use crate::history::{Archive, Pending, SharedArchive, ready};
use crate::ids::{Agent, EntryId};
use crate::json;
use crate::notes::Notes;
use crate::pi::{Entry, Log, TreeLink};
use crate::stored::{self, NoteWrite};

#[derive(Default)]
pub struct Peer {
    pub file: PathBuf,
    archive: SharedArchive,
    /// The entries of the file, each with the note write that it holds, if any.
    log: Log<Option<Box<NoteWrite>>>,
    /// The notes of the owner's branch up to `folded_leaf`, and on top of it the queue up to `folded_sequence`.
    notes: Notes,
    folded_leaf: Option<usize>,
    folded_sequence: i64,
    /// The tickets of the writes in `notes` that the owner has not stored yet, in order.
    pending_tickets: VecDeque<Option<String>>,
}

/// A peer's history, ready to be read.
pub struct PeerHistory<'a> {
    pub file: &'a Path,
    pub shared: &'a SharedArchive,
    pub archive: MutexGuard<'a, Archive>,
}

/// Reads a line's place in the tree, and its note write if it is one. Most lines are not, and are not parsed in full.
fn parse_line(line: &str, _offset: u64) -> Option<(TreeLink, Option<Box<NoteWrite>>)> {
    if !line.contains(stored::NOTE) {
        return Some((json::parse(line).ok()?, None));
    }
    let entry = Entry::parse(line)?;
    Some((entry.link, NoteWrite::of(&entry.body).map(Box::new)))
}

impl Peer {
    pub fn new(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    /// Its history as of its last stored entry, without the `withheld` entries.
    pub fn history(&self, withheld: Vec<EntryId>) -> Result<Pending<PeerHistory<'_>>> {
        let archive = ready!(self.archive.of_peer(&self.file, withheld)?);
        Ok(Pending::Ready(PeerHistory { file: &self.file, shared: &self.archive, archive }))
    }

    /// Brings [`Self::notes`] up to the owner's last stored entry and the end of the queue.
    pub fn refresh(&mut self, name: &Agent, registry: &Registry) -> Result<()> {
        loop {
            // The queue is read first: a write that lands in between is then seen twice, which its ticket mends.
            let queued = registry.queued(name, self.folded_sequence)?;
            let was_replaced = self.log.backlog(&self.file).is_none();
            if was_replaced {
                *self = Self::new(self.file.clone());
                continue;
            }
            let known_entries = self.log.len();
            self.log.follow(&self.file, parse_line).with_context(|| format!("Cannot read the session of {name}"))?;
            if !self.fold_stored(self.log.len() - known_entries) {
                self.forget_notes();
                continue;
            }
            for QueuedWrite { sequence, write } in queued {
                if !self.notes.has_landed(&write) {
                    self.notes.apply(&write, "");
                    self.pending_tickets.push_back(write.ticket);
                }
                self.folded_sequence = sequence;
            }
            return Ok(());
        }
    }

    fn forget_notes(&mut self) {
        self.notes = Notes::default();
        self.folded_leaf = None;
        self.folded_sequence = 0;
        self.pending_tickets.clear();
    }

    /// Takes in the entries that were just read. Returns false if they do not continue what has been folded: the owner has
    /// changed branch, or has stored a write of its own ahead of a pending one.
    fn fold_stored(&mut self, new_entries: usize) -> bool {
        let (path, extends_branch) = self.log.path_after(self.folded_leaf);
        // A pending write may have landed on a branch that the owner has left since.
        let some_are_off_branch = path.len() < new_entries;
        if !extends_branch || (some_are_off_branch && !self.pending_tickets.is_empty()) {
            return false;
        }
        for &index in &path {
            let (id, Some(write)) = self.log.get(index) else { continue };
            if let Some(expected_ticket) = self.pending_tickets.pop_front()
                && expected_ticket != write.ticket
            {
                return false;
            }
            self.notes.apply(write, id);
        }
        if let Some(&leaf) = path.last() {
            self.folded_leaf = Some(leaf);
        }
        true
    }

    pub fn notes(&self) -> &Notes {
        &self.notes
    }
}
