//! Reads one history item. The caller's own come straight from Pi, so the cost is the item's alone.

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;

use super::args::ReadItem;
use super::history::window_named;
use super::page::{Room, text_page};
use super::{Context, Output};
use crate::history::Record;
use crate::notes::NoteWrite;
use crate::session::{BlockKind, Body, Entry, Message, WindowId, read_lines, stored};
use crate::text;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub struct Image {
    data: String,
    mime_type: String,
}

/// A note's entry reads as its text, which lets the simple set page through a large one.
fn readable(entry: Entry) -> Option<Message> {
    match entry.body {
        Body::Private => None,
        Body::Custom { kind, data } if kind == stored::NOTE => {
            Some(stored::read::<NoteWrite>(data.as_deref()).map(|write| write.text).unwrap_or_default().into())
        }
        body => Some(body.into_message().unwrap_or_default()),
    }
}

impl Context<'_> {
    /// The item with its window, and the agent's last window.
    fn locate(&mut self, args: &ReadItem) -> Result<(Option<(WindowId, Entry)>, WindowId)> {
        let id = &args.read.item_id;
        let Some(agent) = self.other_agent(args.agent_name.as_deref())? else {
            let branch = &self.session.branch;
            let found =
                branch.position(id).map(|at| anyhow::Ok((branch.window_at(at), self.session.entry(self.host, at)?)));
            return Ok((found.transpose()?, branch.window()));
        };
        let (peer, _) = self.team.peer(&agent)?;
        let archive = peer.archive.of_peer(&peer.file)?;
        let mut found = None;
        if let Some(place) = archive.find(id) {
            read_lines(&peer.file, place.offset, |line, _| {
                found = Entry::parse(line).filter(|entry| entry.link.id == id).map(|entry| (place.window, entry));
                false
            })?;
        }
        Ok((found, archive.last_window()))
    }

    /// `whole`: the simple set's read, which pages only when it is told to.
    pub(super) fn read_item(&mut self, args: ReadItem, whole: bool) -> Result<Output> {
        let (found, last) = self.locate(&args)?;
        let (id, page) = (text::quoted(text::head(&args.read.item_id, 80)), args.read.page);
        let (window, mut message) =
            found.and_then(|(window, entry)| Some((window, readable(entry)?))).with_context(|| {
                let search = self.kit.search().map(|tool| format!(", or find it with {tool}")).unwrap_or_default();
                format!("There is no item {id} in this history. Copy the id exactly{search}.")
            })?;
        ensure!(
            window_named(&args.read.window_id, last).is_ok_and(|named| named == window),
            "Item {id} is in window {window}. Call again with that window_id."
        );
        let thinking = message.content.joined(BlockKind::Thinking);
        let images = message.content.0.extract_if(.., |block| block.kind == BlockKind::Image);
        let mut images: Vec<_> =
            images.map(|image| Image { data: image.data, mime_type: image.mime_type.into() }).collect();
        let (record, whole_text) = Record::new(message, &mut Vec::new());

        let unpaged = whole && page.offset_chars.is_none() && page.limit_chars.is_none();
        let given = if unpaged { self.whole_room } else { self.room };
        let (mut extra, count) = (json!({}), images.len());
        let omitted = if !self.sees_images {
            images.clear();
            "this model takes text only"
        } else if page.offset_chars.unwrap_or(0) > 0 {
            images.clear();
            "they come with the first page"
        } else {
            images.truncate(if unpaged { count } else { given.tokens / text::IMAGE_TOKENS });
            "this window is too full; read the item again in the next"
        };
        if images.len() < count {
            extra["images"] = format!("{} not shown: {omitted}.", text::count(count - images.len(), "image")).into();
        }
        let room = Room::new(given.chars, given.tokens.saturating_sub(images.len() * text::IMAGE_TOKENS));
        if unpaged && !thinking.is_empty() {
            extra["thinking"] = thinking.into();
        }
        let json = text_page(&whole_text, page, room, &extra);
        let fits = images.len() * text::IMAGE_TOKENS <= given.tokens;
        if unpaged && !(fits && json.as_ref().is_ok_and(|json| json.get("next_offset_chars").is_none())) {
            bail!(
                "This item has {} characters and {}, too much for the {} tokens that this window can still take. \
                 Read it in parts with offset_chars and limit_chars.{}",
                record.chars,
                text::count(count, "image"),
                given.tokens,
                self.kit.or_roll_over()
            );
        }
        Ok(Output { json: json?, images })
    }
}
