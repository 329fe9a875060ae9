//! Makes room in the window by replacing results with their two ends. History keeps them whole.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use crate::ids::Tool;
use crate::pi::{Host, Role};
use crate::session::{Item, ItemState};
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
pub fn saving(item: &Item) -> usize {
    item.tokens.saturating_sub(EXCERPT_TOKENS)
}

impl Engine {
    /// The results that an excerpt would shorten, from the window's item at `first` on, newest first.
    pub(super) fn excerptable_results(&self, first: usize) -> impl Iterator<Item = &Item> {
        let large = self.session.window.items[first..].values().rev().filter(|item| saving(item) > 0);
        large.filter(|item| {
            item.call.is_some() && item.state == ItemState::Whole && !item.tool().is_some_and(Tool::reads_whole)
        })
    }

    pub(super) fn shorten_batch(&self, host: &dyn Host, tokens: usize) -> Result<Vec<ContextEdit>> {
        let mut results: Vec<_> = self.excerptable_results(self.session.window.last_response).collect();
        results.sort_by_key(|item| std::cmp::Reverse(item.tokens));
        self.shorten(host, results, tokens)
    }

    pub(super) fn shorten_window(&self, host: &dyn Host, tokens: usize) -> Result<Vec<ContextEdit>> {
        self.shorten(host, self.excerptable_results(0).collect(), tokens)
    }

    /// Excerpts `results` in order until `wanted` of the provider's tokens are freed.
    fn shorten(&self, host: &dyn Host, results: Vec<&Item>, wanted: usize) -> Result<Vec<ContextEdit>> {
        let mut edits = Vec::new();
        let mut freed = 0;
        for item in results {
            if freed >= wanted {
                break;
            }
            let source = self.session.branch.cite(item.position);
            let content = self.ends_of(host, item, &source)? + &prompts::shortened(&self.tools, &source);
            edits.push(self.edit(item, Some(Replacement { content })));
            freed += self.session.budget.usage.to_counted(saving(item), &self.limits);
        }
        Ok(edits)
    }

    /// The two ends of a result. Beside a filter there are none: it would see only them, and may not know half a secret.
    fn ends_of(&self, host: &dyn Host, item: &Item, source: &str) -> Result<String> {
        if self.has_filters {
            return Ok(String::new());
        }
        let message = self.session.entry(host, item.position)?.body.into_message().unwrap_or_default();
        Ok(text::at_most(&message.content.text(), KEPT_TOKENS, source))
    }

    pub(super) fn omit_last_turn(&self) -> Vec<ContextEdit> {
        let items = &self.session.window.items;
        let response = items.values().rposition(|item| item.role == Role::Assistant).unwrap_or(items.len());
        let turn = items[response..].values().filter(|item| matches!(item.role, Role::Assistant | Role::ToolResult));
        turn.map(|item| self.edit(item, None)).collect()
    }

    fn edit(&self, item: &Item, replacement: Option<Replacement>) -> ContextEdit {
        ContextEdit { target_id: self.session.branch.id(item.position).to_owned(), replacement }
    }
}
