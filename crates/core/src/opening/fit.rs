//! Decides what an opening keeps, from sizes alone.
//!
//! What gives way, in order: old images, older notes, the indexes, the middles of long old messages, the oldest long
//! messages, the oldest short ones. The first message, the request in progress and the newest note are essential:
//! they may stretch the bound, and are cut last.

use crate::pi::IMAGE_TOKENS;
use crate::session::Size;
use crate::text::largest;

/// The label and the id around each piece, and the line that marks a cut.
const LABEL_TOKENS: usize = 22;
const CUT_TOKENS: usize = 24;
/// A message up to this size is a correction rather than a paste: it is kept whole or not at all.
const SHORT_TOKENS: usize = 160;
/// The least that is kept of a long message's two ends.
const ENDS_TOKENS: usize = 60;
const MAX_TOKENS: usize = 60_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    Essential,
    Message,
    /// An extension's message, or the parent's in a forked agent.
    Aside,
    OlderNote,
    Index,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub rank: Rank,
    pub size: Size,
    /// What its label takes beyond the usual.
    pub extra: usize,
    pub kept: bool,
    pub images_kept: bool,
    /// The size that its text is cut to.
    pub cut: Option<usize>,
}

pub fn bound(usable: usize) -> usize {
    (usable * 2 / 5).min(MAX_TOKENS)
}

impl Piece {
    pub fn new(rank: Rank, size: Size, extra: usize) -> Self {
        Self { rank, size, extra, kept: true, images_kept: true, cut: None }
    }

    fn cost(&self) -> usize {
        let text = self.cut.map_or(self.size.tokens, |cut| cut + CUT_TOKENS);
        let images = if self.images_kept { self.size.images * IMAGE_TOKENS } else { CUT_TOKENS };
        if self.kept { LABEL_TOKENS + self.extra + text + images } else { 0 }
    }

    fn is_old(&self) -> bool {
        matches!(self.rank, Rank::Message | Rank::Aside)
    }

    fn is_correction(&self) -> bool {
        self.rank == Rank::Message && self.size.tokens <= SHORT_TOKENS
    }

    fn cut_to(mut self, tokens: usize) -> Self {
        self.cut = Some(tokens).filter(|tokens| self.size.tokens > SHORT_TOKENS.max(tokens + CUT_TOKENS));
        self
    }
}

fn cost(pieces: &[Piece], counts: impl Fn(&Piece) -> bool) -> usize {
    pieces.iter().filter(|piece| counts(piece)).map(Piece::cost).sum()
}

/// Changes the chosen pieces in order, until those that count fit.
fn shed(
    pieces: &mut [Piece],
    limit: usize,
    counts: fn(&Piece) -> bool,
    chosen: fn(&Piece) -> bool,
    change: fn(&mut Piece),
) {
    let mut total = cost(pieces, counts);
    for piece in pieces.iter_mut().filter(|piece| counts(piece) && chosen(piece)) {
        if total <= limit {
            return;
        }
        total -= piece.cost();
        change(piece);
        total += piece.cost();
    }
}

/// Cuts the longest of the pieces that count down to one level, the highest at which they fit.
fn level(pieces: &mut [Piece], limit: usize, counts: fn(&Piece) -> bool) {
    let total =
        |level| pieces.iter().filter(|piece| counts(piece)).map(|piece| piece.cut_to(level).cost()).sum::<usize>();
    let level = largest(limit, |level| total(level) <= limit).max(ENDS_TOKENS);
    pieces.iter_mut().filter(|piece| counts(piece)).for_each(|piece| *piece = piece.cut_to(level));
}

/// `pieces` are oldest first within each rank. `frame` is what the opening takes without them.
pub fn fit(pieces: &mut [Piece], frame: usize, usable: usize) {
    let (bound, stretch) = (bound(usable).saturating_sub(frame), (usable * 7 / 10).saturating_sub(frame));
    let essential: fn(&Piece) -> bool = |piece| piece.rank == Rank::Essential;
    let rest: fn(&Piece) -> bool = |piece| piece.rank != Rank::Essential;
    let has_images: fn(&Piece) -> bool = |piece| piece.size.images > 0;
    let drop_images: fn(&mut Piece) = |piece| piece.images_kept = false;
    let leave_out: fn(&mut Piece) = |piece| piece.kept = false;

    // A large essential piece stretches the bound rather than crowd out the corrections.
    let corrections = pieces.iter().filter(|piece| piece.is_correction());
    let reserve = corrections
        .map(|piece| Piece { images_kept: piece.size.images == 0, ..*piece }.cost())
        .sum::<usize>()
        .min(bound / 2);
    shed(pieces, stretch - reserve, essential, has_images, drop_images);
    if cost(pieces, essential) + reserve > stretch {
        level(pieces, stretch - reserve, essential);
    }
    let essentials = cost(pieces, essential);
    let limit = (essentials + reserve).clamp(bound, stretch).saturating_sub(essentials);

    shed(pieces, limit, rest, has_images, drop_images);
    shed(pieces, limit, rest, |piece| piece.rank == Rank::OlderNote, leave_out);
    shed(pieces, limit, rest, |piece| piece.rank == Rank::Index, leave_out);
    if cost(pieces, rest) > limit {
        level(pieces, limit, Piece::is_old);
    }
    shed(pieces, limit, rest, |piece| piece.rank == Rank::Aside, leave_out);
    shed(pieces, limit, rest, |piece| !piece.is_correction(), leave_out);
    shed(pieces, limit, rest, |_| true, leave_out);
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded(500))]
    #[test]
    fn any_pieces_fit_and_corrections_go_last(
        usable in 5000..400_000usize,
        sizes in proptest::collection::vec((0..17u32, 0..400usize, 0..12usize), 3..300),
    ) {
        let ranks = [Rank::Message, Rank::Message, Rank::Aside, Rank::OlderNote, Rank::Index];
        let mut pieces: Vec<_> = sizes.iter().enumerate().map(|(index, &(scale, tokens, images))| {
            let size = Size { tokens: (tokens << scale) / 100, images: images.saturating_sub(9) };
            Piece::new(if index < 3 { Rank::Essential } else { ranks[index % 5] }, size, 0)
        }).collect();
        fit(&mut pieces, 500, usable);
        let total = 500 + cost(&pieces, |_| true);
        let essentials = cost(&pieces, |piece| piece.rank == Rank::Essential);
        assert!(total <= usable * 7 / 10);
        assert!(total <= bound(usable) || essentials > (bound(usable) - 500) / 2);
        assert!(pieces[..3].iter().all(|piece| piece.kept));
        if pieces.iter().any(|piece| piece.is_correction() && !piece.kept) {
            assert!(pieces[3..].iter().all(|piece| piece.is_correction() || !piece.kept));
        }
        assert!(pieces.iter().all(|piece| !piece.is_correction() || piece.cut.is_none()));
    }
}
