//! The text and size of the messages that an opening repeats.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{FETCH_BATCH, InputMessage, Session, Size};
use crate::pi::{BlockKind, Body, Host, Message};
use crate::tokens;

impl Session {
    /// Calls `each` with these messages as the model last saw them, in order. One that an edit removed is skipped.
    pub fn each_input(
        &self,
        host: &dyn Host,
        inputs: &[&InputMessage],
        mut each: impl FnMut(usize, Message),
    ) -> Result<()> {
        for batch in inputs.chunks(FETCH_BATCH) {
            let positions: Vec<_> = batch.iter().map(|input| input.position).collect();
            for (position, entry) in self.fetch(host, &positions)? {
                let Some(mut message) = entry.body.into_message() else { continue };
                if let Some(edit) = batch.iter().find(|input| input.position == position).and_then(|input| input.edit) {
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

    /// Fills in the size of every user message and attachment that has none yet.
    pub fn measure_inputs(&mut self, host: &dyn Host) -> Result<()> {
        let inputs = self.branch.user_messages.iter().chain(&self.branch.attachments);
        let unmeasured: Vec<_> = inputs.filter(|input| input.size.is_none()).collect();
        let mut sizes = FxHashMap::default();
        self.each_input(host, &unmeasured, |position, Message { content, .. }| {
            let images = content.blocks(BlockKind::Image).count();
            sizes.insert(position, Size { tokens: tokens::estimate(&content.text()), images });
        })?;
        for input in self.branch.user_messages.iter_mut().chain(&mut self.branch.attachments) {
            input.size.get_or_insert_with(|| sizes.remove(&input.position).unwrap_or_default());
        }
        Ok(())
    }
}
