//! Note paths. They name virtual files, and never touch the file system.

use anyhow::{Context, Result, ensure};

use super::Agent;
use crate::text;

const MAX_CHARS: usize = 512;

/// A valid path: whose note it is, and its name among that agent's notes.
#[derive(Debug, PartialEq)]
pub struct NotePath {
    pub agent: Agent,
    pub name: String,
}

impl NotePath {
    pub fn parse(path: &str, caller: &Agent) -> Result<Self> {
        check(path)?;
        if !path.starts_with('/') {
            return Ok(Self { agent: caller.clone(), name: path.to_owned() });
        }
        let parts =
            path.split_once("/notes/").and_then(|(agent, name)| Some((Agent::parse(agent, caller).ok()?, name)));
        let (agent, name) = parts.with_context(|| {
            format!("Give a relative path, such as plan.md. An absolute one is <agent>/notes/<path>, such as {caller}/notes/plan.md.")
        })?;
        Ok(Self { agent, name: name.to_owned() })
    }
}

impl std::fmt::Display for NotePath {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", self.agent.notes_directory(), self.name)
    }
}

/// A prefix as the start of absolute paths. It may end in `/` or in the middle of a name.
pub fn absolute_prefix(prefix: &str, caller: &Agent) -> Result<String> {
    if !matches!(prefix, "" | "/") {
        check(prefix.strip_suffix('/').unwrap_or(prefix))?;
    }
    Ok(if prefix.starts_with('/') { prefix.to_owned() } else { caller.notes_directory() + prefix })
}

fn check(path: &str) -> Result<()> {
    // An absolute path gets the same allowance for its name, so that every listed path can be read.
    let name = path.split_once("/notes/").filter(|_| path.starts_with('/')).map_or(path, |(_, name)| name);
    ensure!(
        text::chars(name) <= MAX_CHARS && path.len() <= MAX_CHARS * 8,
        "A note path has at most {MAX_CHARS} characters. Choose a shorter one."
    );
    ensure!(!path.contains(['\\', '\0']), "A note path has no backslash or NUL. Separate its parts with /.");
    let mut segments = path.strip_prefix('/').unwrap_or(path).split('/');
    ensure!(
        !segments.any(|segment| matches!(segment, "" | "." | "..")),
        "{} has an empty, . or .. part. Give a plain path, such as plan.md or auth/findings.md.",
        text::quoted(path)
    );
    Ok(())
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded(2000))]
    #[test]
    fn an_accepted_path_is_clean_and_its_absolute_form_names_the_same_note(
        path in r"(/root|/root/a|/x)?(/notes)?(/?(\.|\.\.|notes|a|\\|\x00|\PC{0,3})){0,4}"
    ) {
        if let Ok(parsed) = NotePath::parse(&path, &Agent::root()) {
            assert!(!parsed.name.contains(['\\', '\0']));
            assert!(parsed.name.split('/').all(|part| !["", ".", ".."].contains(&part)));
            assert_eq!(NotePath::parse(&parsed.to_string(), &Agent::root()).unwrap(), parsed);
        }
    }
}
