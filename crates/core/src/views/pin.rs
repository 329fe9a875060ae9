//! `/pin`: standing instructions, which every opening carries whole.

use anyhow::Result;

use super::context::ViewContext;
use super::history::{self, Hit};
use super::item::HistoryItem;
use super::screen::{Line, Screen, ScreenAction, ScreenKey, Span, Tone, line};

/// The pins that stand, newest first.
pub fn pins(context: &ViewContext) -> Result<Vec<HistoryItem>> {
    let mut pins = Vec::new();
    for &position in context.session.branch.pins.iter().rev() {
        pins.extend(HistoryItem::at(context, position)?);
    }
    Ok(pins)
}

/// A pin's row in the transcript.
pub fn pin_row(text: &str) -> Line {
    vec![
        Span::new(Tone::Accent, "pinned "),
        Span::plain(text),
        Span::new(Tone::Dim, " · in every window, until you /forget it"),
    ]
}

pub fn screen(context: &ViewContext) -> Result<Screen> {
    let pins: Vec<Hit> = pins(context)?.into_iter().map(Hit::from).collect();
    let keys = |id: &str| {
        vec![
            ScreenKey::new("enter", "read", ScreenAction::Open(format!("/history --item {id}"))),
            ScreenKey::forget(id),
        ]
    };
    let mut screen = Screen::list("Pinned instructions", None, history::rows(context, &pins, keys), 0);
    let explanation = "/pin <text> keeps an instruction before the model in every window. The model cannot change it.";
    if pins.is_empty() {
        screen.footer.push(line(Tone::Muted, format!("Nothing is pinned. {explanation}")));
    } else {
        screen.footer.push(line(Tone::Dim, explanation));
        screen.keys.push(ScreenKey::new("p", "pin", ScreenAction::Pin(String::new())));
        screen.hint("/forget <id> removes one.");
    }
    Ok(screen)
}
