//! Gathers what the branch has to offer, fits it, and writes the opening.

use std::borrow::Cow;

use anyhow::Result;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::fit::{self, Piece, Rank};
use super::parts::Writer;
use super::{recently_edited, wording};
use crate::ids::{ActiveTools, Agent};
use crate::notes::Note;
use crate::pi::Host;
use crate::session::{InputMessage, RequestStatus, Session, Size};
use crate::stored::Layout;
use crate::{text, tokens};

const OLDER_NOTES_TOKENS: usize = 8000;
const SKILL_FILES: usize = 12;
/// What naming one message that was left out takes, and the sentence around the names.
const NAME_TOKENS: usize = 7;
const LEFT_OUT_TOKENS: usize = 45;

/// What follows the opening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Continue,
    /// Messages that the opening does not hold.
    Prompt,
    Wait,
}

pub struct OpeningInputs<'a> {
    pub agent: &'a Agent,
    pub tools: &'a ActiveTools,
    pub model: &'a str,
    pub usable: usize,
    pub next: Next,
    /// The position of the compaction entry. Messages after it are in the window itself.
    pub boundary: usize,
    pub skills: &'a [String],
    pub loose_ends: &'a str,
    pub listing_error: Option<&'a str>,
}

enum Source<'a> {
    /// A user message with its status, or an extension's.
    Said(&'a InputMessage, Option<RequestStatus>),
    Note(&'a str, &'a Note),
    /// An index, and what stands in for it when it is left out.
    Index(String, String),
}

/// The skill files that were read, least recent first. `known` holds the paths of Pi's skills.
pub fn skills_read(session: &Session, known: &[String]) -> Vec<String> {
    let is_skill = |path: &&String| path.ends_with("SKILL.md") || known.contains(path);
    let skills: Vec<_> = session.window.files_read.iter().filter(is_skill).cloned().collect();
    skills[skills.len().saturating_sub(SKILL_FILES)..].to_vec()
}

fn text_size(text: &str) -> Size {
    Size { tokens: tokens::estimate(text), images: 0 }
}

/// The user's messages and the attachments, in the branch's order.
fn said<'a>(session: &'a Session, inputs: &OpeningInputs) -> Vec<(Piece, Source<'a>)> {
    let branch = &session.branch;
    let users = &branch.user_messages[..branch.user_messages.partition_point(|said| said.position < inputs.boundary)];
    let first = users.iter().position(|said| said.status != RequestStatus::Background);
    let first_open = users.iter().position(|said| said.status == RequestStatus::Open);
    let abandoned = inputs.next == Next::Wait || (inputs.next == Next::Prompt && branch.is_broken);
    let mut pieces = Vec::new();
    for (index, said) in users.iter().enumerate() {
        let status =
            if said.status == RequestStatus::Open && abandoned { RequestStatus::Interrupted } else { said.status };
        let current = status == RequestStatus::Open && (Some(index) == first_open || index + 1 == users.len());
        let (rank, extra) = match status {
            RequestStatus::Background => (Rank::Aside, 12),
            _ if current || Some(index) == first => (Rank::Essential, 0),
            _ => (Rank::Message, 0),
        };
        pieces.push((Piece::new(rank, said.size.unwrap_or_default(), extra), Source::Said(said, Some(status))));
    }
    for said in branch.attachments.iter().filter(|said| said.position < inputs.boundary) {
        pieces.push((Piece::new(Rank::Aside, said.size.unwrap_or_default(), 40), Source::Said(said, None)));
    }
    pieces.sort_by_key(|(_, source)| if let Source::Said(said, _) = source { said.position } else { 0 });
    pieces
}

/// The newest note, and the older ones that fit their allowance; oldest first.
fn notes<'a>(files: &[(&'a String, &'a Note)]) -> Vec<(Piece, Source<'a>)> {
    let (mut pieces, mut allowance) = (Vec::new(), OLDER_NOTES_TOKENS);
    for &(path, note) in files.iter().filter(|(_, note)| !note.text.is_empty()) {
        let rank = if pieces.is_empty() { Rank::Essential } else { Rank::OlderNote };
        let piece = Piece::new(rank, text_size(&note.text), 20 + 2 * tokens::estimate(path));
        if rank == Rank::OlderNote {
            let Some(left) = allowance.checked_sub(piece.size.tokens + piece.extra) else { continue };
            allowance = left;
        }
        pieces.push((piece, Source::Note(path, note)));
    }
    pieces.reverse();
    pieces
}

/// `session` has had its messages measured.
pub fn build(session: &Session, host: &dyn Host, inputs: &OpeningInputs) -> Result<(String, Layout)> {
    let (branch, files) = (&session.branch, session.notes.newest_first());
    let window = crate::ids::WindowId(branch.window_at(inputs.boundary.saturating_sub(1)).0 + 1);
    let header = wording::header(inputs, window, branch.id(inputs.boundary.saturating_sub(1)));
    let notes = notes(&files);
    let mut status = wording::notes_status(!notes.is_empty(), session.budget.inherited.has_unsaved_work).to_owned();
    status.extend(inputs.listing_error.map(wording::listing_failed));
    let skills = wording::paths("Skill files you read (read again if still needed)", inputs.skills.iter().rev());
    let ending = skills + inputs.loose_ends + wording::closing(inputs.next);
    let written = || files.iter().filter(|(_, note)| !note.text.is_empty()).map(|&(path, _)| path);
    let most_not_shown = wording::notes_not_shown(written().skip(1));

    let mut indexes = vec![wording::edited_index(recently_edited(session))];
    if inputs.tools.is_full() && (inputs.listing_error.is_none() || !files.is_empty()) {
        indexes.insert(0, wording::notes_index(inputs, &files));
    }
    let names = (fit::bound(inputs.usable) / 8 / NAME_TOKENS)
        .clamp(1, 200)
        .min(branch.user_messages.len() + branch.attachments.len());
    let fixed =
        [&header, &status, &ending, &most_not_shown].into_iter().chain(indexes.iter().map(|(_, stand_in)| stand_in));
    let frame = fixed.map(|text| tokens::estimate(text) + 4).sum::<usize>() + LEFT_OUT_TOKENS + names * NAME_TOKENS;
    let indexes = indexes
        .into_iter()
        .map(|(index, or)| (Piece::new(Rank::Index, text_size(&index), 0), Source::Index(index, or)));
    let (mut pieces, sources): (Vec<_>, Vec<_>) = said(session, inputs).into_iter().chain(notes).chain(indexes).unzip();
    fit::fit(&mut pieces, frame, inputs.usable);

    let (mut kept, mut left_out) = (IndexMap::new(), Vec::new());
    for (piece, source) in pieces.iter().zip(&sources) {
        match *source {
            Source::Said(said, status) if piece.kept => drop(kept.insert(said.position, (said, piece, status))),
            Source::Said(said, _) => left_out.push(said.position),
            _ => {}
        }
    }
    let mut writer = Writer::default();
    writer.push_text(&header);
    if !left_out.is_empty() {
        let named: Vec<_> = left_out.iter().rev().take(names).map(|&position| branch.cite(position)).collect();
        writer.push_text(&wording::left_out(left_out.len(), &named, inputs.tools));
    }
    session.each_input(host, &kept.values().map(|&(said, ..)| said).collect::<Vec<_>>(), |position, message| {
        let (_, piece, status) = kept[&position];
        write_said(&mut writer, session, position, (&message.content.text(), &message.custom_type), piece, status);
    })?;
    for (piece, source) in pieces.iter().zip(&sources).rev() {
        if let (&Source::Note(path, note), true) = (source, piece.kept) {
            let cut =
                piece.cut.map(|cut| text::abridge(&note.text, cut, &wording::note_source(session, inputs.tools, path)));
            let body = cut.as_deref().unwrap_or(&note.text);
            let label = wording::note_label(path, inputs.boundary < branch.len());
            writer.push_note(&format!("{label}{}\n", text::enclosed("note", body)), path);
        }
    }
    let shown: FxHashSet<_> = writer.parts.notes.iter().map(|(_, path)| path).collect();
    status += &wording::notes_not_shown(written().filter(|path| !shown.contains(path)));
    for (piece, source) in pieces.iter().zip(&sources) {
        if let Source::Index(index, stand_in) = source {
            status += if piece.kept { index } else { stand_in };
        }
    }
    writer.push_text(&(status + &ending));
    let Writer { text, parts, tokens } = writer;
    Ok((
        text,
        Layout {
            model: inputs.model.to_owned(),
            agent: inputs.agent.clone(),
            tokens,
            parts,
            loose_ends: inputs.loose_ends.to_owned(),
        },
    ))
}

fn write_said(
    writer: &mut Writer,
    session: &Session,
    position: usize,
    (whole, custom_type): (&str, &str),
    piece: &Piece,
    status: Option<RequestStatus>,
) {
    let (window, id) = (session.branch.window_at(position), session.branch.id(position));
    let item = || session.branch.cite(position);
    let text = piece.cut.map_or(Cow::from(whole), |cut| text::abridge(whole, cut, &item()).into());
    let (label, body) = match status {
        Some(status) => (wording::user_label(window, status), text),
        None => (wording::attachment_label(window, custom_type), text::enclosed("attached", &text).into()),
    };
    let omitted = (!piece.images_kept).then(|| wording::images_left_out(piece.size.images, &item()));
    let end = format!("{}\n{}", omitted.unwrap_or_default(), wording::marker(id));
    writer.push_item([&label, &body, &end], id, if piece.images_kept { piece.size.images } else { 0 });
}
