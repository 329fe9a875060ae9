//! `/recall`: lists the earlier sessions of the project, and brings one in.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::history::{Pending, ready};
use crate::ids::{NotePath, Tool};
use crate::prompts::{self, ControlMessage};
use crate::session::{Session, skill_block};
use crate::stored::{self, NoteWrite, Recall};
use crate::text::{self, count, one_line, quoted};
use crate::views::{Screen, SessionChoice, ViewContext, session_picker};

/// Pi's ids start with the time, so it is their ends that differ.
const SHORT_ID_CHARS: usize = 8;
/// An id up to this long, such as one that a person chose, is shown whole.
const WHOLE_ID_CHARS: usize = 20;
const ABOUT_CHARS: usize = 200;
const IDS_IN_ERROR: usize = 5;
const NOTES_NAMED: usize = 10;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RecallRequest {
    /// What follows `/recall`: a session's id, or its start or end. Empty for the list.
    id: String,
    /// The project's sessions, this one included.
    sessions: Vec<ListedSession>,
    own_id: String,
}

/// A session as Pi lists it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct ListedSession {
    id: String,
    path: PathBuf,
    /// In RFC 3339. `None` if its header has no valid time.
    created: Option<String>,
    name: Option<String>,
    first_message: String,
    message_count: usize,
}

impl ListedSession {
    /// Milliseconds since 1970.
    fn started(&self) -> u64 {
        self.created.as_ref().and_then(|time| humantime::parse_rfc3339(time).ok()).map_or(0, stored::millis)
    }

    /// Its name, or else its first request, with the command that loaded a skill in place of that skill's body.
    fn about(&self) -> String {
        let request = &self.first_message;
        let about = match (&self.name, skill_block(request), request.split('"').nth(1)) {
            (Some(name), ..) => name.clone(),
            (None, Some(block), Some(skill)) => format!("/skill:{skill} {}", &request[block.end..]),
            _ => request.clone(),
        };
        text::shorten_line(about.trim_start(), ABOUT_CHARS)
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum RecallOutcome {
    Listed {
        screen: Screen,
    },
    /// `text` is for the person, and `message` for the model, if anything has changed.
    Answered {
        text: String,
        message: Option<ControlMessage>,
    },
}

/// What became of a recalled session's notes.
#[derive(Default)]
struct CopiedNotes {
    /// The paths of the copies, newest first.
    paths: Vec<String>,
    /// How many were too large for `notesMaxFileBytes`, or had too long a path.
    left_out: usize,
}

pub fn recall(context: &mut ViewContext, request: RecallRequest) -> Result<Pending<RecallOutcome>> {
    ensure!(
        context.session_file.is_some(),
        "This session is not stored, so it has no earlier sessions. Start Pi without --no-session to use /recall."
    );
    let mut earlier: Vec<_> = request.sessions.iter().filter(|session| session.id != request.own_id).collect();
    // Newest first. Of several copies of one session, the longest is listed.
    earlier.sort_by_key(|session| std::cmp::Reverse((session.started(), &session.id, session.message_count)));
    earlier.dedup_by_key(|session| session.id.clone());
    if request.id.is_empty() {
        return Ok(Pending::Ready(list(context.session, &earlier)));
    }
    match matching(&request.id, &earlier).as_slice() {
        [only] => bring_in(context, only),
        [] if is_named(&request.own_id, &request.id) => {
            bail!("{} is this session. Type /recall for the list.", shown(&request.id))
        }
        [] => bail!("This project has no session {}. Type /recall for the list.", shown(&request.id)),
        several => {
            let choices = several.iter().take(IDS_IN_ERROR).map(|session| label(session, &earlier));
            let choices: Vec<_> = choices.map(|id| format!("/recall {id}")).collect();
            bail!(
                "{} sessions match {}. Type {}, or /recall for the list.",
                several.len(),
                shown(&request.id),
                choices.join(" or ")
            )
        }
    }
}

fn shown(id: &str) -> String {
    quoted(&text::shorten_line(id, 60))
}

fn is_named(id: &str, typed: &str) -> bool {
    id.starts_with(typed) || id.ends_with(typed)
}

fn matching<'a>(typed: &str, sessions: &[&'a ListedSession]) -> Vec<&'a ListedSession> {
    match sessions.iter().find(|session| session.id == typed) {
        Some(exact) => vec![exact],
        None => sessions.iter().copied().filter(|session| is_named(&session.id, typed)).collect(),
    }
}

fn short_id(id: &str) -> &str {
    if text::chars(id) <= WHOLE_ID_CHARS { id } else { text::tail(id, SHORT_ID_CHARS) }
}

/// The id to show for a session: the short one, unless that names another too.
fn label(listed: &ListedSession, sessions: &[&ListedSession]) -> String {
    let short = short_id(&listed.id);
    one_line(if matching(short, sessions).len() == 1 { short } else { &listed.id })
}

fn list(session: &Session, earlier: &[&ListedSession]) -> RecallOutcome {
    if earlier.is_empty() {
        return RecallOutcome::Answered { text: "This project has no other session to recall.".into(), message: None };
    }
    let row = |listed: &ListedSession| {
        let is_recalled = session.recalls.iter().any(|recall| recall.session == listed.id);
        SessionChoice {
            id: listed.id.clone(),
            label: label(listed, earlier),
            started: listed.started() as f64,
            about: if is_recalled { format!("(recalled) {}", listed.about()) } else { listed.about() },
        }
    };
    RecallOutcome::Listed { screen: session_picker(&Vec::from_iter(earlier.iter().copied().map(row))) }
}

/// The name that a session already has here, or else a free one that is safe in an address and in a note's path.
fn name_for(session: &Session, id: &str) -> String {
    if let Some(before) = session.recalls.iter().find(|recall| recall.session == id) {
        return before.name.clone();
    }
    let mut name = short_id(id).replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    while session.recalls.iter().any(|recall| recall.name == name) {
        name.push('_');
    }
    name
}

fn bring_in(context: &mut ViewContext, earlier: &ListedSession) -> Result<Pending<RecallOutcome>> {
    let id = one_line(short_id(&earlier.id));
    ensure!(
        context.tools.has(context.tools.read()),
        "The model has no tool to read history. Allow history_read_item or history_read, then type /recall {id} again."
    );
    let history = ready!(context.team.open_earlier(&earlier.path, context.session)?);
    let branch = &history.session.branch;
    let notes = own_notes(history.session);
    ensure!(
        !branch.user_messages.is_empty() || branch.last_answer.is_some() || !notes.is_empty(),
        "Session {id} is empty, or its file is damaged: there is nothing to recall. Type /recall for the list."
    );
    let recall = Recall {
        session: earlier.id.clone(),
        name: name_for(context.session, &earlier.id),
        file: std::path::absolute(&earlier.path)?,
        started: earlier.started(),
        root: branch.id(0).into(),
        leaf: branch.id(branch.len() - 1).into(),
    };
    let is_cut_off = history.session.is_cut_off(history.host);

    let is_known = context.session.recalls.contains(&recall);
    if !is_known {
        context.session.append(context.host, stored::RECALL, &recall)?;
    }
    let copied = copy_notes(context, &recall, notes)?;
    if is_known && copied.paths.is_empty() {
        let text = format!("Session {id} is already recalled, and has nothing new.");
        return Ok(Pending::Ready(RecallOutcome::Answered { text, message: None }));
    }

    let mut text = format!("Recalled session {id} as background. The model can search its history");
    text += &match copied.paths.len() {
        0 => ". It had no notes to add.".into(),
        paths => format!(", and has {} of it under {}.", count(paths, "note"), recall.notes_directory()),
    };
    if copied.left_out > 0 {
        text += &format!(" Left out, for their size or the length of their path: {}.", count(copied.left_out, "note"));
    }
    if is_cut_off {
        text += " Its file is damaged: what came before the damaged line is left out.";
    }
    let reminder = prompts::recall_reminder(context.session, context.tools).unwrap_or_default();
    let notice = format!("[Context] {reminder}{}", notes_notice(context, &copied.paths));
    Ok(Pending::Ready(RecallOutcome::Answered { text, message: Some(ControlMessage::notice(notice)) }))
}

/// The notes that have text and are no recalled copies themselves, oldest first, each as one write.
fn own_notes(session: &Session) -> Vec<NoteWrite> {
    let notes = session.notes.newest_first().into_iter().rev();
    let own = notes.filter(|(path, note)| !note.text.is_empty() && !Recall::holds_note(path));
    own.map(|(path, note)| NoteWrite {
        at: note.updated.millis,
        ..NoteWrite::now(path.clone(), note.text.clone(), false)
    })
    .collect()
}

/// Copies `notes`, which are oldest first. One whose path is taken by another text gets a number after it.
fn copy_notes(context: &mut ViewContext, recall: &Recall, notes: Vec<NoteWrite>) -> Result<CopiedNotes> {
    let mut copied = CopiedNotes::default();
    for note in notes {
        let files = &context.session.notes.files;
        let wanted = recall.notes_directory() + &note.path;
        let mut path = wanted.clone();
        let mut version = 1;
        while files.get(&path).is_some_and(|taken| taken.text != note.text) {
            version += 1;
            path = format!("{wanted}.{version}");
        }
        if files.contains_key(&path) {
            continue;
        }
        if note.text.len() > context.settings.max_note_bytes || NotePath::parse(&path, context.team.me()).is_err() {
            copied.left_out += 1;
            continue;
        }
        let write = NoteWrite { path: path.clone(), by: Some(stored::BY_RECALL.into()), ..note };
        context.session.append(context.host, stored::NOTE, write)?;
        copied.paths.push(path);
    }
    copied.paths.reverse();
    Ok(copied)
}

/// Names the copies and says how to read them. It quotes none, since the model takes control text as instructions.
fn notes_notice(context: &ViewContext, paths: &[String]) -> String {
    if paths.is_empty() {
        return String::new();
    }
    let reads_files = context.tools.has(Tool::NotesReadFile);
    let tool = if reads_files { Tool::NotesReadFile } else { context.tools.read() };
    let mut text = format!("\nCopies of its notes, newest first, to read with {tool}:");
    for path in paths.iter().take(NOTES_NAMED) {
        text += &format!("\n- {}, {}", quoted(path), count(context.session.notes.text(path).len(), "byte"));
        if !reads_files && let Some(item) = context.session.cite_note(path) {
            text += &format!(": {item}");
        }
    }
    if paths.len() > NOTES_NAMED {
        text += &format!("\n- and {} more", paths.len() - NOTES_NAMED);
    }
    text
}
