//! The notes tools.

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};

use super::args::{ListFiles, Order, OrderBy, ReadFile, SearchFiles};
use super::page::{List, limit, text_page};
use super::{Context, Tool};
use crate::history::{Literal, excerpt};
use crate::notes::{Note, NotePath, NoteWrite, WORKING_NOTES, absolute_prefix};
use crate::session::stored;
use crate::team::Agent;
use crate::text;

const LINE_CHARS: usize = 300;

/// The lines from `start` to `stop`, with their line ends.
fn line_range(text: &str, start: Option<i64>, stop: Option<i64>) -> Result<&str> {
    ensure!(start != Some(0) && stop != Some(0), "Lines count from 1, or from -1 for the last. There is no line 0.");
    let total = text.split_inclusive('\n').count() as i64;
    let resolve = |line: i64| if line < 0 { total + 1 + line } else { line };
    let (start, stop) = (start.map_or(1, resolve).max(1), stop.map_or(total, resolve).min(total));
    if start > stop && (start, total) != (1, 0) {
        bail!("That range holds no line: the note has {total}. Choose start_line and stop_line within it, in order.");
    }
    let bytes = |lines: i64| text.split_inclusive('\n').take(lines.max(0) as usize).map(str::len).sum::<usize>();
    Ok(&text[bytes(start - 1)..bytes(stop)])
}

impl Context<'_> {
    pub(super) fn write(&mut self, path: &str, text: String, append: bool) -> Result<Value> {
        let path = NotePath::parse(path, self.team.me())?;
        let (write, max_bytes) = (NoteWrite::now(path.name.clone(), text, append), self.settings.max_note_bytes);
        let bytes = if path.agent == *self.team.me() {
            let bytes = self.session.notes.admit(&write, max_bytes)?;
            let stored = self.session.append(self.host, stored::NOTE, write);
            stored.context("Nothing was saved. Try again, and tell the user if it fails again")?;
            bytes
        } else {
            self.team.send(&path.agent, write, max_bytes)?
        };
        Ok(json!({ "saved": path.to_string(), "bytes": bytes }))
    }

    pub(super) fn read_working_notes(&self) -> Result<Value> {
        let notes = &self.session.notes;
        let value = json!({ "text": notes.text(WORKING_NOTES) });
        if self.whole_room.holds(&value) {
            return Ok(value);
        }
        let parts = self.session.cite_note(WORKING_NOTES).map(|item| {
            format!(" Read them in parts with {} ({item}, with offset_chars and limit_chars).", self.kit.read())
        });
        bail!(
            "Your notes have {} characters, too many for what is left of this window.{}{}",
            text::chars(notes.text(WORKING_NOTES)),
            parts.unwrap_or_default(),
            self.kit.or_roll_over()
        )
    }

    pub(super) fn read_file(&mut self, args: ReadFile) -> Result<Value> {
        let path = NotePath::parse(&args.path, self.team.me())?;
        self.team.refresh(&path.agent)?;
        let Some(note) = self.team.notes(&path.agent, &self.session.notes).files.get(&path.name) else {
            let list = self.kit.first(&[Tool::NotesListFilesByPrefix]).map(|tool| format!(" with {tool}"));
            bail!(
                "There is no note at {}. Check the path{}.",
                text::quoted(&path.to_string()),
                list.unwrap_or_default()
            );
        };
        text_page(line_range(&note.text, args.start_line, args.stop_line)?, args.page, self.room, &Value::Null)
    }

    /// The files whose absolute path starts with `prefix`, by name. A prefix such as `/root/` spans agents.
    fn files(&mut self, prefix: Option<&str>) -> Result<Vec<(String, &Note)>> {
        let prefix = absolute_prefix(prefix.unwrap_or_default(), self.team.me())?;
        let mut agents = match prefix.split_once("/notes/").or(prefix.strip_suffix("/notes").map(|agent| (agent, ""))) {
            Some((agent, _)) => vec![Agent::parse(agent, self.team.me())?],
            None => {
                self.team.agents()?.into_iter().filter(|agent| agent.notes_directory().starts_with(&prefix)).collect()
            }
        };
        if agents.is_empty() {
            agents.push(Agent::parse(prefix.trim_end_matches('/'), self.team.me())?);
        }
        agents.iter().try_for_each(|agent| self.team.refresh(agent))?;
        let mut files = Vec::new();
        for agent in &agents {
            let (notes, directory) = (self.team.notes(agent, &self.session.notes), agent.notes_directory());
            let paths = notes.files.iter().map(|(name, note)| (format!("{directory}{name}"), note));
            files.extend(paths.filter(|(path, _)| path.starts_with(&prefix)));
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub(super) fn list_files(&mut self, args: ListFiles) -> Result<Value> {
        let limit = limit("max_results", args.max_results, 100, 500)?;
        let warning =
            self.session.notes.bloat_warning(self.settings.max_note_bytes).map(|text| json!({ "warning": text }));
        let room =
            self.room.at_most(self.room.chars.saturating_sub(warning.as_ref().map_or(0, |w| w.to_string().len())));
        let mut files = self.files(args.prefix.as_deref())?;
        match args.file_order_by {
            None | Some(OrderBy::Name) => {}
            Some(OrderBy::CreatedAt) => files.sort_by_key(|(_, note)| note.created),
            Some(OrderBy::UpdatedAt) => files.sort_by_key(|(_, note)| note.updated),
        }
        if args.file_order == Some(Order::Descending) {
            files.reverse();
        }
        let rows: Vec<_> = files.into_iter().enumerate().skip(args.cursor.unwrap_or(0)).collect();
        let mut value = List { key: "files", rows: &rows, limit, width: 0, room }.fill(
            |(_, (path, note)), _| {
                let (created, updated) = (note.created.to_string(), note.updated.to_string());
                json!({ "path": path, "bytes": note.text.len(), "created_at": created, "updated_at": updated })
            },
            |row| row.0,
        )?;
        if let Some(mut warning) = warning {
            value["warning"] = warning["warning"].take();
        }
        Ok(value)
    }

    /// The cursor counts matching lines, so a file with more than a row shows can be continued by its own.
    pub(super) fn search_files(&mut self, args: SearchFiles) -> Result<Value> {
        let literal = Literal::new(&args.query, false)?;
        let per_file = limit("max_matches_per_file", args.max_matches_per_file, 10, 100)?;
        let (limit, room) = (limit("max_files", args.max_files, 50, 500)?, self.room);
        let mut files = self.files(args.path_prefix.as_deref())?;
        files.sort_by_key(|(_, note)| note.created);
        if args.recent_file_first == Some(true) {
            files.reverse();
        }
        let (mut rows, mut counted, from) = (Vec::new(), 0, args.cursor.unwrap_or(0));
        for (path, note) in &files {
            let (mut lines, mut number, mut line_end) = (Vec::new(), 0, 0);
            for found in literal.find(&note.text) {
                if found.start < line_end {
                    continue;
                }
                let start = note.text[..found.start].rfind('\n').map_or(0, |at| at + 1);
                number += 1 + note.text[line_end..start].matches('\n').count();
                line_end = note.text[found.start..].find('\n').map_or(note.text.len(), |at| found.start + at + 1);
                let line = note.text[start..line_end].trim_end_matches(['\n', '\r']);
                if counted >= from {
                    lines.push((
                        number,
                        line,
                        (found.start - start).min(line.len())..(found.end - start).min(line.len()),
                    ));
                }
                counted += 1;
            }
            rows.extend((!lines.is_empty()).then(|| (path, counted - lines.len(), lines)));
        }
        // A row's width is the characters of all its lines, so a row that is too large loses lines first.
        List { key: "files", rows: &rows, limit, width: per_file * LINE_CHARS, room }.fill(
            |(path, cursor, lines), width| {
                let (mut matches, mut left) = (Vec::new(), width);
                for (number, line, found) in lines.iter().take(per_file) {
                    let shown = excerpt(line, found.clone(), width.min(LINE_CHARS));
                    let Some(after) = left.checked_sub(text::chars(shown).max(1)).or(matches.is_empty().then_some(0))
                    else {
                        break;
                    };
                    left = after;
                    matches.push(json!({ "line": number, "text": shown }));
                }
                let (count, mut row) = (matches.len(), json!({ "path": path, "matches": matches }));
                if count < lines.len() {
                    row["remaining"] = (lines.len() - count).into();
                    row["next_cursor"] = (cursor + count).into();
                }
                row
            },
            |row| row.1,
        )
    }
}
