//! Estimates how many tokens a text is, without a vocabulary.
//!
//! The model is the o200k tokenizer. It first cuts text into pieces: a word with the space or mark before it, up to
//! three digits, a run of punctuation, a run of whitespace. Most pieces are one token. So a character costs a token
//! if it starts a piece, and otherwise the chance that its piece has to be split there. The fractions were fitted to
//! code, data, prose and translated messages, and lean high.
//!
//! A character's cost is never negative and depends only on what precedes it, so a longer prefix never has a smaller
//! estimate. A line starts afresh, so the estimates of whole lines add up, apart from rounding and blank lines.

use std::array;
use std::sync::LazyLock;

/// Hundredths of a token.
type Cost = u64;

const TOKEN: Cost = 100;
const FREE: Cost = 0;

/// The first letter after a lone mark such as `-` or `/`, which some tokens include.
const WORD_AFTER_MARK: Cost = 35;
/// The first letter of a word in another script, when no space leads it.
const UNSPACED_NON_ASCII_WORD: Cost = 57;
/// A letter that seldom follows the one before it. These make hashes and base64 several times as dense as words.
const RARE_PAIR: Cost = 68;
/// The same as a word's second letter, where it also tells that the word is likely to be no word at all.
const RARE_FIRST_PAIR: Cost = 110;
/// A capital after a capital.
const INNER_CAPITAL: Cost = 10;
/// Each letter past [`SHORT_WORD_LETTERS`], and past [`LONG_WORD_LETTERS`].
const LONG_WORD_LETTER: Cost = 4;
const OVERLONG_WORD_LETTER: Cost = 56;
const SHORT_WORD_LETTERS: usize = 4;
const LONG_WORD_LETTERS: usize = 14;

const DIGITS_PER_TOKEN: usize = 3;

/// Each mark after the first in a run of up to [`SHORT_RUN_MARKS`], such as `");`, and each mark past those.
const SHORT_RUN_MARK: Cost = 15;
const LONG_RUN_MARK: Cost = 40;
const SHORT_RUN_MARKS: usize = 3;

/// Each further character in a long run of spaces, and of tabs or line ends.
const FURTHER_SPACE: Cost = 1;
const FURTHER_TAB_OR_LINE_END: Cost = 7;
/// A space after a tab or a tab after a space.
const MIXED_BLANK: Cost = 50;

/// For each letter from `a` to `z`, the letters that commonly follow it in English and in code.
const COMMON_FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxyz",   // a
    "aeijloruy",              // b
    "acefhiklorstuy",         // c
    "adeiloprstuy",           // d
    "abcdefgilmnopqrstvwxy",  // e
    "aefgilnorstuy",          // f
    "aeghilnorstu",           // g
    "aeinortu",               // h
    "abcdefgklmnoprstvxz",    // i
    "eos",                    // j
    "adeis",                  // k
    "adefiklopstuy",          // l
    "abdeimopsuy",            // m
    "acdefgiklnopstuvy",      // n
    "abcdefgijklmnoprstuvwx", // o
    "aehilmoprstuy",          // p
    "u",                      // q
    "acdefgiklmnorstuvy",     // r
    "acehioprstuy",           // s
    "acefhilmoprstuwy",       // t
    "abcdefgilmnoprst",       // u
    "aeio",                   // v
    "aehinors",               // w
    "aceipt",                 // x
    "enopst",                 // y
    "e",                      // z
];

/// About how many tokens `text` is. Only the empty text is 0.
pub fn estimate(text: &str) -> usize {
    if text.len() <= SAMPLED_ABOVE_BYTES {
        return estimate_whole(text);
    }
    let boundary_from = |at: usize| (at..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    let stride = text.len() / SAMPLES;
    let sample = |index: usize| &text[boundary_from(index * stride)..boundary_from(index * stride + SAMPLE_BYTES)];
    let sampled: usize = (0..SAMPLES).map(|index| estimate_whole(sample(index))).sum();
    (sampled as f64 * text.len() as f64 / (SAMPLES * SAMPLE_BYTES) as f64) as usize
}

/// A text that is too large for any window is estimated from evenly spaced samples.
const SAMPLED_ABOVE_BYTES: usize = 8 << 20;
const SAMPLES: usize = 64;
const SAMPLE_BYTES: usize = 4 << 10;

fn estimate_whole(text: &str) -> usize {
    let mut run = CharRun::default();
    let mut cost = 0;
    for c in text.chars() {
        cost += run.push(c);
    }
    cost.div_ceil(TOKEN) as usize
}

/// What kind of piece a character belongs in.
#[derive(Clone, Copy, Default, PartialEq)]
enum Class {
    Letter,
    Digit,
    /// ASCII punctuation.
    Mark,
    /// A space or a tab.
    Blank,
    LineEnd,
    /// Control characters, emoji, and punctuation beyond ASCII. Each stands alone.
    #[default]
    Symbol,
}

/// The characters of one class that end the text read so far.
#[derive(Default)]
struct CharRun {
    class: Class,
    chars: usize,
    last: char,
    /// How many times in a row `last` was the same as the character before it.
    repeats: usize,
    follows_space: bool,
}

impl CharRun {
    /// Reads the next character and returns its cost.
    fn push(&mut self, c: char) -> Cost {
        self.repeats = if c == self.last { self.repeats + 1 } else { 0 };
        let (class, cost) = match c {
            'a'..='z' | 'A'..='Z' => (Class::Letter, self.ascii_letter_cost(c)),
            ' ' | '\t' => (Class::Blank, self.blank_cost(c)),
            '0'..='9' => (Class::Digit, self.digit_cost()),
            '\n' | '\r' => (Class::LineEnd, self.line_end_cost()),
            _ if c.is_ascii_punctuation() => (Class::Mark, self.mark_cost(c)),
            _ => match script_cost(c) {
                Some(cost) => (Class::Letter, self.non_ascii_letter_cost(cost)),
                None => (Class::Symbol, self.symbol_cost(c)),
            },
        };
        if class == self.class && !self.is_hump(c) {
            self.chars += 1;
        } else {
            self.class = class;
            self.chars = 1;
            self.follows_space = self.last == ' ';
        }
        self.last = c;
        cost
    }

    /// Whether `c` starts the next word of a name in camel case.
    fn is_hump(&self, c: char) -> bool {
        c.is_ascii_uppercase() && self.last.is_ascii_lowercase()
    }

    fn ascii_letter_cost(&self, letter: char) -> Cost {
        if self.class != Class::Letter || self.is_hump(letter) {
            self.word_start_cost()
        } else if !self.last.is_ascii() {
            // The letter before has paid for the split.
            FREE
        } else if self.repeats > 1 {
            repeat_cost(letter)
        } else if !is_common_pair(self.last, letter) {
            if self.chars == 1 { RARE_FIRST_PAIR } else { RARE_PAIR }
        } else if self.chars >= LONG_WORD_LETTERS {
            OVERLONG_WORD_LETTER
        } else if letter.is_ascii_uppercase() {
            INNER_CAPITAL
        } else if self.chars >= SHORT_WORD_LETTERS {
            LONG_WORD_LETTER
        } else {
            FREE
        }
    }

    /// A word takes over the blank or the lone mark before it, which has been paid for.
    fn word_start_cost(&self) -> Cost {
        match self.class {
            Class::Blank => FREE,
            Class::Mark if self.chars == 1 && !self.follows_space => match self.last {
                '.' | '_' | '\'' | '\\' | '(' | '<' => FREE,
                _ => WORD_AFTER_MARK,
            },
            _ => TOKEN,
        }
    }

    fn non_ascii_letter_cost(&self, script_cost: Cost) -> Cost {
        match self.class {
            Class::Letter if self.repeats > 1 => script_cost.max(TOKEN),
            Class::Letter | Class::Blank => script_cost,
            // These stand where other scripts have a space, and many tokens start with one.
            Class::Symbol if matches!(self.last, '，' | '、' | '。') => script_cost,
            _ => script_cost + UNSPACED_NON_ASCII_WORD,
        }
    }

    fn digit_cost(&self) -> Cost {
        if self.class != Class::Digit || self.chars.is_multiple_of(DIGITS_PER_TOKEN) { TOKEN } else { FREE }
    }

    fn mark_cost(&self, mark: char) -> Cost {
        if self.class != Class::Mark {
            // A run of marks takes over the space before it.
            if self.last == ' ' { FREE } else { TOKEN }
        } else if self.repeats > 1 {
            repeat_cost(mark)
        } else if self.chars < SHORT_RUN_MARKS {
            SHORT_RUN_MARK
        } else {
            LONG_RUN_MARK
        }
    }

    /// Two or more blanks are two pieces, because the last one goes with what follows.
    fn blank_cost(&self, blank: char) -> Cost {
        if self.class != Class::Blank || self.chars == 1 {
            TOKEN
        } else if blank != self.last {
            MIXED_BLANK
        } else if blank == ' ' {
            FURTHER_SPACE
        } else {
            FURTHER_TAB_OR_LINE_END
        }
    }

    /// Line ends join the marks or blanks before them.
    fn line_end_cost(&self) -> Cost {
        match self.class {
            Class::Mark | Class::Blank => FREE,
            Class::LineEnd if self.chars == 1 => FREE,
            Class::LineEnd => FURTHER_TAB_OR_LINE_END,
            Class::Letter | Class::Digit | Class::Symbol => TOKEN,
        }
    }

    fn symbol_cost(&self, symbol: char) -> Cost {
        match symbol {
            '─' | '━' | '═' | '█' | '—' | '…' | '\u{a0}' | '\u{3000}' | '\u{fffd}' if self.repeats > 0 => {
                15
            }
            '\0'..='\u{bf}' => TOKEN,         // controls, Latin-1 signs
            '\u{2000}'..='\u{206f}' => TOKEN, // dashes, quotes, joiners
            '\u{2500}'..='\u{259f}' => TOKEN, // box drawing
            '\u{2070}'..='\u{27bf}' => 150,   // arrows, mathematics, dingbats
            '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ff65}' => TOKEN, // CJK punctuation
            '\u{fe00}'..='\u{fe0f}' | '\u{fffd}' => TOKEN, // variation selectors, undecodable bytes
            '\u{1f000}'..='\u{1faff}' => 200, // emoji
            '\u{c0}'..='\u{1fff}' => 200,     // rarer scripts
            _ => TOKEN * symbol.len_utf8() as Cost, // spelled byte by byte
        }
    }
}

/// The cost of a letter beyond ASCII, if the tokenizer knows words of its script.
fn script_cost(c: char) -> Option<Cost> {
    let cost = match c {
        '\u{c0}'..='\u{ff}' => 40,                               // Western European accents
        '\u{100}'..='\u{36f}' => 130,                            // other accents
        '\u{370}'..='\u{3ff}' => 28,                             // Greek
        'а'..='я' => 16,                                         // Russian
        'А'..='Я' => 70,                                         // Russian capitals
        '\u{400}'..='\u{52f}' => 150,                            // other Cyrillic, a sign of a less known language
        '\u{530}'..='\u{6ff}' => 27,                             // Armenian, Hebrew, Arabic
        '\u{900}'..='\u{9ff}' => 27,                             // Devanagari, Bengali
        '\u{a00}'..='\u{a7f}' => 46,                             // Gurmukhi
        '\u{b00}'..='\u{b7f}' => 105,                            // Odia
        '\u{a80}'..='\u{dff}' => 33,                             // other scripts of India, Sinhala
        '\u{e00}'..='\u{e7f}' => 40,                             // Thai
        '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => 47, // Burmese, Khmer
        '\u{10a0}'..='\u{10ff}' => 28,                           // Georgian
        '\u{1e00}'..='\u{1eff}' => 5,                            // Vietnamese, whose syllables are mostly tokens
        '\u{3040}'..='\u{30ff}' => 60,                           // kana
        '\u{4e00}'..='\u{9fff}' => 71,                           // Han
        '\u{ac00}'..='\u{d7af}' => 43,                           // Hangul
        _ => return None,
    };
    Some(cost)
}

/// The cost of the third and each later copy of an ASCII letter or mark.
fn repeat_cost(c: char) -> Cost {
    match c {
        // Rules and underlines, which have tokens of up to 64 characters.
        '-' | '=' | '*' | '#' | '_' | '.' | '/' | '~' | '+' | '%' => 3,
        // Padding, placeholders and conflict markers.
        'a' | 'A' | 'f' | 'F' | 'x' | 'X' | '!' | '?' | ':' | ';' | '<' | '>' | '^' | '@' => 13,
        _ => 40,
    }
}

/// Takes two ASCII letters of either case.
fn is_common_pair(first: char, second: char) -> bool {
    let place = |letter: char| usize::from(letter.to_ascii_lowercase() as u8 - b'a');
    IS_COMMON[place(first)][place(second)]
}

/// [`COMMON_FOLLOWERS`] by the places of both letters in the alphabet.
static IS_COMMON: LazyLock<[[bool; 26]; 26]> = LazyLock::new(|| {
    COMMON_FOLLOWERS.map(|followers| array::from_fn(|place| followers.contains(char::from(b'a' + place as u8))))
});

/// The counts are those of the o200k tokenizer.
#[cfg(test)]
mod tests;
