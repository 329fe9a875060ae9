//! A copy of the branch of an agent that has no session file, so that the other agents can read it.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::pi::{Body, Entry, Host};
use crate::session::{FETCH_BATCH, Session};

/// How much of the branch has been copied.
#[derive(Default)]
pub struct Journal {
    generation: u32,
    copied_entries: usize,
}

impl Journal {
    /// Appends the entries that are new. After a change of branch it appends the whole branch: a reader skips the
    /// entries that it knows, and takes the last line for the leaf.
    pub fn catch_up(&mut self, file: &Path, session: &Session, host: &dyn Host) -> Result<()> {
        if self.generation != session.generation {
            self.generation = session.generation;
            self.copied_entries = 0;
        }
        let new_positions: Vec<_> = (self.copied_entries..session.branch.len()).collect();
        for positions in new_positions.chunks(FETCH_BATCH) {
            let mut lines = String::new();
            for line in session.lines(host, positions)?.lines() {
                match Entry::parse(line) {
                    // Of a private entry, only its place in the tree is copied.
                    Some(Entry { link, body: Body::Private }) => lines += &serde_json::to_string(&link)?,
                    _ => lines += line,
                }
                lines.push('\n');
            }
            OpenOptions::new().create(true).append(true).open(file)?.write_all(lines.as_bytes())?;
            self.copied_entries += positions.len();
        }
        Ok(())
    }
}
