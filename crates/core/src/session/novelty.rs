//! Tells a call that brings something new from one that the windows just before made with the same result.
//!
//! This is the one part of the state that a reopen does not bring back. It need not: the next run starts with a
//! message, which is progress in itself.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::CallSummary;
use crate::ids::Tool;
use crate::pi::Message;

/// For how many windows a call is remembered.
const WINDOWS_REMEMBERED: usize = 10;

#[derive(Default)]
pub struct RecentCalls {
    in_this_window: FxHashSet<u64>,
    /// For each earlier call, how many windows have opened since.
    earlier: FxHashMap<u64, usize>,
}

/// `None` for those of our tools that do no work.
fn fingerprint(call: &CallSummary, result: &Message) -> Option<u64> {
    match call.tool() {
        Some(tool) if tool.is_sequential() || matches!(tool, Tool::GetContextRemaining | Tool::HistoryListWindows) => {
            None
        }
        // Our own lists change with every window, so only asking for something else is news.
        Some(_) => Some(call.hash),
        None => {
            let blocks: Vec<_> = result.content.0.iter().map(|block| (&block.text, &block.data)).collect();
            Some(FxBuildHasher.hash_one((call.hash, blocks)))
        }
    }
}

impl RecentCalls {
    pub fn is_new(&self, call: &CallSummary, result: &Message) -> bool {
        fingerprint(call, result).is_some_and(|fingerprint| !self.earlier.contains_key(&fingerprint))
    }

    pub fn record(&mut self, call: &CallSummary, result: &Message) {
        self.in_this_window.extend(fingerprint(call, result));
    }

    pub fn open_window(&mut self) {
        self.earlier.extend(self.in_this_window.drain().map(|fingerprint| (fingerprint, 0)));
        self.earlier.retain(|_, age| {
            *age += 1;
            *age <= WINDOWS_REMEMBERED
        });
    }
}
