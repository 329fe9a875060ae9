//! `/recall`: lists the earlier sessions of the project, and brings one in.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::history::{Pending, ready};
use crate::ids::{NotePath, Tool};
use crate::prompts::{self, ControlMessage};
use crate::session::Session;
use crate::stored::{self, NoteWrite, Recall};
use crate::team::{ListedSession, SessionFolder, SessionHeader};
use crate::text::{self, count, one_line, quoted};
use crate::views::ViewContext;

/// Pi's ids start with the time, so it is their ends that differ.
const SHORT_ID_CHARS: usize = 8;
/// An id up to this long, such as one that a person chose, is shown whole.
const WHOLE_ID_CHARS: usize = 20;
const IDS_IN_ERROR: usize = 5;
const NOTES_NAMED: usize = 10;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RecallRequest {
    /// What follows `/recall`: a session's id, or its start or end. Empty for the list.
    id: String,
    /// Where Pi keeps the project's sessions. Empty under `--no-session`.
    directory: PathBuf,
    cwd: PathBuf,
    own_id: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum RecallOutcome {
    /// `usage` follows a list that is given as plain text.
    Listed { title: String, sessions: Vec<SessionRow>, usage: String },
    /// `text` is for the person, and `message` for the model, if anything has changed.
    Answered { text: String, message: Option<ControlMessage> },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    /// As typed after `/recall`. Unlike `label`, it is not for display.
    id: String,
    label: String,
    /// Milliseconds since 1970, for the host to show as local time.
    #[cfg_attr(test, ts(type = "number"))]
    started: u64,
    about: String,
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
        !request.directory.as_os_str().is_empty(),
        "This session is not stored, so it has no earlier sessions. Start Pi without --no-session to use /recall."
    );
    let folder = ready!(context.team.catalog.list(&request.directory, request.id.is_empty()));
    // A project that has been moved has its earlier sessions under the directory in which this one began.
    let own = folder.sessions.iter().find(|session| session.header.id == request.own_id);
    let is_in_project = |cwd: &PathBuf| *cwd == request.cwd || own.is_some_and(|own| own.header.cwd == *cwd);
    let others = folder.sessions.iter().filter(|session| session.header.id != request.own_id);
    let earlier: Vec<_> = others.filter(|session| is_in_project(&session.header.cwd)).collect();
    if request.id.is_empty() {
        return Ok(Pending::Ready(list(context.session, &earlier)));
    }
    match matching(&request.id, &earlier).as_slice() {
        [only] => bring_in(context, only),
        [] => bail!(why_not_found(&request, &folder)),
        several => {
            let choices = several.iter().take(IDS_IN_ERROR).map(|session| label(&session.header, &earlier));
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
    match sessions.iter().find(|session| session.header.id == typed) {
        Some(exact) => vec![exact],
        None => sessions.iter().copied().filter(|session| is_named(&session.header.id, typed)).collect(),
    }
}

fn why_not_found(request: &RecallRequest, folder: &SessionFolder) -> String {
    let id = shown(&request.id);
    // Pi names a file after its session's time and id.
    let is_its_file = |file: &&PathBuf| {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        is_named(stem.split_once('_').map_or(&stem, |(_, id)| id), &request.id)
    };
    let why = if is_named(&request.own_id, &request.id) {
        format!("{id} is this session.")
    } else if let Some(other) = folder.sessions.iter().find(|session| is_named(&session.header.id, &request.id)) {
        format!("Session {id} belongs to another project, {}.", one_line(&other.header.cwd.to_string_lossy()))
    } else if let Some(file) = folder.unreadable.iter().find(is_its_file) {
        format!("The file of session {id} is damaged or cannot be read: {}.", one_line(&file.to_string_lossy()))
    } else {
        format!("This project has no session {id}.")
    };
    format!("{why} Type /recall for the list.")
}

fn short_id(id: &str) -> &str {
    if text::chars(id) <= WHOLE_ID_CHARS { id } else { text::tail(id, SHORT_ID_CHARS) }
}

/// The id to show for a session: the short one, unless that names another too.
fn label(header: &SessionHeader, sessions: &[&ListedSession]) -> String {
    let short = short_id(&header.id);
    one_line(if matching(short, sessions).len() == 1 { short } else { &header.id })
}

fn list(session: &Session, earlier: &[&ListedSession]) -> RecallOutcome {
    if earlier.is_empty() {
        return RecallOutcome::Answered { text: "This project has no other session to recall.".into(), message: None };
    }
    let row = |ListedSession { header, first_request, .. }: &ListedSession| {
        let is_recalled = session.recalls.iter().any(|recall| recall.session == header.id);
        let request = first_request.as_deref().unwrap_or("(no request at its start)");
        SessionRow {
            id: header.id.clone(),
            label: label(header, earlier),
            started: header.started(),
            about: if is_recalled { format!("(recalled) {request}") } else { request.to_owned() },
        }
    };
    RecallOutcome::Listed {
        title: "Recall a session: the model gets its notes and can search its history".into(),
        sessions: earlier.iter().copied().map(row).collect(),
        usage: "Type /recall <id> to bring one in.".into(),
    }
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
    let ListedSession { file, header, .. } = earlier;
    let id = one_line(short_id(&header.id));
    ensure!(
        context.tools.has(context.tools.read()),
        "The model has no tool to read history. Allow history_read_item or history_read, then type /recall {id} again."
    );
    let archive = ready!(context.team.earlier_history(file, context.session)?).archive;
    let last_window = archive.last_window();
    let items = archive.shown_count();
    let notes = archive.notes();
    ensure!(
        items > 0 || !notes.is_empty(),
        "Session {id} is empty, or its file is damaged: there is nothing to recall. Type /recall for the list."
    );
    let recall = Recall {
        session: header.id.clone(),
        name: name_for(context.session, &header.id),
        file: std::path::absolute(file)?,
        started: header.started(),
        root: archive.at(0).id.into(),
        leaf: archive.at(archive.len() - 1).id.into(),
    };
    let is_cut_off = archive.is_cut_off();
    drop(archive);

    let is_known = context.session.recalls.contains(&recall);
    if !is_known {
        context.session.append(context.host, stored::RECALL, &recall)?;
    }
    let copied = copy_notes(context, &recall, notes)?;
    if is_known && copied.paths.is_empty() {
        let text = format!("Session {id} is already recalled, and has nothing new.");
        return Ok(Pending::Ready(RecallOutcome::Answered { text, message: None }));
    }

    let mut text = format!("Recalled session {id} as background. The model can search its {}", count(items, "item"));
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
    let mut notice = format!(
        "[Context] {} The history of {} has {} in {}.",
        prompts::recall_reminder(context.session, context.tools).unwrap_or_default(),
        recall.address(),
        count(items, "item"),
        count(last_window.0, "window")
    );
    notice += &notes_notice(context, &copied.paths);
    Ok(Pending::Ready(RecallOutcome::Answered { text, message: Some(ControlMessage::notice(notice)) }))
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
