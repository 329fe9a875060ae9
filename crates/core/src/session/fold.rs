//! What each kind of entry does to the session's state.

use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::window::message_tokens;
use super::{FETCH_BATCH, Opening, Session, Window};
use crate::budget::{Budget, Fact};
use crate::ids::EntryId;
use crate::json;
use crate::pi::{Block, Body, Content, Entry, Host, Message, OutlineRow, Outlined, Role, StopReason};
use crate::stored::{
    self, CrossWindowState, Forgotten, Member, NoteWrite, Recall, RolloverDetails, StatedSize, StoredOpening, Trim,
};

/// Our entries that count in whichever window they lie.
const LASTING_ENTRIES: [&str; 6] =
    [stored::FORGET, stored::TRIM, stored::NOTE, stored::MEMBER, stored::IMPORTED, stored::RECALL];
/// Our messages that ask something of one window only.
const WINDOW_REQUESTS: [&str; 4] = [stored::COST_REMINDER, stored::REMINDER, stored::CHECKPOINT, stored::COMPACT];

/// The details of a compaction that Pi made.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PiSummaryDetails {
    read_files: Vec<String>,
    modified_files: Vec<String>,
}

/// The text of a response's calls, or of those that a script's result records.
fn text_of_calls(message: &Message) -> String {
    let nested = message.nested_calls.calls.iter().map(|call| call.as_block().call_text());
    message.content.calls().map(Block::call_text).chain(nested).collect()
}

impl Session {
    pub(super) fn fold_new_entries(&mut self, host: &dyn Host) -> Result<()> {
        let outline = host.outline(self.branch.leaf())?;
        if outline.from_root && self.branch.len() > 0 {
            self.reset();
        }
        let first_new = self.branch.len();
        let mut wanted = Vec::new();
        for OutlineRow(id, entry) in outline.rows {
            if matches!(&entry, Outlined::Custom(custom_type) if LASTING_ENTRIES.contains(&custom_type.as_str())) {
                wanted.push(self.branch.len());
            }
            self.branch.push(id, entry);
        }
        if first_new == 0 && self.branch.len() > 0 {
            self.check_root(host);
            self.learn_forgotten(host)?;
        }
        let window_start = self.branch.boundaries.last().map_or(first_new, |&boundary| boundary.max(first_new));
        wanted.retain(|&position| position < window_start);
        wanted.extend(window_start..self.branch.len());
        for positions in wanted.chunks(FETCH_BATCH) {
            for (position, entry) in self.fetch(host, positions)? {
                self.apply_entry(host, position, entry)?;
            }
        }
        Ok(())
    }

    fn check_root(&mut self, host: &dyn Host) {
        if self.is_cut_off(host) {
            self.problems.push(format!(
                "The line before entry {} in the session file is damaged or missing, so Pi has lost the messages and \
                 notes before it. They are still in the file: set that entry's parentId to the last good entry.",
                self.branch.id(0)
            ));
        }
    }

    /// The error is the host's. An entry of ours that cannot be read only adds to `problems`.
    fn apply_entry(&mut self, host: &dyn Host, position: usize, entry: Entry) -> Result<()> {
        let id = entry.link.id;
        let mut outcome = Ok(());
        match entry.body {
            Body::Message(message) => self.apply_message(&id, position, &message),
            Body::Compaction { summary, first_kept, by_extension, .. } => {
                outcome = self.open_window(&id, position, &summary);
                self.check_opening_for_edits(host)?;
                let kept_from = self.branch.position(&first_kept).unwrap_or(position);
                self.apply_kept_entries(host, kept_from..position)?;
                if !stored::is_opening(&summary) {
                    self.window.kept_from = Some(kept_from);
                    self.window.has_neighbours_summary = by_extension;
                }
            }
            Body::Edit { target, content } => self.apply_edit(host, position, &target, content.as_ref())?,
            Body::Custom { kind, data } => outcome = self.apply_custom_entry(host, position, &kind, data.as_deref()),
            Body::Private | Body::Other => {}
        }
        if let Err(error) = outcome {
            self.problems.push(format!("Skipped our session entry {id}: {error}."));
        }
        Ok(())
    }

    fn apply_message(&mut self, id: &EntryId, position: usize, message: &Message) {
        let saw_no_prompt = self.budget.prompt_waits() && message.role == Role::Assistant;
        self.budget = self.budget_after(message);
        if message.role == Role::ToolResult {
            self.recent_calls.record(&self.window.call_of(message), message);
        }
        self.window.has_unheeded_reminder |= [stored::REMINDER, stored::COST_REMINDER].contains(&&*message.custom_type);
        self.window.log.apply(id, message);
        self.window.push(id.clone(), position, message);
        if saw_no_prompt {
            // Should the rollover fail, the next request has the prompt before this response.
            self.window.changed_from(self.window.items.len() - 1);
        }
    }

    /// Applies the context edit at `position`. Unless it is ours, it also holds for what was made from its target.
    fn apply_edit(&mut self, host: &dyn Host, position: usize, target: &str, content: Option<&Content>) -> Result<()> {
        self.budget.apply(Fact::Grew(self.window.edit(target, content)));
        let Some(edited) = self.branch.position(target).filter(|&at| !self.branch.is_forgotten(at)) else {
            return Ok(());
        };
        if self.is_trim(edited, position, content) {
            self.window.mark_trimmed(target);
            return Ok(());
        }
        self.entry_changed(target, content.is_none());
        let original = self.fetch(host, &[edited])?.pop().and_then(|(_, entry)| entry.body.into_message());
        let kept: String = content.into_iter().flat_map(Content::calls).map(Block::call_text).collect();
        for path in self.files_named_by(&original.unwrap_or_default()) {
            // An extension that prunes one call does not hide a file that another call has used.
            let is_in_log = self.window.log.lines.iter().any(|line| line.gist == path);
            if !is_in_log && !kept.contains(&path) {
                self.unlist_file(&path);
            }
        }
        Ok(())
    }

    /// The listed files whose paths stand anywhere in the calls of `message`.
    fn files_named_by(&self, message: &Message) -> Vec<String> {
        let calls = text_of_calls(message);
        let listed = self.window.files_edited.iter().chain(&self.window.files_read);
        listed.filter(|path| calls.contains(path.as_str())).cloned().collect()
    }

    /// Takes a path off the lists of files, and so out of the opening.
    fn unlist_file(&mut self, path: &str) {
        let was_listed = self.window.files_edited.shift_remove(path) | self.window.files_read.shift_remove(path);
        if let Some(opening) = &mut self.window.opening {
            opening.is_outdated |= was_listed;
        }
    }

    fn entry_changed(&mut self, target: &str, is_removed: bool) {
        self.window.log.entry_changed(target, is_removed);
        if let Some(opening) = &mut self.window.opening {
            opening.entry_changed(target, is_removed);
        }
    }

    pub(super) fn apply_forgetting(&mut self, host: &dyn Host, position: usize, target: &str) -> Result<()> {
        self.branch.mark_forgotten(target, position);
        self.forgotten.insert(target.into());
        self.budget.apply(Fact::Grew(self.window.forget(target)));
        self.entry_changed(target, true);
        let Some(forgotten) = self.branch.position(target) else { return Ok(()) };
        let entry = self.entry(host, forgotten)?.body;
        if let Some(write) = NoteWrite::of(&entry) {
            self.notes.forget(forgotten);
            if let Some(opening) = &mut self.window.opening {
                opening.note_withdrawn(&write.path);
            }
        }
        let message = entry.into_message().unwrap_or_default();
        self.files_named_by(&message).iter().for_each(|path| self.unlist_file(path));
        Ok(())
    }

    /// Opens a window. Any compaction does, also one whose details cannot be read.
    fn open_window(&mut self, id: &EntryId, position: usize, summary: &Message) -> Result<()> {
        self.recent_calls.open_window();
        self.window = Window::default();
        self.window.push(id.clone(), position, summary);
        self.budget
            .apply(Fact::WindowOpened { inherited: CrossWindowState::default(), tokens: message_tokens(summary) });
        let details = summary.details.as_deref();
        if stored::version(details).is_none() {
            let files: PiSummaryDetails = details.and_then(|raw| json::parse(raw.get()).ok()).unwrap_or_default();
            self.window.files_edited.extend(files.modified_files);
            self.window.files_read.extend(files.read_files);
            return Ok(());
        }
        let rollover: RolloverDetails = stored::read(details)?;
        let opening = Opening::new(id.clone(), StoredOpening::read(summary)?, &self.notes);
        self.budget.apply(Fact::WindowOpened { inherited: rollover.inherited, tokens: opening.stored.tokens });
        self.window.files_edited.extend(rollover.files_edited);
        self.window.files_read.extend(rollover.skills_read.into_iter().chain(rollover.files_read));
        self.window.log.lines = rollover.log;
        self.window.opening = Some(opening);
        Ok(())
    }

    /// Takes in the earlier messages that another's compaction keeps in view.
    fn apply_kept_entries(&mut self, host: &dyn Host, kept: Range<usize>) -> Result<()> {
        for (position, Entry { link, body }) in self.fetch(host, &kept.collect::<Vec<_>>())? {
            match body {
                Body::Message(message) => {
                    self.window.push(link.id.clone(), position, &message);
                    self.budget.apply(Fact::Grew(message_tokens(&message) as isize));
                    if WINDOW_REQUESTS.contains(&message.custom_type.as_str()) {
                        self.budget.apply(Fact::Grew(self.window.edit(&link.id, None)));
                    }
                }
                Body::Edit { target, content } => {
                    self.budget.apply(Fact::Grew(self.window.edit(&target, content.as_ref())));
                }
                other => {
                    if let Some(item) = Forgotten::item_of(&other) {
                        self.budget.apply(Fact::Grew(self.window.forget(&item)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds which of the opening's entries have been edited or forgotten. It shows an edit from before it was fitted,
    /// and is outdated by a later one, even if that came before the opening was stored.
    fn check_opening_for_edits(&mut self, host: &dyn Host) -> Result<()> {
        let Some(mut opening) = self.window.opening.take() else { return Ok(()) };
        let fitted_after = opening.stored.fitted_after.as_ref().and_then(|id| self.branch.position(id));
        let is_later = |position: usize| fitted_after.is_some_and(|leaf| position > leaf);
        for id in opening.stored.entries() {
            let Some(position) = self.branch.position(id) else { continue };
            if let Some(revision) = self.last_revision(host, position)? {
                opening.edited_entries.insert(id.clone());
                opening.is_outdated |= is_later(revision.position);
            }
        }
        self.window.opening = Some(opening);
        Ok(())
    }

    fn apply_custom_entry(
        &mut self,
        host: &dyn Host,
        position: usize,
        custom_type: &str,
        data: Option<&RawValue>,
    ) -> Result<()> {
        match custom_type {
            stored::NOTE => self.apply_note_write(position, &stored::read(data)?),
            stored::MEMBER => {
                let member: Member = stored::read(data)?;
                if member.is_child() && self.member.as_ref().is_none_or(|before| before.session != member.session) {
                    self.branch.fork_at(position);
                    // The requests now name another agent.
                    self.window.changed_from(0);
                }
                self.member = Some(member);
            }
            stored::RECALL => {
                let recall: Recall = stored::read(data)?;
                self.recalls.retain(|before| before.session != recall.session);
                self.recalls.push(recall);
            }
            stored::REFIT => {
                self.apply_refit(position, stored::read_opening(data, "")?);
                self.check_opening_for_edits(host)?;
            }
            stored::CANCEL => {
                self.budget.apply(Fact::Grew(self.window.withdraw_manual_checkpoints()));
                self.budget.apply(Fact::CheckpointCancelled);
            }
            stored::FORGET => self.apply_forgetting(host, position, &stored::read::<Forgotten>(data)?.item)?,
            stored::TRIM => {
                let trim: Trim = stored::read(data)?;
                if let Some(target) = self.branch.position(&trim.item) {
                    self.trims.entry(target).or_default().push((position, trim));
                }
            }
            stored::SIZE => {
                self.window.stated_size = Some(stored::read::<StatedSize>(data)?.tokens);
                self.window.changed_from(0);
            }
            stored::IMPORTED => self.has_imported = true,
            _ => {}
        }
        Ok(())
    }

    fn apply_note_write(&mut self, position: usize, write: &NoteWrite) {
        let changed = self.notes.apply(write, position);
        // The copy of a recalled note is neither a save nor progress.
        if write.is_recalled() {
            return;
        }
        let is_save = write.by.is_none() && !write.text.trim().is_empty();
        self.budget.apply(Fact::NoteWritten { changed, is_save });
        self.window.has_unheeded_reminder &= !is_save;
        if let Some(opening) = self.window.opening.as_mut().filter(|_| write.clears()) {
            opening.note_withdrawn(&write.path);
        }
    }

    fn apply_refit(&mut self, position: usize, stored: StoredOpening) {
        // Version 0.2.0 also put one before another's summary. That summary now stands alone.
        if self.window.items.is_empty() || self.window.kept_from.is_some() {
            return;
        }
        let opening = Opening::new(self.branch.id(position).into(), stored, &self.notes);
        self.budget.apply(Fact::OpeningRefitted { tokens: opening.stored.tokens });
        self.window.opening = Some(opening);
        self.window.changed_from(0);
    }

    /// The budget as it is once `message` is at the end of the branch.
    pub fn budget_after(&self, message: &Message) -> Budget {
        let mut budget = self.budget;
        let tokens = message_tokens(message);
        budget.apply(Fact::Grew(tokens as isize));
        budget.apply(Fact::Uncertain(message.content.uncertain_tokens()));
        let fact = match (message.role, message.custom_type.as_str()) {
            (Role::User, _) => Fact::UserSpoke { tokens },
            (Role::Assistant, _) if message.is_broken() => Fact::ResponseBroke,
            (Role::Assistant, _) => Fact::Responded {
                has_calls: message.content.calls().next().is_some(),
                was_cut: message.stop_reason == StopReason::Length,
                reported_tokens: message.reported_tokens(),
            },
            (Role::ToolResult, _) => {
                let call = self.window.call_of(message);
                Fact::CallFinished {
                    tool: call.tool(),
                    ok: !message.failed(),
                    is_new: self.recent_calls.is_new(&call, message),
                }
            }
            (Role::Custom, stored::LIFTED) => Fact::FenceLifted,
            (Role::Custom, stored::COST_REMINDER) => Fact::RemindedOfCost,
            (Role::Custom, stored::REMINDER) => Fact::Reminded,
            (Role::Custom, stored::CHECKPOINT | stored::COMPACT) => {
                Fact::CheckpointRequested(stored::read(message.details.as_deref()).unwrap_or_default())
            }
            _ => return budget,
        };
        budget.apply(fact);
        budget
    }
}
