//! Measuring, cutting and quoting text. "Chars" are Unicode code points.

use std::hash::Hasher;

use fnv::FnvHasher;

pub const IMAGE_TOKENS: usize = 1600;

/// About how many tokens `text` is.
pub fn tokens(text: &str) -> usize {
    crate::tokens::estimate(text)
}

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
    let half = (max_tokens * 3 / 2).min(text.len() / 2);
    let start = (0..=half).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let end = (text.len() - half..=text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    format!("{}\n[… {} characters cut; read {source} …]\n{}", &text[..start], chars(&text[start..end]), &text[end..])
}

/// One line, as a JSON string, so that it cannot break out of the sentence it stands in.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `text` between tags whose name does not occur in it, so that it cannot close them.
pub fn enclosed(kind: &str, text: &str) -> String {
    let mut names = (hash(text) & 0xff_ffff..).map(|salt| format!("{kind}-{salt:06x}"));
    let name = names.find(|name| !text.contains(name)).expect("a text is finite");
    format!("<{name}>\n{text}\n</{name}>")
}

/// The same in every process and release.
pub fn hash(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// Safe for a terminal: control characters become their visible pictures.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' => '\u{fffd}',
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

pub fn is_printable(text: &str) -> bool {
    // Most text has no byte that could start a control character, which a loop with no early exit finds fastest.
    let suspect = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
    !text.bytes().fold(false, |found, byte| found | suspect(byte))
        || !text.split("\r\n").flat_map(str::chars).any(|c| c.is_control() && c != '\n' && c != '\t')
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

/// "1 note", "2 notes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A UTF-8 file's text, without the byte order mark that some editors write.
pub fn read_file(path: &std::path::Path) -> std::io::Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}
