//! Divides a passage into the lines that are kept or dropped, and joins the kept ones again.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::names::is_joiner;
use crate::tokens;

/// A longer line is divided, so that it can be kept in part.
const LONG_LINE_BYTES: usize = 320;
/// The longest line that can be a mere closer, such as `});`.
const CLOSER_BYTES: usize = 4;

/// Stands on a line of its own for dropped lines, and beside the cut in a line that is kept in part.
const GAP: &str = "…";
pub const GAP_LINE: &str = "…\n";

/// Colours and cursor movements, which cost more tokens than the text between them.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[([0-?]*[@-~])?").expect("valid pattern"));

/// A passage's text, as far as it is read.
pub struct Readable<'a> {
    /// `None` if it is too long to be read whole.
    original: Option<&'a str>,
    text: Cow<'a, str>,
}

impl<'a> Readable<'a> {
    /// Of a text longer than `max_bytes`, only the two ends are read.
    pub fn new(original: &'a str, max_bytes: usize) -> Self {
        let fits = original.len() <= max_bytes;
        let mut text = if fits { Cow::Borrowed(original) } else { Cow::Owned(two_ends(original, max_bytes / 2)) };
        if text.contains('\x1b') {
            text = ESCAPES.replace_all(&text, "").into_owned().into();
        }
        Self { original: fits.then_some(original), text }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_unchanged(&self) -> bool {
        matches!(self.text, Cow::Borrowed(_))
    }

    /// `None` if the passage is too long to be read, and so to be kept whole.
    pub fn whole_tokens(&self) -> Option<usize> {
        self.original.map(tokens::estimate)
    }
}

fn two_ends(text: &str, bytes_each: usize) -> String {
    let start = &text[..floor_boundary(text, bytes_each)];
    let end = &text[floor_boundary(text, text.len() - bytes_each)..];
    let start = match start.rfind('\n') {
        Some(at) => &start[..=at],
        None => start.trim_end_matches(|c| !is_break(c)),
    };
    let end = match end.trim_end().find('\n') {
        Some(at) => &end[at..],
        None => end.trim_start_matches(|c| !is_break(c)),
    };
    [start, GAP, end].concat()
}

/// Slices that make up `text`: each a line with the blank lines and closers after it, or a part of a long line.
pub fn divide(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = Vec::new();
    let mut end = 0;
    for mut line in text.split_inclusive('\n') {
        end += line.len();
        if let Some(last) = lines.last_mut()
            && last.len() + line.len() <= LONG_LINE_BYTES
            && is_blank_or_closer(line)
        {
            *last = &text[end - line.len() - last.len()..end];
            continue;
        }
        while !line.is_empty() {
            let (part, rest) = line.split_at(first_part_bytes(line));
            lines.push(part);
            line = rest;
        }
    }
    lines
}

fn is_blank_or_closer(line: &str) -> bool {
    let line = line.trim_ascii();
    line.len() <= CLOSER_BYTES && !line.contains(char::is_alphanumeric)
}

/// A long line is cut after a sentence if possible, then after a word, then after punctuation.
fn first_part_bytes(line: &str) -> usize {
    if line.len() <= LONG_LINE_BYTES {
        return line.len();
    }
    let earliest = floor_boundary(line, LONG_LINE_BYTES / 4);
    let latest = floor_boundary(line, LONG_LINE_BYTES);
    let span = &line[earliest..latest];
    let after = |(at, found): (usize, &str)| earliest + at + found.len();
    let cut = span
        .rmatch_indices(". ")
        .next()
        .or_else(|| span.rmatch_indices(char::is_whitespace).next())
        .or_else(|| span.rmatch_indices(is_break).next())
        .or_else(|| line[earliest..].match_indices(is_break).next());
    cut.map_or(line.len(), after)
}

/// Whitespace, or punctuation that is no part of a name.
fn is_break(c: char) -> bool {
    c.is_whitespace() || (c.is_ascii_punctuation() && !is_joiner(c)) || "，。、；：！？".contains(c)
}

fn floor_boundary(text: &str, at: usize) -> usize {
    (0..=at).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// Takes each of a passage's lines with whether it is kept, and marks the gaps.
pub fn join<'a>(lines: impl Iterator<Item = (&'a str, bool)>) -> String {
    let mut joined = String::new();
    let mut in_gap = false;
    let mut starts_line = true;
    for (line, kept) in lines {
        if kept {
            if in_gap && !starts_line {
                joined.push_str(GAP);
            }
            joined.push_str(line);
        } else if !in_gap && joined.lines().next_back() != Some(GAP) {
            joined.push_str(GAP_LINE);
        }
        in_gap = !kept;
        starts_line = line.ends_with('\n');
    }
    joined.truncate(joined.trim_end().len());
    joined
}
