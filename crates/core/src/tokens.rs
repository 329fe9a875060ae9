//! Estimates how many tokens a text is, without a vocabulary.
//!
//! The model is the o200k tokenizer. It first cuts text into pieces: a word with the space or mark before it, up to
//! three digits, a run of punctuation, a run of whitespace. Most pieces are one token. So a character costs a token
//! if it starts a piece, and otherwise the chance that its piece has to be split there. The fractions were fitted to
//! code, data, prose and translated messages, and lean high.
//!
//! A character's cost is never negative and depends only on what precedes it, so a longer prefix never has a smaller
//! estimate. A line starts afresh, so the estimates of whole lines add up, apart from rounding and blank lines.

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
    static IS_COMMON: [[bool; 26]; 26] = common_pair_table();
    let place = |letter: char| usize::from(letter.to_ascii_lowercase() as u8 - b'a');
    IS_COMMON[place(first)][place(second)]
}

/// [`COMMON_FOLLOWERS`] by the places of both letters in the alphabet.
const fn common_pair_table() -> [[bool; 26]; 26] {
    let mut table = [[false; 26]; 26];
    let mut first = 0;
    while first < table.len() {
        let mut followers = COMMON_FOLLOWERS[first].as_bytes();
        while let [second, rest @ ..] = followers {
            table[first][(*second - b'a') as usize] = true;
            followers = rest;
        }
        first += 1;
    }
    table
}

/// The counts are those of the o200k tokenizer.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::estimate;

    /// Short lines that mix every class of character.
    const MIXED_TEXT: &str = "([a-cqA-C0-2 \t\r\n=.(-]{1,8}|[éя日─🎉]{1,4}|\\PC){0,20}";

    #[track_caller]
    fn check_close(o200k: usize, text: &str) {
        let ratio = estimate(text) as f64 / o200k as f64;
        assert!((0.85..=1.25).contains(&ratio), "the estimate is {ratio:.2} of the count");
    }

    #[track_caller]
    fn check_roughly(o200k: usize, text: &str) {
        let ratio = estimate(text) as f64 / o200k as f64;
        assert!((0.75..=2.5).contains(&ratio), "the estimate is {ratio:.2} of the count for {text:?}");
    }

    #[test]
    fn rust() {
        let text = "/// The heaviest parcel that still fits.
fn heaviest(parcels: &[Parcel], limit: u32) -> Option<&Parcel> {
    let fitting = parcels.iter().filter(|parcel| parcel.grams <= limit);
    fitting.max_by_key(|parcel| parcel.grams)
}
";
        check_close(60, text);
    }

    #[test]
    fn python() {
        let text = r#"def load_prices(path):
    prices = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            name, price = line.rstrip().split("=")
            prices[name] = float(price)
    return prices
"#;
        check_close(52, text);
    }

    #[test]
    fn go_with_tabs() {
        let text = "func (s *Shelf) Remove(title string) error {
\tfor i, book := range s.books {
\t\tif book.Title == title {
\t\t\ts.books = append(s.books[:i], s.books[i+1:]...)
\t\t\treturn nil
\t\t}
\t}
\treturn ErrNotFound
}
";
        check_close(60, text);
    }

    #[test]
    fn minified_javascript() {
        let text = r#"function q(e,t){for(var n=[],r=0;r<e.length;r++)t(e[r],r)&&n.push(e[r]);return n}
var Z=e=>null==e?"":String(e).trim(),k=(e,t=0)=>q(e,n=>n.size>t).map(Z);export{k as pick};"#;
        check_close(70, text);
    }

    #[test]
    fn prose() {
        let text = "The ferry was late again, so we walked along the harbour wall and counted the boats. By the time it
arrived, the rain had stopped, and nobody wanted to leave. We agreed to take the first crossing in the morning.
";
        check_close(48, text);
    }

    #[test]
    fn compact_json() {
        let text = concat!(
            r#"{"id":4182,"name":"garden shed","tags":["tools","outdoor"],"#,
            r#""size":{"width":2.4,"depth":1.8},"inStock":true,"supplier":null}"#
        );
        check_close(42, text);
    }

    #[test]
    fn indented_json() {
        let text = r#"{
  "id": 4182,
  "name": "garden shed",
  "tags": [
    "tools",
    "outdoor"
  ],
  "size": {
    "width": 2.4,
    "depth": 1.8
  },
  "inStock": true,
  "supplier": null
}"#;
        check_close(72, text);
    }

    #[test]
    fn package_lock() {
        let text = r#"    "node_modules/tidy-rows": {
      "version": "3.1.4",
      "resolved": "https://registry.npmjs.org/tidy-rows/-/tidy-rows-3.1.4.tgz",
      "integrity": "sha512-OLTmUuRNp/I3DZ4mDicTZVCko6bQf1wMMy+LEiQIP9IrkC+JEegYGPjJnV1dmDGVdQTZDpRd4uj1TueBzHX2Ng==",
      "license": "MIT"
    },
"#;
        check_close(130, text);
    }

    #[test]
    fn cargo_lock() {
        let text = r#"[[package]]
name = "tidy-rows"
version = "0.4.12"
source = "registry+https://github.com/rust-lang/crates.io-index"
checksum = "d85099095aa300165a67036f9b540d6b8f0be21124179c3dd9f73817ce6e118d"
"#;
        check_close(77, text);
    }

    #[test]
    fn logs() {
        let text = "2025-03-09T14:02:11.482Z INFO  [worker-3] GET /api/orders/88213 200 14ms
2025-03-09T14:02:12.007Z WARN  [pool] connection to 10.0.4.17:5432 timed out, retry 2/5
2025-03-09T14:02:13.950Z ERROR [worker-1] job 7741 failed: ECONNRESET
";
        check_close(108, text);
    }

    #[test]
    fn csv() {
        let text = "id,date,city,amount,status
1041,2025-01-17,Lisbon,249.90,paid
1042,2025-01-18,Oslo,18.25,refunded
1043,2025-01-18,Toronto,1200.00,pending
";
        check_close(67, text);
    }

    #[test]
    fn hex_hashes() {
        let text = "264aad6cb6dd210faf94acd3cf92c190237cb11f
5d108cf25930263938b370a1b5769fa0f1483f95
a90d9df2f130d60fcf04bd93f50ae69514da8c65
";
        check_close(68, text);
    }

    #[test]
    fn uuids() {
        let text = "9ce2b10c-ccda-4bf9-90d1-9838b0d7ec0b
3e97818e-cb96-44db-adbe-172296d5234a
42b24c6b-a4e6-4d24-ac63-6a8ac0a1271e
";
        check_close(76, text);
    }

    #[test]
    fn base64() {
        let text = "WGYnkjiq+E5YBW2PL6jt0JS6l66LFUQu4tthGpG/45RpczqSR9WPo8VQGDADclVf0jXxGCn7OIy2
N/ASEMNwepC0BUIPsWl3nt+1uTQkBRV/VLEurmLRHoh+sHZtGHf4xu/ya1AQrzF30WHnlYenZux0
WKmQXK2HvUx34pg/J3Rcy5oxBS6UTPGyIOqix/sbfT4/c/QUr24Nk1Ug3UwhR3OGBvK/fscCCeBX
";
        check_close(156, text);
    }

    #[test]
    fn chinese() {
        let text = "测试在读取配置文件时失败了，因为路径里有一个空格。
我已经给参数加上引号，请重新运行一次，再把结果告诉我。
";
        check_close(34, text);
    }

    #[test]
    fn japanese() {
        let text = "設定ファイルの読み込みでテストが失敗しました。
パスに空白が含まれていたためです。修正したので、もう一度実行してください。
";
        check_close(39, text);
    }

    #[test]
    fn korean() {
        let text = "설정 파일을 읽는 중에 테스트가 실패했습니다.
경로에 공백이 있었기 때문입니다. 수정했으니 다시 실행해 주세요.
";
        check_close(33, text);
    }

    #[test]
    fn russian() {
        let text = "Тест упал при чтении файла настроек, потому что в пути был пробел.
Я взял аргумент в кавычки. Запустите сборку ещё раз и пришлите журнал.
";
        check_close(42, text);
    }

    #[test]
    fn other_scripts_and_emoji() {
        check_roughly(21, "Η δοκιμή απέτυχε επειδή το αρχείο ρυθμίσεων δεν βρέθηκε.");
        check_roughly(12, "فشل الاختبار لأن ملف الإعدادات غير موجود.");
        check_roughly(15, "परीक्षण विफल रहा क्योंकि सेटिंग फ़ाइल नहीं मिली।");
        check_roughly(17, "การทดสอบล้มเหลวเพราะไม่พบไฟล์การตั้งค่า");
        check_roughly(17, "🎉 🚀 ✅ 🐛🔥 👍🏽 🧪📦");
    }

    #[test]
    fn long_runs_of_one_character() {
        check_roughly(125, &"x".repeat(1000));
        check_roughly(500, &"z".repeat(1000));
        check_roughly(334, &"7".repeat(1000));
        check_roughly(16, &"=".repeat(1000));
        check_roughly(500, &"[".repeat(1000));
        check_roughly(63, &"─".repeat(1000));
        check_roughly(1000, &"中".repeat(1000));
        check_roughly(9, &" ".repeat(1000));
        check_roughly(63, &"\t".repeat(1000));
        check_roughly(63, &"\n".repeat(1000));
    }

    #[test]
    fn the_empty_text_is_free() {
        assert_eq!(estimate(""), 0);
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_longer_prefix_never_has_a_smaller_estimate(text in MIXED_TEXT) {
            let mut shorter = 1;
            for (at, c) in text.char_indices() {
                let longer = estimate(&text[..at + c.len_utf8()]);
                prop_assert!(longer >= shorter);
                shorter = longer;
            }
        }

        #[test]
        fn texts_joined_at_a_line_end_add_up(first in MIXED_TEXT, second in MIXED_TEXT) {
            let first = first + "\n";
            let sum = estimate(&first) + estimate(&second);
            let joined = estimate(&format!("{first}{second}"));
            // One token for rounding, and one for a blank line that joins the line end before it.
            prop_assert!(sum.abs_diff(joined) <= 2);
        }
    }
}
