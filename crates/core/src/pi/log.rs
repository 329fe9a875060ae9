//! Follows a session file as it grows, keeping one value for each entry and the path to the current leaf.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::TreeLink;
use crate::ids::EntryId;

/// The entries of one file, on every branch.
pub struct Log<T> {
    /// Each with the index of its parent, which a file lists before its children.
    entries: IndexMap<EntryId, (Option<u32>, T), FxBuildHasher>,
    /// How many bytes of the file have been read, and how long it was then: its last line may be unfinished.
    offset: u64,
    length: u64,
    /// The entry on the last line.
    leaf: Option<usize>,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { entries: IndexMap::default(), offset: 0, length: 0, leaf: None }
    }
}

/// Calls `each` with every whole line from `offset` on, and returns the offset after the last.
/// A line without its newline is still being written, and a file that is absent has no lines yet.
pub fn read_lines(file: &Path, mut offset: u64, mut each: impl FnMut(&str, u64) -> bool) -> io::Result<u64> {
    let mut reader = match File::open(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(offset),
        opened => BufReader::with_capacity(1 << 16, opened?),
    };
    reader.seek(SeekFrom::Start(offset))?;
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let more = each(&String::from_utf8_lossy(&line), offset);
        offset += line.len() as u64;
        line.clear();
        if !more {
            break;
        }
    }
    Ok(offset)
}

impl<T> Log<T> {
    /// How many bytes are left to read, or `None` if the file has been replaced by a shorter one.
    pub fn backlog(&self, file: &Path) -> Option<u64> {
        file.metadata().map_or(Some(0), |metadata| metadata.len().checked_sub(self.length))
    }

    pub fn follow(&mut self, file: &Path, mut read: impl FnMut(&str, u64) -> Option<(TreeLink, T)>) -> io::Result<()> {
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        if length <= self.length {
            return Ok(());
        }
        self.offset = read_lines(file, self.offset, |line, offset| {
            if let Some((link, value)) = read(line, offset) {
                self.leaf = Some(self.insert(link, value));
            }
            true
        })?;
        self.length = length.max(self.offset);
        Ok(())
    }

    /// Reserves room for that many `entries`. Growing step by step would leave each smaller table behind as a hole.
    pub fn make_room(&mut self, entries: usize) {
        self.entries.reserve(entries.saturating_sub(self.len()));
    }

    /// An entry that is already known stays as it is.
    pub fn insert(&mut self, link: TreeLink, value: T) -> usize {
        let parent = link.parent.and_then(|parent| self.index(&parent)).map(|index| index as u32);
        let slot = self.entries.entry(link.id);
        let index = slot.index();
        slot.or_insert((parent, value));
        index
    }

    /// The entries that lead from `known` to the leaf, and whether the leaf descends from `known` at all.
    /// If it does not, they lead from the root.
    pub fn path_after(&self, known: Option<usize>) -> (Vec<usize>, bool) {
        let mut path = Vec::new();
        let mut at = self.leaf;
        while let Some(index) = at.filter(|_| at != known) {
            path.push(index);
            at = self.entries[index].0.map(|parent| parent as usize);
        }
        path.reverse();
        (path, known.is_none() || at == known)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn index(&self, id: &str) -> Option<usize> {
        self.entries.get_index_of(id)
    }

    pub fn get(&self, index: usize) -> (&str, &T) {
        let (id, (_, value)) = self.entries.get_index(index).expect("an index that this log gave out");
        (id, value)
    }
}
