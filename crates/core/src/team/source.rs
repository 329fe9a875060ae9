//! Whose history is meant: the caller's own, a teammate's, or that of a recalled session.

use anyhow::{Result, bail};

use crate::ids::Agent;
use crate::session::Session;
use crate::stored::Recall;
use crate::text;

#[derive(Clone)]
pub enum HistorySource {
    Own,
    Teammate(Agent),
    Recalled(Recall),
}

impl HistorySource {
    /// The history that the agent `me` means by an address.
    pub fn named(address: Option<&str>, me: &Agent, session: &Session) -> Result<Self> {
        let Some(address) = address else { return Ok(Self::Own) };
        if !address.starts_with(Recall::ADDRESS_START) {
            let agent = Agent::parse(address, me)?;
            return Ok(if agent == *me { Self::Own } else { Self::Teammate(agent) });
        }
        if let Some(recall) = session.recalled(address) {
            return Ok(Self::Recalled(recall.clone()));
        }
        let address = text::quoted(text::head(address, 80));
        let known: Vec<_> = session.recalls.iter().map(Recall::address).collect();
        if known.is_empty() {
            bail!("There is no recalled session {address}. Only the user can bring one in, with /recall.");
        }
        bail!("There is no recalled session {address}. Use one of: {}.", known.join(", "))
    }

    /// `None` for the caller's own.
    pub fn address(&self) -> Option<String> {
        match self {
            Self::Own => None,
            Self::Teammate(agent) => Some(agent.to_string()),
            Self::Recalled(recall) => Some(recall.address()),
        }
    }
}
