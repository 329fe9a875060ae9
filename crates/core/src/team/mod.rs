//! The other agents of a task. Their history and notes are read from their own session files; only the registry
//! and writes that have not landed are shared. A session that has no subagent never touches the disk here.

mod join;
mod peer;
mod registry;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;

pub use join::{SessionInfo, TaskOptions};
use peer::Peer;
use registry::Registry;

use crate::ids::Agent;
use crate::notes::Notes;
use crate::pi::{Body, Entry, Host};
use crate::session::{FETCH_BATCH, Session};
use crate::stored::{self, Member, NoteWrite};
use crate::text;

const NAMES_IN_ERROR: usize = 40;

#[derive(Default)]
pub struct Team {
    pub member: Member,
    /// The session was meant for another task, which it could not join.
    pub refused: bool,
    /// Where the others read this agent: its session file, or its journal.
    file: PathBuf,
    file_less: bool,
    journal: Journal,
    registry: Option<Registry>,
    peers: FxHashMap<Agent, Peer>,
}

/// How much of the branch has been copied for an agent that has no session file.
#[derive(Default)]
struct Journal {
    generation: u32,
    length: usize,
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
        let journal = member.task.task_dir.join(format!("journal-{:016x}.jsonl", text::hash(&session.id)));
        Self {
            file: session.file.clone().unwrap_or(journal),
            file_less: session.file.is_none(),
            member,
            ..Self::default()
        }
    }

    pub fn me(&self) -> &Agent {
        &self.member.agent
    }

    fn register(&mut self) -> Result<()> {
        let registry = join::open_registry(&self.member.task)?;
        registry.register(self.me(), &self.member.session, &self.file)?;
        self.registry = Some(registry);
        Ok(())
    }

    /// Makes the task one that others can join. They cannot find a root that has no stored file by themselves.
    pub fn offer(&mut self) -> Result<()> {
        if self.registry.is_none() && !self.file.exists() { self.register() } else { Ok(()) }
    }

    /// Whether entries should be passed on as soon as Pi stores them.
    pub fn is_journaled(&self) -> bool {
        self.file_less && self.registry.is_some()
    }

    /// Opens the registry once another agent has made it.
    fn discover(&mut self) -> Result<()> {
        if self.registry.is_none() && Registry::exists(&self.member.task) { self.register() } else { Ok(()) }
    }

    pub fn agents(&mut self) -> Result<Vec<Agent>> {
        self.discover()?;
        let Some(registry) = &self.registry else { return Ok(vec![self.me().clone()]) };
        let agents = registry.agents()?;
        for (name, file) in &agents {
            if self.peers.get(name).is_none_or(|peer| peer.file != *file) {
                self.peers.insert(name.clone(), Peer::new(file.clone()));
            }
        }
        Ok(agents.into_iter().map(|(name, _)| name).collect())
    }

    pub fn peer(&mut self, name: &Agent) -> Result<(&mut Peer, &Registry)> {
        let agents = self.agents()?;
        if let Some(found) = self.peers.get_mut(name).zip(self.registry.as_ref()) {
            return Ok(found);
        }
        let known: Vec<_> = agents.iter().rev().take(NAMES_IN_ERROR).rev().map(Agent::as_str).collect();
        bail!("There is no agent {name} in this task. Use one of: {}.", known.join(", "))
    }

    /// Brings the notes of `name` up to date for [`Self::notes`].
    pub fn refresh(&mut self, name: &Agent) -> Result<()> {
        if name == self.me() {
            return Ok(());
        }
        let (peer, registry) = self.peer(name)?;
        peer.refresh(name, registry)
    }

    pub fn notes<'a>(&'a self, name: &Agent, own: &'a Notes) -> &'a Notes {
        self.peers.get(name).filter(|_| name != self.me()).map_or(own, Peer::notes)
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
        self.discover()?;
        let Some(registry) = &self.registry else { return Ok(()) };
        let queued = registry.queued(self.me(), 0)?;
        for (_, write) in &queued {
            if !session.notes.has_landed(write) {
                session.append(host, stored::NOTE, write)?;
            }
        }
        self.write_journal(session, host)?;
        // Pi stores nothing before the first message, and until then the queue is the only copy.
        match (queued.last(), &self.registry) {
            (Some(&(last, _)), Some(registry)) if self.file.exists() => registry.dequeue(self.me(), last),
            _ => Ok(()),
        }
    }

    pub fn write_journal(&mut self, session: &Session, host: &dyn Host) -> Result<()> {
        if !self.is_journaled() {
            return Ok(());
        }
        let journal = &mut self.journal;
        if journal.generation != session.generation {
            *journal = Journal { generation: session.generation, length: 0 };
        }
        for positions in (journal.length..session.branch.len()).collect::<Vec<_>>().chunks(FETCH_BATCH) {
            let mut lines = String::new();
            for line in session.lines(host, positions)?.lines() {
                match Entry::parse(line) {
                    Some(Entry { link, body: Body::Private }) => lines += &serde_json::to_string(&link)?,
                    _ => lines += line,
                }
                lines.push('\n');
            }
            OpenOptions::new().create(true).append(true).open(&self.file)?.write_all(lines.as_bytes())?;
            journal.length += positions.len();
        }
        Ok(())
    }

    /// A root that asked for no session file leaves no conversation behind. A detached child may still need the rest.
    pub fn leave(&mut self) {
        if self.is_journaled() && self.member.has_own_task() {
            // What cannot be removed is in the temporary directory, which the system clears.
            let _ = std::fs::remove_file(&self.file);
        }
        self.registry = None;
    }
}
