//! What changes in the request's copy of the window. The same branch always gives the same changes,
//! so each request extends the one before it.

use anyhow::Result;
use compact_str::CompactString;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::opening::OpeningMessage;
use crate::session::{Host, Role, State};
use crate::{json, prompts};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct RequestShape {
    /// Each message's role, timestamp and tool call id. Pi gives them no entry ids.
    #[cfg_attr(test, ts(type = "Array<[string, number | null, string | null]>"))]
    messages: Vec<Key>,
    /// The key of the opening that the host already has.
    opening: Option<String>,
    aborted: bool,
}

/// One damaged message must not cost the others their changes.
#[derive(Deserialize)]
struct Key(
    #[serde(deserialize_with = "json::or_default")] Role,
    #[serde(deserialize_with = "json::or_default")] Option<f64>,
    #[serde(deserialize_with = "json::or_default")] Option<CompactString>,
);

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RequestPlan {
    /// One for each message.
    changes: Vec<Option<Change>>,
    opening: Option<OpeningPlan>,
    /// Goes before the first message, in a window that has no opening.
    identity: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Change {
    Drop,
    /// Replace it with the opening's messages.
    Expand,
    /// Send it without the provider's signatures and count of tokens.
    Detach,
    #[serde(untagged)]
    Mark {
        marker: String,
    },
    #[serde(untagged)]
    Replace {
        text: &'static str,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct OpeningPlan {
    key: String,
    entry: String,
    timestamp: f64,
    /// Absent if the host has them.
    messages: Option<Vec<OpeningMessage>>,
}

impl Engine {
    pub(super) fn request(&mut self, host: &dyn Host, shape: RequestShape) -> Result<Option<RequestPlan>> {
        // An engine that stands aside may have inherited an opening, which must still be this agent's own.
        if !self.settings.enabled {
            return Ok(None);
        }
        // An aborted request is only the run ending, which a claim's owner hears of when it has.
        if !shape.aborted {
            self.confirm(None);
        }
        self.upkeep(host);
        let (window, full) = (&self.session.window, self.is_on() && self.kit.is_full());
        let key = |role: Role, timestamp: Option<f64>| (role, timestamp.map(f64::to_bits));
        let mut unmatched = FxHashMap::<_, Vec<_>>::default();
        for (id, item) in
            window.items.iter().filter(|(_, item)| item.state != State::Dropped || item.role == Role::Custom)
        {
            unmatched.entry(key(item.role, item.timestamp)).or_default().push((id, item));
        }
        let change = |Key(role, timestamp, call): &Key| {
            // Messages of one millisecond come in order. Another extension may have rewritten the call ids.
            let alike = unmatched.get_mut(&key(*role, *timestamp)).filter(|alike| !alike.is_empty())?;
            let same = alike.iter().position(|(_, item)| item.call.as_ref().map(|call| &call.id) == call.as_ref());
            let (id, item) = alike.remove(same.unwrap_or(0));
            if item.state == State::Dropped {
                // Two responses must not meet, which Gemini refuses.
                let mut later = window.items.get_index_of(id).into_iter().flat_map(|at| window.items[at..].values());
                let answered = later.find(|item| item.tokens > 0).is_some_and(|item| item.role == Role::Assistant);
                let change = if answered { Change::Replace { text: prompts::WITHDRAWN } } else { Change::Drop };
                (!item.recoverable).then_some(change)
            } else if item.role == Role::CompactionSummary && window.opening.is_some() {
                Some(Change::Expand)
            } else if item.outdated {
                Some(Change::Detach)
            } else {
                (full && item.recoverable).then(|| Change::Mark { marker: prompts::marker(id) })
            }
        };
        let opening = window.opening.as_ref().map(|opening| OpeningPlan {
            messages: (shape.opening != Some(opening.key())).then(|| opening.messages.clone()),
            key: opening.key(),
            entry: opening.entry.to_string(),
            timestamp: opening.timestamp,
        });
        let identity =
            (full && opening.is_none()).then(|| prompts::identity(self.session.branch.window(), self.team.me()));
        Ok(Some(RequestPlan { changes: shape.messages.iter().map(change).collect(), opening, identity }))
    }
}
