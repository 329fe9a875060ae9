//! Agent addresses.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::text;

const ROOT: &str = "/root";
const MAX_BYTES: usize = 256;

/// `/root`, or a path below it.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Agent(String);

impl Agent {
    pub fn root() -> Self {
        Self(ROOT.into())
    }

    /// The address of a child whose launcher chose none.
    pub fn of_session(session_id: &str) -> Self {
        let hash = text::hash(session_id);
        Self(format!("{ROOT}/agent_{:010x}", (hash ^ hash >> 24) & 0xff_ffff_ffff))
    }

    /// A relative name resolves below `base`.
    pub fn parse(name: &str, base: &Self) -> Result<Self> {
        let address = if name.starts_with('/') { name.to_owned() } else { format!("{base}/{name}") };
        let mut segments = address.split('/').skip(1);
        // `notes` would make an absolute note path ambiguous.
        let valid = |segment: &str| {
            !matches!(segment, "" | "notes") && segment.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        ensure!(
            address.len() <= MAX_BYTES && segments.next() == Some("root") && segments.all(valid),
            "{} is not an agent name. Names are /root or lie below it, in parts of a-z, 0-9 and _ other than \"notes\".",
            text::quoted(text::head(name, MAX_BYTES))
        );
        Ok(Self(address))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').filter(|_| !self.is_root()).map(|(parent, _)| Self(parent.into()))
    }

    pub fn is_root(&self) -> bool {
        self.0 == ROOT
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn notes_directory(&self) -> String {
        format!("{self}/notes/")
    }
}

impl Default for Agent {
    fn default() -> Self {
        Self::root()
    }
}

impl std::fmt::Display for Agent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}
