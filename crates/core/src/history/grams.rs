//! Tells from a few bits that a block of text cannot hold a query, so that a search need not unpack it.
//!
//! A gram is four bytes in a row, with ASCII case folded. A block has one bit set for each of its grams.

/// About half of a block's bits are then set, in code.
const BYTES_PER_WORD: usize = 128;
/// The Kelvin sign and the long s, which a search that ignores case takes for `k` and `s`.
const FOLD_TO_ASCII: [&str; 2] = ["\u{212a}", "\u{17f}"];

/// The grams that every match of a query has. With none, every block is a candidate.
#[derive(Clone)]
pub struct Grams(Vec<u32>);

pub struct Sieve(Box<[u64]>);

fn grams(text: &str) -> impl Iterator<Item = u32> {
    let hash = |gram: &[u8]| u32::from_le_bytes(gram.try_into().expect("four bytes")) | 0x2020_2020;
    text.as_bytes().windows(4).map(move |gram| hash(gram).wrapping_mul(0x9e37_79b1))
}

/// A gram's word and bit in a sieve of so many `words`.
fn place(gram: u32, words: usize) -> (usize, u64) {
    let bit = (u64::from(gram) * words as u64) >> 26;
    ((bit >> 6) as usize, 1 << (bit & 63))
}

impl Grams {
    pub fn new(query: &str, ignore_case: bool) -> Self {
        // Beyond ASCII, another case is other bytes.
        Self(query.split(|c: char| ignore_case && !c.is_ascii()).flat_map(grams).collect())
    }
}

impl Sieve {
    pub fn new(text: &str) -> Self {
        if !text.is_ascii() && FOLD_TO_ASCII.iter().any(|letter| text.contains(letter)) {
            return Self([u64::MAX].into());
        }
        let mut words = vec![0; text.len() / BYTES_PER_WORD + 1];
        for gram in grams(text) {
            let (word, bit) = place(gram, words.len());
            words[word] |= bit;
        }
        Self(words.into())
    }

    pub fn may_hold(&self, query: &Grams) -> bool {
        query.0.iter().map(|&gram| place(gram, self.0.len())).all(|(word, bit)| self.0[word] & bit != 0)
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded(3000))]
    #[test]
    fn a_sieve_never_hides_a_match(
        before in "[a-z ]{0,300}",
        said in "[aAkKsS_@`éÉ日\u{212a}\u{17f}]{1,8}",
        form in 0..3usize,
        ignore_case: bool,
    ) {
        let (text, query) = (before + &said, [said.clone(), said.to_lowercase(), said.to_uppercase()][form].clone());
        let literal = super::Literal::new(&query, ignore_case).unwrap();
        assert!(literal.find(&text).next().is_none() || Sieve::new(&text).may_hold(&literal.grams));
    }
}

#[test]
fn a_sieve_turns_away_what_its_text_lacks() {
    let sieve = Sieve::new(include_str!("archive.rs"));
    assert!(sieve.may_hold(&Grams::new("SHAREDARCHIVE", true)));
    assert!(!sieve.may_hold(&Grams::new("no_such_string_4242", false)));
}
