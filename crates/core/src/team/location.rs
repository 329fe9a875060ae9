//! Where a task's files lie, and how to find them again after their folder has been moved or copied.
//!
//! Stored paths are absolute, so they say where a file was. Nothing here opens a registry.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::json;
use crate::pi::{TreeLink, read_lines};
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
        if directory_beside(&file) != self.task_dir || session_id_of(&file).ok()? != self.run_id {
            return None;
        }
        Some(file)
    }
}

/// The id in a session file's header.
pub fn session_id_of(file: &Path) -> Result<String> {
    let mut header = None;
    read_lines(file, 0, |line, _| {
        header = json::parse::<TreeLink>(line).ok();
        false
    })?;
    Ok(header.context("it has no header")?.id.into())
}

/// The places where a task directory may be now, if it has travelled with a session file. The nearest come first.
///
/// Any folder above the file may be the one that was moved, so each is joined with every ending of the former path.
pub fn possible_directories(former_directory: &Path, session_file: &Path) -> Vec<PathBuf> {
    let names: Vec<_> = former_directory.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let mut directories = Vec::new();
    for folder in session_file.ancestors().skip(1) {
        for first in 0..names.len() {
            let ending: PathBuf = names[first..].iter().collect();
            directories.push(folder.join(ending));
        }
    }
    directories
}

/// The move or copy of a folder that has a task directory somewhere below it.
pub struct FolderMove {
    from: PathBuf,
    to: PathBuf,
}

impl FolderMove {
    /// Works out the move from a directory's two paths: the names at the end that they share were carried along.
    pub fn between(mut from: PathBuf, mut to: PathBuf) -> Self {
        while from.file_name().is_some() && from.file_name() == to.file_name() {
            from.pop();
            to.pop();
        }
        Self { from, to }
    }

    /// Where a file is after the move. One that was not carried along keeps its path.
    pub fn apply(&self, file: &Path) -> PathBuf {
        let Ok(below) = file.strip_prefix(&self.from) else { return file.to_owned() };
        let moved = self.to.join(below);
        let was_left_behind = !moved.exists() && file.exists();
        if was_left_behind { file.to_owned() } else { moved }
    }
}
