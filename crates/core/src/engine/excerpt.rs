//! Makes room in the window by replacing results with their two ends. History keeps them whole.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use crate::session::{BlockKind, Host, Item, State};
use crate::text;
use crate::tools::Tool;

const KEPT_TOKENS: usize = 100;
/// An excerpt with the lines that say how to read the rest.
const EXCERPT_TOKENS: usize = KEPT_TOKENS + 80;

/// Pi's context edit. With no replacement, the entry is left out of requests.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    target_id: String,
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
    /// The results that may be excerpted among the window's items in `range`, newest first.
    pub(super) fn results(&self, range: impl std::ops::RangeBounds<usize>) -> Vec<&Item> {
        let items = self.session.window.items.get_range(range).into_iter().flat_map(|items| items.values().rev());
        items
            .filter(|item| {
                item.call.is_some() && item.state == State::Whole && !item.tool().is_some_and(Tool::reads_whole)
            })
            .collect()
    }

    /// Excerpts `results` in order until `tokens` are freed, and returns how many are still missing.
    pub(super) fn excerpt(
        &self,
        host: &dyn Host,
        results: &[&Item],
        mut tokens: usize,
        edits: &mut Vec<Edit>,
    ) -> Result<usize> {
        for item in results.iter().filter(|item| saving(item) > 0) {
            if tokens == 0 {
                break;
            }
            edits.push(self.rewrite(host, item)?);
            tokens = tokens.saturating_sub(saving(item));
        }
        Ok(tokens)
    }

    /// A large result as its excerpt, a small one as it is.
    pub(super) fn rewrite(&self, host: &dyn Host, item: &Item) -> Result<Edit> {
        let message = self.session.entry(host, item.position)?.body.into_message().unwrap_or_default();
        let (mut content, source) = (message.content.joined(BlockKind::Text), self.session.branch.cite(item.position));
        if saving(item) > 0 {
            if text::tokens(&content) > KEPT_TOKENS {
                content = text::abridge(&content, KEPT_TOKENS, &source);
            }
            content += &format!(
                "\n[Shortened to fit the window. Do not run it again: {} has it whole as {source}.]",
                self.kit.read()
            );
        }
        Ok(Edit { replacement: Some(Replacement { content }), ..self.omit(item) })
    }

    pub(super) fn omit(&self, item: &Item) -> Edit {
        Edit { target_id: self.session.branch.id(item.position).to_owned(), replacement: None }
    }
}
