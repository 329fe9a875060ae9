//! The searchable text of one session, loaded at the first search and then extended by what was added.
//!
//! Loading and indexing a large session happen in a [`Job`], off the JavaScript thread. The caller that is
//! handed one runs it and asks again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use anyhow::{Context, Result};

use super::index::Index;
use super::record::{Asked, Record, ToolFilter};
use super::texts::{Slot, Texts};
use crate::engine::Job;
use crate::session::{Entry, Host, Link, Log, Session, WindowId};

/// Up to this many bytes are read or indexed at once, which takes a few milliseconds.
const INLINE_BYTES: u64 = 256 << 10;
/// How many entries of a session with no file are asked of the host between two turns of its event loop.
const MEMORY_BATCH: usize = 1024;

#[derive(Clone, Default)]
pub struct SharedArchive(Arc<Mutex<Archive>>);

/// Says that the answer needs this job to be run first.
pub struct Wait(pub Job);

#[derive(Default)]
pub struct Archive {
    /// Every entry of the file, on any branch.
    log: Log<Filed>,
    pub texts: Texts,
    asked: Asked,
    /// The current branch: each entry's index in the log, and its window.
    path: Vec<(u32, u32)>,
    generation: u32,
    /// The places on the path that an unfiltered list shows, and for each entry of the log, 1 + its index here.
    pub(super) shown: Vec<u32>,
    turns: Vec<u32>,
    pub(super) index: Index,
}

/// A record, where its text lies, and the offset of its line.
#[derive(Default)]
struct Filed(Record, Slot, u64);

/// An entry on the branch.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub id: &'a str,
    pub window: WindowId,
    pub record: &'a Record,
    pub slot: &'a Slot,
    pub offset: u64,
}

fn read_record(asked: &mut Asked, texts: &mut Texts, line: &str, offset: u64) -> Option<(Link, Filed)> {
    let Entry { link, body } = Entry::parse(line)?;
    let (record, text) = body.into_message().map(|message| Record::new(message, asked)).unwrap_or_default();
    let slot = texts.push(if record.listed { &text } else { "" });
    Some((link, Filed(record, slot, offset)))
}

fn unindexed<'a>(log: &'a Log<Filed>, index: &Index) -> impl Iterator<Item = (&'a Record, &'a Slot)> + use<'a> {
    (index.records..log.len()).map(|index| log.get(index).1).map(|Filed(record, slot, _)| (record, slot))
}

impl SharedArchive {
    fn job(&self, work: impl FnOnce(&mut Archive) -> Result<()> + Send + Sync + 'static) -> anyhow::Error {
        let shared = self.clone();
        // A job that panicked has poisoned the lock. `open` then starts over.
        Wait(Box::new(move || shared.0.lock().map_or(Ok(()), |mut archive| work(&mut archive)))).into()
    }

    /// The archive with all of `file` read. It is known to have at least so many `entries`.
    fn open(&self, file: Option<&Path>, entries: usize) -> Result<MutexGuard<'_, Archive>> {
        let mut archive = match self.0.try_lock() {
            Ok(archive) => archive,
            Err(TryLockError::WouldBlock) => return Err(self.job(|_| Ok(()))),
            Err(TryLockError::Poisoned(poisoned)) => {
                self.0.clear_poison();
                let mut archive = poisoned.into_inner();
                *archive = Archive::default();
                archive
            }
        };
        archive.log.make_room(entries);
        let Some(file) = file else { return Ok(archive) };
        let backlog = archive.log.backlog(file).or_else(|| {
            *archive = Archive::default();
            archive.log.backlog(file)
        });
        if backlog > Some(INLINE_BYTES) {
            let file = PathBuf::from(file);
            return Err(self.job(move |archive| archive.follow(&file)));
        }
        archive.follow(file)?;
        Ok(archive)
    }

    /// Another agent's history, as of its last stored entry.
    pub fn of_peer(&self, file: &Path) -> Result<MutexGuard<'_, Archive>> {
        let mut archive = self.open(Some(file), 0)?;
        let (path, extends) = archive.log.path_after(archive.path.last().map(|&(index, _)| index as usize));
        if !extends {
            archive.clear_path();
        }
        path.into_iter().for_each(|index| archive.extend_path(index));
        Ok(archive)
    }

    /// This agent's history. Pi's branch is the truth: the file is only the fast way to its text.
    pub fn of_own(&self, file: Option<&Path>, session: &Session, host: &dyn Host) -> Result<MutexGuard<'_, Archive>> {
        let mut archive = self.open(file.filter(|file| std::fs::File::open(file).is_ok()), session.branch.len())?;
        if std::mem::replace(&mut archive.generation, session.generation) != session.generation {
            archive.clear_path();
        }
        let branch = &session.branch;
        while archive.path.len() < branch.len() {
            let next = archive.path.len();
            if let Some(index) = archive.log.index(branch.id(next)) {
                archive.extend_path(index);
                continue;
            }
            let absent = (next..branch.len()).filter(|&position| archive.log.index(branch.id(position)).is_none());
            let positions: Vec<_> = absent.take(MEMORY_BATCH).collect();
            let lines = session.lines(host, &positions)?;
            let links: Vec<_> = positions.iter().map(|&at| Link { id: branch.id(at).into(), parent: None }).collect();
            let large = lines.len() as u64 > INLINE_BYTES;
            let insert = move |archive: &mut Archive| {
                for (link, line) in links.into_iter().zip(lines.lines().chain(std::iter::repeat(""))) {
                    let record = read_record(&mut archive.asked, &mut archive.texts, line, 0).map(|(_, record)| record);
                    archive.log.insert(link, record.unwrap_or_default());
                }
                Ok(())
            };
            if large {
                return Err(self.job(insert));
            }
            insert(&mut archive)?;
        }
        Ok(archive)
    }

    /// Brings the index of the ranked search up to date.
    pub fn index(&self, archive: &mut Archive) -> Result<()> {
        if unindexed(&archive.log, &archive.index).map(|(_, slot)| slot.len() as u64).sum::<u64>() > INLINE_BYTES {
            return Err(self.job(Archive::extend_index));
        }
        archive.extend_index()
    }
}

impl Archive {
    fn follow(&mut self, file: &Path) -> Result<()> {
        let read = self.log.follow(file, |line, offset| read_record(&mut self.asked, &mut self.texts, line, offset));
        read.with_context(|| format!("Cannot read the session file {}", file.display()))
    }

    fn extend_index(&mut self) -> Result<()> {
        self.index.extend(unindexed(&self.log, &self.index), &self.texts);
        Ok(())
    }

    fn clear_path(&mut self) {
        (self.path, self.shown, self.turns) = Default::default();
    }

    fn extend_path(&mut self, index: usize) {
        let record = &self.log.get(index).1.0;
        if record.is_shown(&ToolFilter::default()) {
            self.shown.push(self.path.len() as u32);
            self.turns.resize(self.log.len(), 0);
            self.turns[index] = self.shown.len() as u32;
        }
        self.path.push((index as u32, self.last_window().0 as u32 + u32::from(record.opens_window)));
    }

    pub(super) fn turn_of(&self, index: usize) -> Option<usize> {
        (*self.turns.get(index)? as usize).checked_sub(1)
    }

    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn last_window(&self) -> WindowId {
        WindowId(self.path.last().map_or(1, |&(_, window)| window as usize))
    }

    /// The positions of a window's entries.
    pub fn window(&self, window: WindowId) -> std::ops::Range<usize> {
        let before = |window: usize| self.path.partition_point(|&(_, other)| (other as usize) < window);
        before(window.0)..before(window.0 + 1)
    }

    /// The positions within `range` that an unfiltered list shows.
    pub fn shown_in(&self, range: std::ops::Range<usize>) -> &[u32] {
        let before = |position: usize| self.shown.partition_point(|&other| (other as usize) < position);
        &self.shown[before(range.start)..before(range.end.max(range.start))]
    }

    pub fn at(&self, position: usize) -> Place<'_> {
        let (index, window) = self.path[position];
        let (id, Filed(record, slot, offset)) = self.log.get(index as usize);
        Place { id, window: WindowId(window as usize), record, slot, offset: *offset }
    }

    pub fn find(&self, id: &str) -> Option<Place<'_>> {
        let index = self.log.index(id)? as u32;
        // A file lists parents before their children, so the path's indexes rise.
        self.path.binary_search_by_key(&index, |&(index, _)| index).ok().map(|position| self.at(position))
    }
}

impl std::fmt::Debug for Wait {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the history is still loading")
    }
}

impl std::fmt::Display for Wait {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, formatter)
    }
}

impl std::error::Error for Wait {}
