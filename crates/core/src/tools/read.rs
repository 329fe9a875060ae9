//! Reads one history item. It comes straight from its session, so the cost is the item's alone.

use anyhow::{Context, Result, bail, ensure};

use super::args::ReadItem;
use super::page::text_page;
use super::results::{Image, Output, TextPage, to_json};
use super::source::split_window_id;
use super::{Room, ToolContext};
use crate::history::{History, Pending, Record, ready};
use crate::ids::WindowId;
use crate::pi::{BlockKind, IMAGE_TOKENS};
use crate::team::HistorySource;
use crate::text;

const REMOVED: &str = "That item was removed from this history. Go on without it.";
const OUTDATED_OPENING: &str = "That item is a window's opening, which only repeats other items. Read those instead.";

impl ToolContext<'_> {
    /// `reads_whole`: this is the simple set's read, which pages only when it is told to.
    pub(super) fn read_item(&mut self, args: ReadItem, reads_whole: bool) -> Result<Pending<Output>> {
        let id = text::quoted(text::head(&args.read.item_id, 80));
        let source = self.source(args.agent_name.as_deref(), Some(&args.read.window_id))?;
        let window_prefix = self.window_prefix(&source);
        let History { session, host, .. } = ready!(self.team.open(&source, self.session, self.host)?);
        let Some(position) = session.branch.position(&args.read.item_id) else {
            let search = self.tools.search().map(|tool| format!(", or find it with {tool}")).unwrap_or_default();
            bail!("There is no item {id} in this history. Copy the id exactly{search}.");
        };
        ensure!(!session.is_outdated_opening(host, position)?, OUTDATED_OPENING);
        let mut message = session.item(host, position)?.context(REMOVED)?;
        let window = session.branch.window_at(position);
        ensure!(
            WindowId::parse(split_window_id(&args.read.window_id).1, window).is_ok_and(|named| named == window),
            "Item {id} is in window {window_prefix}{window}. Call again with that window_id."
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
        if let HistorySource::Recalled(recall) = &source {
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
        Ok(Pending::Ready(Output { text: to_json(&page?), images }))
    }
}
