//! What the processes of a task share, in SQLite: who the agents are, and the note writes that have not landed yet.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use crate::ids::Agent;
use crate::stored::{NoteWrite, Task, VERSION};

const FILE: &str = "task.db";
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS task (run_id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, session TEXT NOT NULL UNIQUE, file TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS queue (seq INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, write TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS queue_by_agent ON queue (agent, seq);";

pub struct Registry(Connection);

/// SQLite's own handler backs off to 100 ms, which starves one writer among many. This waits about five seconds.
fn wait(attempts: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    attempts < 5000
}

/// The directory may hold a conversation, so it is the user's alone where the system has such modes.
fn create_directory(directory: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

impl Registry {
    pub fn exists(task: &Task) -> bool {
        task.task_dir.join(FILE).exists()
    }

    pub fn open(task: &Task) -> Result<Self> {
        let describe = || format!("Cannot open the task in {}", task.task_dir.display());
        create_directory(&task.task_dir).with_context(describe)?;
        let registry = Self(Connection::open(task.task_dir.join(FILE)).with_context(describe)?);
        registry.prepare(task).with_context(describe)?;
        Ok(registry)
    }

    fn prepare(&self, task: &Task) -> Result<()> {
        self.0.busy_handler(Some(wait))?;
        // Two processes that turn a new database to WAL at once are refused without the busy handler.
        let mut attempts = 0;
        while let Err(error) = self.0.pragma_update(None, "journal_mode", "WAL") {
            attempts += 100;
            ensure!(error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) && wait(attempts), error);
        }
        self.0.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
        self.exclusively(|| {
            let version: u32 = self.0.pragma_query_value(None, "user_version", |row| row.get(0))?;
            ensure!(version <= VERSION, "it is in format {version}, from a newer pi-rollover");
            if version == 0 {
                self.0.execute_batch(SCHEMA)?;
                self.0.execute("INSERT INTO task VALUES (?)", [&task.run_id])?;
                self.0.pragma_update(None, "user_version", VERSION)?;
            }
            let run_id: String = self.0.query_row("SELECT run_id FROM task", [], |row| row.get(0))?;
            ensure!(run_id == task.run_id, "it belongs to another task, {run_id}");
            Ok(())
        })
    }

    /// Runs `work` while no other process writes. The system frees the lock of a process that dies.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    /// Registering again, as a resumed session does, only updates the file.
    pub fn register(&self, name: &Agent, session: &str, file: &Path) -> Result<()> {
        self.exclusively(|| {
            let clash = "SELECT name FROM agents WHERE (name = ?1) <> (session = ?2)";
            match self.0.query_row(clash, [name.as_str(), session], |row| row.get::<_, String>(0)).optional()? {
                Some(other) if other == name.as_str() => bail!("The agent name {name} is taken by another session."),
                Some(other) => bail!("This session is already the agent {other}."),
                None => {}
            }
            let row = params![name.as_str(), session, file.to_string_lossy()];
            self.0
                .execute("INSERT INTO agents VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET file = excluded.file", row)?;
            Ok(())
        })
    }

    /// Each agent with its session file or journal, in the order in which they joined.
    pub fn agents(&self) -> Result<Vec<(Agent, PathBuf)>> {
        let mut query = self.0.prepare_cached("SELECT name, file FROM agents ORDER BY rowid")?;
        let read = |row: &rusqlite::Row| {
            Ok((Agent::parse(&row.get::<_, String>(0)?, &Agent::root())?, row.get::<_, String>(1)?.into()))
        };
        query.query_and_then([], read)?.collect()
    }

    pub fn enqueue(&self, owner: &Agent, write: &NoteWrite) -> Result<()> {
        let sql = "INSERT INTO queue (agent, write) VALUES (?, json_set(?, '$.ticket', lower(hex(randomblob(8)))))";
        self.0.prepare_cached(sql)?.execute([owner.as_str(), &serde_json::to_string(write)?])?;
        Ok(())
    }

    /// The writes for `owner` after the sequence number `after`, in order.
    pub fn queued(&self, owner: &Agent, after: i64) -> Result<Vec<(i64, NoteWrite)>> {
        let mut query =
            self.0.prepare_cached("SELECT seq, write FROM queue WHERE agent = ? AND seq > ? ORDER BY seq")?;
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, serde_json::from_str(&row.get::<_, String>(1)?)?));
        query.query_and_then(params![owner.as_str(), after], read)?.collect()
    }

    /// Forgets writes that are in the owner's file, and the copies of them in the write-ahead log.
    pub fn dequeue(&self, owner: &Agent, through: i64) -> Result<()> {
        self.0.execute("DELETE FROM queue WHERE agent = ? AND seq <= ?", params![owner.as_str(), through])?;
        Ok(self.0.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}
