//! Decides what an opening keeps, from sizes alone. What says least gives way first, and instructions go last.
//!
//! The first real request, the request in progress and the newest note are essential: they may stretch the bound.

use crate::pi::IMAGE_TOKENS;
use crate::text::largest;

/// The opening's share of the usable window, the most that it takes, and the share that essential pieces may stretch it to.
const BOUND_PERCENT: usize = 40;
const MAX_TOKENS: usize = 60_000;
const STRETCH_PERCENT: usize = 70;
/// The shares of the bound that instructions, the newest work and the work log keep against the long pieces.
const INSTRUCTIONS_DIVISOR: usize = 2;
const WORK_DIVISOR: usize = 3;
const LOG_DIVISOR: usize = 12;

/// The line that marks a cut, or images that were left out.
const CUT_TOKENS: usize = 24;
/// A message up to this size is an instruction rather than a paste: it is kept whole or not at all.
const SHORT_TOKENS: usize = 300;
/// The least that is kept of a long message's two ends.
const ENDS_TOKENS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// It is never cut.
    Pin,
    Essential,
    /// A user's message that seems to state a rule.
    Rule,
    Message,
    /// The model's last reply to the user.
    Reply,
    /// The recent work or the unseen results, which can be condensed to any size. So can the log.
    Work,
    Log,
    /// An extension's message, a summary, or the parent's message in a forked agent.
    Aside,
    Index,
    OlderNote,
    SmallTalk,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub rank: Rank,
    pub tokens: usize,
    /// What its label and its end take, and what the id of its reply adds to that.
    pub label_tokens: usize,
    pub reply_id_tokens: usize,
    /// How many of its images come along, and whether it has others.
    pub images: usize,
    pub has_images_left_out: bool,
    pub is_kept: bool,
    /// The size that its text is cut to.
    pub cut: Option<usize>,
}

pub fn bound(usable: usize) -> usize {
    (usable * BOUND_PERCENT / 100).min(MAX_TOKENS)
}

impl Piece {
    pub fn new(rank: Rank, tokens: usize, label_tokens: usize) -> Self {
        Self {
            rank,
            tokens,
            label_tokens,
            reply_id_tokens: 0,
            images: 0,
            has_images_left_out: false,
            is_kept: true,
            cut: None,
        }
    }

    fn cost(&self) -> usize {
        if !self.is_kept {
            return 0;
        }
        let text = self.cut.map_or(self.tokens, |cut| cut + CUT_TOKENS);
        let images = self.images * IMAGE_TOKENS + if self.has_images_left_out { CUT_TOKENS } else { 0 };
        self.label_tokens + self.reply_id_tokens + text + images
    }

    fn cost_without_images(&self) -> usize {
        let mut piece = *self;
        piece.drop_images();
        piece.cost()
    }

    fn is_essential(&self) -> bool {
        matches!(self.rank, Rank::Pin | Rank::Essential)
    }

    fn is_instruction(&self) -> bool {
        matches!(self.rank, Rank::Rule | Rank::Message) && self.tokens <= SHORT_TOKENS
    }

    /// Cuts out its middle, unless it is short.
    fn shorten_to(&mut self, tokens: usize) {
        self.cut = if self.tokens > SHORT_TOKENS.max(tokens + CUT_TOKENS) { Some(tokens) } else { None };
    }

    fn drop_images(&mut self) {
        self.has_images_left_out |= self.images > 0;
        self.images = 0;
    }

    fn leave_out(&mut self) {
        self.is_kept = false;
    }
}

/// Some pieces that must fit a limit together. They are oldest first within each rank.
struct Group<'a> {
    pieces: Vec<&'a mut Piece>,
    limit: usize,
}

impl Group<'_> {
    fn cost(&self) -> usize {
        self.pieces.iter().map(|piece| piece.cost()).sum()
    }

    /// Changes the chosen pieces one by one, until the group fits.
    fn give_way(&mut self, chosen: impl Fn(&Piece) -> bool, change: impl Fn(&mut Piece)) {
        let mut total = self.cost();
        for piece in self.pieces.iter_mut().filter(|piece| chosen(piece)) {
            if total <= self.limit {
                return;
            }
            total -= piece.cost();
            change(piece);
            total += piece.cost();
        }
    }

    /// Condenses the piece of this rank as far as needed, but not under `floor`.
    fn condense(&mut self, rank: Rank, floor: usize) {
        let excess = self.cost().saturating_sub(self.limit);
        for piece in self.pieces.iter_mut().filter(|piece| piece.rank == rank) {
            piece.tokens = piece.tokens.saturating_sub(excess).max(floor.min(piece.tokens));
            piece.is_kept = piece.tokens > 0;
        }
    }

    /// Cuts the longest of the chosen pieces down to one size, the largest at which the group fits.
    fn level(&mut self, chosen: impl Fn(&Piece) -> bool) {
        if self.cost() <= self.limit {
            return;
        }
        let cost_at = |size| {
            let cost_of = |piece: &&mut Piece| {
                let mut piece = **piece;
                if chosen(&piece) {
                    piece.shorten_to(size);
                }
                piece.cost()
            };
            self.pieces.iter().map(cost_of).sum::<usize>()
        };
        let size = largest(self.limit, |size| cost_at(size) <= self.limit).max(ENDS_TOKENS);
        for piece in self.pieces.iter_mut().filter(|piece| chosen(piece)) {
            piece.shorten_to(size);
        }
    }
}

/// Fits `pieces`, of which at most one is the work and one the log. `frame` is what the opening takes without them.
pub fn fit(pieces: &mut [Piece], frame: usize, usable: usize) {
    let bound = bound(usable).saturating_sub(frame);
    let stretch = (usable * STRETCH_PERCENT / 100).saturating_sub(frame);
    let size_of = |rank| pieces.iter().filter(|piece| piece.rank == rank).map(|piece| piece.tokens).sum::<usize>();
    let work_floor = size_of(Rank::Work).min(bound / WORK_DIVISOR);
    let log_floor = size_of(Rank::Log).min(bound / LOG_DIVISOR);
    let instructions = pieces.iter().filter(|piece| piece.is_instruction());
    let instructions = instructions.map(Piece::cost_without_images).sum::<usize>().min(bound / INSTRUCTIONS_DIVISOR);
    let (essential, others) = pieces.iter_mut().partition(|piece| piece.is_essential());

    // A large essential piece stretches the bound, and then loses its middle, rather than crowd out the instructions.
    let mut essential = Group { pieces: essential, limit: stretch - instructions };
    essential.give_way(|_| true, Piece::drop_images);
    essential.level(|piece| piece.rank == Rank::Essential);

    let total = (essential.cost() + instructions + work_floor + log_floor).clamp(bound, stretch);
    let mut others = Group { pieces: others, limit: total.saturating_sub(essential.cost()) };
    let of_rank = |rank| move |piece: &Piece| piece.rank == rank;
    others.give_way(of_rank(Rank::SmallTalk), Piece::leave_out);
    others.give_way(|_| true, Piece::drop_images);
    // A short note says more for its size than the oldest of the work does.
    others.give_way(|piece| piece.rank == Rank::OlderNote && piece.tokens > SHORT_TOKENS, Piece::leave_out);
    others.condense(Rank::Work, work_floor);
    others.give_way(of_rank(Rank::OlderNote), Piece::leave_out);
    others.give_way(of_rank(Rank::Index), Piece::leave_out);
    others.condense(Rank::Log, log_floor);
    others.level(|piece| matches!(piece.rank, Rank::Rule | Rank::Message | Rank::Reply | Rank::Aside));
    others.give_way(|_| true, |piece| piece.reply_id_tokens = 0);
    others.give_way(of_rank(Rank::Aside), Piece::leave_out);
    others.give_way(|piece| piece.rank == Rank::Message && !piece.is_instruction(), Piece::leave_out);
    others.condense(Rank::Log, 0);
    others.condense(Rank::Work, 0);
    others.give_way(|piece| !piece.is_instruction(), Piece::leave_out);
    others.give_way(of_rank(Rank::Message), Piece::leave_out);
    others.give_way(of_rank(Rank::Rule), Piece::leave_out);
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: usize = 500;

    fn fitted<const N: usize>(usable: usize, pieces: [(Rank, usize); N]) -> [Piece; N] {
        let mut pieces = pieces.map(|(rank, tokens)| Piece::new(rank, tokens, 20));
        fit(&mut pieces, FRAME, usable);
        pieces
    }

    #[test]
    fn an_oversized_note_loses_its_middle_before_a_policy_goes() {
        let [policy, note] = fitted(15_000, [(Rank::Message, 200), (Rank::Essential, 12_000)]);
        assert!(policy.is_kept && policy.cut.is_none());
        assert!(note.cut.is_some());
    }

    #[test]
    fn an_instruction_with_an_image_outlives_a_large_request() {
        let mut pieces =
            [Piece { images: 1, ..Piece::new(Rank::Message, 20, 20) }, Piece::new(Rank::Essential, 9000, 20)];
        fit(&mut pieces, FRAME, 15_000);
        assert!(pieces[0].is_kept);
    }

    #[test]
    fn pastes_leave_the_newest_work_a_third_of_the_bound() {
        let [paste, work] = fitted(100_000, [(Rank::Message, 90_000), (Rank::Work, 20_000)]);
        assert!(paste.cut.is_some());
        assert_eq!(work.tokens, (40_000 - FRAME) / 3);
    }

    #[test]
    fn older_work_gives_way_to_a_short_older_note_but_not_to_a_long_one() {
        let [long, short, work] =
            fitted(20_000, [(Rank::OlderNote, 2000), (Rank::OlderNote, 100), (Rank::Work, 12_000)]);
        assert!(!long.is_kept);
        assert!(short.is_kept);
        assert!(work.tokens > 7000);
    }

    #[test]
    fn a_rule_outlives_later_messages_that_state_none() {
        let mut pieces = [(Rank::Message, 30); 100];
        pieces[0].0 = Rank::Rule;
        let pieces = fitted(5000, pieces);
        assert!(pieces[0].is_kept);
        assert!(!pieces[1].is_kept);
        assert!(pieces[99].is_kept);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn any_pieces_fit_and_instructions_go_last(
            usable in 5000..400_000usize,
            sizes in proptest::collection::vec((0..17u32, 0..400usize, 0..12usize), 6..300),
        ) {
            use Rank::*;
            let rank = |index| match index {
                0..3 => Essential,
                3 => Work,
                4 => Log,
                5 => Reply,
                _ => [Message, Message, Rule, Aside, OlderNote, Index, SmallTalk][index % 7],
            };
            let mut pieces: Vec<_> = sizes.iter().enumerate().map(|(index, &(scale, tokens, images))| Piece {
                images: images.saturating_sub(9),
                ..Piece::new(rank(index), (tokens << scale) / 100, 20)
            }).collect();
            fit(&mut pieces, FRAME, usable);

            let total = FRAME + pieces.iter().map(Piece::cost).sum::<usize>();
            let essential: usize = pieces[..3].iter().map(Piece::cost).sum();
            assert!(total <= usable * 7 / 10);
            assert!(total - essential <= bound(usable));
            assert!(pieces[..3].iter().all(|piece| piece.is_kept));
            if pieces.iter().any(|piece| piece.is_instruction() && !piece.is_kept) {
                assert!(pieces[3..].iter().all(|piece| piece.is_instruction() || !piece.is_kept));
            }
            assert!(pieces.iter().all(|piece| !piece.is_instruction() || piece.cut.is_none()));
        }
    }
}
