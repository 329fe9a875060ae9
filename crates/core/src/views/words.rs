//! The figures and phrases that several screens share.

use crate::model::ModelFacts;
use crate::session::without_skill;
use crate::stored::Cause;
use crate::text;

const REQUEST_TOKENS: usize = 300;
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

/// The start of a text, on one line.
pub fn preview(whole: &str) -> String {
    text::shorten_line(whole.trim_start(), PREVIEW_CHARS)
}

/// A message of the person's without the body of a skill. Of a paste, which would fill the screen, only the two ends.
pub fn request(whole: &str, id: &str) -> String {
    text::at_most(without_skill(whole).trim(), REQUEST_TOKENS, &format!("it with /windows history {id}"))
}

/// What the person typed, as an error repeats it.
pub fn typed(argument: &str) -> String {
    text::quoted(&text::shorten_line(argument, TYPED_CHARS))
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
