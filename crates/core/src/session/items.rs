//! Whether an entry may be shown, and what it then says. Later entries decide that: context edits, and forgetting.

use anyhow::Result;

use super::{FETCH_BATCH, Measure, Session};
use crate::ids::EntryId;
use crate::notes::Notes;
use crate::pi::{Body, Content, Host, Message, Role};
use crate::stored::{self, Forgotten, NoteWrite, StoredOpening};

/// An entry that edits or forgets an earlier one.
pub(super) struct Revision {
    pub position: usize,
    /// `None` removes it.
    content: Option<Content>,
}

impl Session {
    /// The entry at `position` as it now reads. `None` if it is private, removed or forgotten.
    /// A write to a note reads as its text, and any other entry that is no message as an empty one.
    pub fn item(&self, host: &dyn Host, position: usize) -> Result<Option<Message>> {
        let message = match self.entry(host, position)?.body {
            Body::Private => return Ok(None),
            body => match NoteWrite::of(&body) {
                Some(write) => Message::new(Role::Unknown, write.text.into()),
                None => body.into_message().unwrap_or_default(),
            },
        };
        self.apply_last_edit(host, position, message)
    }

    /// `message`, which lies at `position`, as others' edits leave it. `None` if it is removed or forgotten.
    pub fn apply_last_edit(&self, host: &dyn Host, position: usize, message: Message) -> Result<Option<Message>> {
        Ok(match self.last_revision(host, position)? {
            Some(revision) => revision.content.map(|content| message.with_content(content)),
            None => Some(message),
        })
    }

    /// What decides how the entry at `position` reads, if it is not the entry itself: that it is forgotten, or else
    /// the last edit that is not ours.
    pub(super) fn last_revision(&self, host: &dyn Host, position: usize) -> Result<Option<Revision>> {
        if self.branch.is_forgotten(position) {
            return Ok(self.branch.edit_of(position).map(|position| Revision { position, content: None }));
        }
        for &edit in self.branch.edits_of(position).iter().rev() {
            let content = if let Body::Edit { content, .. } = self.entry(host, edit)?.body { content } else { None };
            if !self.is_trim(position, edit, content.as_ref()) {
                return Ok(Some(Revision { position: edit, content }));
            }
        }
        Ok(None)
    }

    /// Whether the context edit at `edit`, which gives `content` to the entry at `target`, is ours. Ours only make room
    /// in the window, so history keeps the original. One that another extension has changed or repeated is theirs.
    pub(super) fn is_trim(&self, target: usize, edit: usize, content: Option<&Content>) -> bool {
        let edits = self.branch.edits_of(target);
        let is_next_after = |position: usize| edits.iter().find(|&&later| later > position) == Some(&edit);
        let mut announced = self.trims.get(&target).into_iter().flatten();
        match announced.rfind(|(position, _)| is_next_after(*position)) {
            Some((_, trim)) => trim.describes(content),
            None => is_next_after(target) && content.is_some_and(stored::is_unannounced_excerpt),
        }
    }

    /// Whether the entry is an opening whose stored text may hold what has been forgotten or edited since.
    pub fn is_outdated_opening(&self, host: &dyn Host, position: usize) -> Result<bool> {
        let branch = &self.branch;
        let Some(opening) = self.opening_at(host, position)? else { return Ok(false) };
        let fitted_after = opening.fitted_after.as_ref().and_then(|id| branch.position(id)).unwrap_or(position);
        let edits = opening.entries().filter_map(|id| branch.edit_of(branch.position(id)?));
        Ok(edits.chain(branch.last_forgetting()).any(|edit| edit > fitted_after))
    }

    /// The notes as they stood before the entry at `end`, without what has been forgotten since.
    pub fn notes_at(&self, host: &dyn Host, end: usize) -> Result<Notes> {
        let writes = &self.notes.writes;
        let mut notes = Notes::default();
        for batch in writes[..writes.partition_point(|&position| position < end)].chunks(FETCH_BATCH) {
            for (position, entry) in self.fetch(host, batch)? {
                let Some(write) = NoteWrite::of(&entry.body) else { continue };
                notes.apply(&write, position);
                if self.branch.is_forgotten(position) {
                    notes.forget(position);
                }
            }
        }
        Ok(notes)
    }

    /// Learns what has been forgotten on any branch of the session.
    pub(super) fn learn_forgotten(&mut self, host: &dyn Host) -> Result<()> {
        let ids = host.ids(Some(stored::FORGET))?;
        if !ids.is_empty() {
            let entries = host.entries(ids.iter().map(EntryId::as_str).collect())?;
            self.forgotten.extend(entries.iter().filter_map(|entry| Forgotten::item_of(&entry.body)));
        }
        Ok(())
    }

    /// The items of this branch that were forgotten elsewhere, though no entry here says so.
    pub fn overlooked(&self) -> Vec<EntryId> {
        let is_overlooked = |id: &&EntryId| self.branch.position(id).is_some_and(|at| !self.branch.is_forgotten(at));
        self.forgotten.iter().filter(is_overlooked).cloned().collect()
    }

    /// Forgets those items with no entry, for a session that is only read.
    pub fn apply_overlooked(&mut self, host: &dyn Host) -> Result<()> {
        self.overlooked().iter().try_for_each(|id| self.apply_forgetting(host, self.branch.len(), id))
    }

    /// These messages as they now read: with other extensions' edits, and without any that was removed or forgotten.
    pub fn messages(&self, host: &dyn Host, positions: &[usize]) -> Result<Vec<(usize, Message)>> {
        let mut messages = Vec::new();
        for (position, entry) in self.fetch(host, positions)? {
            let Some(message) = entry.body.into_message() else { continue };
            if let Some(message) = self.apply_last_edit(host, position, message)? {
                messages.push((position, message));
            }
        }
        Ok(messages)
    }

    pub fn message(&self, host: &dyn Host, position: usize) -> Result<Option<Message>> {
        Ok(self.messages(host, &[position])?.pop().map(|(_, message)| message))
    }

    /// The opening that is stored with the entry at `position`, if that is a rollover of ours.
    pub fn opening_at(&self, host: &dyn Host, position: usize) -> Result<Option<StoredOpening>> {
        if self.branch.boundaries.binary_search(&position).is_err() {
            return Ok(None);
        }
        let summary = self.entry(host, position)?.body.into_message().unwrap_or_default();
        Ok(StoredOpening::read(&summary).ok())
    }

    /// Measures those of these messages that have not been measured as they now read.
    pub fn measure(&mut self, host: &dyn Host, positions: &[usize]) -> Result<()> {
        let unmeasured: Vec<_> =
            positions.iter().copied().filter(|&at| !self.measures.contains_key(&self.version_of(at))).collect();
        for batch in unmeasured.chunks(FETCH_BATCH) {
            let messages = self.messages(host, batch)?;
            for &position in batch {
                let message = messages.iter().find(|(at, _)| *at == position).map(|(_, message)| message);
                let measure =
                    message.filter(|message| !stored::is_opening(message) && !message.failed()).map(Measure::of);
                self.measures.insert(self.version_of(position), measure);
            }
        }
        Ok(())
    }

    /// What [`Self::measure`] found. `None` for a message that is gone, for an opening, and for a failed call's result.
    pub fn measure_of(&self, position: usize) -> Option<Measure> {
        self.measures.get(&self.version_of(position))?.clone()
    }

    /// The position of the entry that gives a message its present text.
    fn version_of(&self, position: usize) -> usize {
        self.branch.edit_of(position).unwrap_or(position)
    }
}
