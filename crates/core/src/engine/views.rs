//! What the person sees and changes: the gauge, the windows, the notes and the history.
//! All text here is safe for a terminal.

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::describe::origin;
use super::rollover::reason;
use super::{Control, Engine};
use crate::history::Literal;
use crate::notes::{NotePath, NoteWrite};
use crate::opening::Rollover;
use crate::prompts;
use crate::session::{BlockKind, Body, Host, WindowId, stored};
use crate::text::{self, one_line, printable};
use crate::tools::{Room, Tool};

const WINDOWS_SHOWN: usize = 40;
const HITS_SHOWN: usize = 100;
const LEAD_CHARS: usize = 16;
/// An edited note up to this size is shown to the model, which saves it a read.
const SHOWN_NOTE_TOKENS: usize = 1000;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Gauge {
    window: String,
    /// How far along the way to the fence, from 0 to 1.
    share: f64,
    /// The reminder's threshold has been passed.
    late: bool,
    checkpoint: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Timeline {
    /// How many windows come before those listed.
    earlier: usize,
    windows: Vec<WindowRow>,
    /// A name and a number of tokens; none where it is off.
    thresholds: Vec<(&'static str, Option<usize>)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct WindowRow {
    id: String,
    tokens: usize,
    /// Its size against the model's window, from 0 to 1.
    share: f64,
    /// Why it ended; none for the current window.
    ended: Option<&'static str>,
    /// Whether the notes were up to date then, if that is known.
    saved: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct NoteView {
    /// As typed after `/notes`. Unlike `label`, it is not for display.
    path: String,
    label: String,
    about: String,
    /// Only for a note that was asked for by its path.
    text: Option<String>,
    /// An editor would not give back the text that it was given.
    read_only: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NoteEdit {
    path: String,
    /// The text that the editor was opened with.
    base: String,
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum NoteEdited {
    Saved {
        message: Control,
    },
    /// The model wrote to the note meanwhile, and nothing was saved.
    Overtaken {
        text: String,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Hit {
    window: String,
    item: String,
    origin: String,
    preview: String,
    related: bool,
}

fn share(part: usize, whole: usize) -> f64 {
    (part as f64 / whole.max(1) as f64).min(1.0)
}

impl Engine {
    fn check_enabled(&self) -> Result<()> {
        ensure!(self.settings.enabled, "It is switched off, by tokenBudget.enabled or PI_TOKEN_BUDGET_DISABLED.");
        Ok(())
    }

    pub(super) fn gauge(&mut self, _: &dyn Host, (): ()) -> Result<Option<Gauge>> {
        let (budget, limits) = (&self.session.budget, self.session.budget.armed(&self.limits));
        Ok(self.is_on().then(|| Gauge {
            window: self.session.branch.window().to_string(),
            share: share(self.used(), limits.mark()),
            late: self.used() >= limits.reminder(),
            checkpoint: budget.fence.is_some(),
        }))
    }

    pub(super) fn timeline(&mut self, host: &dyn Host, (): ()) -> Result<Timeline> {
        self.check_enabled()?;
        let (branch, limits) = (&self.session.branch, self.session.budget.armed(&self.limits));
        let earlier = branch.boundaries.len().saturating_sub(WINDOWS_SHOWN - 1);
        let row = |window: WindowId, tokens, ended, saved| WindowRow {
            id: window.to_string(),
            tokens,
            share: share(tokens, limits.window),
            ended,
            saved,
        };
        let mut windows = Vec::new();
        for (position, entry) in self.session.fetch(host, &branch.boundaries[earlier..])? {
            let Body::Compaction { summary, tokens_before, .. } = entry.body else { continue };
            let window = WindowId(branch.window_at(position).0 - 1);
            windows.push(match stored::read::<Rollover>(summary.details.as_deref()) {
                Ok(rollover) => row(window, rollover.before, Some(reason(rollover.cause)), Some(rollover.saved)),
                Err(_) if stored::is_opening(&summary.content.joined(BlockKind::Text), summary.details.as_deref()) => {
                    row(window, tokens_before, Some("rolled over"), None)
                }
                Err(_) => row(window, tokens_before, Some("summarised"), None),
            });
        }
        windows.push(row(branch.window(), self.used(), None, None));
        let thresholds =
            [("reminder", Some(limits.reminder())), ("fence", limits.fence()), ("hard trigger", limits.hard)];
        let thresholds = thresholds.map(|(name, tokens)| (name, tokens.filter(|_| self.is_on())));
        Ok(Timeline {
            earlier,
            windows,
            thresholds: thresholds.into_iter().chain([("window", Some(limits.window))]).collect(),
        })
    }

    fn own_note(&self, path: &str) -> Result<String> {
        let path = NotePath::parse(path, self.team.me())?;
        ensure!(path.agent == *self.team.me(), "That note is {}'s. /notes shows this session's own.", path.agent);
        Ok(path.name)
    }

    /// Every note, newest first; or the one at `path` with its text, also if it does not exist yet.
    pub(super) fn notes(&mut self, host: &dyn Host, path: Option<String>) -> Result<Vec<NoteView>> {
        self.check_enabled()?;
        self.upkeep(host);
        let notes = &self.session.notes;
        let view = |name: &str, text: Option<&str>| {
            let about = notes.files.get(name).map_or("new".into(), |note| {
                let updated = note.updated.to_string().replace('T', " ");
                format!("{}, {} UTC", text::count(note.text.len(), "byte"), &updated[..16])
            });
            let read_only = text.is_some_and(|text| !text::is_printable(text));
            NoteView { path: name.to_owned(), label: one_line(name), about, text: text.map(printable), read_only }
        };
        let Some(path) = path else {
            return Ok(notes.newest_first().iter().map(|(name, _)| view(name, None)).collect());
        };
        let name = self.own_note(&path)?;
        Ok(vec![view(&name, Some(notes.text(&name)))])
    }

    pub(super) fn edit_note(&mut self, host: &dyn Host, edit: NoteEdit) -> Result<NoteEdited> {
        self.gather_notes(host)?;
        let name = self.own_note(&edit.path)?;
        let now = printable(self.session.notes.text(&name));
        if now != edit.base {
            return Ok(NoteEdited::Overtaken { text: now });
        }
        let shown = Some(edit.text.as_str()).filter(|text| text::tokens(text) <= SHOWN_NOTE_TOKENS);
        let message = Control::notice(prompts::note_edited(&name, shown));
        let write = NoteWrite { by: Some("user".into()), ..NoteWrite::now(name, edit.text, false) };
        self.session.notes.admit(&write, self.settings.max_note_bytes)?;
        self.session.append(host, stored::NOTE, write)?;
        Ok(NoteEdited::Saved { message })
    }

    /// Runs a tool for the person, whose screen has no token budget.
    fn look(&mut self, host: &dyn Host, tool: Tool, input: serde_json::Value) -> Result<serde_json::Value> {
        self.check_enabled()?;
        let room = Room::new(usize::MAX, usize::MAX);
        Ok(self.context(host, "", room).run(tool, tool.tidy(input)?)?.json)
    }

    /// `None`: run the job, and call again.
    pub(super) fn find(&mut self, host: &dyn Host, query: String) -> Result<Option<Vec<Hit>>> {
        let (mut hits, mut cursor) = (Vec::new(), json!(null));
        let literal = Literal::new(&query, true)?;
        loop {
            let page = self.look(host, Tool::HistorySearch, json!({ "query": query, "cursor": cursor }));
            let Some(mut page) = self.unless_waiting(page)? else { return Ok(None) };
            let related = page.get("related").is_some();
            for row in page[if related { "related" } else { "items" }].as_array().into_iter().flatten() {
                let field = |key: &str| row[key].as_str().unwrap_or_default();
                // A narrow screen shows only the start of a preview, so the match moves there.
                let content = field("truncated_content");
                let start = literal.find(content).next().map_or(0, |found| found.start);
                let preview = &content[start - text::tail(&content[..start], LEAD_CHARS).len()..];
                let (window, item) = (field("window_id").to_owned(), field("item_id").to_owned());
                hits.push(Hit { window, item, origin: origin(row), preview: one_line(preview), related });
            }
            cursor = page["next_cursor"].take();
            if cursor.is_null() || hits.len() >= HITS_SHOWN {
                return Ok(Some(hits));
            }
        }
    }

    pub(super) fn item(&mut self, host: &dyn Host, id: String) -> Result<String> {
        let position = self.session.branch.position(&id).context("That item is not on this branch.")?;
        let input = json!({ "window_id": self.session.branch.window_at(position).to_string(), "item_id": id });
        Ok(printable(self.look(host, Tool::HistoryRead, input)?["text"].as_str().unwrap_or_default()))
    }
}
