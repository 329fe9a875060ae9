//! The read-only record of a branch: canonical text, literal search and ranked search.

mod archive;
mod index;
mod rank;
mod record;
mod row;
mod terms;

use std::ops::Range;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

pub use archive::{Archive, SharedArchive, Wait};
pub use rank::rank;
pub use record::{Record, Speaker, ToolFilter};
pub use row::{Row, excerpt};

use crate::text;

const MAX_QUERY_CHARS: usize = 2000;

/// A query that is matched as typed.
pub struct Literal(Regex);

impl Literal {
    pub fn new(query: &str, ignore_case: bool) -> Result<Self> {
        ensure!(!query.is_empty(), "The query is empty. Give the text to look for.");
        ensure!(
            text::head(query, MAX_QUERY_CHARS).len() == query.len(),
            "A query has at most {MAX_QUERY_CHARS} characters. Search for one distinctive phrase of it."
        );
        Ok(Self(RegexBuilder::new(&regex::escape(query)).case_insensitive(ignore_case).build()?))
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.find_iter(text).map(|found| found.range())
    }

    pub fn matches<'a>(
        &'a self,
        record: &'a Record,
        filter: &'a ToolFilter,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        let shift = |by: usize| move |found: Range<usize>| found.start + by..found.end + by;
        record.spans(filter).flat_map(move |span| self.find(&record.text[span.clone()]).map(shift(span.start)))
    }

    pub fn is_in(&self, record: &Record, filter: &ToolFilter) -> bool {
        self.0.is_match(&record.text) && self.matches(record, filter).next().is_some()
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

    /// The positions of the items in scope for which `wanted` holds, oldest first.
    pub fn select(&self, archive: &Archive, wanted: impl Fn(&Record) -> bool) -> Vec<usize> {
        let keep = |&position: &usize| wanted(archive.at(position).record) && self.admits(archive, position);
        self.positions.clone().filter(keep).collect()
    }
}
