//! Reads one history item. The caller's own come straight from Pi, so the cost is the item's alone.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::args::ReadItem;
use super::page::text_page;
use super::results::{TextPage, ToolResult};
use super::source::{Source, split_window_id};
use super::{Output, Room, ToolContext};
use crate::history::{Pending, Record, ready};
use crate::ids::WindowId;
use crate::pi::{BlockKind, Body, Entry, IMAGE_TOKENS, Message, Role, read_lines};
use crate::stored::{self, NoteWrite, StoredOpening};
use crate::team::PeerHistory;
use crate::text;

const REMOVED: &str = "That item was removed from this history. Go on without it.";
const OUTDATED_OPENING: &str = "That item is a window's opening, which only repeats other items. Read those instead.";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Image {
    data: String,
    mime_type: String,
}

/// A message as it now reads, and the window that it lies in.
struct Located {
    message: Message,
    window: WindowId,
}

/// What a read shows of an entry. A note's entry reads as its text, which lets the simple set page through a large one.
fn readable(entry: Entry) -> Option<Message> {
    if let Some(write) = NoteWrite::of(&entry.body) {
        return Some(Message::new(Role::Unknown, write.text.into()));
    }
    match entry.body {
        Body::Private => None,
        body => Some(body.into_message().unwrap_or_default()),
    }
}

/// Whether `message` is an opening that may repeat something which has been edited or forgotten.
fn is_outdated_opening(message: &Message, has_forgotten_note: bool, is_edited: impl Fn(&str) -> bool) -> bool {
    let Ok(opening) = StoredOpening::read(message) else { return false };
    (has_forgotten_note && opening.notes().next().is_some()) || opening.entries().any(|id| is_edited(id))
}

fn read_entry(file: &Path, offset: u64) -> Result<Option<Entry>> {
    let mut entry = None;
    read_lines(file, offset, |line, _| {
        entry = Entry::parse(line);
        false
    })?;
    Ok(entry)
}

impl ToolContext<'_> {
    fn locate_own(&self, id: &str) -> Result<Option<Located>> {
        let branch = &self.session.branch;
        let Some(position) = branch.position(id) else { return Ok(None) };
        let Some(message) = readable(self.session.entry(self.host, position)?) else { return Ok(None) };
        let is_edited = |id: &str| branch.position(id).is_some_and(|position| branch.edit_of(position).is_some());
        ensure!(!is_outdated_opening(&message, self.session.has_forgotten_note, is_edited), OUTDATED_OPENING);
        let message = self.session.apply_last_edit(self.host, position, message)?.context(REMOVED)?;
        Ok(Some(Located { message, window: branch.window_at(position) }))
    }

    fn locate_other(&mut self, source: &Source, id: &str) -> Result<Pending<Option<Located>>> {
        let PeerHistory { file, archive, .. } = ready!(self.open_source(source)?);
        let Some(place) = archive.find(id) else { return Ok(Pending::Ready(None)) };
        let entry = read_entry(file, place.offset)?.filter(|entry| entry.link.id == id);
        let Some(mut message) = entry.and_then(readable) else { return Ok(Pending::Ready(None)) };
        let is_edited = |id: &str| archive.find(id).is_some_and(|place| place.edit_offset.is_some());
        ensure!(!is_outdated_opening(&message, archive.has_forgotten_note(), is_edited), OUTDATED_OPENING);
        if let Some(offset) = place.edit_offset {
            let edit = read_entry(file, offset)?.context(REMOVED)?;
            message = stored::apply_edit(message, edit.body).context(REMOVED)?;
        }
        Ok(Pending::Ready(Some(Located { message, window: place.window })))
    }

    /// `reads_whole`: this is the simple set's read, which pages only when it is told to.
    pub(super) fn read_item(&mut self, args: ReadItem, reads_whole: bool) -> Result<Pending<Output>> {
        let id = text::quoted(text::head(&args.read.item_id, 80));
        let (address, window_id) = split_window_id(&args.read.window_id);
        let source = self.source(address.or(args.agent_name.as_deref()))?;
        let located = match &source {
            Some(source) => ready!(self.locate_other(source, &args.read.item_id)?),
            None => self.locate_own(&args.read.item_id)?,
        };
        let Some(Located { mut message, window }) = located else {
            let search = self.tools.search().map(|tool| format!(", or find it with {tool}")).unwrap_or_default();
            bail!("There is no item {id} in this history. Copy the id exactly{search}.");
        };
        ensure!(
            WindowId::parse(window_id, window).is_ok_and(|named| named == window),
            "Item {id} is in window {}{window}. Call again with that window_id.",
            self.window_prefix(source.as_ref())
        );
        let thinking = message.content.joined(BlockKind::Thinking);
        let images = message.content.0.extract_if(.., |block| block.kind == BlockKind::Image);
        let mut images: Vec<_> =
            images.map(|image| Image { data: image.data, mime_type: image.mime_type.into() }).collect();
        let (record, whole_text) = Record::new(message, &mut Vec::new());

        let page = args.read.page;
        let is_unpaged = reads_whole && page.offset_chars.is_none() && page.limit_chars.is_none();
        let room = if is_unpaged { self.rooms.whole } else { self.rooms.page };
        let image_count = images.len();
        let (images_shown, why_not_all) = if !self.model.sees_images {
            (0, "this model takes text only")
        } else if page.offset_chars.unwrap_or(0) > 0 {
            (0, "they come with the first page")
        } else if is_unpaged {
            (image_count, "")
        } else {
            (room.tokens / IMAGE_TOKENS, "this window is too full; read the item again in the next")
        };
        images.truncate(images_shown);

        let mut frame = TextPage::default();
        if let Some(Source::Recalled(recall)) = &source {
            frame.agent_name = Some(recall.address());
        }
        if images.len() < image_count {
            frame.images =
                Some(format!("{} not shown: {why_not_all}.", text::count(image_count - images.len(), "image")));
        }
        if is_unpaged && !thinking.is_empty() {
            frame.thinking = Some(thinking);
        }
        let image_tokens = images.len() * IMAGE_TOKENS;
        let page =
            text_page(&whole_text, page, Room::new(room.chars, room.tokens.saturating_sub(image_tokens)), &frame);
        let is_whole = image_tokens <= room.tokens && page.as_ref().is_ok_and(|page| page.next_offset_chars.is_none());
        if is_unpaged && !is_whole {
            bail!(
                "This item has {} characters and {}, too much for the {} tokens that this window can still take. \
                 Read it in parts with offset_chars and limit_chars.{}",
                record.chars,
                text::count(image_count, "image"),
                room.tokens,
                self.or_roll_over()
            );
        }
        Ok(Pending::Ready(Output { result: ToolResult::Text(page?), images }))
    }
}
