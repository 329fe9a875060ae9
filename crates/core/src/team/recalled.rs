//! The files of recalled sessions. Such a session is no member of the task, and nothing can be written to it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::location::session_id_of;
use crate::history::History;
use crate::stored::Recall;

const NOTHING_ELSE_LOST: &str = "Its copied notes and this session's own history are unaffected. Go on without it";

/// The file of a recalled session, or an error that says what became of it. This looks in the folders above `own_file`
/// first, since the sessions may have been moved or copied.
pub fn locate(recall: &Recall, own_file: &Path) -> Result<PathBuf> {
    let name = recall.file.file_name().unwrap_or_default();
    let nearby = own_file.ancestors().skip(1).map(|folder| folder.join(name));
    let mut fate = "has been deleted or moved away";
    for file in nearby.chain([recall.file.clone()]) {
        match session_id_of(&file) {
            Ok(Some(id)) if id == recall.session => return Ok(file),
            Ok(_) => fate = "has been damaged",
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(_) => fate = "has become unreadable",
        }
    }
    bail!(
        "The file of {} {fate} since it was recalled, so its history cannot be read. {NOTHING_ELSE_LOST}, and tell \
         the user if it matters.",
        recall.address()
    )
}

/// Fails if lines have been lost since the recall. They may have forgotten something, so the rest is not served until
/// the person says so.
pub fn ensure_whole(recall: &Recall, History { session, host, .. }: &History) -> Result<()> {
    let lost_its_end = host.entries(vec![&recall.leaf])?.is_empty();
    let lost_its_start = session.is_cut_off(*host) && session.branch.id(0) != recall.root;
    ensure!(
        !lost_its_end && !lost_its_start,
        "The file of {} has been damaged since it was recalled. {NOTHING_ELSE_LOST}, and tell the user that \
         /recall {} brings in what is left.",
        recall.address(),
        recall.session
    );
    Ok(())
}
