//! The notes tools.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::ToolContext;
use super::args::{ListFiles, Order, OrderBy, ReadFile, SearchFiles};
use super::page::{Candidates, Count, text_page};
use super::results::{FileList, FileMatches, FileRow, LineMatch, More, Saved, TextPage, to_json};
use crate::history::{Literal, Pending, excerpt, ready};
use crate::ids::{Agent, NotePath, Tool, absolute_prefix};
use crate::notes::{Note, WORKING_NOTES};
use crate::stored::NoteWrite;
use crate::text;

const FILES_LISTED: Count = Count { name: "max_results", default: 100, max: 500 };
const FILES_FOUND: Count = Count { name: "max_files", default: 50, max: 500 };
const MATCHES_PER_FILE: Count = Count { name: "max_matches_per_file", default: 10, max: 100 };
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

/// A line of a note that holds the query.
struct FoundLine<'a> {
    number: usize,
    text: &'a str,
    /// The bytes of the first match in it.
    found: Range<usize>,
}

/// The matching lines of one note, from the cursor on.
struct FoundFile<'a> {
    path: &'a str,
    cursor: usize,
    lines: Vec<FoundLine<'a>>,
}

fn matching_lines<'a>(text: &'a str, literal: &Literal) -> Vec<FoundLine<'a>> {
    let mut lines = Vec::new();
    let mut number = 0;
    let mut line_end = 0;
    for found in literal.find(text) {
        if found.start < line_end {
            continue;
        }
        let start = text[..found.start].rfind('\n').map_or(0, |at| at + 1);
        number += 1 + text[line_end..start].matches('\n').count();
        line_end = text[found.start..].find('\n').map_or(text.len(), |at| found.start + at + 1);
        let line = text[start..line_end].trim_end_matches(['\n', '\r']);
        let found = (found.start - start).min(line.len())..(found.end - start).min(line.len());
        lines.push(FoundLine { number, text: line, found });
    }
    lines
}

impl FoundFile<'_> {
    /// At least one line, and more while they have `width` characters together.
    fn row(&self, max_lines: usize, width: usize) -> FileMatches {
        let mut matches = Vec::new();
        let mut chars = 0;
        for line in self.lines.iter().take(max_lines) {
            let shown = excerpt(line.text, line.found.clone(), width.min(LINE_CHARS));
            chars += text::chars(shown).max(1);
            if chars > width && !matches.is_empty() {
                break;
            }
            matches.push(LineMatch { line: line.number, text: shown.to_owned() });
        }
        let remaining = self.lines.len() - matches.len();
        let more = (remaining > 0).then_some(More { remaining, next_cursor: self.cursor + matches.len() });
        FileMatches { path: self.path.to_owned(), matches, more }
    }
}

impl ToolContext<'_> {
    pub(super) fn write(&mut self, path: &str, text: String, append: bool) -> Result<Pending<Saved>> {
        let path = NotePath::parse(path, self.team.me())?;
        let write = NoteWrite::now(path.name.clone(), text, append);
        let max_bytes = self.settings.max_note_bytes;
        let bytes = ready!(self.team.write_note(&path.agent, write, max_bytes, self.session, self.host)?);
        Ok(Pending::Ready(Saved { saved: path.to_string(), bytes }))
    }

    pub(super) fn read_working_notes(&self) -> Result<TextPage> {
        let notes = &self.session.notes;
        let page = TextPage { text: notes.text(WORKING_NOTES).to_owned(), ..TextPage::default() };
        if self.rooms.whole.holds(&page) {
            return Ok(page);
        }
        let parts = self.session.cite_note(WORKING_NOTES).map(|item| {
            format!(" Read them in parts with {} ({item}, with offset_chars and limit_chars).", self.tools.read())
        });
        bail!(
            "Your notes have {} characters, too many for what is left of this window.{}{}",
            text::chars(notes.text(WORKING_NOTES)),
            parts.unwrap_or_default(),
            self.or_roll_over()
        )
    }

    pub(super) fn read_file(&mut self, args: ReadFile) -> Result<Pending<TextPage>> {
        let path = NotePath::parse(&args.path, self.team.me())?;
        ready!(self.team.refresh(&path.agent, self.session)?);
        let Some(note) = self.team.notes(&path.agent, &self.session.notes).files.get(&path.name) else {
            let list = self.tools.first(&[Tool::NotesListFilesByPrefix]).map(|tool| format!(" with {tool}"));
            bail!(
                "There is no note at {}. Check the path{}.",
                text::quoted(&path.to_string()),
                list.unwrap_or_default()
            );
        };
        let lines = line_range(&note.text, args.start_line, args.stop_line)?;
        text_page(lines, args.page, self.rooms.page, &TextPage::default()).map(Pending::Ready)
    }

    /// The files whose absolute path starts with `prefix`, by name. A prefix such as `/root/` spans agents.
    fn files(&mut self, prefix: Option<&str>) -> Result<Pending<Vec<(String, &Note)>>> {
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
        for agent in &agents {
            ready!(self.team.refresh(agent, self.session)?);
        }
        let mut files = Vec::new();
        for agent in &agents {
            let (notes, directory) = (self.team.notes(agent, &self.session.notes), agent.notes_directory());
            let paths = notes.files.iter().map(|(name, note)| (format!("{directory}{name}"), note));
            files.extend(paths.filter(|(path, _)| path.starts_with(&prefix)));
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Pending::Ready(files))
    }

    pub(super) fn list_files(&mut self, args: ListFiles) -> Result<Pending<FileList<FileRow>>> {
        let limit = FILES_LISTED.read(args.max_results)?;
        let warning = self.session.notes.bloat_warning(self.settings.max_note_bytes);
        let warning_chars = warning.as_ref().map_or(0, |warning| r#","warning":"#.len() + to_json(warning).len());
        let room = self.rooms.page.at_most(self.rooms.page.chars.saturating_sub(warning_chars));
        let mut files = ready!(self.files(args.prefix.as_deref())?);
        match args.file_order_by {
            None | Some(OrderBy::Name) => {}
            Some(OrderBy::CreatedAt) => files.sort_by_key(|(_, note)| note.created),
            Some(OrderBy::UpdatedAt) => files.sort_by_key(|(_, note)| note.updated),
        }
        if args.file_order == Some(Order::Descending) {
            files.reverse();
        }
        let numbered: Vec<_> = files.into_iter().enumerate().skip(args.cursor.unwrap_or(0)).collect();
        let (files, more) = Candidates { all: &numbered, limit, width: 0, room }.fill(
            |(_, (path, note)), _| FileRow {
                path: path.clone(),
                bytes: note.text.len(),
                created_at: note.created.to_string(),
                updated_at: note.updated.to_string(),
            },
            |&(cursor, _)| cursor,
        )?;
        Ok(Pending::Ready(FileList { files, more, warning }))
    }

    /// The cursor counts matching lines, so a file with more than a row shows can be continued by its own.
    pub(super) fn search_files(&mut self, args: SearchFiles) -> Result<Pending<FileList<FileMatches>>> {
        let literal = Literal::new(&args.query, false)?;
        let per_file = MATCHES_PER_FILE.read(args.max_matches_per_file)?;
        let limit = FILES_FOUND.read(args.max_files)?;
        let room = self.rooms.page;
        let mut files = ready!(self.files(args.path_prefix.as_deref())?);
        files.sort_by_key(|(_, note)| note.created);
        if args.recent_file_first == Some(true) {
            files.reverse();
        }
        let mut found = Vec::new();
        let mut lines_before = 0;
        for (path, note) in &files {
            let mut lines = matching_lines(&note.text, &literal);
            let skipped = args.cursor.unwrap_or(0).saturating_sub(lines_before).min(lines.len());
            let cursor = lines_before + skipped;
            lines_before += lines.len();
            if skipped < lines.len() {
                found.push(FoundFile { path, cursor, lines: lines.split_off(skipped) });
            }
        }
        // A row's width is the characters of all its lines, so a row that is too large loses lines first.
        let candidates = Candidates { all: &found, limit, width: per_file * LINE_CHARS, room };
        let (files, more) = candidates.fill(|file, width| file.row(per_file, width), |file| file.cursor)?;
        Ok(Pending::Ready(FileList { files, more, warning: None }))
    }
}
