//! Another agent of the task, as its session file and the queue show it.

use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::registry::Registry;
use crate::history::SharedArchive;
use crate::ids::Agent;
use crate::json;
use crate::notes::Notes;
use crate::pi::{Body, Entry, Log, TreeLink};
use crate::stored::{self, NoteWrite};

#[derive(Default)]
pub struct Peer {
    pub file: PathBuf,
    pub archive: SharedArchive,
    log: Log<Option<Box<NoteWrite>>>,
    /// The owner's branch up to `leaf`, and on top of it the queue up to `seq`.
    notes: Notes,
    leaf: Option<usize>,
    seq: i64,
    /// The tickets of the writes in `notes` that the owner has not stored yet, in order.
    pending: VecDeque<Option<String>>,
}

fn read_write(line: &str, _: u64) -> Option<(TreeLink, Option<Box<NoteWrite>>)> {
    if !line.contains(stored::NOTE) {
        return Some((json::parse(line).ok()?, None));
    }
    let entry = Entry::parse(line)?;
    match entry.body {
        Body::Custom { kind, data } if kind == stored::NOTE => Some((entry.link, stored::read(data.as_deref()).ok())),
        _ => Some((entry.link, None)),
    }
}

impl Peer {
    pub fn new(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    /// Brings [`Self::notes`] up to the owner's last stored entry and the end of the queue.
    pub fn refresh(&mut self, name: &Agent, registry: &Registry) -> Result<()> {
        loop {
            // The queue is read first: a write that lands in between is then seen twice, which its ticket mends.
            let queued = registry.queued(name, self.seq)?;
            if self.log.backlog(&self.file).is_none() {
                *self = Self::new(self.file.clone());
                continue;
            }
            let known = self.log.len();
            self.log.follow(&self.file, read_write).with_context(|| format!("Cannot read the session of {name}"))?;
            if !self.fold_stored(self.log.len() - known) {
                self.forget_notes();
                continue;
            }
            for (seq, write) in queued {
                if !self.notes.has_landed(&write) {
                    self.notes.apply(&write, "");
                    self.pending.push_back(write.ticket);
                }
                self.seq = seq;
            }
            return Ok(());
        }
    }

    fn forget_notes(&mut self) {
        self.notes = Notes::default();
        self.leaf = None;
        self.seq = 0;
        self.pending.clear();
    }

    /// Takes in the `added` newest entries. Returns false if they do not continue what has been folded: the owner has
    /// changed branch, or has stored a write of its own ahead of a pending one.
    fn fold_stored(&mut self, added: usize) -> bool {
        let (path, extends) = self.log.path_after(self.leaf);
        if !extends || (path.len() < added && !self.pending.is_empty()) {
            return false;
        }
        for (id, write) in path.iter().map(|&at| self.log.get(at)) {
            let Some(write) = write else { continue };
            if self.pending.pop_front().is_some_and(|ticket| ticket != write.ticket) {
                return false;
            }
            self.notes.apply(write, id);
        }
        self.leaf = path.last().copied().or(self.leaf);
        true
    }

    pub fn notes(&self) -> &Notes {
        &self.notes
    }
}
