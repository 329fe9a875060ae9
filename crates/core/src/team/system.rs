//! What differs between Unix and Windows: private directories, and file locks that end with their process.
//!
//! `File::try_lock` needs Rust 1.89, which is newer than the crate's `rust-version`.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

const USER_FOLDER: &str = "pi-rollover-tasks";

#[derive(Clone, Copy)]
pub enum LockKind {
    Shared,
    Exclusive,
}

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

fn lock_file_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false);
    options
}

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    use super::*;

    const OWNER_ONLY: u32 = 0o700;
    const WRITABLE_BY_OTHERS: u32 = 0o022;
    // These have the same values on Linux, macOS and the BSDs.
    const LOCK_SH: c_int = 1;
    const LOCK_EX: c_int = 2;
    const LOCK_NB: c_int = 4;

    // SAFETY: These are the C library's signatures, and neither function takes a pointer.
    unsafe extern "C" {
        safe fn geteuid() -> u32;
        safe fn flock(descriptor: c_int, operation: c_int) -> c_int;
    }

    /// The name of this user's folder in the temporary directory, which all users share.
    pub fn user_folder_name() -> String {
        format!("{USER_FOLDER}-{}", geteuid())
    }

    /// Creates a directory, and any missing ones above it, that only this user can enter.
    pub fn create_private_directory(path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(OWNER_ONLY).recursive(true).create(path)
    }

    /// Whether the path is a directory, not a link to one, whose contents only this user can change.
    pub fn is_private_directory(path: &Path) -> bool {
        let Ok(metadata) = path.symlink_metadata() else { return false };
        metadata.is_dir() && metadata.uid() == geteuid() && metadata.mode() & WRITABLE_BY_OTHERS == 0
    }

    /// Locks a file until the returned handle is closed, or fails at once. Two handles of one process conflict too.
    pub fn try_lock(path: &Path, kind: LockKind) -> io::Result<File> {
        let file = lock_file_options().open(path)?;
        let operation = match kind {
            LockKind::Shared => LOCK_SH,
            LockKind::Exclusive => LOCK_EX,
        };
        if flock(file.as_raw_fd(), operation | LOCK_NB) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(file)
    }
}

/// The temporary directory is the user's own here, and what is created in it inherits its access list.
#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    const SHARE_NOTHING: u32 = 0;
    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_WRITE: u32 = 2;

    pub fn user_folder_name() -> String {
        USER_FOLDER.to_owned()
    }

    pub fn create_private_directory(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).create(path)
    }

    pub fn is_private_directory(path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    }

    /// The sharing mode is the lock: a handle that shares nothing cannot be open beside any other.
    pub fn try_lock(path: &Path, kind: LockKind) -> io::Result<File> {
        let share_mode = match kind {
            LockKind::Shared => FILE_SHARE_READ | FILE_SHARE_WRITE,
            LockKind::Exclusive => SHARE_NOTHING,
        };
        lock_file_options().share_mode(share_mode).open(path)
    }
}
