//! The read-only record of a branch: canonical text, literal search and ranked search.

mod archive;
mod bookmark;
mod grams;
mod index;
mod job;
mod literal;
mod parallel;
mod rank;
mod record;
mod revisions;
mod row;
mod terms;
mod texts;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub use archive::{Archive, SharedArchive};
pub(crate) use job::ready;
pub use job::{Job, Pending};
pub use literal::Literal;
pub use rank::RankedHit;
pub use record::{Record, Speaker, ToolFilter};
pub use row::{Row, excerpt};

/// The most matches of a ranked search.
pub const MOST_RELATED: usize = 10;
/// More are ranked than wanted, since versions of one note count once.
const RANKED_PER_MATCH: usize = 2;
/// How much text a literal search reads before it first asks whether it has found enough. Each later step is twice as large.
const FIRST_STEP_BYTES: usize = 1 << 20;

/// What a literal search found.
pub struct Found {
    pub positions: Vec<usize>,
    /// False if it stopped before the end.
    pub is_all: bool,
}

/// Which items a list or a search covers.
#[derive(Default)]
pub struct Scope<'a> {
    pub positions: Range<usize>,
    pub speaker: Option<Speaker>,
    pub tools: ToolFilter<'a>,
}

impl Scope<'_> {
    fn lists(&self, archive: &Archive, position: usize) -> bool {
        let record = archive.at(position).record;
        self.positions.contains(&position)
            && self.speaker.is_none_or(|speaker| speaker == record.speaker)
            && record.is_shown(&self.tools)
    }

    /// Whether a search may find the item. One with no filter on roles or tools also finds what notes said before.
    fn admits(&self, archive: &Archive, position: usize) -> bool {
        let is_plain = self.speaker.is_none() && !self.tools.is_set() && self.positions.contains(&position);
        self.lists(archive, position) || (is_plain && archive.earlier_version_of(position).is_some())
    }

    /// The positions of the items in scope, oldest first.
    pub fn list(&self, archive: &Archive) -> Vec<usize> {
        self.positions.clone().filter(|&position| self.lists(archive, position)).collect()
    }

    /// The items that hold `literal`. Of a note's earlier versions, only the last that does is among them.
    /// A long history is read only until more than `wanted` have been found.
    pub fn search(&self, archive: &Archive, literal: &Literal, newest_first: bool, wanted: usize) -> Found {
        let may_hold = archive.texts.candidates(&literal.grams);
        let mut candidates: Vec<_> = self
            .positions
            .clone()
            .rev()
            .filter(|&position| may_hold(archive.at(position).slot) && self.admits(archive, position))
            .collect();
        let is_version = |position: usize| archive.at(position).record.is_note;
        let versions: Vec<_> = candidates.iter().copied().filter(|&position| is_version(position)).collect();
        let mut versions = self.holding(archive, literal, &versions);
        versions.retain(first_version_only(archive, |&position| position));
        candidates.retain(|&position| !is_version(position) || versions.contains(&position));
        if !newest_first {
            candidates.reverse();
        }

        let mut positions = Vec::new();
        let mut unread = &candidates[..];
        let mut step_bytes = FIRST_STEP_BYTES;
        while !unread.is_empty() && positions.len() <= wanted {
            let step;
            (step, unread) = split_after_bytes(archive, unread, step_bytes);
            positions.extend(self.holding(archive, literal, step));
            step_bytes = step_bytes.saturating_mul(2);
        }
        Found { positions, is_all: unread.is_empty() }
    }

    /// Those of `positions` whose items hold `literal`, in their order.
    fn holding(&self, archive: &Archive, literal: &Literal, positions: &[usize]) -> Vec<usize> {
        let found = parallel::map_runs(
            positions,
            |&position| archive.at(position).slot.len(),
            |run| {
                // Threads that share a regex contend for its scratch space.
                let (literal, mut reader) = (literal.clone(), archive.texts.reader());
                let holds = |position: &usize| {
                    let place = archive.at(*position);
                    literal.is_in(place.record, reader.text(place.slot), &self.tools)
                };
                run.iter().copied().filter(holds).collect::<Vec<_>>()
            },
        );
        found.concat()
    }

    /// The best `limit` matches for the words of `query`, in an archive whose index is up to date.
    pub fn related(&self, archive: &Archive, query: &str, limit: usize) -> Vec<RankedHit> {
        let mut hits = rank::rank(archive, query, limit * RANKED_PER_MATCH, |position| self.admits(archive, position));
        hits.retain(first_version_only(archive, |hit: &RankedHit| hit.position));
        hits.truncate(limit);
        hits
    }
}

/// Divides `positions` after the item with which their texts reach `bytes`.
fn split_after_bytes<'a>(archive: &Archive, positions: &'a [usize], bytes: usize) -> (&'a [usize], &'a [usize]) {
    let mut total = 0;
    for (index, &position) in positions.iter().enumerate() {
        total += archive.at(position).slot.len();
        if total >= bytes {
            return positions.split_at(index + 1);
        }
    }
    (positions, &[])
}

/// A test that passes every item, but of each note's earlier versions only the first that it is given.
fn first_version_only<T>(archive: &Archive, position: impl Fn(&T) -> usize) -> impl FnMut(&T) -> bool {
    let mut notes = FxHashSet::default();
    move |found| archive.earlier_version_of(position(found)).is_none_or(|path| notes.insert(path))
}
