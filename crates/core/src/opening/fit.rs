//! Decides what an opening keeps, from sizes and positions alone.
//!
//! Detail gives way before any message does. The messages that must still go are one unbroken run, which begins after
//! the start of the conversation.

use crate::pi::IMAGE_TOKENS;
use crate::text::largest;

/// The opening's share of the usable window, the most that it takes, and the share that it may be stretched to.
const BOUND_PERCENT: usize = 40;
const MAX_TOKENS: usize = 60_000;
const STRETCH_PERCENT: usize = 70;
/// The share of the bound that detail may fill beside the pieces that stretch it.
const RESERVE_PERCENT: usize = 75;
/// The share of the bound that the work keeps against the middles of long messages, and against whole messages.
const WORK_DIVISOR: usize = 3;
const NEWEST_WORK_DIVISOR: usize = 8;
/// The share of the bound that the work log keeps against messages.
const LOG_DIVISOR: usize = 20;
/// What the pieces may take however little room there is, so that a short goal and a short note always come along.
const LEAST_TOKENS: usize = 600;

/// The line that marks a cut, or images that were left out.
const CUT_TOKENS: usize = 26;
/// The first message that is longer than this ends the start of the conversation.
const SENTENCE_TOKENS: usize = 40;
/// A text up to this size is kept whole or not at all.
const SHORT_TOKENS: usize = 300;
/// The least that is kept of a long text's two ends.
const ENDS_TOKENS: usize = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// It is never cut.
    Pin,
    /// A message of the user's that the model has not acted on.
    Prompt,
    /// Any other that the user has said since the last answer.
    Recent,
    #[default]
    Old,
    /// The task that an extension gave, or a reply that the model may have to give again.
    Task,
    /// Any other message of an extension's, a summary, or the parent's message in a forked agent.
    Aside,
    NewestNote,
    OlderNote,
    Index,
    Log,
    Work,
}

/// Something that competes for the opening's room.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece {
    pub kind: Kind,
    /// The size of its whole text, and of what is kept of it.
    pub tokens: usize,
    pub kept_tokens: usize,
    /// What its label and its end take, in full and at their briefest.
    pub label_tokens: usize,
    pub brief_label_tokens: usize,
    pub is_brief: bool,
    /// How many of its images come along, and whether it has others.
    pub images: usize,
    pub has_images_left_out: bool,
    pub is_left_out: bool,
    /// How much of its text has first call on the room, if it is in the start of the conversation or is its newest message.
    first_call: Option<usize>,
}

pub fn bound(usable: usize) -> usize {
    (usable * BOUND_PERCENT / 100).min(MAX_TOKENS)
}

impl Piece {
    pub fn new(kind: Kind, tokens: usize, label_tokens: usize) -> Self {
        Self { kind, tokens, kept_tokens: tokens, label_tokens, brief_label_tokens: label_tokens, ..Self::default() }
    }

    pub fn is_cut(&self) -> bool {
        self.kept_tokens < self.tokens
    }

    /// Whether it is in the run of the user's messages from which the gap is taken.
    pub fn is_spoken(&self) -> bool {
        matches!(self.kind, Kind::Prompt | Kind::Recent | Kind::Old)
    }

    pub fn cost(&self) -> usize {
        if self.is_left_out {
            return 0;
        }
        let label = if self.is_brief { self.brief_label_tokens } else { self.label_tokens };
        let marks = usize::from(self.is_cut()) + usize::from(self.has_images_left_out);
        label + self.kept_tokens + marks * CUT_TOKENS + self.images * IMAGE_TOKENS
    }

    fn stretches_bound(&self) -> bool {
        matches!(self.kind, Kind::Pin | Kind::Prompt | Kind::Recent | Kind::Task | Kind::NewestNote)
    }

    /// Keeps `tokens` of its text, unless that is short or the cut would save nothing.
    fn cut_to(&mut self, tokens: usize) {
        if self.tokens > SHORT_TOKENS.max(tokens + CUT_TOKENS) {
            self.kept_tokens = self.kept_tokens.min(tokens);
        }
    }

    fn drop_images(&mut self) {
        self.has_images_left_out |= self.images > 0;
        self.images = 0;
    }

    fn shorten_label(&mut self) {
        self.is_brief = self.tokens <= SHORT_TOKENS && self.brief_label_tokens < self.label_tokens;
    }

    fn leave_out(&mut self) {
        self.is_left_out = true;
    }
}

/// Pieces that must fit a limit together. They are oldest first within each kind.
struct Fitting<'a> {
    pieces: Vec<&'a mut Piece>,
    limit: usize,
}

impl Fitting<'_> {
    fn cost_of(&self, chosen: impl Fn(&Piece) -> bool) -> usize {
        self.pieces.iter().filter(|piece| chosen(piece)).map(|piece| piece.cost()).sum()
    }

    fn excess(&self) -> usize {
        self.cost_of(|_| true).saturating_sub(self.limit)
    }

    /// Changes the chosen pieces one by one, until all fit.
    fn give_way(&mut self, chosen: impl Fn(&Piece) -> bool, change: impl Fn(&mut Piece)) {
        let mut total = self.cost_of(|_| true);
        for piece in self.pieces.iter_mut().filter(|piece| chosen(piece)) {
            if total <= self.limit {
                return;
            }
            total -= piece.cost();
            change(piece);
            total += piece.cost();
        }
    }

    /// Cuts the longest of the chosen pieces down to one size, so as to save `tokens`. None falls below its `floor`.
    fn level(&mut self, tokens: usize, chosen: impl Fn(&Piece) -> bool, floor: impl Fn(&Piece) -> usize) {
        let mut long: Vec<_> =
            self.pieces.iter_mut().filter(|piece| chosen(piece) && piece.tokens > SHORT_TOKENS).collect();
        let cut = |mut piece: Piece, size: usize| {
            piece.cut_to(size.max(floor(&piece)));
            piece
        };
        let saving = |size| long.iter().map(|piece| piece.cost() - cut(***piece, size).cost()).sum::<usize>();
        let longest = long.iter().map(|piece| piece.tokens).max().unwrap_or_default();
        let size = largest(longest, |size| saving(size) >= tokens);
        for piece in &mut long {
            ***piece = cut(***piece, size);
        }
    }

    /// Marks the newest message, and the start: the messages up to the first long one, as far as `allowance` goes.
    fn mark_first_call(&mut self, mut allowance: usize) {
        if let Some(newest) = self.pieces.iter_mut().rfind(|piece| piece.is_spoken()) {
            newest.first_call = Some(SHORT_TOKENS);
        }
        for piece in self.pieces.iter_mut().filter(|piece| piece.is_spoken()) {
            let Some(for_text) = allowance.checked_sub(piece.brief_label_tokens + ENDS_TOKENS) else { return };
            piece.first_call = Some(for_text.max(ENDS_TOKENS));
            if piece.tokens > SENTENCE_TOKENS {
                return;
            }
            allowance -= piece.brief_label_tokens + piece.tokens;
        }
    }
}

/// The room that an opening is fitted into.
#[derive(Clone, Copy)]
pub struct OpeningRoom {
    pub usable: usize,
    /// What the opening takes without any piece.
    pub frame: usize,
    /// What would be usable without a hard trigger. A prompt may fill it.
    pub under_fence: usize,
    /// What a request can hold beside a prompt that waits behind the opening.
    pub beside_waiting: usize,
    /// All detail is to give way, however much room there is.
    pub is_small: bool,
}

/// Fits `pieces`, which have the messages in their order.
pub fn fit(pieces: Vec<&mut Piece>, OpeningRoom { usable, frame, under_fence, beside_waiting, is_small }: OpeningRoom) {
    use Kind::{Aside, Index, Log, Old, OlderNote, Pin, Prompt, Recent, Work};
    let of_kind = |kind| move |piece: &Piece| piece.kind == kind;
    let is_older = |piece: &Piece| matches!(piece.kind, Old | Aside);
    let is_work = |piece: &Piece| matches!(piece.kind, Log | Work);
    let is_cuttable = |piece: &Piece| !matches!(piece.kind, Pin | Prompt);
    let first_call_or = |least| move |piece: &Piece| piece.first_call.unwrap_or(least);
    let bound = bound(usable);
    let mut all = Fitting { pieces, limit: 0 };
    all.mark_first_call(bound / 2);
    if is_small {
        // The log stays: with no notes, nothing else says how far the work has come.
        all.give_way(|piece| matches!(piece.kind, OlderNote | Index | Work), Piece::leave_out);
        all.give_way(is_older, Piece::drop_images);
        all.give_way(of_kind(Old), Piece::shorten_label);
        all.give_way(is_older, |piece| piece.cut_to(SHORT_TOKENS));
        all.give_way(of_kind(Recent), |piece| piece.cut_to(bound / 2));
    }

    // A prompt is whole if it fits under the fence. One that does not is cut like any recent message.
    if frame + all.cost_of(of_kind(Prompt)) > under_fence {
        all.give_way(of_kind(Prompt), |piece| piece.kind = Recent);
    }
    let reserve = bound * RESERVE_PERCENT / 100;
    let stretch =
        (all.cost_of(of_kind(Prompt)) + reserve).clamp(usable * STRETCH_PERCENT / 100, under_fence.max(usable));
    let stretching = all.cost_of(Piece::stretches_bound);
    let limit_for = |rest: usize| {
        (stretching + rest).clamp(bound, stretch).min(beside_waiting).saturating_sub(frame).max(LEAST_TOKENS)
    };
    all.limit = limit_for(reserve);

    // An old paste that cannot be whole in any case costs nothing else its place.
    all.give_way(|piece| !piece.stretches_bound() && piece.tokens > bound, |piece| piece.cut_to(bound / 2));
    all.give_way(|piece| !piece.stretches_bound(), Piece::drop_images);
    all.give_way(of_kind(OlderNote), Piece::leave_out);
    all.give_way(of_kind(Index), Piece::leave_out);
    all.give_way(of_kind(Old), Piece::shorten_label);
    all.level(all.excess(), of_kind(Work), |_| bound / WORK_DIVISOR);
    all.level(all.excess(), of_kind(Log), |_| bound / LOG_DIVISOR);
    all.level(all.excess(), is_older, first_call_or(SHORT_TOKENS));

    // From here on the rest has the whole bound. What stretches it is oversized if it leaves the rest less.
    all.limit = limit_for(bound);
    all.level(all.excess(), of_kind(Work), |_| bound / NEWEST_WORK_DIVISOR);
    all.level(all.excess(), is_older, first_call_or(ENDS_TOKENS));
    if stretching + bound > stretch {
        all.give_way(is_cuttable, Piece::drop_images);
    }
    let oversize = (all.cost_of(Piece::stretches_bound) + bound).saturating_sub(stretch).min(all.excess());
    all.level(oversize, |piece| piece.stretches_bound() && is_cuttable(piece), first_call_or(SHORT_TOKENS));
    all.give_way(of_kind(Recent), Piece::shorten_label);
    all.give_way(of_kind(Aside), Piece::leave_out);
    // The last of the work goes if that saves every message.
    if all.excess() <= all.cost_of(is_work) {
        all.give_way(is_work, Piece::leave_out);
    }

    // Messages go now, in one run that begins just after the start of the conversation. The run reaches recent messages
    // only once everything else is as small as it can be. Last of all it takes the start itself, from its end backwards.
    all.give_way(|piece| piece.kind == Old && piece.first_call.is_none(), Piece::leave_out);
    all.give_way(is_work, Piece::leave_out);
    all.give_way(is_cuttable, Piece::drop_images);
    all.level(all.excess(), is_cuttable, |_| ENDS_TOKENS);
    all.give_way(|piece| piece.kind == Recent && piece.first_call.is_none(), Piece::leave_out);
    all.pieces.reverse();
    all.give_way(|piece| matches!(piece.kind, Old | Recent), Piece::leave_out);
}
