//! What changes in the request's copy of the window. The same branch always gives the same changes,
//! so each request extends the one before it.

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ids::Agent;
use crate::pi::Role;
use crate::session::{ItemState, Session};
use crate::{json, opening, prompts};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct RequestShape {
    #[cfg_attr(test, ts(type = "Array<[string, number | null, string | null]>"))]
    messages: Vec<Key>,
    opening: Option<String>,
}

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

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct OpeningMessage {
    blocks: Vec<String>,
    images_of: Option<String>,
    end: String,
}

pub fn plan(session: &Session, agent: &Agent, full: bool, shape: &RequestShape) -> RequestPlan {
    let window = &session.window;
    let key = |role: Role, timestamp: Option<f64>| (role, timestamp.map(f64::to_bits));
    let mut unmatched = FxHashMap::<_, Vec<_>>::default();
    for (id, item) in
        window.items.iter().filter(|(_, item)| item.state != ItemState::Dropped || item.role == Role::Custom)
    {
        unmatched.entry(key(item.role, item.timestamp)).or_default().push((id, item));
    }
    let change = |Key(role, timestamp, call): &Key| {
        // Messages of one millisecond come in order. Another extension may have rewritten the call ids.
        let alike = unmatched.get_mut(&key(*role, *timestamp)).filter(|alike| !alike.is_empty())?;
        let same = alike.iter().position(|(_, item)| item.call.as_ref().map(|call| &call.id) == call.as_ref());
        let (id, item) = alike.remove(same.unwrap_or(0));
        if item.state == ItemState::Dropped {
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
            (full && item.recoverable).then(|| Change::Mark { marker: opening::marker(id) })
        }
    };
    let opening = window.opening.as_ref().map(|opening| OpeningPlan {
        messages: (shape.opening != Some(opening.key())).then(|| {
            opening
                .parts
                .iter()
                .map(|part| OpeningMessage {
                    blocks: vec![part.label.clone(), part.body.clone()],
                    images_of: part.images_of.as_ref().map(|id| id.to_string()),
                    end: part.end.clone(),
                })
                .collect()
        }),
        key: opening.key(),
        entry: opening.entry.to_string(),
        timestamp: opening.timestamp,
    });
    let identity = (full && opening.is_none()).then(|| prompts::identity(session.branch.window(), agent));
    RequestPlan { changes: shape.messages.iter().map(change).collect(), opening, identity }
}
