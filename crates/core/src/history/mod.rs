//! The read-only record of a branch: canonical text, literal search and ranked search.

mod archive;
mod index;
mod job;
mod literal;
mod rank;
mod record;
mod row;
mod terms;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub use archive::{Archive, History};
pub(crate) use job::ready;
pub use job::{Job, Lendable, Pending};
pub use literal::Literal;
pub use rank::RankedHit;
pub use record::{Record, Speaker, ToolFilter};
pub use row::{Row, excerpt};

/// The most matches of a ranked search.
pub const MOST_RELATED: usize = 10;
/// More are ranked than wanted, since versions of one note count once.
const RANKED_PER_MATCH: usize = 2;

/// Which items a list or a search covers.
#[derive(Default)]
pub struct Scope<'a> {
    pub positions: Range<usize>,
    pub speaker: Option<Speaker>,
    pub tools: ToolFilter<'a>,
}

impl Scope<'_> {
    fn lists(&self, history: &History, position: usize) -> bool {
        let record = &history.entries()[position].record;
        self.positions.contains(&position)
            && self.speaker.is_none_or(|speaker| speaker == record.speaker)
            && record.is_shown(&self.tools)
    }

    /// Whether a search may find the item. One with no filter on roles or tools also finds what notes said before.
    fn admits(&self, history: &History, position: usize) -> bool {
        let is_plain = self.speaker.is_none() && !self.tools.is_set() && self.positions.contains(&position);
        self.lists(history, position) || (is_plain && history.earlier_version_of(position).is_some())
    }

    /// The positions of the items in scope, oldest first.
    pub fn list(&self, history: &History) -> Vec<usize> {
        self.positions.clone().filter(|&position| self.lists(history, position)).collect()
    }

    /// The positions of the items that hold `literal`. Of a note's earlier versions, only the last that does is among them.
    pub fn search(&self, history: &History, literal: &Literal, newest_first: bool) -> Vec<usize> {
        let holds = |&position: &usize| {
            let entry = &history.entries()[position];
            literal.is_in(&entry.record, &entry.text, &self.tools) && self.admits(history, position)
        };
        let mut positions: Vec<_> = self.positions.clone().filter(holds).collect();
        positions.reverse();
        positions.retain(first_version_only(history, |&position| position));
        if !newest_first {
            positions.reverse();
        }
        positions
    }

    /// The best `limit` matches for the words of `query`, in a history that has been indexed.
    pub fn related(&self, history: &History, query: &str, limit: usize) -> Vec<RankedHit> {
        let mut hits = rank::rank(history, query, limit * RANKED_PER_MATCH, |position| self.admits(history, position));
        hits.retain(first_version_only(history, |hit: &RankedHit| hit.position));
        hits.truncate(limit);
        hits
    }
}

/// A test that passes every item, but of each note's earlier versions only the first that it is given.
fn first_version_only<T>(history: &History, position: impl Fn(&T) -> usize) -> impl FnMut(&T) -> bool {
    let mut notes = FxHashSet::default();
    move |found| history.earlier_version_of(position(found)).is_none_or(|path| notes.insert(path))
}
