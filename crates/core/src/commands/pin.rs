//! `/pin`: standing instructions, which every opening carries whole.

use anyhow::{Result, bail, ensure};

use crate::opening::{pin_tokens, room_for_pins};
use crate::prompts::ControlMessage;
use crate::stored::{self, NoDetails};
use crate::views::ViewContext;

/// The message that pins `text`, for the host to send.
pub fn pin(context: &mut ViewContext, text: String) -> Result<ControlMessage> {
    ensure!(!text.trim().is_empty(), "There is nothing to pin. Type /pin <text>.");
    ensure!(
        context.session.is_managed_with(context.tools),
        "Nothing was pinned: pi-rollover's tools are off, so Pi writes a summary when the window is full, and that may \
         lose a pin. Allow the tools, or put the instruction in AGENTS.md."
    );
    let pins = context.session.messages(context.host, &context.session.branch.pins)?;
    let pins: Vec<_> = pins.iter().map(|(_, pin)| pin.content.text()).collect();
    ensure!(!pins.contains(&text), "That is pinned already. Type /pin to list the pins.");
    let (session, opening_context) = context.for_opening();
    let room = room_for_pins(session, &opening_context);
    let wanted = pin_tokens(&text);
    let taken: usize = pins.iter().map(|pin| pin_tokens(pin)).sum();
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
