//! The other agents of a task. Their history and notes are read from their own session files; only the registry
//! and writes that have not landed are shared. A session that has no subagent creates no file here.
//!
//! Earlier sessions that the person recalls are read in the same way.

mod catalog;
mod join;
mod journal;
mod location;
mod peer;
mod recalled;
mod registry;
mod system;
mod temporary;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;

use catalog::Catalog;
pub use catalog::{ListedSession, SessionFolder, SessionHeader};
pub use join::{SessionInfo, TaskOptions};
use journal::Journal;
use peer::Peer;
pub use peer::PeerHistory;
use registry::{QueuedWrite, RegisteredAgent, Registry};
use temporary::Lease;
pub use temporary::remove_abandoned as remove_abandoned_tasks;

use crate::ids::Agent;
use crate::notes::Notes;
use crate::pi::Host;
use crate::session::Session;
use crate::stored::{self, Member, NoteWrite};

/// How many agents, the newest, the error for an unknown one lists.
const MAX_NAMES_IN_ERROR: usize = 40;

/// One agent's view of its task.
#[derive(Default)]
pub struct Team {
    pub member: Member,
    /// The session was meant for another task, which it could not join.
    pub was_refused: bool,
    /// Where the others read this agent: its session file, or its journal.
    file: PathBuf,
    /// Only an agent that has no session file has one.
    journal: Option<Journal>,
    /// `None` while the task has no other agent.
    registry: Option<Registry>,
    peers: FxHashMap<Agent, Peer>,
    /// The recalled sessions that have been read, by their files.
    recalled: FxHashMap<PathBuf, Peer>,
    pub catalog: Catalog,
    /// Only a temporary task has one. It is declared after the registry so that it is dropped after it: Windows does
    /// not remove a database that is open.
    lease: Option<Lease>,
}

impl Team {
    /// The root of a task that has no other agent yet.
    pub fn alone(session: &SessionInfo) -> Self {
        Self::new(Member::root(session), session)
    }

    pub fn join(member: Member, session: &SessionInfo) -> Result<Self> {
        let mut team = Self::new(member, session);
        team.register()?;
        Ok(team)
    }

    fn new(member: Member, session: &SessionInfo) -> Self {
        match &session.file {
            Some(file) => Self { file: file.clone(), member, ..Self::default() },
            None => {
                let file = member.task.journal_file(&session.id);
                Self { file, journal: Some(Journal::default()), member, ..Self::default() }
            }
        }
    }

    pub fn me(&self) -> &Agent {
        &self.member.agent
    }

    fn register(&mut self) -> Result<()> {
        let task = &self.member.task;
        if self.lease.is_none() && temporary::is_temporary(&task.task_dir) {
            let is_new = self.me().is_root() && !task.has_registry();
            self.lease = Some(if is_new { Lease::create(&task.task_dir)? } else { Lease::join(&task.task_dir)? });
        }
        let registry = Registry::open(task)?;
        registry.register(self.me(), &self.member.session, &self.file)?;
        self.registry = Some(registry);
        // After a reload, the new lease replaces the one that was set aside.
        temporary::release_set_aside(&self.member.session);
        Ok(())
    }

    /// Makes the task one that others can join. They cannot find a root that has no stored file by themselves.
    pub fn open_to_others(&mut self) -> Result<()> {
        if self.registry.is_none() && !self.file.exists() {
            self.register()?;
        }
        Ok(())
    }

    /// Opens the registry once another agent has made it.
    fn discover_registry(&mut self) -> Result<()> {
        if self.registry.is_none() && self.member.task.has_registry() {
            self.register()?;
        }
        Ok(())
    }

    /// The task's agents, this one included, in the order in which they joined.
    pub fn agents(&mut self) -> Result<Vec<Agent>> {
        self.discover_registry()?;
        let Some(registry) = &self.registry else { return Ok(vec![self.me().clone()]) };
        let mut names = Vec::new();
        for RegisteredAgent { name, file } in registry.agents()? {
            let is_known = self.peers.get(&name).is_some_and(|peer| peer.file == file);
            if !is_known {
                self.peers.insert(name.clone(), Peer::new(file));
            }
            names.push(name);
        }
        Ok(names)
    }

    /// Another agent, with the registry that holds its queue. An unknown name is an error that lists the known ones.
    pub fn peer(&mut self, name: &Agent) -> Result<(&mut Peer, &Registry)> {
        let agents = self.agents()?;
        if let Some(peer) = self.peers.get_mut(name)
            && let Some(registry) = &self.registry
        {
            return Ok((peer, registry));
        }
        let newest = &agents[agents.len().saturating_sub(MAX_NAMES_IN_ERROR)..];
        let names: Vec<_> = newest.iter().map(Agent::as_str).collect();
        bail!("There is no agent {name} in this task. Use one of: {}.", names.join(", "))
    }

    /// Brings the notes of `name` up to date for [`Self::notes`].
    pub fn refresh(&mut self, name: &Agent) -> Result<()> {
        if name == self.me() {
            return Ok(());
        }
        let (peer, registry) = self.peer(name)?;
        peer.refresh(name, registry)
    }

    /// The notes of `name` as of the last [`Self::refresh`], or `own` if that is this agent.
    pub fn notes<'a>(&'a self, name: &Agent, own: &'a Notes) -> &'a Notes {
        match self.peers.get(name) {
            Some(peer) if name != self.me() => peer.notes(),
            _ => own,
        }
    }

    /// Queues a write to another agent's note, and returns the note's new size.
    pub fn send(&mut self, owner: &Agent, mut write: NoteWrite, max_bytes: usize) -> Result<usize> {
        write.by = Some(self.me().to_string());
        let (peer, registry) = self.peer(owner)?;
        // The long read comes before the lock, which then covers only what was added since.
        peer.refresh(owner, registry)?;
        registry.exclusively(|| {
            peer.refresh(owner, registry)?;
            let bytes = peer.notes().admit(&write, max_bytes)?;
            registry.enqueue(owner, &write).context("Nothing was saved")?;
            Ok(bytes)
        })
    }

    /// Moves what others wrote to this agent's notes into its session. Tickets make a repeat after a crash harmless.
    pub fn land(&mut self, session: &mut Session, host: &dyn Host) -> Result<()> {
        self.discover_registry()?;
        let Some(registry) = &self.registry else { return Ok(()) };
        let queued = registry.queued(self.me(), 0)?;
        for QueuedWrite { write, .. } in &queued {
            if !session.notes.has_landed(write) {
                session.append(host, stored::NOTE, write)?;
            }
        }
        if let Some(journal) = &mut self.journal {
            journal.catch_up(&self.file, session, host)?;
        }
        // Pi stores nothing before the first message, and until then the queue is the only copy.
        if let Some(last) = queued.last()
            && self.file.exists()
        {
            registry.dequeue(self.me(), last.sequence)?;
        }
        Ok(())
    }

    /// Whether other agents read this one from a journal, which must then get each entry as soon as Pi stores it.
    pub fn is_journaled(&self) -> bool {
        self.journal.is_some() && self.registry.is_some()
    }

    /// Brings this agent's journal up to date, if others read it from one.
    pub fn write_journal(&mut self, session: &Session, host: &dyn Host) -> Result<()> {
        if self.registry.is_some()
            && let Some(journal) = &mut self.journal
        {
            journal.catch_up(&self.file, session, host)?;
        }
        Ok(())
    }

    /// Leaves the task. A temporary one is removed if no other agent is left, unless the session `will_return`, as it
    /// does after a reload.
    pub fn leave(&mut self, will_return: bool) {
        let team = std::mem::take(self);
        // Windows removes no file that is open.
        drop(team.registry);
        if let Some(lease) = team.lease {
            lease.set_aside(team.member.session.clone());
            if !will_return {
                temporary::release_set_aside(&team.member.session);
            }
        }
    }
}
