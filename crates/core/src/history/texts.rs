//! The text of every record, packed in blocks. Pi already holds all of it, so our copy should be small.

use std::ops::Range;

use lz4::block::{CompressionMode, compress, decompress_to_buffer};

use super::grams::{Grams, Sieve};
use super::parallel;

/// A block takes no more texts once it has this much, which is as far back as LZ4 looks.
const BLOCK_BYTES: usize = 64 << 10;
/// A block that one huge text has made larger than this stays plain: each row of a result would have to unpack it.
const MAX_PACKED_BYTES: usize = 256 << 10;
/// So many blocks are packed at once, which gives each thread enough to do.
const BATCH_BLOCKS: usize = 4;
/// The lowest of the levels that search harder. Its output also unpacks faster than the default's.
const LEVEL: CompressionMode = CompressionMode::HIGHCOMPRESSION(2);

#[derive(Default)]
pub struct Texts {
    blocks: Vec<Block>,
    /// One for each block but the newest few, which are plain.
    sieves: Vec<Sieve>,
}

enum Block {
    Plain(String),
    Packed { lz4: Box<[u8]>, bytes: usize },
}

/// Where a text lies. It is never divided between blocks.
#[derive(Default)]
pub struct Slot {
    block: u32,
    bytes: Range<u32>,
}

/// Keeps the last block unpacked, so reading in order unpacks each once.
pub struct Reader<'a> {
    blocks: &'a [Block],
    unpacked: Option<u32>,
    text: String,
}

impl Slot {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }
}

impl Block {
    /// Its sieve, and its packed form if it is to have one.
    fn seal(&self) -> (Sieve, Option<Self>) {
        let Self::Plain(text) = self else { unreachable!("a block is sealed once") };
        let lz4 = (text.len() <= MAX_PACKED_BYTES).then(|| compress(text.as_bytes(), Some(LEVEL), false));
        // A copy, because shrinking in place would leave holes that the allocator keeps.
        let packed = lz4.and_then(Result::ok).map(|lz4| Self::Packed { lz4: lz4[..].into(), bytes: text.len() });
        (Sieve::new(text), packed)
    }
}

impl Texts {
    pub fn push(&mut self, text: &str) -> Slot {
        let last = self.blocks.len().saturating_sub(1) as u32;
        if let Some(Block::Plain(open)) = self.blocks.last_mut()
            && open.len() < BLOCK_BYTES
        {
            open.reserve_exact(text.len());
            open.push_str(text);
            return Slot { block: last, bytes: (open.len() - text.len()) as u32..open.len() as u32 };
        }
        if self.blocks.len() - self.sieves.len() == BATCH_BLOCKS {
            self.seal_batch();
        }
        self.blocks.push(Block::Plain(String::with_capacity(BLOCK_BYTES)));
        self.push(text)
    }

    fn seal_batch(&mut self) {
        let batch = &mut self.blocks[self.sieves.len()..];
        let seal = |blocks: &[Block]| blocks.iter().map(Block::seal).collect::<Vec<_>>();
        let sealed = parallel::map_runs(batch, |_| BLOCK_BYTES, seal);
        for (block, (sieve, packed)) in batch.iter_mut().zip(sealed.into_iter().flatten()) {
            self.sieves.push(sieve);
            if let Some(packed) = packed {
                *block = packed;
            }
        }
    }

    /// A test that is false only for a text that cannot hold the query.
    pub fn candidates(&self, query: &Grams) -> impl Fn(&Slot) -> bool + use<> {
        let blocks: Vec<_> = self.sieves.iter().map(|sieve| sieve.may_hold(query)).collect();
        move |slot| slot.len() > 0 && blocks.get(slot.block as usize) != Some(&false)
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { blocks: &self.blocks, unpacked: None, text: String::new() }
    }
}

impl Reader<'_> {
    pub fn text(&mut self, slot: &Slot) -> &str {
        if slot.len() == 0 {
            return "";
        }
        let block = match &self.blocks[slot.block as usize] {
            Block::Plain(text) => text,
            Block::Packed { lz4, bytes } => {
                if self.unpacked.replace(slot.block) != Some(slot.block) {
                    let mut buffer = std::mem::take(&mut self.text).into_bytes();
                    buffer.resize(*bytes, 0);
                    decompress_to_buffer(lz4, Some(*bytes as i32), &mut buffer).expect("a block that we packed");
                    self.text = String::from_utf8(buffer).expect("a block of whole texts");
                }
                &self.text
            }
        };
        &block[slot.bytes.start as usize..slot.bytes.end as usize]
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded(12))]
    #[test]
    fn texts_of_any_size_read_back_in_any_order_and_are_candidates_for_their_own_words(
        parts in proptest::collection::vec(("\\PC{0,12}", 0..16u32), 120..160),
    ) {
        let mut texts = Texts::default();
        let slots: Vec<_> = parts.iter().map(|(word, scale)| texts.push(&word.repeat(1 << scale))).collect();
        assert!(texts.blocks.iter().any(|block| matches!(block, Block::Packed { .. })));
        let mut reader = texts.reader();
        for at in (0..slots.len()).chain((0..slots.len()).rev()) {
            let (word, scale) = &parts[at];
            assert!(reader.text(&slots[at]) == word.repeat(1 << scale));
            assert_eq!(texts.candidates(&Grams::new(word, false))(&slots[at]), !word.is_empty());
        }
    }
}
