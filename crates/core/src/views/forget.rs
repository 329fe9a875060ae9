//! The list from which to pick what to forget.

use anyhow::{Result, bail};

use super::context::ViewContext;
use super::history::{self, Hit};
use super::history_query::HistoryQuery;
use super::pin;
use super::screen::{Screen, ScreenAction, ScreenKey};

/// The list to pick from: the pins, and then the newest items.
pub fn screen(context: &ViewContext, argument: &str) -> Result<Screen> {
    let query = HistoryQuery::parse(argument, &context.session.branch)?;
    if !query.text.is_empty() || query.item.is_some() {
        bail!("Type /forget <id> with nothing else. /history <text> finds the id.");
    }
    let mut hits = history::newest(context, &query)?;
    if argument.is_empty() {
        hits.newest_first.retain(|hit| !context.session.branch.pins.contains(&hit.position));
        hits.newest_first.splice(0..0, pin::pins(context)?.into_iter().map(Hit::from));
    }
    let keys = |id: &str| {
        vec![
            ScreenKey::new("enter", "forget", ScreenAction::Forget(id.to_owned())),
            ScreenKey::new("r", "read", ScreenAction::Open(format!("/history --item {id}"))),
        ]
    };
    let mut screen = history::list(context, "/forget", "Pick what the model is to forget".into(), &query, &hits, keys);
    screen.hint("Type /forget <id>. /history <text> finds the id of an older item.");
    Ok(screen)
}
