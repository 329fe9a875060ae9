//! Tells a file that has grown from one that has been rewritten, as by a repair or from a backup.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const MARK_BYTES: u64 = 256;

/// The bytes that a file once ended with, and where they start.
#[derive(Default)]
pub struct Bookmark {
    offset: u64,
    bytes: Vec<u8>,
}

fn read_at(file: &Path, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(file)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Bookmark {
    pub fn at_end_of(file: &Path) -> io::Result<Self> {
        let offset = file.metadata()?.len().saturating_sub(MARK_BYTES);
        Ok(Self { offset, bytes: read_at(file, offset, MARK_BYTES)? })
    }

    /// Whether the file has other bytes there now. One that cannot be read does not.
    pub fn has_moved(&self, file: &Path) -> bool {
        read_at(file, self.offset, self.bytes.len() as u64).is_ok_and(|bytes| bytes != self.bytes)
    }
}
