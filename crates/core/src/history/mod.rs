//! The read-only record of a branch: canonical text, literal search and ranked search.

mod archive;
mod grams;
mod index;
mod parallel;
mod rank;
mod record;
mod row;
mod terms;
mod texts;

use std::ops::Range;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

pub use archive::{Archive, SharedArchive, Wait};
pub use rank::rank;
pub use record::{Record, Speaker, ToolFilter};
pub use row::{Row, excerpt};

use crate::text;
use grams::Grams;

const MAX_QUERY_CHARS: usize = 2000;

/// A query that is matched as typed.
#[derive(Clone)]
pub struct Literal {
    pattern: Regex,
    grams: Grams,
}

impl Literal {
    pub fn new(query: &str, ignore_case: bool) -> Result<Self> {
        ensure!(!query.is_empty(), "The query is empty. Give the text to look for.");
        ensure!(
            text::head(query, MAX_QUERY_CHARS).len() == query.len(),
            "A query has at most {MAX_QUERY_CHARS} characters. Search for one distinctive phrase of it."
        );
        let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(ignore_case).build()?;
        Ok(Self { pattern, grams: Grams::new(query, ignore_case) })
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pattern.find_iter(text).map(|found| found.range())
    }

    pub fn matches<'a>(
        &'a self,
        record: &'a Record,
        text: &'a str,
        filter: &'a ToolFilter,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        let shift = |by: usize| move |found: Range<usize>| found.start + by..found.end + by;
        record.spans(text, filter).flat_map(move |span| self.find(&text[span.clone()]).map(shift(span.start)))
    }

    fn is_in(&self, record: &Record, text: &str, filter: &ToolFilter) -> bool {
        record.spans(text, filter).any(|span| self.pattern.is_match(&text[span]))
    }
}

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
            let holds = |&at: &usize| literal.is_in(archive.at(at).record, reader.text(slot(at)), &self.tools);
            positions.iter().copied().filter(holds).collect::<Vec<_>>()
        };
        parallel::map_runs(&candidates, |&at| slot(at).len(), search).concat()
    }
}
