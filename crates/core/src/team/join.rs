//! Works out which task a session belongs to, and under what name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::registry::Registry;
use super::{location, temporary};
use crate::ids::Agent;
use crate::pi::{Body, Entry, read_lines};
use crate::stored::{self, Member, Task};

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
    /// A root's own task. It lies beside the root's session file, or in the temporary directory if there is none.
    fn of_root(session_id: &str, file: Option<&Path>) -> Self {
        let task_dir = match file {
            Some(file) => location::directory_beside(file),
            None => temporary::new_directory(),
        };
        Self { run_id: session_id.to_owned(), task_dir }
    }
}

impl Member {
    /// The session as the root of its own task.
    pub fn root(session: &SessionInfo) -> Self {
        let task = Task::of_root(&session.id, session.file.as_deref());
        Self { session: session.id.clone(), task, agent: Agent::root() }
    }

    /// The place that the session was given, has stored, or has as a subagent of its parent session, in that order.
    /// `None` leaves it the root of its own task.
    pub fn find(
        session: &SessionInfo,
        stored: Option<&Self>,
        given: Option<&TaskOptions>,
        is_subagent: bool,
    ) -> Result<Option<Self>> {
        let stored = match stored {
            // A fork has its parent's entry, which is not its own place.
            Some(member) if member.session == session.id => Some(member.located_from(session.file.as_deref())),
            _ => None,
        };
        let member = if let Some(given) = given {
            Self::from_options(session, stored.as_ref(), given)?
        } else if let Some(member) = stored {
            if !member.task.has_registry() {
                return Ok(None);
            }
            member
        } else if is_subagent && let Some(parent_file) = &session.parent_file {
            let task = task_of_session(parent_file)
                .with_context(|| format!("Cannot read the parent session {}", parent_file.display()))?;
            Self { session: session.id.clone(), task, agent: Agent::of_session(&session.id) }
        } else {
            return Ok(None);
        };
        if let Some(file) = &session.file {
            member.refuse_copy(file)?;
        }
        Ok(Some(member))
    }

    /// This stored place, with the task directory where it is now. A directory that was moved or copied along with the
    /// session file comes before the stored one, so that a copy does not join the original.
    pub fn located_from(&self, session_file: Option<&Path>) -> Self {
        let within_folder = location::relative(&self.task.task_dir, &self.task.task_dir);
        let folders = session_file.into_iter().flat_map(Path::ancestors);
        let mut tasks = folders.map(|folder| Task { task_dir: folder.join(within_folder), ..self.task.clone() });
        let task = tasks.find(|task| Registry::file_of_session(task, &self.session).is_some());
        Self { task: task.unwrap_or(self.task.clone()), ..self.clone() }
    }

    /// Fails if the task knows this session under another file that still exists. Joining would take that file's place.
    fn refuse_copy(&self, session_file: &Path) -> Result<()> {
        // A root's own task belongs to the file that it lies beside.
        if self.task.root_file().as_deref() == Some(session_file) {
            return Ok(());
        }
        let Some(known_file) = Registry::file_of_session(&self.task, &self.session) else { return Ok(()) };
        if known_file == self.task.journal_file(&self.session) {
            return Ok(());
        }
        if let Ok(original) = known_file.canonicalize()
            && session_file.canonicalize().ok() != Some(original)
        {
            bail!("It is a copy of {}, and the task was not copied with it.", known_file.display());
        }
        Ok(())
    }

    /// Checks the place that a launcher gave, and fills in the agent's name if it gave none.
    fn from_options(session: &SessionInfo, stored: Option<&Self>, given: &TaskOptions) -> Result<Self> {
        let task = &given.task;
        ensure!(
            !task.run_id.is_empty() && task.task_dir.is_absolute(),
            "A task needs a runId and an absolute taskDir."
        );
        if let Some(run_id) = current_run_id(session, stored) {
            ensure!(run_id == task.run_id, "This session belongs to another task, {run_id}.");
        }
        let root = Agent::root();
        let given_parent = match &given.parent_agent_name {
            Some(name) => Some(Agent::parse(name, &root)?),
            None => None,
        };
        let agent = if let Some(name) = &given.agent_name {
            Agent::parse(name, given_parent.as_ref().unwrap_or(&root))?
        } else if let Some(member) = stored {
            member.agent.clone()
        } else if given_parent.is_some() {
            Agent::of_session(&session.id)
        } else {
            root
        };
        if let Some(parent) = &given_parent {
            ensure_registered(task, parent)?;
        }
        if let Some(parent) = &agent.parent() {
            ensure_registered(task, parent)?;
        }
        Ok(Self { session: session.id.clone(), task: task.clone(), agent })
    }
}

/// The task that the session is already part of: the one it has stored, or its own once another agent has joined that.
fn current_run_id(session: &SessionInfo, stored: Option<&Member>) -> Option<String> {
    if let Some(member) = stored {
        return Some(member.task.run_id.clone());
    }
    let own_task = Member::root(session).task;
    if own_task.has_registry() { Some(own_task.run_id) } else { None }
}

fn ensure_registered(task: &Task, parent: &Agent) -> Result<()> {
    let task_exists = task.has_registry() || task.root_file().is_some();
    let is_registered = task_exists && Registry::open(task)?.agents()?.iter().any(|agent| agent.name == *parent);
    ensure!(is_registered, "The parent {parent} is not registered in this task.");
    Ok(())
}

/// The task of the session in `file`: the one that it has stored, or else its own.
fn task_of_session(file: &Path) -> Result<Task> {
    let session_id = location::session_id_of(file)?.context("it has no header")?;
    let mut own_member = None;
    read_lines(file, 0, |line, _| {
        if line.contains(stored::MEMBER)
            && let Some(Entry { body: Body::Custom { data, .. }, .. }) = Entry::parse(line)
            && let Ok(member) = stored::read::<Member>(data.as_deref())
            && member.session == session_id
        {
            own_member = Some(member);
        }
        own_member.is_none()
    })?;
    let Some(member) = own_member else { return Ok(Task::of_root(&session_id, Some(file))) };
    let member = member.located_from(Some(file));
    member.refuse_copy(file)?;
    // A parent whose task is gone has become the root of its own.
    if !member.task.has_registry() {
        return Ok(Task::of_root(&session_id, Some(file)));
    }
    Ok(member.task)
}
