//! Another session, as its file shows it: an agent of the task, or one that was recalled.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::registry::{QueuedWrite, Registry};
use super::session_file::SessionFile;
use crate::history::{Archive, History, Lendable, Pending, ready};
use crate::ids::{Agent, EntryId};
use crate::notes::Notes;
use crate::session::Session;

#[derive(Default)]
pub struct Peer {
    pub file: PathBuf,
    folded: Lendable<Folded>,
    archive: Lendable<Archive>,
    queued: Option<WithQueue>,
}

/// A session file, and what its branch folds to.
#[derive(Default)]
struct Folded {
    file: SessionFile,
    session: Session,
}

/// An agent's stored notes, and on top of them the writes that are queued for it.
#[derive(Default)]
struct WithQueue {
    notes: Notes,
    /// The [`Session::version`] of the stored notes.
    version: (u32, usize, usize),
    last_sequence: i64,
}

impl Folded {
    fn catch_up(&mut self) -> Result<()> {
        self.file.follow().with_context(|| format!("Cannot read the session file {}", self.file.path.display()))?;
        self.session.sync(&self.file)?;
        self.session.apply_overlooked(&self.file)
    }
}

impl Peer {
    pub fn new(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    /// Catches up with its last stored entry. What the reader has `forgotten` is forgotten here too.
    pub fn refresh(&mut self, forgotten: impl IntoIterator<Item = EntryId>) -> Result<Pending<()>> {
        ready!(self.folded.take_back());
        if self.folded.value.file.path != self.file || self.folded.value.file.backlog().is_none() {
            *self = Self::new(self.file.clone());
            self.folded.value.file = SessionFile::new(self.file.clone());
        }
        self.folded.value.session.forgotten.extend(forgotten);
        self.folded.work(self.folded.value.file.backlog().unwrap_or_default(), Folded::catch_up)
    }

    /// Its history as of the last [`Self::refresh`].
    pub fn history(&mut self) -> History<'_> {
        let Folded { file, session } = &self.folded.value;
        History::new(session, file, &self.file, &mut self.archive)
    }

    /// Brings [`Self::notes`] up to the end of the queue, after a [`Self::refresh`].
    pub fn read_queue(&mut self, name: &Agent, registry: &Registry) -> Result<()> {
        let folded = &mut self.folded.value;
        let known = self.queued.take();
        // The queue is read before the file: a write that lands in between is seen twice, which its ticket mends.
        let mut writes = registry.queued(name, known.as_ref().map_or(0, |known| known.last_sequence))?;
        folded.catch_up()?;
        let mut queued = match known {
            Some(known) if known.version == folded.session.version() => known,
            _ => {
                writes = registry.queued(name, 0)?;
                folded.catch_up()?;
                WithQueue { notes: folded.session.notes.clone(), version: folded.session.version(), last_sequence: 0 }
            }
        };
        for QueuedWrite { sequence, write } in writes {
            queued.notes.apply(&write, folded.session.branch.len());
            queued.last_sequence = sequence;
        }
        self.queued = Some(queued);
        Ok(())
    }

    pub fn notes(&self) -> &Notes {
        self.queued.as_ref().map_or(&self.folded.value.session.notes, |queued| &queued.notes)
    }
}
