//! A query that is matched as typed.

use std::ops::Range;

use anyhow::{Result, ensure};
use memchr::memmem::Finder;
use regex::{Regex, RegexBuilder};

use super::record::{Record, ToolFilter};
use crate::text;

const MAX_QUERY_CHARS: usize = 2000;

pub struct Literal {
    exact: Finder<'static>,
    /// Takes the place of `exact` when case is ignored.
    any_case: Option<Regex>,
}

impl Literal {
    pub fn new(query: &str, ignore_case: bool) -> Result<Self> {
        ensure!(!query.is_empty(), "The query is empty. Give the text to look for.");
        ensure!(
            text::head(query, MAX_QUERY_CHARS).len() == query.len(),
            "A query has at most {MAX_QUERY_CHARS} characters. Search for one distinctive phrase of it."
        );
        let any_case = if ignore_case {
            Some(RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build()?)
        } else {
            None
        };
        Ok(Self { exact: Finder::new(query).into_owned(), any_case })
    }

    /// The matches within `span` of `text`, which do not overlap.
    fn within<'a>(&'a self, text: &'a str, mut span: Range<usize>) -> impl Iterator<Item = Range<usize>> + 'a {
        std::iter::from_fn(move || {
            let rest = &text[span.clone()];
            let (start, length) = match &self.any_case {
                Some(pattern) => pattern.find(rest).map(|found| (found.start(), found.len()))?,
                None => (self.exact.find(rest.as_bytes())?, self.exact.needle().len()),
            };
            span.start += start + length;
            Some(span.start - length..span.start)
        })
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.within(text, 0..text.len())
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

    pub fn is_in(&self, record: &Record, text: &str, filter: &ToolFilter) -> bool {
        self.find(text).next().is_some() && self.matches(record, text, filter).next().is_some()
    }
}
