//! Where a task's files lie.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::json;
use crate::pi::TreeLink;
use crate::stored::Task;
use crate::text;

const TASK_DIRECTORY: &str = "pi-rollover";
pub const REGISTRY_FILE: &str = "task.db";
pub const JOURNAL_PREFIX: &str = "journal-";

/// The directory of a root's own task. It lies beside the sessions of the root's subagents.
pub fn directory_beside(root_file: &Path) -> PathBuf {
    root_file.with_extension("").join(TASK_DIRECTORY)
}

impl Task {
    pub(super) fn registry_file(&self) -> PathBuf {
        self.task_dir.join(REGISTRY_FILE)
    }

    pub(super) fn has_registry(&self) -> bool {
        self.registry_file().exists()
    }

    pub(super) fn journal_file(&self, session_id: &str) -> PathBuf {
        self.task_dir.join(format!("{JOURNAL_PREFIX}{:016x}.jsonl", text::hash(session_id)))
    }

    /// The session file of the root, if this is a root's own task and lies beside that file.
    pub(super) fn root_file(&self) -> Option<PathBuf> {
        let mut file = self.task_dir.parent()?.as_os_str().to_owned();
        file.push(".jsonl");
        let file = PathBuf::from(file);
        if directory_beside(&file) != self.task_dir || session_id_of(&file).ok()?? != self.run_id {
            return None;
        }
        Some(file)
    }
}

/// The id in a session file's header. `None` if it has none.
pub fn session_id_of(file: &Path) -> io::Result<Option<String>> {
    let mut header = Vec::new();
    BufReader::new(File::open(file)?).read_until(b'\n', &mut header)?;
    let header = json::parse::<TreeLink>(&String::from_utf8_lossy(&header)).ok();
    Ok(header.map(|header| header.id.into()))
}

/// The folder that a task directory moves with. For a root's own task, that is the folder of the sessions.
pub fn folder_of(task_dir: &Path) -> &Path {
    task_dir.ancestors().nth(2).unwrap_or(task_dir)
}

/// A path as the task stores it: relative to the task's folder if it lies there, so that it holds after a move.
pub fn relative<'a>(path: &'a Path, task_dir: &Path) -> &'a Path {
    path.strip_prefix(folder_of(task_dir)).unwrap_or(path)
}
