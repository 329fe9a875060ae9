//! The other agents of a task. Their history and notes are read from their own session files; only the registry
//! and writes that have not landed are shared. A session that has no subagent creates no file here.
//!
//! Earlier sessions that the person recalls are read in the same way.

mod inherited;
mod join;
mod journal;
mod location;
mod peer;
mod recalled;
mod registry;
mod session_file;
mod source;
mod system;
mod temporary;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;

pub use inherited::{inherit_forgotten, leave_forgotten};
pub use join::{SessionInfo, TaskOptions};
use journal::Journal;
use peer::Peer;
use registry::{QueuedWrite, RegisteredAgent, Registry};
#[cfg(test)]
pub use session_file::outlined;
pub use source::HistorySource;
use temporary::Lease;
pub use temporary::remove_abandoned as remove_abandoned_tasks;

use crate::history::{Archive, History, Lendable, Pending, ready};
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
    /// The text of this agent's own history.
    archive: Lendable<Archive>,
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

    /// Every history that this agent can read, its own first. A damaged registry leaves no teammate.
    pub fn sources(&mut self, own: &Session) -> Vec<HistorySource> {
        let teammates = self
            .agents()
            .unwrap_or_default()
            .into_iter()
            .filter(|agent| agent != self.me())
            .map(HistorySource::Teammate);
        let recalled = own.recalls.iter().cloned().map(HistorySource::Recalled);
        [HistorySource::Own].into_iter().chain(teammates).chain(recalled).collect()
    }

    /// A history as of its last stored entry. `own` and `host` are this agent's.
    pub fn open<'a>(
        &'a mut self,
        source: &HistorySource,
        own: &'a Session,
        host: &'a dyn Host,
    ) -> Result<Pending<History<'a>>> {
        let history = match source {
            HistorySource::Own => History::new(own, host, &self.file, &mut self.archive),
            HistorySource::Teammate(name) => {
                let (peer, _) = self.peer(name)?;
                ready!(peer.refresh(own.forgotten.iter().cloned())?);
                peer.history()
            }
            HistorySource::Recalled(recall) => {
                let history = ready!(self.open_earlier(&recalled::locate(recall, &self.file)?, own)?);
                recalled::ensure_whole(recall, &history)?;
                history
            }
        };
        Ok(Pending::Ready(history))
    }

    /// The history in an earlier session's file. A fork shares entries with its origin, so those that were edited in
    /// `own` are left out too.
    pub fn open_earlier(&mut self, file: &Path, own: &Session) -> Result<Pending<History<'_>>> {
        let peer = self.recalled.entry(file.to_owned()).or_insert_with(|| Peer::new(file.to_owned()));
        let edited = own.branch.last_edits().map(|(position, _)| own.branch.id(position).into());
        ready!(peer.refresh(edited.chain(own.forgotten.iter().cloned()))?);
        Ok(Pending::Ready(peer.history()))
    }

    /// Brings the notes of `name` up to date for [`Self::notes`].
    pub fn refresh(&mut self, name: &Agent, own: &Session) -> Result<Pending<()>> {
        if name != self.me() {
            let (peer, registry) = self.peer(name)?;
            ready!(peer.refresh(own.forgotten.iter().cloned())?);
            peer.read_queue(name, registry)?;
        }
        Ok(Pending::Ready(()))
    }

    /// The notes of `name` as of the last [`Self::refresh`], or `own` if that is this agent.
    pub fn notes<'a>(&'a self, name: &Agent, own: &'a Notes) -> &'a Notes {
        match self.peers.get(name) {
            Some(peer) if name != self.me() => peer.notes(),
            _ => own,
        }
    }

    /// Stores a write to a note of this agent's, or queues it for another `owner`. Returns the note's new size.
    pub fn write_note(
        &mut self,
        owner: &Agent,
        mut write: NoteWrite,
        max_bytes: usize,
        own: &mut Session,
        host: &dyn Host,
    ) -> Result<Pending<usize>> {
        if owner == self.me() {
            let bytes = own.notes.admit(&write, max_bytes)?;
            let stored = own.append(host, stored::NOTE, write);
            stored.context("Nothing was saved. Try again, and tell the user if it fails again")?;
            return Ok(Pending::Ready(bytes));
        }
        write.by.get_or_insert(self.me().to_string());
        // The long read comes before the lock, which then covers only what was added since.
        ready!(self.refresh(owner, own)?);
        let (peer, registry) = self.peer(owner)?;
        registry.exclusively(|| {
            peer.read_queue(owner, registry)?;
            let bytes = peer.notes().admit(&write, max_bytes)?;
            registry.enqueue(owner, &write).context("Nothing was saved")?;
            Ok(Pending::Ready(bytes))
        })
    }

    /// Tells the task which items this agent knows to be forgotten, and learns those that the others know.
    pub fn share_forgotten(&mut self, own: &mut Session) -> Result<()> {
        self.discover_registry()?;
        let Some(registry) = &self.registry else { return Ok(()) };
        let shared = registry.forgotten()?;
        for item in own.forgotten.difference(&shared) {
            registry.add_forgotten(item)?;
        }
        own.forgotten.extend(shared);
        Ok(())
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
