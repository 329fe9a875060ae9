//! A query that is matched as typed.

use std::ops::Range;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

use super::record::{Record, ToolFilter};
use crate::text;

const MAX_QUERY_CHARS: usize = 2000;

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

    /// The matches within `span` of `text`, which do not overlap.
    pub fn within<'a>(&'a self, text: &'a str, span: Range<usize>) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.find_iter(&text[span.clone()]).map(move |found| span.start + found.start()..span.start + found.end())
    }

    /// The matches in the parts of a record that a search sees.
    pub fn matches<'a>(
        &'a self,
        record: &'a Record,
        text: &'a str,
        filter: &'a ToolFilter,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        record.spans(text, filter).flat_map(|span| self.within(text, span))
    }
}
