//! Keeps a write that failed halfway from taking the session with it.
//!
//! On a full disk Pi leaves part of a line in its file. Its next entry would run on from that part and be unreadable
//! too, and on reopening the branch would end there, without the messages and the notes that came before.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::read_lines;

/// Ends the file's last line if it is unfinished, as Pi does on opening. With no room even for that, takes it back.
pub fn mend(path: &Path) -> io::Result<()> {
    let mut file = File::open(path)?;
    let mut last_byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last_byte)?;
    if last_byte == *b"\n" || OpenOptions::new().append(true).open(path)?.write_all(b"\n").is_ok() {
        return Ok(());
    }
    match read_lines(path, 0, |_, _| true)? {
        0 => Ok(()),
        end_of_whole_lines => OpenOptions::new().write(true).open(path)?.set_len(end_of_whole_lines),
    }
}
