//! The state of one session, as a fold over its branch. Nothing here is stored anywhere but in Pi's entries.
//!
//! Old windows cost one outline row for each entry. Only the current window and our own entries are read.

mod branch;
mod entry;
mod log;
mod said;
pub mod stored;
pub mod torn;
mod window;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

pub use branch::{Branch, Said, Size, Status, WindowId};
pub use entry::{BlockKind, Body, Content, Entry, Id, Link, Message, Role};
pub use log::{Log, read_lines};
pub use window::{Instructed, Item, State, Window, message_tokens};

use crate::budget::{Budget, Fact, Request, Used};
use crate::json;
use crate::notes::{NoteWrite, Notes};
use crate::opening::{Opening, Refit, Rollover};
use crate::team::Member;
use crate::tools::Tool;

/// How many entries cross from the host at once, which bounds the memory that a rebuild takes.
pub const FETCH_BATCH: usize = 64;

/// Pi's session, lent to the core for one call.
pub trait Host {
    /// The branch after the entry `leaf`: a first line `more`, then `id \t kind \t detail` for each entry, as
    /// [`Branch::push`] takes them. If `leaf` is not on the branch, the first line is `all` and the whole branch follows.
    fn outline(&self, leaf: &str) -> Result<String>;
    /// One line of JSON for each id.
    fn entries(&self, ids: &[&str]) -> Result<String>;
    /// Stores a custom entry at the end of the branch.
    fn append(&self, kind: &str, json: &str) -> Result<()>;
}

#[derive(Default)]
pub struct Session {
    pub branch: Branch,
    pub window: Window,
    pub notes: Notes,
    pub budget: Budget,
    pub member: Option<Member>,
    pub imported: bool,
    /// Rises whenever the fold starts again.
    pub generation: u32,
    /// What could not be read.
    pub problems: Vec<String>,
}

impl Session {
    pub fn reset(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    /// Catches up with the host. After a failure the next call starts from the root.
    pub fn sync(&mut self, host: &dyn Host) -> Result<()> {
        self.fold(host).inspect_err(|_| self.reset())
    }

    pub fn append(&mut self, host: &dyn Host, kind: &str, data: impl serde::Serialize) -> Result<()> {
        host.append(kind, &stored::write(data).to_string())?;
        self.sync(host)
    }

    fn fold(&mut self, host: &dyn Host) -> Result<()> {
        let outline = host.outline(self.branch.leaf().unwrap_or_default())?;
        let mut rows = outline.lines();
        if rows.next() == Some("all") && self.branch.len() > 0 {
            self.reset();
        }
        let known = self.branch.len();
        let mut wanted = Vec::new();
        for row in rows {
            let mut fields = row.splitn(3, '\t');
            let (Some(id), Some(kind), Some(detail)) = (fields.next(), fields.next(), fields.next()) else { continue };
            if kind == "custom" && [stored::NOTE, stored::MEMBER, stored::IMPORTED].contains(&detail) {
                wanted.push(self.branch.len());
            }
            self.branch.push(id, kind, detail);
        }
        if known == 0 && self.branch.len() > 0 && self.entry(host, 0).is_ok_and(|root| root.link.parent.is_some()) {
            self.problems.push(format!(
                "The line before entry {} in the session file is damaged or missing, so Pi has lost the messages and \
                 notes before it. They are still in the file: set that entry's parentId to the last good entry.",
                self.branch.id(0)
            ));
        }
        let start = self.branch.boundaries.last().map_or(known, |&boundary| boundary.max(known));
        wanted.retain(|&position| position < start);
        wanted.extend(start..self.branch.len());
        for positions in wanted.chunks(FETCH_BATCH) {
            for (position, entry) in self.fetch(host, positions)? {
                self.apply(host, position, entry)?;
            }
        }
        Ok(())
    }

    /// How prompts name the entry that holds the whole text of a note, if one does.
    pub fn cite_note(&self, path: &str) -> Option<String> {
        Some(self.branch.cite(self.branch.position(self.notes.files.get(path)?.entry.as_deref()?)?))
    }

    pub fn lines(&self, host: &dyn Host, positions: &[usize]) -> Result<String> {
        host.entries(&positions.iter().map(|&position| self.branch.id(position)).collect::<Vec<_>>())
    }

    pub fn fetch(&self, host: &dyn Host, positions: &[usize]) -> Result<Vec<(usize, Entry)>> {
        let lines = self.lines(host, positions)?;
        Ok(positions.iter().zip(lines.lines()).filter_map(|(&at, line)| Some((at, Entry::parse(line)?))).collect())
    }

    pub fn entry(&self, host: &dyn Host, position: usize) -> Result<Entry> {
        Ok(self.fetch(host, &[position])?.pop().context("Pi no longer has this entry")?.1)
    }

    fn apply(&mut self, host: &dyn Host, position: usize, entry: Entry) -> Result<()> {
        let id = entry.link.id;
        let read = match entry.body {
            Body::Message(message) => {
                self.facts(&message).for_each(|fact| self.budget.apply(fact));
                self.window.push(id, position, &message);
                return Ok(());
            }
            Body::Compaction { summary, first_kept, .. } => {
                let read = self.open(&id, position, &summary);
                self.keep(host, self.branch.position(&first_kept).unwrap_or(position)..position)?;
                read
            }
            Body::Edit { target, content } => {
                self.budget.apply(Fact::Grew(self.window.edit(&target, content.as_ref())));
                Ok(())
            }
            Body::Custom { kind, data } => self.apply_custom(position, &kind, data.as_deref()),
            Body::Private | Body::Other => Ok(()),
        };
        if let Err(error) = read {
            self.problems.push(format!("Skipped our session entry {id}: {error}."));
        }
        Ok(())
    }

    /// Another's compaction may keep earlier messages in view. What we asked of the old window no longer holds.
    fn keep(&mut self, host: &dyn Host, kept: std::ops::Range<usize>) -> Result<()> {
        for (position, Entry { link, body }) in self.fetch(host, &kept.collect::<Vec<_>>())? {
            let grew = match body {
                Body::Message(message) => {
                    self.window.push(link.id.clone(), position, &message);
                    let stale =
                        [stored::REMINDER, stored::CHECKPOINT, stored::COMPACT].contains(&&*message.custom_type);
                    message_tokens(&message) as isize + if stale { self.window.edit(&link.id, None) } else { 0 }
                }
                Body::Edit { target, content } => self.window.edit(&target, content.as_ref()),
                _ => 0,
            };
            self.budget.apply(Fact::Grew(grew));
        }
        Ok(())
    }

    /// Any compaction opens a window, also one whose details cannot be read.
    fn open(&mut self, id: &Id, position: usize, summary: &Message) -> Result<()> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct PiFiles {
            read_files: Vec<String>,
            modified_files: Vec<String>,
        }
        self.window = Window::default();
        self.window.push(id.clone(), position, summary);
        let (details, tokens) = (summary.details.as_deref(), message_tokens(summary));
        self.budget.apply(Fact::Opened { carry: Default::default(), tokens });
        if stored::version(details).is_none() {
            let files: PiFiles = details.and_then(|raw| json::parse(raw.get()).ok()).unwrap_or_default();
            self.window.edited.extend(files.modified_files);
            self.window.read.extend(files.read_files);
            return Ok(());
        }
        let rollover: Rollover = stored::read(details)?;
        let text = summary.content.joined(BlockKind::Text);
        let opening = Opening::new(id, &text, true, rollover.layout, summary.timestamp.unwrap_or_default())?;
        self.budget.apply(Fact::Opened { carry: rollover.carry, tokens: opening.layout.tokens });
        self.window.edited.extend(rollover.edited);
        self.window.read.extend(rollover.skills);
        self.window.opening = Some(opening);
        Ok(())
    }

    fn apply_custom(&mut self, position: usize, kind: &str, data: Option<&RawValue>) -> Result<()> {
        match kind {
            stored::NOTE => {
                let write: NoteWrite = stored::read(data)?;
                let changed = self.notes.apply(&write, self.branch.id(position));
                self.budget.apply(Fact::Noted { changed, own: write.by.is_none() && (changed || !write.append) });
                if write.clears() && self.window.opening.as_mut().is_some_and(|opening| opening.clear_note(&write.path))
                {
                    self.window.changed_from(0);
                }
            }
            stored::MEMBER => {
                let member: Member = stored::read(data)?;
                if member.is_child() {
                    self.branch.fork_at(position);
                }
                self.member = Some(member);
            }
            stored::REFIT => {
                let Refit { text, layout, at } = stored::read(data)?;
                if let Some(opening) = &mut self.window.opening {
                    let tokens = layout.tokens;
                    *opening = Opening::new(&opening.entry, &text, false, layout, at as f64)?;
                    self.budget.apply(Fact::Refitted { tokens });
                    self.window.changed_from(0);
                }
            }
            stored::CANCEL => {
                self.budget.apply(Fact::Grew(self.window.cancel_compact()));
                self.budget.apply(Fact::Cancelled);
            }
            stored::IMPORTED => self.imported = true,
            _ => {}
        }
        Ok(())
    }

    /// What a message at the end of the branch means for the budget.
    pub fn facts(&self, message: &Message) -> impl Iterator<Item = Fact> + use<> {
        let tokens = message_tokens(message);
        let request = || stored::read::<Request>(message.details.as_deref()).unwrap_or_default();
        let fact = match (message.role, message.custom_type.as_str()) {
            (Role::User, _) => Some(Fact::Spoke { tokens }),
            (Role::Assistant, _) if message.is_broken() => Some(Fact::Broke),
            (Role::Assistant, _) => Some(Fact::Replied {
                calls: message.content.blocks(BlockKind::ToolCall).next().is_some(),
                reported: message.reported_tokens(),
            }),
            (Role::ToolResult, _) => Some(Fact::Result {
                used: Used::of(Tool::named(&self.window.call_of(message).name)),
                ok: message.is_error != Some(true),
            }),
            (Role::Custom, stored::LIFTED) => Some(Fact::Lifted),
            (Role::Custom, stored::REMINDER) => Some(Fact::Reminded),
            (Role::Custom, stored::CHECKPOINT | stored::COMPACT) => Some(Fact::Fenced(request())),
            _ => None,
        };
        [Fact::Grew(tokens as isize)].into_iter().chain(fact)
    }
}
