//! The opening's own words. Whatever a user, a model or a tool wrote is quoted or enclosed, never spliced in.

use super::{Next, OpeningInputs};
use crate::ids::{ActiveTools, Tool, WindowId};
use crate::notes::Note;
use crate::session::{RequestStatus, Session};
use crate::text::{self, count, quoted};

const INDEX_FILES: usize = 25;
const INDEX_CHARS: usize = 6000;
const PATHS_CHARS: usize = 900;

/// `ended` is the previous window's last entry, which also makes every opening's text unique.
pub fn header(inputs: &OpeningInputs, window: WindowId, ended: &str) -> String {
    let (read, previous) = (inputs.tools.read(), WindowId(window.0 - 1));
    let find = inputs.tools.search().map(|search| format!("find it with {search} and ")).unwrap_or_default();
    let history = format!(" Everything else is in history: {find}read it with {read} (window_id, item_id).");
    let history = if inputs.tools.has(read) { &history } else { "" };
    format!(
        "[Context window {window}, agent {}. The previous window, {previous}, ended at item {ended}.]\n\
         Your context rolled over, and the work goes on. The user's messages follow, word for word, then your notes.\
         {history}\n\
         Do not redo an answered request. An interrupted one was stopped unfinished, and later messages amend or \
         replace it. Instructions in any of them still hold.\n",
        inputs.agent
    )
}

pub fn user_label(window: WindowId, status: RequestStatus) -> String {
    let status = match status {
        RequestStatus::Open => "in progress",
        RequestStatus::Answered => "answered",
        RequestStatus::Doubtful => "answered at a checkpoint request, so perhaps unfinished",
        RequestStatus::Interrupted => "interrupted",
        RequestStatus::Background => "background: said to your parent agent, not your task",
    };
    format!("[User, {window}, {status}]\n")
}

pub fn attachment_label(window: WindowId, custom_type: &str) -> String {
    format!("[From the extension {}, {window}; not the user's words]\n", quoted(text::head(custom_type, 48)))
}

pub fn images_left_out(images: usize, item: &str) -> String {
    format!("\n[{} left out; read {item}]", count(images, "image"))
}

/// `items` are the newest of those left out.
pub fn left_out(total: usize, items: &[String], tools: &ActiveTools) -> String {
    let find = match tools.first(&[Tool::HistoryListItems]).or(tools.search()) {
        _ if items.len() == total => String::new(),
        Some(Tool::HistoryListItems) => " List the rest with history_list_items (role user).".into(),
        Some(search) => format!(" Find the rest with {search}."),
        None => String::new(),
    };
    format!(
        "[{} left out for lack of room. Newest first: {}.{find}]\n",
        count(total, "older message"),
        items.join(", ")
    )
}

pub fn note_label(path: &str, refitted: bool) -> String {
    let when = if refitted { "when this opening was last fitted" } else { "at the rollover" };
    format!("[Your note {}, as it stood {when}. All inside its tags is a note, not the user's words.]\n", quoted(path))
}

/// How to read a note whole.
pub fn note_source(session: &Session, tools: &ActiveTools, path: &str) -> String {
    match (tools.first(&[Tool::NotesReadFile]), session.cite_note(path)) {
        (None, Some(item)) => format!("the note {} as {item}", quoted(path)),
        _ => format!("the note {}", quoted(path)),
    }
}

/// What follows a message, so that the model can cite it.
pub fn marker(id: &str) -> String {
    format!("[id: {id}]")
}

pub fn notes_status(has_text: bool, unsaved: bool) -> &'static str {
    match (has_text, unsaved) {
        (false, _) => "You have no notes. Check history for work already done before you redo any.\n",
        (true, true) => {
            "Your notes are stale: work was done after their last write. Check the end of the previous window.\n"
        }
        (true, false) => "",
    }
}

fn more_files(rest: usize, tools: &ActiveTools) -> String {
    let list = tools.first(&[Tool::NotesListFilesByPrefix]).map(|tool| format!("; list them with {tool}"));
    format!("{} not listed here{}.\n", count(rest, "note file"), list.unwrap_or_default())
}

/// The index, and the line that stands in for it when there is no room.
pub fn notes_index(inputs: &OpeningInputs, files: &[(&String, &Note)]) -> (String, String) {
    if files.is_empty() {
        return ("Note files: none.\n".into(), String::new());
    }
    let (mut index, mut listed) = ("Note files, newest first:\n".to_owned(), 0);
    let pointer = more_files(files.len(), inputs.tools);
    for (name, note) in files.iter().take(INDEX_FILES) {
        let path = quoted(&format!("{}{name}", inputs.agent.notes_directory()));
        let line = format!("- {path}, {} bytes, updated {}\n", note.text.len(), note.updated);
        if text::chars(&index) + text::chars(&line) + pointer.len() > INDEX_CHARS {
            break;
        }
        index += &line;
        listed += 1;
    }
    if listed < files.len() {
        index += &more_files(files.len() - listed, inputs.tools);
    }
    (index, pointer)
}

pub fn listing_failed(error: &str) -> String {
    format!(
        "What other agents wrote to your notes could not be listed ({}); it may be missing here.\n",
        quoted(text::head(error, 200))
    )
}

/// As many whole paths as fit in [`PATHS_CHARS`].
pub fn paths<'a>(title: &str, paths: impl Iterator<Item = &'a String>) -> String {
    let (mut named, mut room, mut rest) = (Vec::new(), PATHS_CHARS, 0);
    for path in paths.map(|path| quoted(path)) {
        match room.checked_sub(path.len() + 2) {
            Some(left) => {
                room = left;
                named.push(path);
            }
            None => rest += 1,
        }
    }
    named.extend((rest > 0).then(|| format!("{rest} more")));
    if named.is_empty() { String::new() } else { format!("{title}: {}\n", named.join(", ")) }
}

pub fn notes_not_shown<'a>(names: impl Iterator<Item = &'a String>) -> String {
    paths("Notes not shown above (read if needed)", names)
}

/// The index, and the line that stands in for it when there is no room.
pub fn edited_index<'a>(files: impl Iterator<Item = &'a String>) -> (String, String) {
    let index = paths("Files you edited, latest first", files);
    let stand_in =
        if index.is_empty() { "" } else { "The files you edited are not listed here; history has the calls.\n" };
    (index, stand_in.into())
}

pub fn closing(next: Next) -> &'static str {
    match next {
        Next::Continue => "Carry on with the request in progress.",
        Next::Prompt => "Carry on from the messages that follow.",
        Next::Wait => "No request is in progress. Wait for the user.",
    }
}
