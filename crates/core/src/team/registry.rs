//! What the processes of a task share, in SQLite: who the agents are, and the note writes that have not landed yet.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params};

use super::location::{self, FolderMove};
use super::system;
use crate::ids::Agent;
use crate::stored::{NoteWrite, Task, VERSION};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS task (run_id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, session TEXT NOT NULL UNIQUE, file TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS queue (seq INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, write TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS queue_by_agent ON queue (agent, seq);";
/// One row: where the task directory was when the paths in `agents` were written. A registry may lack this table.
const LOCATION_SCHEMA: &str = "CREATE TABLE IF NOT EXISTS location (directory TEXT NOT NULL)";

/// The pause before asking for a lock again. SQLite's own handler backs off to 100 ms, which starves one writer
/// among many.
const RETRY_PAUSE: Duration = Duration::from_millis(1);
const MAX_LOCK_RETRIES: i32 = 5000;
const MAX_WAL_RETRIES: i32 = 50;

pub struct Registry {
    connection: Connection,
}

pub struct RegisteredAgent {
    pub name: Agent,
    /// Its session file, or its journal.
    pub file: PathBuf,
}

/// A write to a note that its owner has not stored yet.
pub struct QueuedWrite {
    pub sequence: i64,
    pub write: NoteWrite,
}

/// SQLite's busy handler. Returns whether to try again.
fn pause_before_retry(retries: i32) -> bool {
    std::thread::sleep(RETRY_PAUSE);
    retries < MAX_LOCK_RETRIES
}

impl Registry {
    /// Opens the registry, or creates it, and brings its paths up to date if it has been moved or copied.
    pub fn open(task: &Task) -> Result<Self> {
        let registry = Self::create_or_open(task)
            .with_context(|| format!("Cannot open the task in {}", task.task_dir.display()))?;
        // A root with a session file makes no registry. The first to join its task does, and enters the root.
        if let Some(file) = task.root_file() {
            registry.register(&Agent::root(), &task.run_id, &file)?;
        }
        Ok(registry)
    }

    fn create_or_open(task: &Task) -> Result<Self> {
        system::create_private_directory(&task.task_dir)?;
        let registry = Self::connect(task, OpenFlags::default())?;
        registry.turn_on_wal()?;
        registry.connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
        registry.exclusively(|| {
            registry.create_or_check_schema(task)?;
            registry.follow_move(task)
        })?;
        Ok(registry)
    }

    fn connect(task: &Task, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(task.registry_file(), flags)?;
        connection.busy_handler(Some(pause_before_retry))?;
        Ok(Self { connection })
    }

    /// Turns on the write-ahead log. If two processes do that at once, SQLite refuses one without the busy handler.
    fn turn_on_wal(&self) -> Result<()> {
        let mut retries = 0;
        while let Err(error) = self.connection.pragma_update(None, "journal_mode", "WAL") {
            retries += 1;
            ensure!(error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && retries < MAX_WAL_RETRIES, error);
            std::thread::sleep(RETRY_PAUSE);
        }
        Ok(())
    }

    fn create_or_check_schema(&self, task: &Task) -> Result<()> {
        if self.checked_version()? == 0 {
            self.connection.execute_batch(SCHEMA)?;
            self.connection.execute("INSERT INTO task VALUES (?)", [&task.run_id])?;
            self.connection.pragma_update(None, "user_version", VERSION)?;
        }
        let run_id: String = self.connection.query_row("SELECT run_id FROM task", [], |row| row.get(0))?;
        ensure!(run_id == task.run_id, "it belongs to another task, {run_id}");
        Ok(())
    }

    /// The version of the format, which is 0 in a new database. A newer one than ours is an error.
    fn checked_version(&self) -> Result<u32> {
        let version = self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version <= VERSION, "it is in format {version}, from a newer pi-rollover");
        Ok(version)
    }

    /// Rewrites the agents' paths if the task directory is not where it was, and records where it is.
    fn follow_move(&self, task: &Task) -> Result<()> {
        if self.recorded_directory()?.as_ref() == Some(&task.task_dir) {
            return Ok(());
        }
        let folder_move = self.pending_move(task)?;
        for RegisteredAgent { name, file } in self.agents()? {
            let file = folder_move.apply(&file);
            let row = params![file.to_string_lossy(), name.as_str()];
            self.connection.execute("UPDATE agents SET file = ? WHERE name = ?", row)?;
        }
        self.record_directory(&task.task_dir)
    }

    /// How the task directory has moved since the agents' paths were written. That may be not at all.
    fn pending_move(&self, task: &Task) -> Result<FolderMove> {
        let mut former_directory = self.recorded_directory()?;
        if former_directory.is_none()
            && task.root_file().is_some()
            && let Some(former_root_file) = self.stored_file(&task.run_id)?
        {
            former_directory = Some(location::directory_beside(&former_root_file));
        }
        Ok(FolderMove::between(former_directory.unwrap_or_else(|| task.task_dir.clone()), task.task_dir.clone()))
    }

    /// `None` for a registry that version 0.1.0 wrote.
    fn recorded_directory(&self) -> Result<Option<PathBuf>> {
        if !self.connection.table_exists(None, "location")? {
            return Ok(None);
        }
        let directory: String = self.connection.query_row("SELECT directory FROM location", [], |row| row.get(0))?;
        Ok(Some(directory.into()))
    }

    fn record_directory(&self, directory: &Path) -> Result<()> {
        self.connection.execute_batch(LOCATION_SCHEMA)?;
        self.connection.execute("DELETE FROM location", [])?;
        self.connection.execute("INSERT INTO location VALUES (?)", [directory.to_string_lossy()])?;
        Ok(())
    }

    fn stored_file(&self, session_id: &str) -> Result<Option<PathBuf>> {
        let sql = "SELECT file FROM agents WHERE session = ?";
        let file: Option<String> = self.connection.query_row(sql, [session_id], |row| row.get(0)).optional()?;
        Ok(file.map(PathBuf::from))
    }

    fn open_existing(task: &Task) -> Result<Self> {
        let registry = Self::connect(task, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
        registry.checked_version()?;
        Ok(registry)
    }

    /// The file under which the task knows a session. This changes nothing, so it may look into any task.
    /// A registry that is missing or cannot be read knows no session.
    pub fn file_of_session(task: &Task, session_id: &str) -> Option<PathBuf> {
        if !task.has_registry() {
            return None;
        }
        let registry = Self::open_existing(task).ok()?;
        let file = registry.stored_file(session_id).ok()??;
        Some(registry.pending_move(task).ok()?.apply(&file))
    }

    /// Tells a registry that has no record of its directory where it used to be.
    pub fn supply_former_directory(task: &Task, former_directory: &Path) -> Result<()> {
        let registry = Self::open_existing(task)?;
        registry.exclusively(|| {
            if registry.recorded_directory()?.is_none() {
                registry.record_directory(former_directory)?;
            }
            Ok(())
        })
    }

    /// Runs `work` while no other process writes. The system frees the lock of a process that dies.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    /// Enters an agent. Registering again, as a resumed session does, only updates the file.
    pub fn register(&self, name: &Agent, session_id: &str, file: &Path) -> Result<()> {
        self.exclusively(|| {
            // An agent that has either this name or this session, but not both.
            let sql = "SELECT name FROM agents WHERE (name = ?1) <> (session = ?2)";
            let clash: Option<String> =
                self.connection.query_row(sql, [name.as_str(), session_id], |row| row.get(0)).optional()?;
            match clash {
                Some(other) if other == name.as_str() => bail!("The agent name {name} is taken by another session."),
                Some(other) => bail!("This session is already the agent {other}."),
                None => {}
            }
            let sql = "INSERT INTO agents VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET file = excluded.file";
            self.connection.execute(sql, params![name.as_str(), session_id, file.to_string_lossy()])?;
            Ok(())
        })
    }

    /// The agents, in the order in which they joined.
    pub fn agents(&self) -> Result<Vec<RegisteredAgent>> {
        let mut query = self.connection.prepare_cached("SELECT name, file FROM agents ORDER BY rowid")?;
        let read_row = |row: &rusqlite::Row| {
            let name: String = row.get(0)?;
            let file: String = row.get(1)?;
            Ok(RegisteredAgent { name: Agent::parse(&name, &Agent::root())?, file: file.into() })
        };
        query.query_and_then([], read_row)?.collect()
    }

    /// Queues a write under a random ticket, by which a write that has landed is recognised.
    pub fn enqueue(&self, owner: &Agent, write: &NoteWrite) -> Result<()> {
        let sql = "INSERT INTO queue (agent, write) VALUES (?, json_set(?, '$.ticket', lower(hex(randomblob(8)))))";
        self.connection.prepare_cached(sql)?.execute([owner.as_str(), &serde_json::to_string(write)?])?;
        Ok(())
    }

    /// The writes for `owner` that come after a sequence number, in order. The numbers start at 1.
    pub fn queued(&self, owner: &Agent, after_sequence: i64) -> Result<Vec<QueuedWrite>> {
        let sql = "SELECT seq, write FROM queue WHERE agent = ? AND seq > ? ORDER BY seq";
        let mut query = self.connection.prepare_cached(sql)?;
        let read_row = |row: &rusqlite::Row| {
            let write: String = row.get(1)?;
            Ok(QueuedWrite { sequence: row.get(0)?, write: serde_json::from_str(&write)? })
        };
        query.query_and_then(params![owner.as_str(), after_sequence], read_row)?.collect()
    }

    /// Forgets writes that are in the owner's file, and the copies of them in the write-ahead log.
    pub fn dequeue(&self, owner: &Agent, through_sequence: i64) -> Result<()> {
        let sql = "DELETE FROM queue WHERE agent = ? AND seq <= ?";
        self.connection.execute(sql, params![owner.as_str(), through_sequence])?;
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(())
    }
}
