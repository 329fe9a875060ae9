//! The task directories of roots that have no session file. They hold a conversation that was not meant to be kept.
//!
//! Each agent holds a shared lock in the directory, which the system frees if its process dies. Whoever can take that
//! lock exclusively knows that no agent is left, and removes the conversation: the last agent to leave, or the next
//! Pi to start. All of a user's directories lie in one private folder, so a start lists only that.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::location::{JOURNAL_PREFIX, REGISTRY_FILE};
use super::system;

const LOCK_FILE: &str = "lock";
/// How the entry files begin that `extension/subagents.ts` writes for pi-subagents. They hold no conversation.
const ENTRY_PREFIX: &str = "child-root";
/// How long the entry files outlast their task. pi-subagents fails a child whose entry file is missing, and a
/// detached run may start one after every other agent has gone.
const ENTRY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const NAME_DIGITS: usize = 16;

/// The leases of sessions that have left but may be back after a reload, by session id. A reload makes a new engine,
/// so they are kept for the process.
static SET_ASIDE: Mutex<Vec<(String, Lease)>> = Mutex::new(Vec::new());

fn user_folder() -> PathBuf {
    std::env::temp_dir().join(system::user_folder_name())
}

/// A path for a new temporary task. Nothing is created.
pub fn new_directory() -> PathBuf {
    // The standard library seeds this hasher from the system's random source.
    let random = RandomState::new().hash_one(0);
    user_folder().join(format!("{random:0NAME_DIGITS$x}"))
}

/// Whether [`new_directory`] made this path, perhaps in a process with another temporary directory.
pub fn is_temporary(directory: &Path) -> bool {
    let name = directory.file_name().unwrap_or_default().as_encoded_bytes();
    let is_random = name.len() == NAME_DIGITS && name.iter().all(u8::is_ascii_hexdigit);
    is_random && directory.parent().is_some_and(|folder| folder.ends_with(system::user_folder_name()))
}

fn open_lock(directory: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(directory.join(LOCK_FILE))
}

/// An agent's use of a temporary task. Dropping the last one, in any process, removes the conversation.
pub struct Lease {
    directory: PathBuf,
    /// `None` only while it is dropped.
    lock: Option<File>,
}

impl Lease {
    /// Creates the directory, for the root. It is locked before it has a registry, so no other Pi finds it abandoned.
    pub fn create(directory: &Path) -> Result<Self> {
        let folder = directory.parent().context("The task directory has no parent")?;
        system::create_private_directory(folder).with_context(|| format!("Cannot create {}", folder.display()))?;
        // The folder's name can be guessed, so another user may have made it first.
        ensure!(system::is_private_directory(folder), "{} is not a private folder of this user.", folder.display());
        system::create_private_directory(directory)?;
        Self::take(directory).with_context(|| format!("Cannot lock {}", directory.display()))
    }

    /// Joins the agents that use the directory. Fails if the conversation has been removed, or is being removed.
    pub fn join(directory: &Path) -> Result<Self> {
        let lease = Self::take(directory).context("The task has ended")?;
        ensure!(directory.join(REGISTRY_FILE).exists(), "The task has ended.");
        Ok(lease)
    }

    fn take(directory: &Path) -> io::Result<Self> {
        let lock = open_lock(directory)?;
        lock.try_lock_shared()?;
        Ok(Self { directory: directory.to_owned(), lock: Some(lock) })
    }

    /// Keeps the lease until [`release_set_aside`] is called for the session, or the process ends.
    pub fn set_aside(self, session_id: String) {
        SET_ASIDE.lock().unwrap_or_else(PoisonError::into_inner).push((session_id, self));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.lock = None;
        // This fails while another agent is left. After any other failure, the next start tries again.
        let _ = remove_if_unused(&self.directory);
    }
}

pub fn release_set_aside(session_id: &str) {
    SET_ASIDE.lock().unwrap_or_else(PoisonError::into_inner).retain(|(owner, _)| owner != session_id);
}

/// Removes what processes that died have left. What cannot be removed now is tried again at the next start.
pub fn remove_abandoned() {
    let folder = user_folder();
    if !system::is_private_directory(&folder) {
        return;
    }
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        let directory = entry.path();
        // A link has its own file type, so none is followed.
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) || !is_temporary(&directory) {
            continue;
        }
        if directory.join(REGISTRY_FILE).exists() {
            let _ = remove_if_unused(&directory);
        } else if is_expired(&directory) {
            let _ = remove_remains(&directory);
        }
    }
}

fn is_expired(directory: &Path) -> bool {
    let Ok(modified) = directory.metadata().and_then(|metadata| metadata.modified()) else { return false };
    modified.elapsed().is_ok_and(|age| age > ENTRY_LIFETIME)
}

/// Removes the journals and the registry, unless an agent holds the lock. Files that are not ours stay.
fn remove_if_unused(directory: &Path) -> io::Result<()> {
    let lock = open_lock(directory)?;
    lock.try_lock()?;
    remove_files_starting_with(directory, JOURNAL_PREFIX)?;
    // SQLite's write-ahead log and its index.
    remove_files_starting_with(directory, &format!("{REGISTRY_FILE}-"))?;
    // The registry goes last, so that the next start finishes a removal that was cut short.
    let registry = directory.join(REGISTRY_FILE);
    if registry.exists() {
        fs::remove_file(registry)?;
    }
    // Windows does not remove a file that is open.
    drop(lock);
    fs::remove_file(directory.join(LOCK_FILE))?;
    // This fails while entry files, or someone else's files, are left.
    fs::remove_dir(directory)
}

/// Removes the directory of a task that has ended, with the entry files that outlasted it.
fn remove_remains(directory: &Path) -> io::Result<()> {
    remove_files_starting_with(directory, ENTRY_PREFIX)?;
    remove_if_unused(directory)
}

fn remove_files_starting_with(directory: &Path, prefix: &str) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
