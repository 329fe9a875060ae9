//! Makes room in the window by replacing results with their two ends, or by leaving a turn out.
//! History keeps them whole.

use anyhow::Result;
use serde::Serialize;

use crate::budget::Limits;
use crate::ids::{ActiveTools, Tool};
use crate::pi::{Host, Role};
use crate::session::{Item, ItemState, Session};
use crate::stored::{self, Trim};
use crate::{prompts, text};

const KEPT_TOKENS: usize = 100;
/// An excerpt with the lines that say how to read the rest.
const EXCERPT_TOKENS: usize = KEPT_TOKENS + 80;

/// Pi's context edit.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ContextEdit {
    target_id: String,
    /// With none, the entry is left out of requests.
    replacement: Option<Replacement>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Replacement {
    content: String,
}

/// What an excerpt of this item would free.
fn saving(item: &Item) -> usize {
    item.tokens.saturating_sub(EXCERPT_TOKENS)
}

/// The results that an excerpt would shorten, from the window's item at `first` on, newest first.
fn excerptable(session: &Session, first: usize) -> impl Iterator<Item = &Item> {
    let large = session.window.items[first..].values().rev().filter(|item| saving(item) > 0);
    large.filter(|item| {
        item.call.is_some() && item.state == ItemState::Whole && !item.tool().is_some_and(Tool::reads_whole)
    })
}

/// The tokens that excerpts would free, from the window's item at `first` on.
pub fn spare_tokens(session: &Session, first: usize) -> usize {
    excerptable(session, first).map(saving).sum()
}

/// Makes the edits, and announces each in the session. The host stores them.
pub struct Trimmer<'a> {
    pub session: &'a mut Session,
    pub host: &'a dyn Host,
    pub tools: &'a ActiveTools,
    pub limits: &'a Limits,
    /// Another extension may change what the model is sent.
    pub has_filters: bool,
}

impl Trimmer<'_> {
    /// Excerpts the last batch's results, largest first, until so many of the provider's `tokens` are freed.
    pub fn shorten_batch(self, tokens: usize) -> Result<Vec<ContextEdit>> {
        let mut results: Vec<_> = excerptable(self.session, self.session.window.last_response).collect();
        results.sort_by_key(|item| std::cmp::Reverse(item.tokens));
        let edits = self.excerpts(results, tokens)?;
        self.announce(edits)
    }

    /// Excerpts the window's results, newest first, until so many of the provider's `tokens` are freed.
    pub fn shorten_window(self, tokens: usize) -> Result<Vec<ContextEdit>> {
        let edits = self.excerpts(excerptable(self.session, 0).collect(), tokens)?;
        self.announce(edits)
    }

    pub fn omit_last_turn(self) -> Result<Vec<ContextEdit>> {
        let items = &self.session.window.items;
        let response = items.values().rposition(|item| item.role == Role::Assistant).unwrap_or(items.len());
        let turn = items[response..].iter().filter(|(_, item)| matches!(item.role, Role::Assistant | Role::ToolResult));
        let edits = turn.map(|(id, _)| ContextEdit { target_id: id.to_string(), replacement: None }).collect();
        self.announce(edits)
    }

    fn excerpts(&self, results: Vec<&Item>, wanted: usize) -> Result<Vec<ContextEdit>> {
        let Session { branch, budget, .. } = &*self.session;
        let mut edits = Vec::new();
        let mut freed = 0;
        for item in results {
            if freed >= wanted {
                break;
            }
            let source = branch.cite(item.position);
            let content = self.ends_of(item, &source)? + &prompts::shortened(self.tools, &source);
            edits.push(ContextEdit {
                target_id: branch.id(item.position).into(),
                replacement: Some(Replacement { content }),
            });
            freed += budget.usage.to_counted(saving(item), self.limits);
        }
        Ok(edits)
    }

    /// The two ends of a result. Beside a filter there are none: it would see only them, and may not know half a secret.
    fn ends_of(&self, item: &Item, source: &str) -> Result<String> {
        if self.has_filters {
            return Ok(String::new());
        }
        let message = self.session.message(self.host, item.position)?.unwrap_or_default();
        Ok(text::at_most(&message.content.text(), KEPT_TOKENS, source))
    }

    fn announce(self, edits: Vec<ContextEdit>) -> Result<Vec<ContextEdit>> {
        for ContextEdit { target_id, replacement } in &edits {
            let excerpt = replacement.as_ref().map(|replacement| replacement.content.as_str());
            self.session.append(self.host, stored::TRIM, Trim::new(target_id, excerpt))?;
        }
        Ok(edits)
    }
}
