//! Keeps a write that failed halfway from taking the session with it.
//!
//! On a full disk Pi leaves part of a line in its file. Its next entry would run on from that part and be unreadable
//! too, and on reopening the branch would end there, without the messages and the notes that came before.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

const CHUNK_BYTES: u64 = 1 << 16;

/// Ends the file's last line if it is unfinished, as Pi does on opening. With no room even for that, takes it back.
pub fn mend(path: &Path) -> io::Result<()> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length == 0 || read_before(&mut file, length, 1)? == b"\n" {
        return Ok(());
    }
    if OpenOptions::new().append(true).open(path)?.write_all(b"\n").is_ok() {
        return Ok(());
    }
    let mut end = length;
    while end > 0 {
        let chunk = read_before(&mut file, end, CHUNK_BYTES)?;
        end -= chunk.len() as u64;
        if let Some(at) = chunk.iter().rposition(|&byte| byte == b'\n') {
            return OpenOptions::new().write(true).open(path)?.set_len(end + at as u64 + 1);
        }
    }
    Ok(())
}

fn read_before(file: &mut File, end: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; most.min(end) as usize];
    file.seek(SeekFrom::Start(end - bytes.len() as u64))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
