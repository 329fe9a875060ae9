//! Works out which task a session belongs to, and under what name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::registry::Registry;
use crate::ids::Agent;
use crate::json;
use crate::pi::{Body, Entry, TreeLink, read_lines};
use crate::stored::{self, Member, Task};

const DIRECTORY: &str = "pi-rollover";

/// A place in a task, as a launcher gives it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct TaskOptions {
    #[serde(flatten)]
    task: Task,
    parent_agent_name: Option<String>,
    agent_name: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub id: String,
    pub file: Option<PathBuf>,
    pub directory: PathBuf,
    pub parent_file: Option<PathBuf>,
    #[serde(default)]
    pub has_tui: bool,
}

impl Task {
    /// A root's own task lies beside its subagents' sessions, or in the temporary directory if it has no file.
    fn of_root(session_id: &str, file: Option<&Path>) -> Self {
        let temporary = || std::env::temp_dir().join(format!("{DIRECTORY}-{}", unguessable()));
        let task_dir = file.map_or_else(temporary, |file| file.with_extension("").join(DIRECTORY));
        Self { run_id: session_id.to_owned(), task_dir }
    }

    /// The file of the root whose own task this is.
    fn root_file(&self) -> Option<PathBuf> {
        let mut file = self.task_dir.parent()?.as_os_str().to_owned();
        file.push(".jsonl");
        let file = PathBuf::from(file);
        (session_id(&file).ok()? == self.run_id && Self::of_root(&self.run_id, Some(&file)) == *self).then_some(file)
    }
}

/// The standard library seeds this hasher from the system's random source.
fn unguessable() -> String {
    format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0))
}

impl Member {
    pub fn root(session: &SessionInfo) -> Self {
        let task = Task::of_root(&session.id, session.file.as_deref());
        Self { session: session.id.clone(), task, agent: Agent::root() }
    }

    /// The place that the session has stored, was given, or has as a subagent of its parent session.
    /// `None` leaves it the root of its own task.
    pub fn find(
        session: &SessionInfo,
        stored: Option<&Self>,
        given: Option<&TaskOptions>,
        child: bool,
    ) -> Result<Option<Self>> {
        let stored = stored.filter(|member| member.session == session.id);
        if let Some(given) = given {
            return Self::given(session, stored, given).map(Some);
        }
        if let Some(member) = stored {
            return Ok(if Registry::exists(&member.task) { Some(member.clone()) } else { None });
        }
        let Some(parent) = session.parent_file.as_deref().filter(|_| child) else { return Ok(None) };
        let task = task_of(parent).with_context(|| format!("Cannot read the parent session {}", parent.display()))?;
        Ok(Some(Self { session: session.id.clone(), task, agent: Agent::of_session(&session.id) }))
    }

    fn given(session: &SessionInfo, stored: Option<&Self>, given: &TaskOptions) -> Result<Self> {
        let TaskOptions { task, parent_agent_name, agent_name } = given;
        ensure!(
            !task.run_id.is_empty() && task.task_dir.is_absolute(),
            "A task needs a runId and an absolute taskDir."
        );
        let own = Self::root(session).task;
        let current = stored.map(|member| &member.task).or(Some(&own).filter(|own| Registry::exists(own)));
        if let Some(current) = current {
            ensure!(current.run_id == task.run_id, "This session belongs to another task, {}.", current.run_id);
        }
        let parent = parent_agent_name.as_deref().map(|name| Agent::parse(name, &Agent::root())).transpose()?;
        let agent = match (agent_name, stored, &parent) {
            (Some(name), ..) => Agent::parse(name, parent.as_ref().unwrap_or(&Agent::root()))?,
            (None, Some(member), _) => member.agent.clone(),
            (None, None, Some(_)) => Agent::of_session(&session.id),
            (None, None, None) => Agent::root(),
        };
        for parent in parent.into_iter().chain(agent.parent()) {
            let known = |registry: Registry| anyhow::Ok(registry.agents()?.iter().any(|(name, _)| *name == parent));
            let exists = Registry::exists(task) || task.root_file().is_some();
            ensure!(exists && known(open_registry(task)?)?, "The parent {parent} is not registered in this task.");
        }
        Ok(Self { session: session.id.clone(), task: task.clone(), agent })
    }
}

/// A root with a session file makes no registry. The first to join its task does, and enters the root.
pub fn open_registry(task: &Task) -> Result<Registry> {
    let registry = Registry::open(task)?;
    if let Some(file) = task.root_file() {
        registry.register(&Agent::root(), &task.run_id, &file)?;
    }
    Ok(registry)
}

fn session_id(file: &Path) -> Result<String> {
    let mut header = None;
    read_lines(file, 0, |line, _| {
        header = json::parse::<TreeLink>(line).ok();
        false
    })?;
    Ok(header.context("it has no header")?.id.into())
}

fn task_of(file: &Path) -> Result<Task> {
    let id = session_id(file)?;
    let mut member = None;
    read_lines(file, 0, |line, _| {
        if line.contains(stored::MEMBER)
            && let Some(Entry { body: Body::Custom { data, .. }, .. }) = Entry::parse(line)
        {
            member = stored::read::<Member>(data.as_deref()).ok().filter(|member| member.session == id);
        }
        member.is_none()
    })?;
    Ok(member.map_or_else(|| Task::of_root(&id, Some(file)), |member| member.task))
}
