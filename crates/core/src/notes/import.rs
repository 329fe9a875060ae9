//! Reads the notes of a session that was begun under pi-token-budget. Its files are never changed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::ids::{Agent, NotePath};
use crate::stored::{NoteWrite, millis};
use crate::text;

pub fn directory(session_directory: &Path, session_id: &str) -> PathBuf {
    session_directory.join("pi-token-budget").join("notes").join(session_id)
}

/// The files as writes, oldest first, and a warning for each that cannot be one.
pub fn read(directory: &Path, max_bytes: usize) -> (Vec<NoteWrite>, Vec<String>) {
    let (mut writes, mut warnings) = (Vec::new(), Vec::new());
    for found in WalkDir::new(directory).sort_by_file_name() {
        let path = found.as_ref().map_or_else(|error| error.path().unwrap_or(directory), DirEntry::path).to_owned();
        if found.as_ref().is_ok_and(|entry| entry.file_type().is_dir()) {
            continue;
        }
        match found.map_err(Into::into).and_then(|file| read_file(directory, &file, max_bytes)) {
            Ok(write) => writes.push(write),
            Err(error) => warnings.push(format!("The note {} was not imported: {error:#}", path.display())),
        }
    }
    writes.sort_by_key(|write| write.at);
    (writes, warnings)
}

fn read_file(directory: &Path, file: &DirEntry, max_bytes: usize) -> Result<NoteWrite> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    ensure!(metadata.len() <= max_bytes as u64, "it is larger than notesMaxFileBytes ({max_bytes})");
    let parts: Option<Vec<_>> = file.path().strip_prefix(directory)?.iter().map(|part| part.to_str()).collect();
    Ok(NoteWrite {
        path: NotePath::parse(&parts.context("its name is not Unicode")?.join("/"), &Agent::root())?.name,
        text: text::read_file(file.path())?,
        at: millis(metadata.modified()?),
        by: Some("import".into()),
        ..NoteWrite::default()
    })
}
