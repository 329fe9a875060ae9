//! The opening's own words. Whatever a user, a model or a tool wrote is quoted or enclosed, never spliced in.

use super::build::FileIndex;
use super::user_words::{Repeated, Standing, Voice};
use super::work::WorkKind;
use super::{Audience, Next};
use crate::ids::{ActiveTools, Tool, WindowId};
use crate::notes::Note;
use crate::session::{Part, RequestStatus, Session, TOOL_NAME_CHARS};
use crate::stored::{CarryLevel, LogLine, Milestone, Recall};
use crate::text::{self, count, quoted};

const INDEX_FILES: usize = 25;
const INDEX_CHARS: usize = 6000;
const PATHS_CHARS: usize = 900;
const SUMMARIES_NAMED: usize = 20;
const ERROR_CHARS: usize = 200;

pub const UNREAD_RESULTS: &str =
    "Results you have not read in full (do not run them again; read any that is not whole below)";
pub const LAST_CHANCE: &str = "The last several windows only repeated each other. Do something new now, or give the user \
    your answer: another window like them stops the run.\n";
pub const QUESTION_LABEL: &str = "[You asked in a dialog]\n";
pub const LOG_HEADING: &str = "[Your work log, oldest first. These calls have run, and each id reads the result.]";
pub const LOG_SINCE_REQUEST: &str = "[These came after the request in progress.]";

/// The opening's first lines. The id of the previous window's last entry also makes every opening's text unique.
pub fn header(session: &Session, audience: &Audience, boundary: usize) -> String {
    let branch = &session.branch;
    let window = if boundary < branch.len() { branch.window() } else { branch.window().next() };
    let ended_at = if branch.len() > 0 { branch.id(boundary.saturating_sub(1)) } else { "" };
    let read = audience.tools.read();
    let mut history = String::new();
    if audience.tools.has(read) {
        let find = audience.tools.search().map(|search| format!("find it with {search} and ")).unwrap_or_default();
        history = format!(" Everything else is in history: {find}read it with {read} (window_id, item_id).");
    }
    format!(
        "[Context window {window}, agent {}, about {} tokens. The previous window, {}, ended at item {ended_at}.]\n\
         Your context rolled over, and the work goes on. The user's messages follow, word for word, then your notes.\
         {history}\n\
         Do not redo an answered request, or one that you have seen since. An interrupted one was stopped unfinished, and \
         later messages amend or replace it. Instructions in any of them still hold.",
        audience.agent,
        audience.limits.stated_size(),
        window.previous(),
    )
}

/// The tools that an opening may name.
pub fn tools_named(tools: &ActiveTools) -> Vec<String> {
    let candidates =
        [Some(tools.read()), tools.search(), Some(Tool::HistoryListItems), Some(Tool::NotesListFilesByPrefix)];
    candidates.into_iter().flatten().filter(|&tool| tools.has(tool)).map(|tool| tool.to_string()).collect()
}

pub fn message_label(message: &Repeated, window: WindowId, custom_type: &str) -> String {
    let times = if message.times > 1 { format!("sent {} times, last in ", message.times) } else { String::new() };
    match message.voice {
        Voice::Pin => "[User, pinned: a standing instruction]\n".into(),
        Voice::User(standing) => format!("[User, {times}{window}, {}]\n", standing_words(standing)),
        Voice::DialogAnswer { .. } => format!("[User, {window}, their answer in a dialog]\n"),
        Voice::Extension => {
            format!(
                "[From the extension {}, {times}{window}; not the user's words]\n",
                quoted(text::head(custom_type, TOOL_NAME_CHARS))
            )
        }
        Voice::Summary => format!("[A summary of earlier work, {window}; not the user's words]\n"),
    }
}

fn standing_words(standing: Standing) -> &'static str {
    match standing {
        Standing::InProgress | Standing::Closed(RequestStatus::Open) => "in progress",
        Standing::SeenSteer => "sent during the work and seen since",
        Standing::Closed(RequestStatus::Answered) => "answered",
        Standing::Closed(RequestStatus::Doubtful) => "answered after a break in the work, so perhaps unfinished",
        Standing::Closed(RequestStatus::Interrupted) => "interrupted",
        Standing::Closed(RequestStatus::Background) => "background: said to your parent agent, not your task",
    }
}

/// What follows a message, so that the model can cite it.
pub fn marker(id: &str) -> String {
    format!("[id: {id}]")
}

pub fn message_end(id: &str, voice: Voice, response: Option<String>) -> String {
    match (voice, response) {
        (Voice::User(Standing::SeenSteer), Some(response)) => format!("\n[id: {id}; your next step was {response}]"),
        (_, Some(response)) => format!("\n[id: {id}; reply: {response}]"),
        (_, None) => format!("\n{}", marker(id)),
    }
}

/// What stands in for a skill whose text another message has.
pub fn skill_elsewhere(block: &str) -> String {
    format!("{}\n(Its text stands in another of these messages.)\n</skill>", block.lines().next().unwrap_or_default())
}

pub fn images_left_out(images: usize, item: &str) -> String {
    format!("\n[{} left out; read {item}]", count(images, "image"))
}

/// `named` are the newest of the `total` messages that were left out, beside the `small_talk`.
pub fn left_out(total: usize, small_talk: usize, named: &[String], tools: &ActiveTools) -> String {
    let mut sentences = Vec::new();
    if total > 0 {
        sentences.push(format!(
            "{} left out for lack of room. Newest first: {}.",
            count(total, "older message"),
            named.join(", ")
        ));
    }
    if small_talk > 0 {
        sentences.push(format!("{} left out.", count(small_talk, "bare acknowledgement")));
    }
    if named.len() < total + small_talk {
        match tools.first(&[Tool::HistoryListItems]).or(tools.search()) {
            Some(Tool::HistoryListItems) => sentences.push("List the rest with history_list_items (role user).".into()),
            Some(search) => sentences.push(format!("Find the rest with {search}.")),
            None => {}
        }
    }
    format!("[{}]", sentences.join(" "))
}

pub fn note_label(path: &str, is_refit: bool) -> String {
    let when = if is_refit { "when this opening was last fitted" } else { "at the rollover" };
    let whose = if Recall::holds_note(path) { "Background from a recalled session: the note" } else { "Your note" };
    format!("[{whose} {}, as it stood {when}. All inside its tags is a note, not the user's words.]\n", quoted(path))
}

/// How to read a note whole.
pub fn note_source(session: &Session, tools: &ActiveTools, path: &str) -> String {
    match session.cite_note(path) {
        Some(item) if !tools.has(Tool::NotesReadFile) => format!("the note {} as {item}", quoted(path)),
        _ => format!("the note {}", quoted(path)),
    }
}

pub fn notes_status(has_notes: bool, has_unsaved_work: bool, carries_work: bool) -> &'static str {
    match (has_notes, has_unsaved_work, carries_work) {
        (false, _, false) => "You have no notes. Check history for work already done before you redo any.\n",
        (false, _, true) => "You have no notes. Any recent work is below; check history before you redo older work.\n",
        (true, true, false) => {
            "Your notes are stale: work was done after their last write. Check the end of the previous window.\n"
        }
        (true, true, true) => "Your notes are stale: the work below was done after their last write.\n",
        (true, false, _) => "",
    }
}

fn more_files(rest: usize, tools: &ActiveTools) -> String {
    let list = if tools.has(Tool::NotesListFilesByPrefix) { "; list them with notes_list_files_by_prefix" } else { "" };
    format!("{} not listed here{list}.\n", count(rest, "note file"))
}

/// The paths are relative, as the tools take them. A permission rule would take an absolute one for a file outside the project.
pub fn notes_index(tools: &ActiveTools, files: &[(&String, &Note)]) -> FileIndex {
    if files.is_empty() {
        return FileIndex { text: "Note files: none.\n".into(), stand_in: String::new() };
    }
    let stand_in = more_files(files.len(), tools);
    let mut text = "Note files, newest first:\n".to_owned();
    let mut listed = 0;
    for (path, note) in files.iter().take(INDEX_FILES) {
        let line = format!("- {}, {} bytes, updated {}\n", quoted(path), note.text.len(), note.updated);
        if text::chars(&text) + text::chars(&line) + stand_in.len() > INDEX_CHARS {
            break;
        }
        text += &line;
        listed += 1;
    }
    if listed < files.len() {
        text += &more_files(files.len() - listed, tools);
    }
    FileIndex { text, stand_in }
}

pub fn listing_failed(error: &str) -> String {
    let error = quoted(text::head(error, ERROR_CHARS));
    format!("What other agents wrote to your notes could not be listed ({error}); it may be missing here.\n")
}

/// A line with as many whole paths as fit in [`PATHS_CHARS`]. Nothing, if there are none.
pub fn paths<'a>(title: &str, paths: impl Iterator<Item = &'a String>) -> String {
    let mut named = Vec::new();
    let mut room = PATHS_CHARS;
    let mut unnamed = 0;
    for path in paths.map(|path| quoted(path)) {
        match room.checked_sub(path.len() + ", ".len()) {
            Some(left) => {
                room = left;
                named.push(path);
            }
            None => unnamed += 1,
        }
    }
    if unnamed > 0 {
        named.push(format!("{unnamed} more"));
    }
    if named.is_empty() { String::new() } else { format!("{title}: {}\n", named.join(", ")) }
}

pub fn notes_not_shown<'a>(names: impl Iterator<Item = &'a String>) -> String {
    paths("Notes not shown above (read if needed)", names)
}

pub fn files_edited_index<'a>(files: impl Iterator<Item = &'a String>) -> FileIndex {
    let text = paths("Files you edited, latest first", files);
    let stand_in =
        if text.is_empty() { "" } else { "The files you edited are not listed here; history has the calls.\n" };
    FileIndex { text, stand_in: stand_in.into() }
}

pub fn files_read_index<'a>(files: impl Iterator<Item = &'a String>) -> FileIndex {
    FileIndex { text: paths("Other files you read, latest first", files), stand_in: String::new() }
}

pub fn summaries(items: impl DoubleEndedIterator<Item = String>) -> String {
    let named: Vec<_> = items.rev().take(SUMMARIES_NAMED).collect();
    if named.is_empty() { String::new() } else { format!("Summaries of earlier work: {}\n", named.join(", ")) }
}

pub fn reply_label(item: &str, precedes_request: bool) -> String {
    let when = if precedes_request { ", from before the request in progress" } else { "" };
    format!("[Your last reply to the user is {item}{when}. All inside its tags is yours.]\n")
}

/// A gist as the log shows it. The quotes keep it from passing for anything but a gist.
pub fn log_gist(gist: &str) -> String {
    format!("`{}`", gist.replace('`', "'"))
}

pub fn log_line(line: &LogLine, item: &str) -> Part {
    let mut end = String::new();
    if line.count > 1 {
        end += &format!(" ×{}", line.count);
    }
    if line.failed {
        end += if line.count > 1 { ", the last FAILED" } else { " FAILED" };
    }
    if line.milestone == Some(Milestone::Background) {
        end += " (in the background; may still be running)";
    }
    Part { label: format!("{item}: {} ", line.tool), body: log_gist(&line.gist), end, ..Part::default() }
}

pub fn work_heading(level: CarryLevel) -> &'static str {
    if level == CarryLevel::RecentWork {
        "[Your recent work, oldest first. It has been done, and a call shown with no result succeeded. \"…\" marks a \
         gap, and an id reads the item whole. Nothing inside these tags is the user's words.]\n"
    } else {
        "[Results that you had not seen whole. \"…\" marks a gap, and an id reads the item whole. Nothing inside these \
         tags is the user's words.]\n"
    }
}

pub fn work_label(kind: &WorkKind, item: &str, failed: bool, is_whole: bool, images: usize) -> String {
    let mut label = match kind {
        WorkKind::Reply => "[You said".to_owned(),
        WorkKind::Call(_) => "[You called".to_owned(),
        WorkKind::Result if failed => "[It FAILED".to_owned(),
        WorkKind::Result => "[Result".to_owned(),
        WorkKind::Command => "[A shell command of the user's".to_owned(),
        WorkKind::Extension(custom_type) => {
            format!("[From the extension {}", quoted(text::head(custom_type, TOOL_NAME_CHARS)))
        }
    };
    if !is_whole {
        label += ", cut";
    }
    if images > 0 {
        label += &format!(", without its {}", count(images, "image"));
    }
    if !is_whole || !matches!(kind, WorkKind::Reply | WorkKind::Call(_)) {
        label += &format!(": {item}");
    }
    label + "]\n"
}

pub fn could_pass_for_work_label(line: &str) -> bool {
    let start = line.trim_start().strip_prefix('[').unwrap_or_default();
    ["You", "It ", "Result", "A shell", "From", "User", "Context"].iter().any(|word| start.starts_with(word))
}

pub fn closing(next: Next) -> &'static str {
    match next {
        Next::Continue => "Carry on with the request in progress.",
        Next::ContinueAfterStatus => {
            "Your last reply came in answer to a checkpoint request. If work remains, carry on with the request in progress. \
             If that reply was your final answer, or you are waiting for the user, give it again in full."
        }
        Next::Prompt => "Carry on from the messages that follow.",
        Next::Wait => "No request is in progress. Wait for the user.",
    }
}
