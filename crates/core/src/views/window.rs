//! `/windows w3`: one window's notes as they stood, the files that it changed, and what was said in it.

use anyhow::Result;

use super::context::ViewContext;
use super::digest::{self, Digest, UtteranceKind};
use super::screen::{Line, Screen, ScreenAction, ScreenKey, Span, Tone, line};
use super::{windows, words};
use crate::ids::WindowId;
use crate::pi::Outlined;
use crate::session::FETCH_BATCH;
use crate::stored::{self, NoteWrite};
use crate::text::{self, one_line};

/// The rest of a longer message of the person's is left to `/history`.
const REQUEST_CHARS: usize = 2000;
const ERROR_CHARS: usize = 300;

pub fn screen(context: &ViewContext, window: WindowId) -> Result<Screen> {
    let session = &*context.session;
    let mut digest = digest::digests(session, context.host, window, window)?.remove(0);
    complete_notes(context, window, &mut digest)?;

    let size = digest.ending.as_ref().map_or(session.budget.used(context.limits), |ending| ending.tokens);
    let mut figures = format!(" · {} tokens", words::tokens(size));
    if digest.dollars > 0.0 {
        figures += &format!(" · {}", words::dollars(digest.dollars));
    }
    let title = vec![
        Span::plain(format!("Window {window} · ")),
        Span::time(digest.began),
        Span::plain(" to "),
        Span::time(digest.ended),
        Span::plain(figures),
    ];
    let mut screen = Screen::page(title, [facts(&digest), notes(&digest), conversation(&digest)].concat(), None);
    if window.0 > 1 {
        screen.keys.push(ScreenKey::new(
            "left",
            "earlier",
            ScreenAction::Go(format!("/windows {}", window.previous())),
        ));
    }
    if window < session.branch.window() {
        screen.keys.push(ScreenKey::new("right", "later", ScreenAction::Go(format!("/windows {}", window.next()))));
    }
    if digest.ending.is_none() {
        screen.footer.push(line(Tone::Dim, windows::thresholds(context)));
    }
    let items = format!("/history --window {window}");
    screen.hint(format!("{items} lists every message, call and result."));
    screen.keys.push(ScreenKey::new("h", "history", ScreenAction::Open(items)));
    Ok(screen)
}

/// Puts the earlier text in front of each note that this window only added to.
fn complete_notes(context: &ViewContext, window: WindowId, digest: &mut Digest) -> Result<()> {
    let is_complete = |digest: &Digest| digest.notes.values().all(|write| !write.append);
    if is_complete(digest) {
        return Ok(());
    }
    let session = &*context.session;
    let outline = context.host.outline(None)?;
    let is_write = |&position: &usize| {
        matches!(&outline.rows[position].1, Outlined::Custom(kind) if kind == stored::NOTE)
            && !session.branch.is_forgotten(position)
    };
    let newest_first: Vec<_> = (0..digest::positions(&session.branch, window).start).rev().filter(is_write).collect();
    for batch in newest_first.chunks(FETCH_BATCH) {
        for (_, entry) in session.fetch(context.host, batch)? {
            if let Some(earlier) = NoteWrite::of(&entry.body)
                && let Some(note) = digest.notes.get_mut(&earlier.path).filter(|note| note.append)
            {
                note.text.insert_str(0, &earlier.text);
                note.append = earlier.append;
            }
        }
        if is_complete(digest) {
            break;
        }
    }
    Ok(())
}

fn facts(digest: &Digest) -> Vec<Line> {
    let fact = |name: &str, text: &str| vec![Span::new(Tone::Dim, name), Span::plain(one_line(text))];
    let name = if digest.ending.is_some() { "Ended: " } else { "State: " };
    let mut lines = vec![[line(Tone::Dim, name), digest.ending_line()].concat()];
    if let Some(error) = digest.ending.as_ref().and_then(|ending| ending.error.as_ref()) {
        lines.push(fact("The provider said: ", &text::shorten_line(error, ERROR_CHARS)));
    }
    if !digest.calls.is_empty() {
        lines.push(fact("Tool calls: ", &digest.calls_in_words()));
    }
    let files: Vec<_> = digest.files_changed.iter().map(String::as_str).collect();
    lines.push(fact("Files edited or written: ", &if files.is_empty() { "none".into() } else { files.join(", ") }));
    lines
}

fn notes(digest: &Digest) -> Vec<Line> {
    if digest.notes.is_empty() {
        return vec![Line::new(), line(Tone::Muted, "No note was written in this window.")];
    }
    let when = if digest.ending.is_some() { "as it stood at the end" } else { "as it stands" };
    let mut lines = Vec::new();
    for (path, write) in digest.notes.iter().rev() {
        lines.push(Line::new());
        lines.push(line(Tone::Accent, format!("Note {}, {when}", one_line(path))));
        lines.push(line(Tone::Plain, if write.text.is_empty() { "(emptied)" } else { write.text.trim_end() }));
    }
    lines
}

fn conversation(digest: &Digest) -> Vec<Line> {
    let mut lines = Vec::new();
    for said in &digest.conversation {
        let (speaker, tone) = match said.kind {
            UtteranceKind::Request => ("You", Tone::Accent),
            UtteranceKind::Reply => ("The model replied", Tone::Accent),
            UtteranceKind::Remark => ("The model, while working", Tone::Muted),
        };
        let shown =
            if said.kind == UtteranceKind::Request { text::head(&said.text, REQUEST_CHARS) } else { &said.text };
        lines.push(Line::new());
        lines.push(vec![Span::new(tone, format!("{speaker} · ")), Span::time(said.at)]);
        lines.push(line(Tone::Plain, shown));
        if shown.len() < said.text.len() {
            lines.push(line(Tone::Dim, "… The history has the rest."));
        }
    }
    lines
}
