//! How many tokens a text takes.

/// An estimate that errs high: 3.5 ASCII characters to a token, and one CJK character.
pub fn estimate(text: &str) -> usize {
    let wide = if text.is_ascii() { 0 } else { text.bytes().filter(|byte| !byte.is_ascii()).count() };
    (text.len() * 6 + wide).div_ceil(21)
}
