//! What the processes of a task share, in SQLite: who the agents are, the note writes that have not landed yet, and the
//! ids of forgotten items.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params};

use super::location;
use super::system;
use crate::ids::{Agent, EntryId};
use crate::stored::{NoteWrite, Task, VERSION};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS task (run_id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, session TEXT NOT NULL UNIQUE, file TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS queue (seq INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, write TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS queue_by_agent ON queue (agent, seq);
    CREATE TABLE IF NOT EXISTS forgotten (item TEXT NOT NULL UNIQUE);";

/// The pause before asking for a lock again. SQLite's own handler backs off to 100 ms, which starves one writer
/// among many.
const RETRY_PAUSE: Duration = Duration::from_millis(1);
const MAX_LOCK_RETRIES: i32 = 5000;
const MAX_WAL_RETRIES: i32 = 50;

pub struct Registry {
    connection: Connection,
    task_dir: PathBuf,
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
    /// Opens the registry, or creates it.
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
            registry.make_paths_relative(task)
        })?;
        Ok(registry)
    }

    fn connect(task: &Task, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(task.registry_file(), flags)?;
        connection.busy_handler(Some(pause_before_retry))?;
        Ok(Self { connection, task_dir: task.task_dir.clone() })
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
        let version = self.checked_version()?;
        self.connection.execute_batch(SCHEMA)?;
        if version == 0 {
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

    /// Where the task directory was when absolute paths were written, as versions up to 0.2.0 do.
    fn former_directory(&self, task: &Task) -> Result<PathBuf> {
        if self.connection.table_exists(None, "location")? {
            let directory: String =
                self.connection.query_row("SELECT directory FROM location", [], |row| row.get(0))?;
            return Ok(directory.into());
        }
        let root_file = self.stored_file(&task.run_id)?.filter(|file| file.is_absolute() && task.root_file().is_some());
        Ok(root_file.map_or(task.task_dir.clone(), |file| location::directory_beside(&file)))
    }

    fn make_paths_relative(&self, task: &Task) -> Result<()> {
        let folder = location::folder_of(&self.former_directory(task)?).join("");
        let sql = "UPDATE agents SET file = substr(file, length(?1) + 1) WHERE instr(file, ?1) = 1";
        self.connection.execute(sql, [folder.to_string_lossy()])?;
        Ok(())
    }

    fn stored_file(&self, session_id: &str) -> Result<Option<PathBuf>> {
        let sql = "SELECT file FROM agents WHERE session = ?";
        let file: Option<String> = self.connection.query_row(sql, [session_id], |row| row.get(0)).optional()?;
        Ok(file.map(PathBuf::from))
    }

    /// The file under which the task knows a session. This changes nothing, so it may look into any task.
    /// A registry that is missing or cannot be read knows no session.
    pub fn file_of_session(task: &Task, session_id: &str) -> Option<PathBuf> {
        let registry = Self::connect(task, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE).ok()?;
        let file = registry.stored_file(session_id).ok()??;
        let file = location::relative(&file, &registry.former_directory(task).ok()?);
        Some(location::folder_of(&task.task_dir).join(file))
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
            self.connection.execute(
                sql,
                params![name.as_str(), session_id, location::relative(file, &self.task_dir).to_string_lossy()],
            )?;
            Ok(())
        })
    }

    /// The agents, in the order in which they joined.
    pub fn agents(&self) -> Result<Vec<RegisteredAgent>> {
        let mut query = self.connection.prepare_cached("SELECT name, file FROM agents ORDER BY rowid")?;
        let read_row = |row: &rusqlite::Row| {
            let name: String = row.get(0)?;
            let file: String = row.get(1)?;
            Ok(RegisteredAgent {
                name: Agent::parse(&name, &Agent::root())?,
                file: location::folder_of(&self.task_dir).join(file),
            })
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

    pub fn add_forgotten(&self, item: &str) -> Result<()> {
        self.connection.prepare_cached("INSERT OR IGNORE INTO forgotten VALUES (?)")?.execute([item])?;
        Ok(())
    }

    pub fn forgotten(&self) -> Result<IndexSet<EntryId>> {
        let mut query = self.connection.prepare_cached("SELECT item FROM forgotten ORDER BY rowid")?;
        query.query_and_then([], |row| Ok(row.get_ref(0)?.as_str()?.into()))?.collect()
    }

    /// Forgets writes that are in the owner's file, and the copies of them in the write-ahead log.
    pub fn dequeue(&self, owner: &Agent, through_sequence: i64) -> Result<()> {
        let sql = "DELETE FROM queue WHERE agent = ? AND seq <= ?";
        self.connection.execute(sql, params![owner.as_str(), through_sequence])?;
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(())
    }
}
