//! Measuring, cutting and quoting text. "Chars" are Unicode code points.

use std::hash::Hasher;

use fnv::FnvHasher;

use crate::tokens;

/// A cut moves by up to this many bytes, so that it falls between words.
const LONGEST_WORD_BYTES: usize = 200;
/// Bounds the search for the longest text that fits. Hardly any has more characters to a token.
pub const MOST_CHARS_PER_TOKEN: usize = 16;

pub fn chars(text: &str) -> usize {
    text.chars().count()
}

/// The first `count` chars.
pub fn head(text: &str, count: usize) -> &str {
    &text[..text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)]
}

/// The last `count` chars.
pub fn tail(text: &str, count: usize) -> &str {
    &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(at, _)| at)..]
}

/// The two ends of `text`, about `max_tokens` together, around a line that says how to read the rest.
pub fn abridge(text: &str, max_tokens: usize, source: &str) -> String {
    let half = max_tokens / 2;
    let most_chars = (half * MOST_CHARS_PER_TOKEN).min(chars(text) / 2);
    let start = head(text, largest(most_chars, |count| tokens::estimate(head(text, count)) <= half));
    let end = tail(text, largest(most_chars, |count| tokens::estimate(tail(text, count)) <= half));
    let start = start
        .rfind(char::is_whitespace)
        .filter(|at| start.len() - at < LONGEST_WORD_BYTES)
        .map_or(start, |at| &start[..at]);
    let end =
        end.find(char::is_whitespace).filter(|&at| at < LONGEST_WORD_BYTES).map_or(end, |at| end[at..].trim_start());
    let cut = chars(&text[start.len()..text.len() - end.len()]);
    format!("{start}\n[… {cut} characters cut; read {source} …]\n{end}")
}

/// `text` whole if it is within `max_tokens`, and abridged otherwise.
pub fn at_most(text: &str, max_tokens: usize, source: &str) -> String {
    if tokens::estimate(text) <= max_tokens { text.to_owned() } else { abridge(text, max_tokens, source) }
}

/// The start of `text` on one printable line, with an ellipsis if there is more.
pub fn shorten_line(text: &str, max_chars: usize) -> String {
    let start = head(text, max_chars * 4);
    let line = one_line(start);
    let shown = head(&line, max_chars);
    if shown.len() == line.len() && start.len() == text.len() { line } else { format!("{shown}…") }
}

/// One line, as a JSON string, so that it cannot break out of the sentence it stands in.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An opening and a closing tag whose name does not occur in `text`, so that it cannot close them.
pub fn tags_for(kind: &str, text: &str) -> (String, String) {
    let mut names = (hash(text) & 0xff_ffff..).map(|salt| format!("{kind}-{salt:06x}"));
    let name = names.find(|name| !text.contains(name)).expect("a text is finite");
    (format!("<{name}>\n"), format!("\n</{name}>"))
}

/// `text` between such tags.
pub fn enclosed(kind: &str, text: &str) -> String {
    let (open, close) = tags_for(kind, text);
    format!("{open}{text}{close}")
}

/// A hash that is the same in every process and release.
pub fn hash(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// `text` made safe for a terminal: control characters become their visible pictures.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' => '\u{fffd}',
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// Printable, on one line.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The largest number up to `max` that `fits`, given that every smaller one fits too; 0 if none does.
pub fn largest(max: usize, mut fits: impl FnMut(usize) -> bool) -> usize {
    if fits(max) {
        return max;
    }
    let (mut low, mut high) = (0, max);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if fits(middle) { low = middle } else { high = middle }
    }
    low
}

pub fn round_down_to_hundreds(number: usize) -> usize {
    number / 100 * 100
}

/// "1 note", "2 notes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A UTF-8 file's text, without the byte order mark that some editors write.
pub fn read_file(path: &std::path::Path) -> std::io::Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}
