//! Recalled sessions. Each is read as a [`Peer`] is, from its own file, but is no member of the task: it is in no
//! registry, and nothing can be written to it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::catalog::SessionHeader;
use super::{Peer, PeerHistory, Team};
use crate::history::{Pending, ready};
use crate::session::Session;
use crate::stored::Recall;

const NOTHING_ELSE_LOST: &str = "Its copied notes and this session's own history are unaffected. Go on without it";

impl Team {
    /// The history in the session file `file`. A fork shares entries with its origin, so those that were edited or
    /// forgotten in `session` are left out.
    pub fn earlier_history(&mut self, file: &Path, session: &Session) -> Result<Pending<PeerHistory<'_>>> {
        let branch = &session.branch;
        let edited = (0..branch.len()).filter(|&position| branch.edit_of(position).is_some());
        let withheld = edited.map(|position| branch.id(position).into()).collect();
        self.recalled.entry(file.to_owned()).or_insert_with(|| Peer::new(file.to_owned())).history(withheld)
    }

    /// The history of a recalled session as of its last stored entry, or an error that says what became of it.
    pub fn recalled_history(&mut self, recall: &Recall, session: &Session) -> Result<Pending<PeerHistory<'_>>> {
        let file = self.locate(recall)?;
        let history = ready!(self.earlier_history(&file, session)?);
        // The lines that are gone may have forgotten something, so the rest is not served until the person says so.
        let lost_its_end = !history.archive.has_entry(&recall.leaf);
        let lost_its_start = history.archive.is_cut_off() && history.archive.at(0).id != recall.root;
        ensure!(
            !lost_its_end && !lost_its_start,
            "The file of {} has been damaged since it was recalled. {NOTHING_ELSE_LOST}, and tell the user that \
             /recall {} brings in what is left.",
            recall.address(),
            recall.session
        );
        Ok(Pending::Ready(history))
    }

    /// Looks beside this session's file first, since their folder may have been moved or copied. A subagent's file lies
    /// below that folder.
    fn locate(&self, recall: &Recall) -> Result<PathBuf> {
        let name = recall.file.file_name().unwrap_or_default();
        let nearby = self.file.ancestors().skip(1).map(|folder| folder.join(name));
        let mut fate = "has been deleted or moved away";
        for file in nearby.chain([recall.file.clone()]) {
            match SessionHeader::read(&file) {
                Ok(Some(header)) if header.id == recall.session => return Ok(file),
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
}
