//! What a new window carries. No model writes any of it.
//!
//! Each section gathers what it could show, [`fit`] shares out the room by sizes alone, and [`build`] has each section
//! write its parts. An opening that is stored never changes: if it must, it is fitted again.

mod build;
mod condense;
mod context;
mod fit;
mod indexes;
mod log;
mod loose_ends;
mod message_parts;
mod notes;
mod plan;
#[cfg(test)]
mod tests;
mod user_words;
mod work;

use anyhow::Result;
use rustc_hash::FxHashSet;

use context::Recipe;
pub use context::{ImageLimits, OpeningContext};
use indexes::FilesUsed;
pub use log::log_gist;
pub use message_parts::marker;
pub use plan::{Next, RolloverPlan};
pub use user_words::pin_tokens;

use crate::budget::LoopGuard;
use crate::ids::{EntryId, Tool};
use crate::pi::Host;
use crate::session::Session;
use crate::settings::RecentWork;
use crate::stored::{Carried, ImageChoice, Rollover, RolloverDetails, StoredOpening};

/// An opening over its bound is fitted again only once its room has shrunk to this share, since that costs the cache.
const REFIT_BELOW_PERCENT: usize = 85;
/// The size that a checkpoint is taken to have before it is written.
const EXPECTED_CHECKPOINT_TOKENS: usize = 1500;

/// What a rollover stores. `listing_error`: why what other agents wrote to the notes could not be brought in.
pub fn for_rollover(
    session: &mut Session,
    host: &dyn Host,
    context: &OpeningContext,
    plan: &RolloverPlan,
    listing_error: Option<&str>,
) -> Result<Rollover> {
    let carried = carried_after(session, context, plan);
    let boundary = session.branch.len();
    let recipe = Recipe { carried, next: plan.next, boundary, waiting_tokens: plan.waiting_tokens, listing_error };
    let opening = build::build(session, host, context, &recipe)?;

    let budget = &session.budget;
    let tokens_after = budget.usage.to_counted(context.limits.fixed + opening.tokens, &context.limits);
    let mut inherited = budget.state_for_next_window(plan.cause, tokens_after, &context.limits);
    if plan.images == ImageChoice::None {
        inherited.content_refused_in = Some(session.branch.window().0);
    }
    let files = FilesUsed::of(session, context);
    let details = RolloverDetails {
        cause: plan.cause,
        notes_are_current: opening.notes().next().is_some() && !inherited.has_unsaved_work,
        tokens_before: budget.used(&context.limits),
        tokens_after,
        inherited,
        files_edited: files.edited,
        skills_read: files.skills,
        files_read: files.read,
        log: session.window.log.closed().lines,
        error: plan.error.clone(),
    };
    Ok(Rollover { details, opening })
}

/// A window that the model asks for is clean. One that ends on it brings the newest work.
fn carried_after(session: &Session, context: &OpeningContext, plan: &RolloverPlan) -> Carried {
    let setting = context.settings.recent_work;
    let was_asked_for = session.budget.model_asked();
    let is_bare = setting == RecentWork::Never || (was_asked_for && !context.tools.is_full());
    let is_clean = was_asked_for && setting == RecentWork::Auto && !session.window.has_unheeded_reminder;
    let mut so_far = session.budget.inherited;
    session.budget.loop_guard.close_window(&mut so_far);
    Carried {
        has_log: !is_bare,
        work_from: if is_bare || is_clean || plan.opens_small { None } else { first_entry_in_view(session) },
        images: plan.images,
        is_small: plan.opens_small,
        loose_ends: loose_ends::lines(session, plan, LoopGuard::is_last_chance(&so_far)),
    }
}

/// The first entry whose work this window may show. What a clean window left behind does not come back.
fn first_entry_in_view(session: &Session) -> Option<EntryId> {
    let branch = &session.branch;
    let carried_from = session.window.opening.as_ref().and_then(|opening| opening.stored.carried.work_from.clone());
    carried_from.or_else(|| branch.leaf().map(|_| branch.id(window_start(session)).into()))
}

/// The position of the first entry that the window has in view as it is.
fn window_start(session: &Session) -> usize {
    session.window.kept_from.or(session.branch.boundaries.last().copied()).unwrap_or_default()
}

/// The current window's opening fitted again, if it needs that: it is outdated, it is over its bound, it is another
/// agent's, or it names tools that are gone.
pub fn refit(session: &mut Session, host: &dyn Host, context: &OpeningContext) -> Result<Option<StoredOpening>> {
    let Some(opening) = &session.window.opening else { return Ok(None) };
    let stored = &opening.stored;
    let usable = context.usable(session);
    let has_less_room = stored.usable.is_none_or(|then| usable * 100 < then * REFIT_BELOW_PERCENT);
    let is_too_large = has_less_room && stored.tokens > fit::bound(usable);
    let is_inherited = stored.agent != *context.agent;
    let has_lost_tools = stored.tools.iter().filter_map(|name| Tool::named(name)).any(|tool| !context.tools.has(tool));
    if !(opening.is_outdated || is_too_large || is_inherited || has_lost_tools) {
        return Ok(None);
    }
    let carried = if is_inherited { Carried::default() } else { stored.carried.clone() };
    let recipe = Recipe::new(carried, window_start(session));
    build::build(session, host, context, &recipe).map(Some)
}

/// The positions of the user's messages that are in view now, and that the next opening is likely to leave out.
pub fn about_to_be_left_out(session: &mut Session, host: &dyn Host, context: &OpeningContext) -> Result<Vec<usize>> {
    let recipe = Recipe::new(Carried { has_log: true, ..Carried::default() }, session.branch.len());
    let mut left_out = build::left_out(session, host, context, &recipe, EXPECTED_CHECKPOINT_TOKENS)?;
    let window = &session.window;
    let in_opening = window.opening.iter().flat_map(|opening| opening.stored.entries());
    let in_view: FxHashSet<_> = in_opening.chain(window.items.keys()).map(EntryId::as_str).collect();
    left_out.retain(|&position| in_view.contains(session.branch.id(position)));
    Ok(left_out)
}

/// The tokens that all pins together may take. They are never cut, so they get only half of the opening's bound.
pub fn room_for_pins(session: &Session, context: &OpeningContext) -> usize {
    fit::bound(context.usable(session)) / 2
}
