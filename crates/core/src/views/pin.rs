//! `/pin`: standing instructions, which every opening carries whole.

use anyhow::{Result, bail, ensure};

use super::history::{self, Hit};
use super::item::HistoryItem;
use super::screen::{Line, Screen, ScreenAction, ScreenKey, Span, Tone, line};
use crate::opening::{pin_tokens, room_for_pins};
use crate::prompts::ControlMessage;
use crate::stored::{self, NoDetails};
use crate::tools::Workspace;

/// The pins that stand, newest first.
pub fn pins(workspace: &Workspace) -> Result<Vec<HistoryItem>> {
    let mut pins = Vec::new();
    for &position in workspace.session.branch.pins.iter().rev() {
        pins.extend(HistoryItem::at(workspace, position)?);
    }
    Ok(pins)
}

/// The message that pins `text`, for the host to send.
pub fn pin(workspace: &mut Workspace, text: String) -> Result<ControlMessage> {
    ensure!(!text.trim().is_empty(), "There is nothing to pin. Type /pin <text>.");
    ensure!(
        workspace.tools.is_sufficient(),
        "Nothing was pinned: pi-rollover's tools are off, so Pi writes a summary when the window is full, and that may \
         lose a pin. Allow the tools, or put the instruction in AGENTS.md."
    );
    let pins = pins(workspace)?;
    ensure!(pins.iter().all(|pin| pin.text != text), "That is pinned already. Type /pin to list the pins.");
    let (session, audience) = workspace.session_and_audience();
    let room = room_for_pins(session, &audience);
    let wanted = pin_tokens(&text);
    let taken: usize = pins.iter().map(|pin| pin_tokens(&pin.text)).sum();
    if wanted > room {
        bail!(
            "Nothing was pinned: that is about {wanted} tokens, and with this model all pins together may have {room}. \
             Shorten it, or put it in a file and type /pin Follow <file>."
        );
    }
    ensure!(
        taken + wanted <= room,
        "Nothing was pinned: that is about {wanted} tokens, and the other pins take {taken} of the {room} that this \
         model has room for. Shorten it, or type /forget to remove another."
    );
    Ok(ControlMessage::new(stored::PIN, text, NoDetails {}))
}

/// A pin's row in the transcript.
pub fn pin_row(text: &str) -> Line {
    vec![
        Span::new(Tone::Accent, "pinned "),
        Span::plain(text),
        Span::new(Tone::Dim, " · in every window, until you /forget it"),
    ]
}

pub fn screen(workspace: &Workspace) -> Result<Screen> {
    let pins: Vec<Hit> = pins(workspace)?.into_iter().map(Hit::from).collect();
    let keys = |id: &str| {
        vec![
            ScreenKey::new("enter", "read", ScreenAction::Open(format!("/history --item {id}"))),
            ScreenKey::forget(id),
        ]
    };
    let mut screen = Screen::list("Pinned instructions", None, history::rows(workspace, &pins, keys), 0);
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
