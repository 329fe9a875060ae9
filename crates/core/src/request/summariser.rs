//! What a summariser may be given: Pi's own, or another extension's. They read the session as it is stored, which still
//! has what the person has forgotten, and openings as they were before any edit.

use anyhow::Result;
use serde::Serialize;

use super::{MessageKey, forgotten, opening};
use crate::pi::{Host, Role};
use crate::prompts;
use crate::session::{ItemState, Session};

/// The changes to what Pi has prepared for a compaction.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CompactionInput {
    /// Takes the place of the window's stored summary.
    previous_summary: Option<String>,
    /// The indexes of the messages to leave out.
    forgotten: Vec<usize>,
}

pub fn compaction_input(session: &Session, messages: &[MessageKey]) -> Result<CompactionInput> {
    let window = &session.window;
    let summary = window.items.values().next().filter(|item| item.role == Role::CompactionSummary);
    let summary_is_forgotten = summary.is_some_and(|summary| summary.state == ItemState::Forgotten);
    let previous_summary = match &window.opening {
        Some(opening) => Some(opening::text(opening)),
        None if summary_is_forgotten => Some(prompts::FORGOTTEN.to_owned()),
        None => None,
    };
    Ok(CompactionInput { previous_summary, forgotten: forgotten(session, messages)? })
}

/// Those of these entries that the summary of a branch must not be made from.
pub fn withheld_from_branch_summary(session: &Session, host: &dyn Host, ids: Vec<String>) -> Result<Vec<String>> {
    let branch = &session.branch;
    let mut withheld = Vec::new();
    for id in ids {
        let Some(position) = branch.position(&id) else { continue };
        if branch.is_forgotten(position) || session.is_outdated_opening(host, position)? {
            withheld.push(id);
        }
    }
    Ok(withheld)
}
