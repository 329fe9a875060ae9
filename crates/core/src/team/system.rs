//! Directories that only this user can enter. On Windows the temporary directory is the user's own, and what is
//! created in it inherits its access list.

use std::fs::DirBuilder;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

// SAFETY: This is the C library's signature, and the function cannot fail.
#[cfg(unix)]
unsafe extern "C" {
    safe fn geteuid() -> u32;
}

/// The name of this user's folder in the temporary directory, which on Unix all users share.
pub fn user_folder_name() -> String {
    let name = String::from("pi-rollover-tasks");
    #[cfg(unix)]
    let name = format!("{name}-{}", geteuid());
    name
}

/// Creates a directory, and any missing ones above it.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Whether the path is a directory, not a link to one, whose contents only this user can change.
pub fn is_private_directory(path: &Path) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    #[cfg(unix)]
    if metadata.uid() != geteuid() || metadata.mode() & 0o022 != 0 {
        return false;
    }
    metadata.is_dir()
}
