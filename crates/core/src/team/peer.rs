//! Another agent of the task, as its session file and the queue show it.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Agent;
use super::registry::Registry;
use crate::history::SharedArchive;
use crate::json;
use crate::notes::{NoteWrite, Notes};
use crate::session::{Body, Entry, Link, Log, stored};

#[derive(Default)]
pub struct Peer {
    pub file: PathBuf,
    pub archive: SharedArchive,
    log: Log<Option<Box<NoteWrite>>>,
    /// The owner's branch up to `leaf`, and on top of it the queue up to `seq`.
    notes: Notes,
    leaf: Option<usize>,
    seq: i64,
}

fn read_write(line: &str, _: u64) -> Option<(Link, Option<Box<NoteWrite>>)> {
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
            self.log.follow(&self.file, read_write).with_context(|| format!("Cannot read the session of {name}"))?;
            let (path, extends) = self.log.path_after(self.leaf);
            let stored: Vec<_> =
                path.iter().map(|&at| self.log.get(at)).filter_map(|(id, w)| Some((id, w.as_ref()?))).collect();
            // The owner's writes come before the queued ones, so both are folded again.
            if !extends || (self.seq > 0 && !stored.is_empty()) {
                (self.notes, self.leaf, self.seq) = Default::default();
                continue;
            }
            for (id, write) in stored {
                self.notes.apply(write, id);
            }
            self.leaf = path.last().copied().or(self.leaf);
            for (seq, write) in queued {
                self.notes.apply(&write, "");
                self.seq = seq;
            }
            return Ok(());
        }
    }

    pub fn notes(&self) -> &Notes {
        &self.notes
    }
}
