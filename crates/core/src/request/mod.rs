//! What changes in the request's copy of the window. The same branch always gives the same changes, so each request
//! extends the one before it.
//!
//! Nothing of ours makes two user turns meet, or a user turn follow a tool's result, which many chat templates refuse.
//! So the opening is one message, and control text joins the message before it unless that is a response.

mod opening;
mod summariser;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub use opening::{Filtered, OpeningBlock, OpeningSources, sources};
pub use summariser::{CompactionInput, compaction_input, withheld_from_branch_summary};

use crate::ids::{ActiveTools, Agent, EntryId};
use crate::pi::Role;
use crate::session::{Item, ItemState, MessageKind, Session};
use crate::{json, prompts};

/// How many of the user's messages are cited where the opening cannot be sent: the first, and the latest.
const MESSAGES_CITED: usize = 20;

/// A message's role, timestamp and tool call id. Pi gives the messages of a request no entry ids.
/// One damaged message must not cost the others their changes.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "[string, number | null, string | null]"))]
pub struct MessageKey(
    #[serde(deserialize_with = "json::or_default")] Role,
    #[serde(deserialize_with = "json::or_default")] Option<f64>,
    #[serde(deserialize_with = "json::or_default")] Option<CompactString>,
);

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RequestPlan {
    /// One for each message.
    changes: Vec<Change>,
    /// The tag that only control text may have. Anywhere else it is defused.
    control_tag: &'static str,
    /// The content of the window's opening.
    opening: Vec<OpeningBlock>,
}

/// What is known of other extensions' filters in one request.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Filtering {
    NoFilters,
    /// They were shown the sources of the opening with this key, and changed these.
    Seen {
        key: Option<String>,
        changed: Vec<Filtered>,
    },
    /// There may be some, and they have not been shown the opening.
    Unproven,
}

/// What is done to one message, in the order of the fields.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct Change {
    /// A response with this text goes before the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    bridge: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    treatment: Option<Treatment>,
    /// Takes the place of its content. A response keeps its calls, without their arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
    /// Its content goes to the end of the last message that is sent, after this separator.
    #[serde(skip_serializing_if = "Option::is_none")]
    joins: Option<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum Treatment {
    Drop,
    /// Send it without the provider's signatures.
    Detach,
    /// Send the opening in its place.
    Opening,
}

/// What the message that was last sent is, as far as the next one cares.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Nothing,
    Response,
    Result,
    User,
    /// A user turn that we made, which takes in the message after it.
    Ours,
}

struct Planner<'a> {
    session: &'a Session,
    marks_ids: bool,
    /// The line that the first message starts with, until it has been placed.
    identity: Option<String>,
    previous: Previous,
    /// The person has asked for a checkpoint, and the model has given no reply in text since.
    in_checkpoint: bool,
}

/// An engine that stands aside adds nothing new, but still sends its earlier messages in their shape.
pub fn plan(
    session: &Session,
    agent: &Agent,
    tools: &ActiveTools,
    keys: &[MessageKey],
    filtering: Filtering,
) -> RequestPlan {
    let window = &session.window;
    let is_on = tools.is_sufficient();
    let agent = if tools.is_full() { Some(agent) } else { None };
    let stated_size = if is_on && window.opening.is_none() { window.stated_size } else { None };
    let mut planner = Planner {
        session,
        marks_ids: is_on && tools.is_full(),
        identity: stated_size.map(|size| prompts::identity(session.branch.window(), agent, size)),
        previous: Previous::Nothing,
        in_checkpoint: false,
    };
    let matched = match_items(session, keys);
    // A filter may have taken out the checkpoint request, and then nothing would be left to answer.
    let is_unseen = |item: &Item| Some(item.position) > window.last_response_position();
    let asks_for_checkpoint =
        matched.iter().flatten().any(|(_, item)| item.kind == MessageKind::Control && is_unseen(item));
    let holds_prompt = is_on && asks_for_checkpoint && session.budget.prompt_waits();
    let change = |(&MessageKey(role, ..), matched): (&MessageKey, Option<(&EntryId, &Item)>)| match matched {
        Some((_, item)) if holds_prompt && item.is_prompt() && is_unseen(item) => {
            Change { treatment: Some(Treatment::Drop), ..Change::default() }
        }
        _ => planner.change(role, matched),
    };
    let changes = keys.iter().zip(matched).map(change).collect();
    let opening = match (&window.opening, filtering) {
        (None, _) => Vec::new(),
        (Some(opening), Filtering::NoFilters) => opening::content(opening, Vec::new()),
        (Some(opening), Filtering::Seen { key, changed }) if key == Some(opening.key()) => {
            opening::content(opening, changed)
        }
        (Some(_), _) => vec![OpeningBlock::Text { text: opening_without_parts(session, tools) }],
    };
    RequestPlan { changes, control_tag: prompts::CONTROL_TAG, opening }
}

/// What stands for an opening that the filters have not seen. It quotes nothing, and what our tools return does pass them.
fn opening_without_parts(session: &Session, tools: &ActiveTools) -> String {
    let branch = &session.branch;
    let messages = branch.user_messages.iter().map(|message| message.position);
    let said: BTreeSet<_> = messages.chain(branch.pins.iter().copied()).collect();
    let earlier = said.into_iter().filter(|&position| branch.window_at(position) != branch.window());
    let cited: Vec<_> = earlier.map(|position| branch.cite(position)).collect();
    let cited = match cited.len().checked_sub(MESSAGES_CITED) {
        Some(left_out @ 1..) => format!("{}, {left_out} more, {}", cited[0], cited[left_out + 1..].join(", ")),
        _ => cited.join(", "),
    };
    format!(
        "[Context window {}]\nThe earlier conversation cannot be shown here. Before you go on, read your notes, and read \
         the user's messages with {}. Oldest first, they are: {cited}. Then carry on with any request that is unfinished.",
        branch.window(),
        tools.read()
    )
}

/// The indexes of the messages that the person has taken back. Fails if one of those may be among the others.
pub fn forgotten(session: &Session, keys: &[MessageKey]) -> Result<Vec<usize>> {
    let mut unfound: FxHashMap<_, _> =
        session.window.items.iter().filter(|(_, item)| item.state == ItemState::Forgotten).collect();
    if unfound.is_empty() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    let mut unknown_roles = FxHashSet::default();
    for (index, (MessageKey(role, ..), matched)) in keys.iter().zip(match_items(session, keys)).enumerate() {
        match matched {
            Some((id, _)) => found.extend(unfound.remove(id).map(|_| index)),
            None => _ = unknown_roles.insert(*role),
        }
    }
    let may_be_unknown = |item: &&Item| unknown_roles.contains(&item.role);
    ensure!(!unfound.values().any(may_be_unknown), "A forgotten item cannot be told from the other messages.");
    Ok(found)
}

/// The window's item for each message, where it has one.
fn match_items<'a>(session: &'a Session, keys: &[MessageKey]) -> Vec<Option<(&'a EntryId, &'a Item)>> {
    let mut unmatched = FxHashMap::<_, Vec<_>>::default();
    // A withdrawn control message is still in Pi's request. What an edit has dropped is not.
    let in_request = session
        .window
        .items
        .iter()
        .filter(|(_, item)| item.state != ItemState::Dropped || item.kind != MessageKind::Ordinary);
    for (id, item) in in_request {
        unmatched.entry((item.role, item.timestamp.map(f64::to_bits))).or_default().push((id, item));
    }
    let item_of = |MessageKey(role, timestamp, call_id): &MessageKey| {
        // Messages of one millisecond come in order. Another extension may have rewritten the call ids.
        let alike = unmatched.get_mut(&(*role, timestamp.map(f64::to_bits))).filter(|alike| !alike.is_empty())?;
        let same_call = alike.iter().position(|(_, item)| item.call.as_ref().map(|call| &call.id) == call_id.as_ref());
        Some(alike.remove(same_call.unwrap_or(0)))
    };
    keys.iter().map(item_of).collect()
}

impl Planner<'_> {
    fn change(&mut self, role: Role, matched: Option<(&EntryId, &Item)>) -> Change {
        let item = matched.map(|(_, item)| item);
        let mut change = match (role, matched) {
            (Role::System | Role::Unknown, _) => return Change::default(),
            (Role::Assistant, _) => self.response(item),
            (Role::ToolResult, _) => {
                self.previous = Previous::Result;
                Change::default()
            }
            (_, Some((id, item))) if item.kind != MessageKind::Ordinary => return self.control(id, item),
            (Role::CompactionSummary, _) if self.session.window.opening.is_some() => {
                self.previous = Previous::Ours;
                Change { treatment: Some(Treatment::Opening), ..Change::default() }
            }
            _ => self.user_turn(role),
        };
        if let Some((id, item)) = matched {
            if item.state == ItemState::Forgotten {
                change.replacement = Some(prompts::FORGOTTEN);
            } else if self.marks_ids && item.recoverable {
                change.after = Some(format!("\n{}", crate::opening::marker(id)));
            }
        }
        change
    }

    fn response(&mut self, item: Option<&Item>) -> Change {
        if item.is_some_and(|item| item.is_broken) {
            return Change::default();
        }
        self.previous = Previous::Response;
        let treatment = if item.is_some_and(|item| item.outdated) { Some(Treatment::Detach) } else { None };
        Change { treatment, ..Change::default() }
    }

    fn user_turn(&mut self, role: Role) -> Change {
        let mut change = Change { before: self.identity.take(), ..Change::default() };
        if self.previous == Previous::Ours {
            change.joins = Some("\n\n");
            if role == Role::User {
                change.before = Some(prompts::USER_FOLLOWS.into());
            }
        } else if self.previous == Previous::Result && self.in_checkpoint {
            // With Pi alone, a reply would stand here.
            change.bridge = Some(prompts::PAUSED);
        }
        self.previous = Previous::User;
        self.in_checkpoint = false;
        change
    }

    fn control(&mut self, id: &str, item: &Item) -> Change {
        self.in_checkpoint |= item.kind == MessageKind::ManualCheckpoint;
        let mut change = Change::default();
        if matches!(item.state, ItemState::Dropped | ItemState::Forgotten) {
            // Two responses must not meet, which Gemini refuses.
            if matches!(self.previous, Previous::Result | Previous::User | Previous::Ours) || !self.is_answered(id) {
                return Change { treatment: Some(Treatment::Drop), ..change };
            }
            change.replacement = Some(prompts::WITHDRAWN);
        }
        let tag = prompts::CONTROL_TAG;
        let pin_label =
            if item.kind == MessageKind::Pin && change.replacement.is_none() { prompts::PIN_LABEL } else { "" };
        change.before = Some(format!("{}<{tag}>\n{pin_label}", self.identity.take().unwrap_or_default()));
        change.after = Some(format!("\n</{tag}>"));
        match self.previous {
            Previous::Nothing | Previous::Response => self.previous = Previous::Ours,
            Previous::Result | Previous::User | Previous::Ours => change.joins = Some("\n\n"),
        }
        change
    }

    /// Whether the next message that is sent after this item is a response.
    fn is_answered(&self, id: &str) -> bool {
        let items = &self.session.window.items;
        let mut later = items.get_index_of(id).into_iter().flat_map(|index| items[index..].values());
        later.find(|item| item.tokens > 0).is_some_and(|item| item.role == Role::Assistant)
    }
}
