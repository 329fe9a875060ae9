//! `/windows w3`: one window's notes as they stood, the files that it changed, and what was said in it.

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use serde_json::json;

use super::context::ViewContext;
use super::digest::{self, Utterance, text_at};
use super::screen::{Line, Screen, ScreenKey, ScreenPage, Span, Tab, Tone, fact, line};
use super::words;
use crate::ids::WindowId;
use crate::text::one_line;

pub fn screen(context: &ViewContext, name: &str) -> Result<Screen> {
    let branch = &context.session.branch;
    let window =
        WindowId::parse(name, branch.window()).map_err(|error| anyhow!("{error} /windows --help lists the tabs."))?;
    let digest = digest::digests(context, window, window)?.remove(0);
    let mut data = json!(digest);

    let mut lines = Vec::new();
    if let Some(ending) = &digest.ending {
        let saved = ending.notes_saved.map_or("", |saved| if saved { " · notes saved" } else { " · no notes saved" });
        lines.push(fact("Ended:", format!("{}{saved}", ending.reason)));
        lines.extend(ending.error.iter().map(|error| fact("Error:", words::preview(error))));
    }
    if !digest.files.is_empty() {
        lines.push(fact("Changed:", digest.file_list()));
    }
    lines.extend(digest.commits.iter().map(|commit| fact("Commit:", commit)));

    let notes = notes_written_in(context, window)?;
    if notes.is_empty() {
        lines.extend([Line::new(), line(Tone::Muted, "No note was written in this window.")]);
    }
    let when = if digest.ending.is_some() { "as it stood at the end" } else { "as it stands" };
    for (path, text) in &notes {
        let heading = line(Tone::Accent, format!("Note {}, {when}", one_line(path)));
        lines.extend([
            Line::new(),
            heading,
            line(Tone::Plain, if text.is_empty() { "(emptied)" } else { text.trim_end() }),
        ]);
    }
    data["notes"] = json!(notes);

    let mut messages = Vec::new();
    for Utterance { position, is_request, at } in digest.utterances {
        let (id, text) = (branch.id(position), text_at(context, position)?);
        let (speaker, role) = if is_request { ("You · ", "user") } else { ("The model · ", "model") };
        let shown = if is_request { words::request(&text, id) } else { text.clone() };
        lines.extend([Line::new(), vec![Span::new(Tone::Accent, speaker), Span::time(at)], line(Tone::Plain, shown)]);
        messages.push(json!({ "id": id, "role": role, "at": at, "text": text }));
    }
    data["messages"] = messages.into();

    let mut figures = format!(" · {} tokens", words::tokens(digest.tokens));
    if digest.dollars > 0.0 {
        figures += &format!(" · {}", words::cost(digest.dollars, context.model));
    }
    let title = vec![
        Span::new(Tone::Bold, format!("Window {window} ")),
        Span::time(digest.began),
        Span::muted(" to "),
        Span::time(digest.ended),
        Span::muted(figures),
    ];
    let mut screen = Screen::page(Tab::Report, title, ScreenPage::of(lines), data);
    let items = format!("/windows history --window {window}");
    screen.hint(format!("{items} lists every message, call and result."));
    screen.keys.push(ScreenKey::enter("every item", items));
    screen.step_to(
        (window.0 > 1).then(|| format!("/windows {}", window.previous())),
        (window < branch.window()).then(|| format!("/windows {}", window.next())),
    );
    Ok(screen)
}

/// The path of each note that was written in `window`, newest first, and its text at that window's end.
fn notes_written_in(context: &ViewContext, window: WindowId) -> Result<IndexMap<String, String>> {
    let session = &*context.session;
    let range = session.branch.positions_of(window);
    let notes = session.notes_at(context.host, range.end)?;
    let notes = notes.newest_first().into_iter().filter(|(_, note)| note.writes().any(|at| at >= range.start));
    Ok(notes.map(|(path, note)| (path.clone(), note.text.clone())).collect())
}
