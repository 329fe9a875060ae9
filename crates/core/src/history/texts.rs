//! The text of every record, packed in blocks. Pi already holds all of it, so our copy should be small.

use std::ops::Range;

use lz4::block::{CompressionMode, compress, decompress};

use super::grams::{Grams, Sieve};
use super::parallel;

/// The size at which a block takes no more texts. It is as far back as LZ4 looks.
const BLOCK_BYTES: usize = 64 << 10;
/// The size of the largest block that is packed. One that a huge text has made larger stays plain, because each row of
/// a result would have to unpack it.
const MAX_PACKED_BYTES: usize = 256 << 10;
/// How many blocks are sealed at once, which gives each thread enough to do.
const BATCH_BLOCKS: usize = 4;
/// The lowest of the LZ4 levels that search harder. Its output also unpacks faster than the default's.
const COMPRESSION_LEVEL: CompressionMode = CompressionMode::HIGHCOMPRESSION(2);

/// A store of texts that only grows. Full blocks are sealed: each gets a sieve, and is packed unless it is huge.
#[derive(Default)]
pub struct Texts {
    blocks: Vec<TextBlock>,
    /// The sieve of each sealed block. The newest few blocks have none yet, and are plain.
    sieves: Vec<Sieve>,
}

/// Consecutive texts, joined.
enum TextBlock {
    Plain(String),
    Packed { lz4: Box<[u8]>, plain_bytes: usize },
}

/// Where a text lies. It is never divided between blocks.
#[derive(Default)]
pub struct Slot {
    block: u32,
    bytes: Range<u32>,
}

/// Reads texts back. It keeps the last block unpacked, so reading in order unpacks each once.
pub struct TextReader<'a> {
    blocks: &'a [TextBlock],
    unpacked_block: Option<u32>,
    unpacked_text: String,
}

impl Slot {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }
}

impl TextBlock {
    /// The block's sieve, and its packed form if it is to have one.
    fn seal(&self) -> (Sieve, Option<Self>) {
        let Self::Plain(text) = self else { unreachable!("a block is sealed once") };
        (Sieve::new(text), Self::pack(text))
    }

    fn pack(text: &str) -> Option<Self> {
        if text.len() > MAX_PACKED_BYTES {
            return None;
        }
        let lz4 = compress(text.as_bytes(), Some(COMPRESSION_LEVEL), false).ok()?;
        // A copy, because shrinking in place would leave holes that the allocator keeps.
        Some(Self::Packed { lz4: Box::from(lz4.as_slice()), plain_bytes: text.len() })
    }
}

impl Texts {
    /// Stores `text` and returns where it lies.
    pub fn push(&mut self, text: &str) -> Slot {
        let has_room = matches!(self.blocks.last(), Some(TextBlock::Plain(open)) if open.len() < BLOCK_BYTES);
        if !has_room {
            self.open_block();
        }
        let block = self.blocks.len() - 1;
        let TextBlock::Plain(open) = &mut self.blocks[block] else { unreachable!("the newest block is plain") };
        let start = open.len();
        open.reserve_exact(text.len());
        open.push_str(text);
        Slot { block: block as u32, bytes: start as u32..open.len() as u32 }
    }

    fn open_block(&mut self) {
        let unsealed_blocks = self.blocks.len() - self.sieves.len();
        if unsealed_blocks == BATCH_BLOCKS {
            self.seal_batch();
        }
        self.blocks.push(TextBlock::Plain(String::with_capacity(BLOCK_BYTES)));
    }

    fn seal_batch(&mut self) {
        let batch = &mut self.blocks[self.sieves.len()..];
        let seal_run = |blocks: &[TextBlock]| blocks.iter().map(TextBlock::seal).collect::<Vec<_>>();
        let sealed = parallel::map_runs(batch, |_| BLOCK_BYTES, seal_run).into_iter().flatten();
        for (block, (sieve, packed)) in batch.iter_mut().zip(sealed) {
            self.sieves.push(sieve);
            if let Some(packed) = packed {
                *block = packed;
            }
        }
    }

    /// A test that is false only for a text that cannot hold the query.
    pub fn candidates(&self, query: &Grams) -> impl Fn(&Slot) -> bool + use<> {
        let mut block_may_hold: Vec<bool> = self.sieves.iter().map(|sieve| sieve.may_hold(query)).collect();
        // A block with no sieve yet may hold anything.
        block_may_hold.resize(self.blocks.len(), true);
        move |slot| slot.len() > 0 && block_may_hold[slot.block as usize]
    }

    pub fn reader(&self) -> TextReader<'_> {
        TextReader { blocks: &self.blocks, unpacked_block: None, unpacked_text: String::new() }
    }
}

impl TextReader<'_> {
    pub fn text(&mut self, slot: &Slot) -> &str {
        if slot.len() == 0 {
            return "";
        }
        let block_text = match &self.blocks[slot.block as usize] {
            TextBlock::Plain(text) => text,
            TextBlock::Packed { lz4, plain_bytes } => {
                if self.unpacked_block != Some(slot.block) {
                    self.unpacked_text = unpack(lz4, *plain_bytes);
                    self.unpacked_block = Some(slot.block);
                }
                &self.unpacked_text
            }
        };
        &block_text[slot.bytes.start as usize..slot.bytes.end as usize]
    }
}

fn unpack(lz4: &[u8], plain_bytes: usize) -> String {
    let bytes = decompress(lz4, Some(plain_bytes as i32)).expect("a block that we packed");
    String::from_utf8(bytes).expect("a block of whole texts")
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
        assert!(texts.blocks.iter().any(|block| matches!(block, TextBlock::Packed { .. })));
        let mut reader = texts.reader();
        for at in (0..slots.len()).chain((0..slots.len()).rev()) {
            let (word, scale) = &parts[at];
            assert!(reader.text(&slots[at]) == word.repeat(1 << scale));
            assert_eq!(texts.candidates(&Grams::new(word, false))(&slots[at]), !word.is_empty());
        }
    }
}
