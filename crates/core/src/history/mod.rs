//! The read-only record of a branch: canonical text, literal search and ranked search.

mod archive;
mod grams;
mod index;
mod literal;
mod parallel;
mod rank;
mod record;
mod row;
mod terms;
mod texts;

use std::ops::Range;

pub use archive::{Archive, SharedArchive, Wait};
pub use literal::Literal;
pub use rank::rank;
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
    pub fn admits(&self, archive: &Archive, position: usize) -> bool {
        let record = archive.at(position).record;
        self.positions.contains(&position)
            && self.speaker.is_none_or(|speaker| speaker == record.speaker)
            && record.is_shown(&self.tools)
    }

    /// The positions of the items in scope, oldest first.
    pub fn list(&self, archive: &Archive) -> Vec<usize> {
        self.positions.clone().filter(|&position| self.admits(archive, position)).collect()
    }

    /// The positions of those that hold `literal`.
    pub fn search(&self, archive: &Archive, literal: &Literal) -> Vec<usize> {
        let (may_hold, slot) = (archive.texts.candidates(&literal.grams), |position| archive.at(position).slot);
        let candidates: Vec<_> =
            self.positions.clone().filter(|&at| may_hold(slot(at)) && self.admits(archive, at)).collect();
        let search = |positions: &[usize]| {
            // Threads that share a regex contend for its scratch space.
            let (literal, mut reader) = (literal.clone(), archive.texts.reader());
            let holds = |&at: &usize| {
                literal.matches(archive.at(at).record, reader.text(slot(at)), &self.tools).next().is_some()
            };
            positions.iter().copied().filter(holds).collect::<Vec<_>>()
        };
        parallel::map_runs(&candidates, |&at| slot(at).len(), search).concat()
    }
}
