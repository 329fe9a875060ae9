//! The figures and phrases that several screens share.

use anyhow::{Context, Result};

use crate::ids::WindowId;
use crate::model::ModelFacts;
use crate::stored::{Cause, RolloverDetails};
use crate::text;

const TYPED_CHARS: usize = 40;
/// More than a row of a wide terminal holds.
const PREVIEW_CHARS: usize = 200;

/// "950", "12.3k", "1M".
pub fn tokens(count: usize) -> String {
    let (value, unit) = match count {
        0..1000 => return count.to_string(),
        1000..999_950 => (count as f64 / 1e3, "k"),
        _ => (count as f64 / 1e6, "M"),
    };
    format!("{}{unit}", format!("{value:.1}").trim_end_matches(".0"))
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 { "<$0.01".into() } else { format!("${amount:.2}") }
}

/// Dollars with the mark that Pi's footer gives them on a subscription, where nobody pays them.
pub fn cost(amount: f64, model: &ModelFacts) -> String {
    dollars(amount) + if model.prices.is_subscription { " (sub)" } else { "" }
}

/// "40 s", "12 min", "6 h 5 min".
pub fn duration(millis: f64) -> String {
    match (millis / 1000.0).round() as u64 {
        seconds @ 0..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn bar(part: usize, whole: usize, cells: usize) -> String {
    let share = (part as f64 / whole.max(1) as f64).min(1.0);
    let filled = (share * cells as f64).round() as usize;
    "▰".repeat(filled) + &"▱".repeat(cells - filled)
}

/// Why a window ended.
pub fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Asked => "the model asked",
        Cause::Checkpoint => "it was full",
        Cause::Manual => "you asked",
        Cause::NoCheckpoint => "the model did not save when asked",
        Cause::NoRoom => "it was too full to save notes",
        Cause::Overflow => "the provider refused its size",
    }
}

/// Whether the window ended with the model's notes up to date.
pub fn had_checkpoint(rollover: &RolloverDetails) -> bool {
    rollover.notes_are_current && !was_forced(rollover.cause)
}

/// Whether the window ended although neither the person nor the model was ready for it.
pub fn was_forced(cause: Cause) -> bool {
    matches!(cause, Cause::NoCheckpoint | Cause::NoRoom | Cause::Overflow)
}

/// The start of a text, on one line.
pub fn preview(whole: &str) -> String {
    text::shorten_line(whole.trim_start(), PREVIEW_CHARS)
}

/// What the person typed, as an error repeats it.
pub fn typed(argument: &str) -> String {
    text::quoted(&text::shorten_line(argument, TYPED_CHARS))
}

/// The window that the person means by `w3` or `3`. `command` is what they typed before it.
pub fn window(name: &str, current: WindowId, command: &str) -> Result<WindowId> {
    let number = name.strip_prefix(['w', 'W']).unwrap_or(name).parse().ok();
    number.filter(|number| (1..=current.0).contains(number)).map(WindowId).with_context(|| {
        let others = if current.0 > 1 { format!(", or any up to {current}") } else { String::new() };
        format!("There is no window {}. Type {command} w1{others}, or /windows --help.", typed(name))
    })
}

/// The first word, and what follows it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

#[test]
fn counts_are_short_at_every_size() {
    assert_eq!(
        [999, 1000, 107_520, 999_949, 999_950, 1_048_576].map(tokens),
        ["999", "1k", "107.5k", "999.9k", "1M", "1M"]
    );
}
