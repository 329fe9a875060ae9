//! What the next message costs once the provider's cache of a large window has expired.

use anyhow::Result;
use serde::Serialize;

use super::context::ViewContext;
use super::{opening, words};
use crate::pi::Entry;

const LARGE_WINDOW_TOKENS: usize = 100_000;
/// How many of the newest entries are searched for the last request.
const ENTRIES_SEARCHED: usize = 200;
/// A saving under this many dollars is not worth a line, and a price over that is a mistake in the model's data.
const LEAST_SAVING: f64 = 0.01;
const HIGHEST_PRICE: f64 = 10_000.0;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum CacheState {
    /// Ask again after so many milliseconds.
    Warm {
        millis: f64,
    },
    Cold {
        text: String,
    },
}

/// `None` if there is nothing to say, now or later, while the session stays as it is. `now` is in milliseconds since 1970.
pub fn cache_state(context: &mut ViewContext, now: f64) -> Result<Option<CacheState>> {
    let used = context.session.budget.used(context.limits);
    let lifetime = context.model.cache_seconds.filter(|&seconds| seconds > 0.0);
    let price = context.model.prices.cold_request(used).filter(|&price| price < HIGHEST_PRICE);
    let (Some(lifetime), Some(price)) = (lifetime, price) else { return Ok(None) };
    if used < LARGE_WINDOW_TOKENS {
        return Ok(None);
    }
    let Some((model, at)) = last_request(context)? else { return Ok(None) };
    let millis = at + lifetime * 1000.0 - now;
    let why = if model != context.model.key {
        "This model has no cache of the conversation"
    } else if millis <= 0.0 {
        "The provider's cache has expired"
    } else {
        return Ok(Some(CacheState::Warm { millis }));
    };
    let rollover = opening::preview(context)?.details;
    let after = context.model.prices.cold_request(rollover.tokens_after);
    let Some(after) = after.filter(|after| price - after >= LEAST_SAVING) else { return Ok(None) };
    let text = format!(
        "{why}. Your next message costs about {} for {} tokens, or {} after /rollover --now.",
        words::cost(price, context.model),
        words::tokens(used),
        words::cost(after, context.model)
    );
    Ok(Some(CacheState::Cold { text }))
}

/// The model and the time of the window's last request, be that one which Pi made only to keep the cache.
fn last_request(context: &ViewContext) -> Result<Option<(String, f64)>> {
    let branch = &context.session.branch;
    let start = branch.boundaries.last().map_or(0, |boundary| boundary + 1);
    for position in (start..branch.len()).rev().take(ENTRIES_SEARCHED) {
        let billing = Entry::billing(&context.session.lines(context.host, &[position])?);
        if let Some(request) = billing.cached_for.zip(billing.at) {
            return Ok(Some(request));
        }
    }
    Ok(None)
}
