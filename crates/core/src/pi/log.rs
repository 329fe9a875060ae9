//! Reads the lines of a session file that may still be growing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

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
