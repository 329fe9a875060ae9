//! The notes tab: the pins, this session's notes, and those of the task's other agents.

use anyhow::Result;
use serde_json::json;

use super::context::ViewContext;
use super::screen::{Line, ListRow, Screen, ScreenAction, ScreenKey, ScreenList, ScreenPage, Span, Tab, Tone, line};
use super::words;
use crate::history::{Pending, ready};
use crate::ids::NotePath;
use crate::text::{count, one_line, printable};

const PATH_COLUMNS: usize = 16;

/// A pin's row in the transcript.
pub fn pin_row(text: &str) -> Line {
    vec![
        Span::new(Tone::Accent, "pinned "),
        Span::plain(text),
        Span::new(Tone::Dim, " · in every window, until you /forget it"),
    ]
}

pub fn screen(context: &mut ViewContext) -> Result<Pending<Screen>> {
    let branch = &context.session.branch;
    let mut rows = Vec::new();
    let mut pins = Vec::new();
    for (position, pin) in context.session.messages(context.host, &branch.pins)?.into_iter().rev() {
        let (id, text) = (branch.id(position), pin.content.text());
        let preview = words::preview(&text);
        let line = vec![Span::muted(format!("pin {id}  ")), Span::plain(&preview)];
        pins.push(json!({ "id": id, "text": text }));
        rows.push(ListRow { whole_text: text, ..ListRow::new(line, ScreenKey::read_and_forget(id, &preview)) });
    }

    let mut notes = Vec::new();
    let mut agents = context.team.agents()?;
    agents.sort_by_key(|agent| agent != context.team.me());
    for agent in agents {
        ready!(context.team.refresh(&agent, context.session)?);
        let directory = if agent == *context.team.me() { String::new() } else { agent.notes_directory() };
        for (name, note) in context.team.notes(&agent, &context.session.notes).newest_first() {
            let path = format!("{directory}{name}");
            let updated = note.updated.millis as f64;
            let size = Span::muted(format!("{:>12}  ", count(note.text.len(), "byte")));
            let name = Span::plain(format!("{:PATH_COLUMNS$} ", one_line(&path)));
            rows.push(ListRow {
                line: vec![
                    name,
                    size,
                    Span::time(Some(updated)),
                    Span::muted(format!("  {}", words::preview(&note.text))),
                ],
                whole_text: note.text.clone(),
                keys: vec![ScreenKey::enter("read", format!("/windows notes -- {path}"))],
            });
            notes.push(json!({ "path": path, "bytes": note.text.len(), "updated": updated }));
        }
    }

    let counts = format!("{} and {}", count(notes.len(), "note"), count(pins.len(), "pin"));
    let title = vec![Span::new(Tone::Bold, counts), Span::muted(" · the model can change a note, but not a pin")];
    let when_empty = "There are no notes yet. /notes <path> starts one, and /pin <text> makes a pin.";
    let data = json!({ "pins": pins, "notes": notes });
    let mut screen = Screen::list(Tab::Notes, title, ScreenList { rows, when_empty, ..ScreenList::default() }, data);
    screen.keys.push(ScreenKey::new("ctrl+p", "pin", ScreenAction::Pin { text: None }));
    screen.hint("/windows notes <path> shows a note, and /windows forget <id> removes a pin.");
    Ok(Pending::Ready(screen))
}

/// One note, which need not exist yet.
pub fn note_screen(context: &mut ViewContext, path: &str) -> Result<Pending<Screen>> {
    let NotePath { agent, name } = NotePath::parse(path, context.team.me())?;
    ready!(context.team.refresh(&agent, context.session)?);
    let note = context.team.notes(&agent, &context.session.notes).files.get(&name);
    let text = note.map_or("", |note| &note.text);
    let label = one_line(path);
    let mut title = line(Tone::Bold, &label);
    match note {
        Some(note) => title.extend([
            Span::muted(format!(" · {} · ", count(text.len(), "byte"))),
            Span::time(Some(note.updated.millis as f64)),
        ]),
        None => title.push(Span::muted(" · there is no such note yet")),
    }
    let page = ScreenPage { is_document: !text.is_empty(), ..ScreenPage::of(vec![line(Tone::Plain, text)]) };
    let mut screen = Screen::page(Tab::Notes, title, page, json!({ "path": path, "text": note.map(|_| text) }));
    // An editor would not give back the escapes that it was given.
    if printable(text) == text.replace("\r\n", "\n") {
        let edit = ScreenAction::Edit { path: path.into(), label, text: printable(text) };
        screen.keys.push(ScreenKey::new("enter", "edit", edit));
    }
    Ok(Pending::Ready(screen))
}
