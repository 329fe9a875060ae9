//! Tells from a few bits that a block of text cannot hold a query, so that a search need not unpack it.
//!
//! A gram is four bytes in a row, with ASCII case folded. A block has one bit set for each of its grams.

const GRAM_BYTES: usize = 4;
/// The bit that makes an ASCII letter small, in each byte of a gram. It also merges some other bytes, which only lets
/// a few more blocks through.
const LOWERCASE_BITS: u32 = 0x2020_2020;
/// 2³² divided by the golden ratio. Multiplying by it spreads similar grams over the high bits.
const HASH_MULTIPLIER: u32 = 0x9e37_79b1;
/// How much text a sieve has one word for. About half of its bits are then set, in code.
const TEXT_BYTES_PER_WORD: usize = 128;
const WORD_BITS: usize = u64::BITS as usize;
/// The Kelvin sign and the long s, which a search that ignores case takes for `k` and `s`.
const FOLD_TO_ASCII: [&str; 2] = ["\u{212a}", "\u{17f}"];

/// The hashes of the grams that every match of a query has. With none, every block is a candidate.
#[derive(Clone)]
pub struct Grams {
    hashes: Vec<u32>,
}

/// The set of a block's grams, as a Bloom filter with one hash.
pub struct Sieve {
    words: Box<[u64]>,
}

impl Grams {
    pub fn new(query: &str, ignore_case: bool) -> Self {
        // Beyond ASCII, another case is other bytes, so no gram may include such a character.
        let parts = query.split(|c: char| ignore_case && !c.is_ascii());
        Self { hashes: parts.flat_map(gram_hashes).collect() }
    }
}

impl Sieve {
    pub fn new(text: &str) -> Self {
        if FOLD_TO_ASCII.iter().any(|letter| text.contains(letter)) {
            // This text can match a query without having its grams, so the sieve lets everything through.
            return Self { words: [u64::MAX].into() };
        }
        let mut words = vec![0; text.len() / TEXT_BYTES_PER_WORD + 1];
        for hash in gram_hashes(text) {
            let bit = bit_number(hash, words.len());
            words[bit / WORD_BITS] |= 1 << (bit % WORD_BITS);
        }
        Self { words: words.into() }
    }

    /// False only if the block cannot hold the query.
    pub fn may_hold(&self, query: &Grams) -> bool {
        query.hashes.iter().all(|&hash| self.has_gram(hash))
    }

    fn has_gram(&self, hash: u32) -> bool {
        let bit = bit_number(hash, self.words.len());
        self.words[bit / WORD_BITS] & (1 << (bit % WORD_BITS)) != 0
    }
}

fn gram_hashes(text: &str) -> impl Iterator<Item = u32> {
    text.as_bytes().windows(GRAM_BYTES).map(|bytes| {
        let gram = u32::from_le_bytes(bytes.try_into().expect("four bytes"));
        (gram | LOWERCASE_BITS).wrapping_mul(HASH_MULTIPLIER)
    })
}

/// The bit that stands for a gram in a sieve of `word_count` words: its hash, scaled down to the number of bits.
fn bit_number(hash: u32, word_count: usize) -> usize {
    let bit_count = (word_count * WORD_BITS) as u64;
    ((u64::from(hash) * bit_count) >> u32::BITS) as usize
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded(3000))]
    #[test]
    fn a_sieve_never_hides_a_match(
        before in "[a-z ]{0,300}",
        phrase in "[aAkKsS_@`éÉ日\u{212a}\u{17f}]{1,8}",
        form in 0..3usize,
        ignore_case: bool,
    ) {
        let text = before + &phrase;
        let forms = [phrase.clone(), phrase.to_lowercase(), phrase.to_uppercase()];
        let literal = super::Literal::new(&forms[form], ignore_case).unwrap();
        if literal.find(&text).next().is_some() {
            assert!(Sieve::new(&text).may_hold(&literal.grams));
        }
    }
}

#[test]
fn a_sieve_turns_away_what_its_text_lacks() {
    let sieve = Sieve::new(include_str!("archive.rs"));
    assert!(sieve.may_hold(&Grams::new("SHAREDARCHIVE", true)));
    assert!(!sieve.may_hold(&Grams::new("no_such_string_4242", false)));
}
