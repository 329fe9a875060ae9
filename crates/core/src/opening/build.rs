//! Gathers what the branch has to offer, fits it, and writes the opening.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::fit::{self, Piece, Rank};
use super::user_words::{self, Repeated, Voice};
use super::work::{self, WorkKind};
use super::writer::Writer;
use super::{Audience, FILES_REMEMBERED, Next, wording};
use crate::pi::Host;
use crate::session::{Part, Session};
use crate::stored::{Carried, CarryLevel, Layout, Shown};
use crate::{prompts, text, tokens};

const OLDER_NOTES_TOKENS: usize = 8000;
const NOTE_LABEL_TOKENS: usize = 45;
const REPLY_TOKENS: usize = 4000;
/// What a section's heading and its tags take.
const SECTION_TOKENS: usize = 70;
/// What naming one message that was left out takes, the sentence around the names, and their share of the bound.
const NAME_TOKENS: usize = 10;
const LEFT_OUT_TOKENS: usize = 45;
const NAMES_DIVISOR: usize = 10;
const MOST_NAMES: usize = 200;
/// With the recent work, the whole opening aims at this share of what Pi's own compaction would keep.
/// However large the rest is, the work may take the second share.
const WITH_WORK_PERCENT: usize = 96;
const LEAST_WORK_PERCENT: usize = 60;

/// The share of the room that is counted on, since the provider's next count may differ a little from its last.
const SURE_PERCENT: usize = 96;

/// What one opening is to hold.
pub struct Recipe<'a> {
    pub carried: Carried,
    pub next: Next,
    /// The position of the first entry that is in the window itself.
    pub boundary: usize,
    pub loose_ends: String,
    pub listing_error: Option<&'a str>,
}

impl Recipe<'_> {
    /// The user's words and the notes, for a window that may already have messages.
    pub fn bare(boundary: usize) -> Self {
        Self {
            carried: Carried::default(),
            next: Next::Prompt,
            boundary,
            loose_ends: String::new(),
            listing_error: None,
        }
    }
}

/// What lies between the system prompt and the fence, as we estimate tokens.
pub fn usable(session: &Session, audience: &Audience) -> usize {
    audience.limits.usable(session.budget.usage.scale_percent(&audience.limits)) * SURE_PERCENT / 100
}

/// An index, and the line that stands in for it when it is left out.
pub struct FileIndex {
    pub text: String,
    pub stand_in: String,
}

/// Everything that competes for the opening's room, each with its piece.
struct Contents {
    messages: Vec<Repeated>,
    /// By path, oldest first.
    notes: Vec<(String, Piece)>,
    indexes: Vec<(FileIndex, Piece)>,
    reply: Option<(usize, String, Piece)>,
    log: Piece,
    work: Piece,
    /// The lines before and after all those.
    header: String,
    notes_status: String,
    ending: String,
    /// How many of the messages that are left out can be named.
    names: usize,
}

impl Contents {
    fn gather(session: &mut Session, host: &dyn Host, audience: &Audience, recipe: &Recipe) -> Result<Self> {
        let messages = user_words::gather(session, host, audience, recipe)?;
        let session = &*session;
        let log_tokens: usize = work::log_parts(session, recipe).iter().map(|part| part.tokens).sum();
        let reply = last_reply(session, host, recipe)?;
        Ok(Self {
            names: (fit::bound(usable(session, audience)) / NAMES_DIVISOR / NAME_TOKENS)
                .clamp(1, MOST_NAMES)
                .min(messages.len()),
            messages,
            notes: notes(session),
            indexes: indexes(session, audience, recipe),
            log: section(Rank::Log, log_tokens.min(work::LOG_TOKENS)),
            work: section(Rank::Work, 0),
            header: wording::header(session, audience, recipe.boundary),
            notes_status: notes_status(session, recipe),
            ending: ending(session, audience, recipe, reply.is_some()),
            reply,
        })
    }

    fn pieces(&mut self) -> impl Iterator<Item = &mut Piece> {
        let messages = self.messages.iter_mut().map(|message| &mut message.piece);
        let notes = self.notes.iter_mut().map(|(_, piece)| piece);
        let indexes = self.indexes.iter_mut().map(|(_, piece)| piece);
        let reply = self.reply.iter_mut().map(|(.., piece)| piece);
        messages.chain(notes).chain(indexes).chain(reply).chain([&mut self.log, &mut self.work])
    }

    /// What the opening takes however much gives way.
    fn frame(&self, session: &Session) -> usize {
        let in_use = session.notes.in_use();
        let most_not_shown = wording::notes_not_shown(session.notes.written().filter(|&path| Some(path) != in_use));
        let stand_ins = self.indexes.iter().map(|(index, _)| &index.stand_in);
        let lines = [&self.header, &self.notes_status, &self.ending, &most_not_shown].into_iter().chain(stand_ins);
        lines.map(|text| tokens::estimate(text)).sum::<usize>() + LEFT_OUT_TOKENS + self.names * NAME_TOKENS
    }

    fn fit(&mut self, frame: usize, usable: usize) {
        let mut pieces: Vec<_> = self.pieces().map(|piece| *piece).collect();
        fit::fit(&mut pieces, frame, usable);
        for (piece, fitted) in self.pieces().zip(pieces) {
            *piece = fitted;
        }
    }

    /// The position of the request in progress, if there is one.
    fn request_in_progress(&self) -> Option<usize> {
        self.messages.iter().find(|message| message.is_open()).map(|message| message.position)
    }

    /// The messages that say something and did not fit, newest first.
    fn left_out(&self) -> impl Iterator<Item = &Repeated> {
        self.messages.iter().rev().filter(|message| !message.piece.is_kept && message.piece.rank != Rank::SmallTalk)
    }
}

fn section(rank: Rank, tokens: usize) -> Piece {
    Piece { is_kept: tokens > 0, ..Piece::new(rank, tokens, SECTION_TOKENS) }
}

/// The newest note, and the older ones that fit their allowance; oldest first.
fn notes(session: &Session) -> Vec<(String, Piece)> {
    let mut notes = Vec::new();
    let mut allowance = OLDER_NOTES_TOKENS;
    let in_use = session.notes.in_use();
    for path in session.notes.written() {
        let rank = if Some(path) == in_use { Rank::Essential } else { Rank::OlderNote };
        let piece =
            Piece::new(rank, tokens::estimate(session.notes.text(path)), NOTE_LABEL_TOKENS + tokens::estimate(path));
        if rank == Rank::OlderNote {
            let Some(left) = allowance.checked_sub(piece.tokens + piece.label_tokens) else { continue };
            allowance = left;
        }
        notes.push((path.clone(), piece));
    }
    notes.reverse();
    notes
}

/// In the order in which they give way, which is the reverse of that in which they are written.
fn indexes(session: &Session, audience: &Audience, recipe: &Recipe) -> Vec<(FileIndex, Piece)> {
    let mut indexes = vec![
        wording::files_read_index(super::files_read(session, audience).iter().rev()),
        wording::files_edited_index(session.window.files_edited.iter().rev().take(FILES_REMEMBERED)),
    ];
    let files = session.notes.newest_first();
    if audience.tools.is_full() && (recipe.listing_error.is_none() || !files.is_empty()) {
        indexes.push(wording::notes_index(audience.tools, &files));
    }
    let with_piece = |index: FileIndex| {
        let piece = Piece::new(Rank::Index, tokens::estimate(&index.text), 0);
        (index, piece)
    };
    indexes.into_iter().map(with_piece).collect()
}

fn last_answer(session: &Session, recipe: &Recipe) -> Option<usize> {
    session.branch.last_answer.filter(|&position| position < recipe.boundary)
}

fn last_reply(session: &Session, host: &dyn Host, recipe: &Recipe) -> Result<Option<(usize, String, Piece)>> {
    let Some(position) = last_answer(session, recipe).filter(|_| recipe.carried.level >= CarryLevel::LastReply) else {
        return Ok(None);
    };
    let text = session.message(host, position)?.unwrap_or_default().content.text();
    if text.trim().is_empty() {
        return Ok(None);
    }
    let piece = Piece::new(Rank::Reply, tokens::estimate(&text).min(REPLY_TOKENS), SECTION_TOKENS);
    Ok(Some((position, text, piece)))
}

/// The lines that follow the indexes, up to the carried work.
fn ending(session: &Session, audience: &Audience, recipe: &Recipe, carries_reply: bool) -> String {
    let branch = &session.branch;
    let mut lines = wording::paths(
        "Skill files you read (read again if still needed)",
        super::skills_read(session, audience).iter().rev(),
    );
    let mut summaries: Vec<_> = branch.branch_summaries.iter().chain(&branch.last_summary).copied().collect();
    summaries.retain(|&position| position < recipe.boundary);
    lines += &wording::summaries(summaries.iter().map(|&position| branch.cite(position)));
    if let Some(recalled) = prompts::recall_reminder(session, audience.tools) {
        lines += &(recalled + "\n");
    }
    lines += &recipe.loose_ends;
    if let Some(answer) = last_answer(session, recipe).filter(|_| !carries_reply) {
        lines += &format!("Your last reply to the user is {}.\n", branch.cite(answer));
    }
    lines
}

fn notes_status(session: &Session, recipe: &Recipe) -> String {
    let has_notes = session.notes.in_use().is_some();
    let carries_work = recipe.carried.level == CarryLevel::RecentWork;
    let mut status =
        wording::notes_status(has_notes, session.budget.inherited.has_unsaved_work, carries_work).to_owned();
    if let Some(error) = recipe.listing_error {
        status += &wording::listing_failed(error);
    }
    status
}

/// The positions of the user's messages that would be left out, if a note of `note_tokens` were still to come.
pub fn left_out(
    session: &mut Session,
    host: &dyn Host,
    audience: &Audience,
    recipe: &Recipe,
    note_tokens: usize,
) -> Result<Vec<usize>> {
    let mut contents = Contents::gather(session, host, audience, recipe)?;
    for (_, piece) in &mut contents.notes {
        piece.rank = Rank::OlderNote;
    }
    let newest_note = contents.notes.last().map_or(0, |(_, piece)| piece.tokens);
    contents.notes.push((String::new(), Piece::new(Rank::Essential, note_tokens.max(newest_note), NOTE_LABEL_TOKENS)));
    contents.fit(contents.frame(session), usable(session, audience));
    let users =
        contents.left_out().filter(|message| matches!(message.voice, Voice::User(_) | Voice::DialogAnswer { .. }));
    Ok(users.map(|message| message.position).collect())
}

pub fn build(session: &mut Session, host: &dyn Host, audience: &Audience, recipe: &Recipe) -> Result<(String, Layout)> {
    let mut contents = Contents::gather(session, host, audience, recipe)?;
    let session = &*session;
    let usable = usable(session, audience);
    let frame = contents.frame(session) + tokens::estimate(wording::closing(recipe.next));

    let keep_recent = session.budget.usage.to_estimated(audience.limits.keep_recent, &audience.limits);
    let mut elsewhere: FxHashSet<_> = contents.messages.iter().map(|message| message.position).collect();
    elsewhere.extend(contents.reply.as_ref().map(|&(position, ..)| position));
    let items = work::gather(session, host, recipe, keep_recent, &elsewhere)?;
    let mut work_room = keep_recent;
    if recipe.carried.level == CarryLevel::RecentWork {
        let rest = frame
            + contents.pieces().map(|piece| piece.tokens + piece.label_tokens + piece.reply_id_tokens).sum::<usize>();
        work_room =
            (keep_recent * WITH_WORK_PERCENT / 100).saturating_sub(rest).max(keep_recent * LEAST_WORK_PERCENT / 100);
    }
    contents.work = section(Rank::Work, work::whole_tokens(&items).min(work_room));
    contents.fit(frame, usable);

    let mut writer = Writer::default();
    writer.push_label(&contents.header);
    write_messages(&mut writer, session, host, audience, recipe, &contents)?;
    let notes_not_shown = write_notes(&mut writer, session, audience, recipe, &contents);
    let work = work::condense(session, &items, contents.work.tokens, &[&writer.text]);

    let mut log = work::log_parts(session, recipe);
    let shown_results = work.iter().filter(|(item, ..)| item.kind == WorkKind::Result);
    let shown_results: FxHashSet<_> = shown_results.map(|(item, ..)| session.branch.id(item.position)).collect();
    log.retain(|part| part.line.milestone.is_some() || !shown_results.contains(part.line.result.as_str()));

    let mut lines = contents.notes_status.clone() + &notes_not_shown;
    for (index, piece) in contents.indexes.iter().rev() {
        lines += if piece.is_kept { &index.text } else { &index.stand_in };
    }
    writer.push_body(lines + &contents.ending);
    work::write_log(&mut writer, log, contents.log.tokens, contents.request_in_progress());
    // The reply stands before the work, unless that was all done before it.
    let reply_is_newest =
        contents.reply.as_ref().is_some_and(|&(reply, ..)| items.iter().all(|item| item.position < reply));
    if !reply_is_newest {
        write_reply(&mut writer, session, &contents);
    }
    work::write(&mut writer, session, work, recipe.carried.level);
    if reply_is_newest {
        write_reply(&mut writer, session, &contents);
    }
    writer.push_label(wording::closing(recipe.next));

    let layout = Layout {
        model: audience.model.to_owned(),
        agent: audience.agent.clone(),
        tokens: writer.tokens,
        parts: writer.parts,
        loose_ends: recipe.loose_ends.clone(),
        usable: Some(usable),
        tools: wording::tools_named(audience.tools),
        carried: Some(recipe.carried.clone()),
    };
    Ok((writer.text, layout))
}

fn write_messages(
    writer: &mut Writer,
    session: &Session,
    host: &dyn Host,
    audience: &Audience,
    recipe: &Recipe,
    contents: &Contents,
) -> Result<()> {
    let left_out: Vec<_> = contents.left_out().map(|message| message.position).collect();
    let small_talk = contents.messages.iter().filter(|message| !message.piece.is_kept).count() - left_out.len();
    if left_out.len() + small_talk > 0 {
        let named: Vec<_> =
            left_out.iter().take(contents.names).map(|&position| session.branch.cite(position)).collect();
        writer.push_label(&wording::left_out(left_out.len(), small_talk, &named, audience.tools));
    }
    user_words::write(writer, session, host, &contents.messages, recipe.carried.level)
}

/// Writes the notes that were kept, newest first, and returns the line that names the others.
fn write_notes(
    writer: &mut Writer,
    session: &Session,
    audience: &Audience,
    recipe: &Recipe,
    contents: &Contents,
) -> String {
    let is_refit = recipe.boundary < session.branch.len();
    let mut shown = FxHashSet::default();
    for (path, piece) in contents.notes.iter().rev().filter(|(_, piece)| piece.is_kept) {
        let whole = session.notes.text(path);
        let body = match piece.cut {
            Some(tokens) => text::abridge(whole, tokens, &wording::note_source(session, audience.tools, path)),
            None => whole.to_owned(),
        };
        writer.push_note(Part::enclosed(&wording::note_label(path, is_refit), "note", body, ""), path);
        shown.insert(path);
    }
    wording::notes_not_shown(session.notes.written().filter(|path| !shown.contains(path)))
}

fn write_reply(writer: &mut Writer, session: &Session, contents: &Contents) {
    let Some((position, text, piece)) = &contents.reply else { return };
    let source = session.branch.cite(*position);
    if piece.is_kept {
        let body = text::at_most(text, piece.cut.unwrap_or(piece.tokens), &source);
        let label = wording::reply_label(&source, contents.request_in_progress() > Some(*position));
        writer.push_work(Part::enclosed(&label, "reply", body, ""), session.branch.id(*position), Shown::Text);
    } else {
        writer.push_label(&format!("Your last reply to the user is {source}."));
    }
}
