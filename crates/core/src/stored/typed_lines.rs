//! What the person typed into a note.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The details of the message that tells the model of an edit: the lines that the person added or changed.
#[derive(Deserialize, Serialize)]
pub struct TypedLines {
    pub note: String,
    pub typed: Vec<String>,
}

impl TypedLines {
    pub fn between(note: &str, before: &str, after: &str) -> Self {
        let known: FxHashSet<_> = before.lines().map(str::trim).collect();
        let typed = after.lines().map(str::trim).filter(|line| !line.is_empty() && !known.contains(line));
        Self { note: note.to_owned(), typed: typed.map(str::to_owned).collect() }
    }
}
