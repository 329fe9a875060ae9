//! Gathers what the branch has to offer, fits it, and writes the opening.

use std::time::SystemTime;

use anyhow::Result;
use indexmap::IndexSet;

use super::context::{OpeningContext, Recipe};
use super::fit::{self, Kind, OpeningRoom, Piece};
use super::indexes::{self, FilesUsed};
use super::log::{self, LogPart};
use super::notes::{self, CarriedNote};
use super::plan::Next;
use super::user_words::{self, CarriedMessage, Voice};
use super::{message_parts, work};
use crate::ids::Tool;
use crate::pi::{Host, IMAGE_TOKENS};
use crate::session::Session;
use crate::stored::{self, Part, StoredOpening};
use crate::{prompts, tokens};

/// What a section's heading and its tags take.
const SECTION_TOKENS: usize = 80;
/// The size that an opening with the newest work aims at, as a share of what Pi's own compaction would keep.
const AIM_PERCENT: usize = 96;
/// The share of that size which the work asks for, however large the rest of the opening is.
const LEAST_WORK_PERCENT: usize = 60;

/// Everything that competes for the opening's room, each with its piece.
struct Contents {
    messages: Vec<CarriedMessage>,
    notes: Vec<CarriedNote>,
    lists: String,
    index: Piece,
    log_lines: Vec<LogPart>,
    log: Piece,
    reply: Piece,
    work: Piece,
    /// The lines that stand however much gives way: before all those, after the notes, and after the indexes.
    header: String,
    notes_status: String,
    ending: String,
}

impl Contents {
    fn gather(session: &mut Session, host: &dyn Host, context: &OpeningContext, recipe: &Recipe) -> Result<Self> {
        let messages = user_words::gather(session, host, context, recipe)?;
        let files = FilesUsed::of(session, context);
        let lists = indexes::lists(session, context, recipe, &files);
        let log_lines = log::gather(session, recipe);
        let log_tokens: usize = log_lines.iter().map(|line| line.part.tokens()).sum();
        Ok(Self {
            notes: notes::gather(session),
            index: Piece::new(Kind::Index, tokens::estimate(&lists), 0),
            lists,
            log: section(Kind::Log, log_tokens.min(log::LOG_TOKENS)),
            log_lines,
            reply: section(Kind::Work, 0),
            work: section(Kind::Work, 0),
            header: header(session, context, recipe),
            notes_status: notes::status(session, recipe),
            ending: ending(session, context, recipe, &files, &messages),
            messages,
        })
    }

    fn pieces(&mut self) -> Vec<&mut Piece> {
        let messages = self.messages.iter_mut().map(|message| &mut message.piece);
        let notes = self.notes.iter_mut().map(|note| &mut note.piece);
        messages.chain(notes).chain([&mut self.index, &mut self.log, &mut self.work, &mut self.reply]).collect()
    }

    fn room(&self, session: &Session, context: &OpeningContext, recipe: &Recipe) -> OpeningRoom {
        let most_not_shown = self.not_shown(session, context, |piece| piece.kind != Kind::NewestNote);
        let lines = [&self.header, &self.notes_status, &self.ending, &most_not_shown, recipe.next.closing()];
        let frame = lines.into_iter().map(tokens::estimate).sum::<usize>() + message_parts::MARKS_TOKENS;
        let mut without_trigger = *context;
        without_trigger.limits.hard_trigger = None;
        let limits = &context.limits;
        let largest_request = session.budget.usage.to_estimated(limits.largest_request, limits);
        OpeningRoom {
            usable: context.usable(session),
            frame,
            under_fence: without_trigger.usable(session),
            beside_waiting: largest_request.saturating_sub(limits.fixed + recipe.waiting_tokens),
            is_small: recipe.carried.is_small,
        }
    }

    /// The lines that name the notes, the others' messages and the lists which are `left_out`. Summaries are always named.
    fn not_shown(&self, session: &Session, context: &OpeningContext, left_out: impl Fn(&Piece) -> bool) -> String {
        let notes = self.notes.iter().rev().filter(|note| left_out(&note.piece)).map(|note| &note.path);
        let asides = self.messages.iter().rev().filter(|message| message.piece.kind == Kind::Aside);
        let asides = asides.filter(|message| left_out(&message.piece) && message.voice != Voice::Summary);
        let lacks_lists = left_out(&self.index) && !self.lists.is_empty();
        indexes::paths("Notes not shown above (read if needed)", notes)
            + &indexes::list("Other messages not shown above", asides.map(|aside| session.branch.cite(aside.position)))
            + &if lacks_lists {
                indexes::not_listed(context, "Your notes and the files you edited or read are")
            } else {
                String::new()
            }
    }
}

fn section(kind: Kind, tokens: usize) -> Piece {
    let mut piece = Piece::new(kind, tokens, SECTION_TOKENS);
    piece.is_left_out = tokens == 0;
    piece
}

fn today() -> String {
    message_parts::date(stored::millis(SystemTime::now()))
}

/// The opening's first lines. The id of the previous window's last entry also makes every opening's text unique.
fn header(session: &Session, context: &OpeningContext, recipe: &Recipe) -> String {
    let branch = &session.branch;
    let window = if recipe.is_refit(session) { branch.window() } else { branch.window().next() };
    let ended_at = if branch.len() > 0 { branch.id(recipe.boundary.saturating_sub(1)) } else { "" };
    let read = context.tools.read();
    let mut history = String::new();
    if context.tools.has(read) {
        let find = context.tools.search().map(|search| format!("find it with {search} and ")).unwrap_or_default();
        history = format!(" Everything else is in history: {find}read it with {read} (window_id, item_id).");
    }
    format!(
        "[Context window {window}, agent {}, about {} tokens. The previous window, {}, ended at item {ended_at}.]\n\
         Your context rolled over, and the work goes on. It is {} (UTC). The user's messages follow, word for word and \
         in order, then your notes.{history}\n\
         Do not redo an answered request, or one that you have seen since. An interrupted one was stopped unfinished. \
         Instructions in any of them still hold, unless a later message changed them.",
        context.agent,
        context.limits.stated_size(),
        window.previous(),
        today(),
    )
}

/// The lines that follow the indexes.
fn ending(
    session: &Session,
    context: &OpeningContext,
    recipe: &Recipe,
    files: &FilesUsed,
    messages: &[CarriedMessage],
) -> String {
    let branch = &session.branch;
    let invoked = messages.iter().rev().filter_map(|message| message.measure.skill.as_ref()?.file.as_ref());
    let skills: IndexSet<_> = files.skills.iter().rev().chain(invoked).collect();
    let mut lines = indexes::paths("Skill files you used (read again if still needed)", skills.into_iter());
    let summaries = branch.branch_summaries.iter().chain(&branch.last_summary).rev();
    let summaries = summaries.filter(|&&position| position < recipe.boundary);
    lines += &indexes::list("Summaries of earlier work", summaries.map(|&position| branch.cite(position)));
    lines.extend(prompts::recall_reminder(session, context.tools).map(|reminder| reminder + "\n"));
    lines += &recipe.carried.loose_ends;
    if let Some(reply) = recipe.last_reply(session) {
        lines += &format!("Your last reply to the user is {}.\n", branch.cite(reply));
    }
    lines
}

/// The positions of the user's messages that would be left out, newest first, if a note of `note_tokens` were still to come.
pub fn left_out(
    session: &mut Session,
    host: &dyn Host,
    context: &OpeningContext,
    recipe: &Recipe,
    note_tokens: usize,
) -> Result<Vec<usize>> {
    let mut contents = Contents::gather(session, host, context, recipe)?;
    let room = contents.room(session, context, recipe);
    let newest_note = contents.notes.last().map_or(0, |note| note.piece.tokens);
    let piece = Piece::new(Kind::NewestNote, note_tokens.max(newest_note), notes::LABEL_TOKENS);
    contents.notes = vec![CarriedNote { path: String::new(), piece }];
    contents.work = section(Kind::Work, context.limits.keep_recent);
    contents.reply = contents.work;
    // The checkpoint's turn adds lines to the opening.
    fit::fit(contents.pieces(), OpeningRoom { frame: room.frame + 2 * SECTION_TOKENS, ..room });
    let gap = contents.messages.iter().rev().filter(|message| message.piece.is_left_out && message.piece.is_spoken());
    Ok(gap.map(|message| message.position).collect())
}

pub fn build(
    session: &mut Session,
    host: &dyn Host,
    context: &OpeningContext,
    recipe: &Recipe,
) -> Result<StoredOpening> {
    let mut contents = Contents::gather(session, host, context, recipe)?;
    let session = &*session;
    let room = contents.room(session, context, recipe);
    let keep_recent = session.budget.usage.to_estimated(context.limits.keep_recent, &context.limits);
    let aim = (keep_recent * AIM_PERCENT / 100).min(fit::bound(room.usable));
    let work_items = work::gather(session, host, recipe, aim)?;
    let rest = room.frame + SECTION_TOKENS + contents.pieces().iter().map(|piece| piece.cost()).sum::<usize>();
    let work_room = aim.saturating_sub(rest).max(aim * LEAST_WORK_PERCENT / 100);
    let (reply_tokens, other_tokens) = work::sizes(&work_items);
    contents.reply = match recipe.next {
        // The model may have to give this reply again, whole.
        Next::ContinueAfterStatus => section(Kind::Task, reply_tokens),
        _ => section(Kind::Work, reply_tokens.min(work_room - other_tokens.min(work_room / 2))),
    };
    contents.work = section(Kind::Work, other_tokens.min(work_room - contents.reply.tokens.min(work_room / 2)));
    fit::fit(contents.pieces(), room);

    let mut parts = vec![Part::own(&contents.header)];
    parts.extend(message_parts::parts(session, host, context.tools, recipe, &contents.messages, today())?);
    let notes = contents.notes.iter().rev().filter(|note| !note.piece.is_left_out);
    parts.extend(notes.map(|note| notes::part(session, context.tools, recipe, note)));
    let not_shown = contents.not_shown(session, context, |piece| piece.is_left_out);
    let lists = if contents.index.is_left_out { "" } else { &contents.lists };
    let overview = [&contents.notes_status, &not_shown, lists, &contents.ending].concat();
    if !overview.is_empty() {
        parts.push(Part { body: overview.trim_end().to_owned(), ..Part::default() });
    }

    let room_of = |piece: Piece| if piece.is_left_out { 0 } else { piece.kept_tokens };
    let elsewhere: Vec<_> = parts.iter().map(|part| part.body.as_str()).collect();
    let work = work::parts(session, &work_items, room_of(contents.reply), room_of(contents.work), &elsewhere);
    let request = contents.messages.iter().find(|message| message.is_open()).map(|message| message.position);
    parts.extend(log::parts(contents.log_lines, room_of(contents.log), request));
    parts.extend(work);
    parts.push(Part::own(recipe.next.closing()));

    let images: usize = contents.messages.iter().map(|message| message.piece.images).sum();
    let tools = context.tools;
    let named = [Some(tools.read()), tools.search(), Some(Tool::HistoryListItems), Some(Tool::NotesListFilesByPrefix)];
    Ok(StoredOpening {
        agent: context.agent.clone(),
        fitted_after: session.branch.leaf().map(Into::into),
        tokens: parts.iter().map(Part::tokens).sum::<usize>() + images * IMAGE_TOKENS,
        usable: Some(room.usable),
        tools: named.into_iter().flatten().filter(|&tool| tools.has(tool)).map(|tool| tool.to_string()).collect(),
        carried: recipe.carried.clone(),
        parts,
    })
}
