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
pub use rank::{RankedHit, rank};
pub use record::{Record, Speaker, ToolFilter};
pub use row::{Row, excerpt};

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
    pub fn admits(&self, archive: &Archive, position: usize) -> bool {
        let is_plain = self.speaker.is_none() && !self.tools.is_set() && self.positions.contains(&position);
        self.lists(archive, position) || (is_plain && archive.earlier_version_of(position).is_some())
    }

    /// The positions of the items in scope, oldest first.
    pub fn list(&self, archive: &Archive) -> Vec<usize> {
        self.positions.clone().filter(|&position| self.lists(archive, position)).collect()
    }

    /// The positions of those that hold `literal`. Of a note's earlier versions, only the last that does is among them.
    pub fn search(&self, archive: &Archive, literal: &Literal) -> Vec<usize> {
        let may_hold = archive.texts.candidates(&literal.grams);
        let places = self.positions.clone().map(|position| (position, archive.at(position)));
        let candidates = places.filter(|(position, place)| may_hold(place.slot) && self.admits(archive, *position));
        let candidates: Vec<_> = candidates.map(|(position, place)| (position, place.record, place.slot)).collect();
        let found = parallel::map_runs(
            &candidates,
            |(_, _, slot)| slot.len(),
            |run| {
                // Threads that share a regex contend for its scratch space.
                let (literal, mut reader) = (literal.clone(), archive.texts.reader());
                let holding =
                    run.iter().filter(|(_, record, slot)| literal.is_in(record, reader.text(slot), &self.tools));
                holding.map(|&(position, ..)| position).collect::<Vec<_>>()
            },
        );
        let mut newest_first: Vec<_> = found.into_iter().flatten().rev().collect();
        newest_first.retain(first_version_only(archive, |&position| position));
        newest_first.reverse();
        newest_first
    }
}

/// A test that passes every item, but of each note's earlier versions only the first that it is given.
pub fn first_version_only<T>(archive: &Archive, position: impl Fn(&T) -> usize) -> impl FnMut(&T) -> bool {
    let mut notes = FxHashSet::default();
    move |found| archive.earlier_version_of(position(found)).is_none_or(|path| notes.insert(path))
}
