//! The searchable text of one session, loaded at the first search and then extended by what was added.
//!
//! Loading and indexing a large session happen in a job, off the JavaScript thread. The caller that is
//! handed one runs it and asks again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, TryLockError};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bookmark::Bookmark;
use super::index::Index;
use super::job::{Pending, ready};
use super::record::{LastCalls, Record, ToolFilter};
use super::revisions::{self, NoteVersions, Revision};
use super::texts::{Slot, Texts};
use crate::ids::{EntryId, WindowId};
use crate::pi::{Entry, Host, Log, TreeLink};
use crate::session::Session;
use crate::stored::NoteWrite;

/// Up to this many bytes are read or indexed at once, which takes a few milliseconds.
const INLINE_BYTES: u64 = 256 << 10;
/// How many entries of a session with no file are asked of the host between two turns of its event loop.
const MEMORY_BATCH: usize = 1024;

static UNLISTED: LazyLock<Record> = LazyLock::new(Record::default);

#[derive(Clone, Default)]
pub struct SharedArchive(Arc<Mutex<Archive>>);

#[derive(Default)]
pub struct Archive {
    /// Every entry of the file, on any branch.
    log: Log<Filed>,
    bookmark: Bookmark,
    pub texts: Texts,
    last_calls: LastCalls,
    /// The current branch.
    path: Vec<PathStep>,
    /// The fold of the session that the path follows.
    generation: u32,
    /// The positions that a search with no filter may find, and for each entry of the log, 1 + its index here.
    pub(super) shown: Vec<u32>,
    turns: Vec<u32>,
    pub(super) index: Index,
    /// The entries of the branch that have been edited or forgotten, by their index in the log.
    edited: FxHashMap<u32, Edited>,
    /// The entries that read as forgotten, though nothing in this file says so.
    withheld: FxHashSet<EntryId>,
    note_versions: NoteVersions,
}

/// An entry of the file.
#[derive(Default)]
struct Filed {
    record: Record,
    slot: Slot,
    /// Where its line starts.
    offset: u64,
    names_parent: bool,
    revision: Option<Box<Revision>>,
}

struct Edited {
    /// The index in the log of the entry that did it.
    by: usize,
    record: Record,
}

/// An entry of the branch: its index in the log, and its window's number.
#[derive(Clone, Copy)]
struct PathStep {
    index: u32,
    window: u32,
}

/// An entry on the branch.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub id: &'a str,
    pub window: WindowId,
    pub record: &'a Record,
    pub slot: &'a Slot,
    /// Where its line starts, and that of the entry which last edited or forgot it.
    pub offset: u64,
    pub edit_offset: Option<u64>,
}

fn read_record(last_calls: &mut LastCalls, texts: &mut Texts, line: &str, offset: u64) -> Option<(TreeLink, Filed)> {
    let Entry { link, body } = Entry::parse(line)?;
    let (record, text, revision) = revisions::read(body, last_calls);
    let slot = texts.push(if record.is_searchable { &text } else { "" });
    let names_parent = link.parent.is_some();
    Some((link, Filed { record, slot, offset, names_parent, revision: revision.map(Box::new) }))
}

fn unindexed<'a>(log: &'a Log<Filed>, index: &Index) -> impl Iterator<Item = (&'a Record, &'a Slot)> + use<'a> {
    (index.records..log.len()).map(|index| log.get(index).1).map(|filed| (&filed.record, &filed.slot))
}

impl SharedArchive {
    fn after<T>(&self, work: impl FnOnce(&mut Archive) -> Result<()> + Send + Sync + 'static) -> Pending<T> {
        let shared = self.clone();
        Pending::After(Box::new(move || match shared.0.lock() {
            Ok(mut archive) => work(&mut archive),
            // A job that panicked has poisoned the lock. `open` then starts over.
            Err(_) => Ok(()),
        }))
    }

    /// The archive with all of `file` read. It is known to have at least so many `entries`.
    fn open(&self, file: Option<&Path>, entries: usize) -> Result<Pending<MutexGuard<'_, Archive>>> {
        let mut archive = match self.0.try_lock() {
            Ok(archive) => archive,
            Err(TryLockError::WouldBlock) => return Ok(self.after(|_| Ok(()))),
            Err(TryLockError::Poisoned(poisoned)) => {
                self.0.clear_poison();
                let mut archive = poisoned.into_inner();
                *archive = Archive::default();
                archive
            }
        };
        archive.log.make_room(entries);
        let Some(file) = file else { return Ok(Pending::Ready(archive)) };
        let was_replaced = archive.log.backlog(file).is_none() || archive.bookmark.has_moved(file);
        if was_replaced {
            *archive = Archive::default();
        }
        if archive.log.backlog(file) > Some(INLINE_BYTES) {
            let file = PathBuf::from(file);
            return Ok(self.after(move |archive| archive.follow(&file)));
        }
        archive.follow(file)?;
        Ok(Pending::Ready(archive))
    }

    /// Another agent's history, as of its last stored entry and without the `withheld` entries.
    pub fn of_peer(&self, file: &Path, withheld: Vec<EntryId>) -> Result<Pending<MutexGuard<'_, Archive>>> {
        let mut archive = ready!(self.open(Some(file), 0)?);
        let withheld = FxHashSet::from_iter(withheld);
        if archive.withheld != withheld {
            archive.withheld = withheld;
            archive.clear_path();
        }
        let (path, extends) = archive.log.path_after(archive.path.last().map(|step| step.index as usize));
        if !extends {
            archive.clear_path();
        }
        for index in path {
            archive.extend_path(index);
        }
        Ok(Pending::Ready(archive))
    }

    /// This agent's history. Pi's branch is the truth: the file is only the fast way to its text.
    pub fn of_own(
        &self,
        file: Option<&Path>,
        session: &Session,
        host: &dyn Host,
    ) -> Result<Pending<MutexGuard<'_, Archive>>> {
        let readable_file = file.filter(|file| std::fs::File::open(file).is_ok());
        let mut archive = ready!(self.open(readable_file, session.branch.len())?);
        if archive.generation != session.generation {
            archive.generation = session.generation;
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
            let links: Vec<_> =
                positions.iter().map(|&at| TreeLink { id: branch.id(at).into(), parent: None }).collect();
            let large = lines.len() as u64 > INLINE_BYTES;
            let insert = move |archive: &mut Archive| {
                for (link, line) in links.into_iter().zip(lines.lines().chain(std::iter::repeat(""))) {
                    let record =
                        read_record(&mut archive.last_calls, &mut archive.texts, line, 0).map(|(_, record)| record);
                    archive.log.insert(link, record.unwrap_or_default());
                }
                Ok(())
            };
            if large {
                return Ok(self.after(insert));
            }
            insert(&mut archive)?;
        }
        Ok(Pending::Ready(archive))
    }

    /// Brings the index of the ranked search up to date.
    pub fn update_index(&self, archive: &mut Archive) -> Pending<()> {
        if unindexed(&archive.log, &archive.index).map(|(_, slot)| slot.len() as u64).sum::<u64>() > INLINE_BYTES {
            return self.after(|archive| {
                archive.extend_index();
                Ok(())
            });
        }
        archive.extend_index();
        Pending::Ready(())
    }
}

impl Archive {
    fn follow(&mut self, file: &Path) -> Result<()> {
        self.bookmark = Bookmark::at_end_of(file).unwrap_or_default();
        let read =
            self.log.follow(file, |line, offset| read_record(&mut self.last_calls, &mut self.texts, line, offset));
        read.with_context(|| format!("Cannot read the session file {}", file.display()))
    }

    fn extend_index(&mut self) {
        self.index.extend(unindexed(&self.log, &self.index), &self.texts);
    }

    fn clear_path(&mut self) {
        self.path.clear();
        self.shown.clear();
        self.turns.clear();
        self.edited.clear();
        self.note_versions = NoteVersions::default();
    }

    fn extend_path(&mut self, index: usize) {
        let position = self.path.len();
        let (id, Filed { record, revision, .. }) = self.log.get(index);
        let window = if record.opens_window { self.last_window().next() } else { self.last_window() };
        self.path.push(PathStep { index: index as u32, window: window.0 as u32 });
        self.turns.resize(self.log.len(), 0);
        match revision.as_deref() {
            Some(Revision::Replaces(_) | Revision::Removes(_)) => return self.apply_edit(index),
            Some(Revision::WritesNote { path, append, clears, .. }) => {
                self.note_versions.write(path, position, *append, *clears)
            }
            None => {}
        }
        if self.withheld.contains(id) {
            self.edited.insert(index as u32, Edited { by: index, record: Record::default() });
        } else if record.is_note || record.is_shown(&ToolFilter::default()) {
            self.shown.push(position as u32);
            self.turns[index] = self.shown.len() as u32;
        }
    }

    /// Lets the entry at `index` in the log stand in for its target, in the ranked search too.
    fn apply_edit(&mut self, index: usize) {
        let (_, edit) = self.log.get(index);
        let Some(Revision::Replaces(target) | Revision::Removes(target)) = edit.revision.as_deref() else { return };
        let Some(target) = self.log.index(target).filter(|_| !self.withheld.contains(target)) else { return };
        let original = &self.log.get(target).1.record;
        let record = match edit.revision.as_deref() {
            Some(Revision::Replaces(_)) => original.edited(&edit.record, edit.slot.len()),
            _ => Record::default(),
        };
        let stood_in =
            self.edited.insert(target as u32, Edited { by: index, record }).map_or(target, |before| before.by);
        self.turns[index] = std::mem::take(&mut self.turns[stood_in]);
    }

    /// Whether a write to a note has been forgotten or is withheld.
    pub fn has_forgotten_note(&self) -> bool {
        self.edited.keys().any(|&index| self.log.get(index as usize).1.record.is_note)
    }

    /// The note whose earlier text the entry at `position` holds, if it does.
    pub fn earlier_version_of(&self, position: usize) -> Option<&str> {
        let index = self.path[position].index;
        match self.log.get(index as usize).1.revision.as_deref() {
            Some(Revision::WritesNote { path, .. }) if !self.edited.contains_key(&index) => {
                self.note_versions.is_earlier_version(path, position).then_some(path)
            }
            _ => None,
        }
    }

    /// The notes at the end of the branch that have text, oldest first, each as one write. What was forgotten is left
    /// out, and so are the copies of recalled notes.
    pub fn notes(&self) -> Vec<NoteWrite> {
        let mut writes_in_force: FxHashMap<&str, (u64, Vec<&Slot>)> = FxHashMap::default();
        for step in &self.path {
            let (_, Filed { slot, revision, .. }) = self.log.get(step.index as usize);
            let Some(Revision::WritesNote { path, append, at, is_recalled, .. }) = revision.as_deref() else {
                continue;
            };
            let (updated, slots) = writes_in_force.entry(path).or_default();
            *updated = *at;
            if !append {
                slots.clear();
            }
            if !is_recalled && !self.edited.contains_key(&step.index) {
                slots.push(slot);
            }
        }
        let mut texts = self.texts.reader();
        let mut notes = Vec::new();
        for (path, (at, slots)) in writes_in_force {
            let mut text = String::new();
            for slot in slots {
                text += texts.text(slot);
            }
            if !text.is_empty() {
                notes.push(NoteWrite { path: path.to_owned(), text, at, ..NoteWrite::default() });
            }
        }
        notes.sort_by(|a, b| (a.at, &a.path).cmp(&(b.at, &b.path)));
        notes
    }

    /// Whether the file has this entry, on any branch.
    pub fn has_entry(&self, id: &str) -> bool {
        self.log.index(id).is_some()
    }

    /// Whether the branch starts at an entry whose parent's line is damaged or missing.
    pub fn is_cut_off(&self) -> bool {
        self.path.first().is_some_and(|root| self.log.get(root.index as usize).1.names_parent)
    }

    /// How many items of the whole branch an unfiltered list shows.
    pub fn shown_count(&self) -> usize {
        (1..=self.last_window().0).map(|number| self.item_count(WindowId(number))).sum()
    }

    pub(super) fn turn_of(&self, index: usize) -> Option<usize> {
        (*self.turns.get(index)? as usize).checked_sub(1)
    }

    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn last_window(&self) -> WindowId {
        WindowId(self.path.last().map_or(1, |step| step.window as usize))
    }

    /// The positions of a window's entries.
    pub fn window(&self, window: WindowId) -> std::ops::Range<usize> {
        let before = |window: usize| self.path.partition_point(|step| (step.window as usize) < window);
        before(window.0)..before(window.0 + 1)
    }

    /// How many items of a window an unfiltered list shows.
    pub fn item_count(&self, window: WindowId) -> usize {
        self.window(window).filter(|&position| self.at(position).record.is_shown(&ToolFilter::default())).count()
    }

    /// The entry at `position`, with the text that its last edit gave it.
    pub fn at(&self, position: usize) -> Place<'_> {
        let PathStep { index, window } = self.path[position];
        let (id, Filed { record, slot, offset, revision, .. }) = self.log.get(index as usize);
        let mut place =
            Place { id, window: WindowId(window as usize), record, slot, offset: *offset, edit_offset: None };
        if let Some(edited) = self.edited.get(&index) {
            let (_, edit) = self.log.get(edited.by);
            place = Place { record: &edited.record, slot: &edit.slot, edit_offset: Some(edit.offset), ..place };
        } else if matches!(revision.as_deref(), Some(Revision::Replaces(_))) {
            // An edit's text is shown in its target's place only.
            place.record = &UNLISTED;
        }
        place
    }

    pub fn find(&self, id: &str) -> Option<Place<'_>> {
        let index = self.log.index(id)? as u32;
        // A file lists parents before their children, so the path's indexes rise.
        self.path.binary_search_by_key(&index, |step| step.index).ok().map(|position| self.at(position))
    }
}
