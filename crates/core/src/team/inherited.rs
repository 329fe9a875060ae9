//! What was forgotten in the session that this one was forked from. A fork from an earlier point has no entry of that.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::join::SessionInfo;
use crate::ids::EntryId;
use crate::pi::{Entry, read_lines};
use crate::session::Session;
use crate::stored::{self, Forgotten};

/// What sessions with no file had forgotten when they ended. Pi forks such a session in place, for a new engine.
/// Only a fork has entries with these ids.
static LEFT_BEHIND: Mutex<Vec<EntryId>> = Mutex::new(Vec::new());

pub fn leave_forgotten(info: &SessionInfo, session: &Session) {
    if info.file.is_none() {
        let mut left = LEFT_BEHIND.lock().unwrap_or_else(PoisonError::into_inner);
        left.retain(|id| !session.forgotten.contains(id));
        left.extend(session.forgotten.iter().cloned());
    }
}

pub fn inherit_forgotten(info: &SessionInfo, session: &mut Session) -> Result<()> {
    let mut items = LEFT_BEHIND.lock().unwrap_or_else(PoisonError::into_inner).clone();
    items.retain(|id| info.file.is_none() && session.branch.position(id).is_some());
    if let Some(file) = info.parent_file.as_ref().filter(|_| session.branch.len() > 0) {
        let read = read_lines(file, 0, |line, _| {
            if line.contains(stored::FORGET) {
                items.extend(Entry::parse(line).and_then(|entry| Forgotten::item_of(&entry.body)));
            }
            true
        });
        read.with_context(|| format!("Cannot tell what was forgotten in {}", file.display()))?;
    }
    session.forgotten.extend(items);
    Ok(())
}
