//! The text and size of what users said, and of what extensions attached to it, for an opening.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{BlockKind, Body, FETCH_BATCH, Host, Message, Role, Said, Session, Size};
use crate::text;

/// Every opening repeats most of the messages of the one before, so the newest short ones are held rather than fetched
/// again. Together they take about what the largest opening can.
const HELD_BYTES: usize = 256 << 10;
const HELD_MESSAGE_BYTES: usize = 4 << 10;

impl Session {
    /// Each of these as the model last saw it, fetched a batch at a time. One that an edit removed is skipped.
    fn fetch_said(&self, host: &dyn Host, said: &[&Said], mut each: impl FnMut(usize, Message)) -> Result<()> {
        for batch in said.chunks(FETCH_BATCH) {
            let positions: Vec<_> = batch.iter().map(|said| said.position).collect();
            let mut rest = batch.iter();
            for (position, entry) in self.fetch(host, &positions)? {
                let Some(mut message) = entry.body.into_message() else { continue };
                if let Some(edit) = rest.find(|said| said.position == position).and_then(|said| said.edit) {
                    let Body::Edit { content: Some(mut content), .. } = self.entry(host, edit)?.body else { continue };
                    // The request takes a message's images from the entry itself, which the edit has overruled.
                    content.0.retain(|block| block.kind != BlockKind::Image);
                    message.content = content;
                }
                each(position, message);
            }
        }
        Ok(())
    }

    /// Calls `each` with the position, text and custom type of each of these, in order.
    pub fn each_said(&self, host: &dyn Host, said: &[&Said], mut each: impl FnMut(usize, &str, &str)) -> Result<()> {
        for run in said.chunk_by(|a, b| a.held.is_none() && b.held.is_none()) {
            match &run[0].held {
                Some(text) => each(run[0].position, text, ""),
                None => self.fetch_said(host, run, |position, message| {
                    each(position, &message.content.joined(BlockKind::Text), &message.custom_type);
                })?,
            }
        }
        Ok(())
    }

    /// Fills in the size of every user message and attachment that has none yet.
    pub fn measure_said(&mut self, host: &dyn Host) -> Result<()> {
        let newest_first = self.branch.said.iter().rev().chain(&self.branch.attached);
        let unmeasured: Vec<_> = newest_first.filter(|said| said.size.is_none()).collect();
        let (mut measured, mut held_bytes) = (FxHashMap::default(), 0);
        self.fetch_said(host, &unmeasured, |position, Message { role, content, .. }| {
            let tokens = content.blocks(BlockKind::Text).map(|block| text::tokens(&block.text)).sum();
            let size = Size { tokens, images: content.blocks(BlockKind::Image).count() };
            let held = (role == Role::User && held_bytes < HELD_BYTES).then(|| content.joined(BlockKind::Text));
            let held = held.filter(|text| text.len() <= HELD_MESSAGE_BYTES).inspect(|text| held_bytes += text.len());
            measured.insert(position, (size, held.map(Box::from)));
        })?;
        held_bytes = 0;
        for said in self.branch.said.iter_mut().rev().chain(&mut self.branch.attached) {
            if said.size.is_none() {
                let (size, held) = measured.remove(&said.position).unwrap_or_default();
                (said.size, said.held) = (Some(size), held);
            }
            said.held = said.held.take().filter(|_| held_bytes < HELD_BYTES).inspect(|text| held_bytes += text.len());
        }
        Ok(())
    }
}
