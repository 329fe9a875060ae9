//! What a new window carries.
//!
//! An opening is stored once, as the text of its compaction entry, so that it also reads well without us.
//! Its layout says how that text divides into parts, and which entry each part is from. No model writes any of it.

mod build;
mod carried;
mod condense;
mod fit;
mod loose_ends;
mod user_words;
mod wording;
mod work;
mod writer;

use anyhow::Result;

use build::Recipe;
pub use user_words::pin_tokens;
pub use wording::{log_gist, marker};

use crate::budget::{Limits, LoopGuard};
use crate::ids::{ActiveTools, Agent, Tool};
use crate::pi::Host;
use crate::session::Session;
use crate::settings::Settings;
use crate::stored::{Carried, CarryLevel, Cause, ImageChoice, Layout, RolloverDetails};

/// How many paths of each kind a rollover hands on.
const FILES_REMEMBERED: usize = 15;
const SKILLS_REMEMBERED: usize = 12;
/// An opening over its bound is fitted again only once its room has shrunk to this share, since that costs the cache.
const REFIT_BELOW_PERCENT: usize = 85;
/// The size that a checkpoint is taken to have before it is written.
const EXPECTED_CHECKPOINT_TOKENS: usize = 1500;

/// Whom an opening is for, and what limits it.
#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub agent: &'a Agent,
    pub tools: &'a ActiveTools,
    /// `provider/id`.
    pub model: &'a str,
    pub limits: Limits,
    pub image_limits: ImageLimits,
    pub settings: &'a Settings,
    /// The files of Pi's skills.
    pub skill_files: &'a [String],
}

/// What the model declares that one request may hold.
#[derive(Clone, Copy, Default)]
pub struct ImageLimits {
    pub count: Option<usize>,
    pub request_bytes: Option<usize>,
}

/// How a window ends.
#[derive(Clone, Debug, PartialEq)]
pub struct RolloverPlan {
    pub cause: Cause,
    pub next: Next,
    /// The instructions of a `/compact` that had no checkpoint turn.
    pub instructions: Option<String>,
    /// The provider's error, if that ended the window.
    pub error: Option<String>,
    pub images: ImageChoice,
}

/// What follows the opening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Continue,
    /// The model answered the checkpoint request in text, and may or may not be done.
    ContinueAfterStatus,
    /// Messages that the opening does not hold.
    Prompt,
    Wait,
}

impl RolloverPlan {
    pub fn new(cause: Cause, next: Next) -> Self {
        Self { cause, next, instructions: None, error: None, images: ImageChoice::Newest }
    }
}

/// The summary and the details of a rollover's compaction entry.
/// `listing_error`: why what other agents wrote to the notes could not be brought in.
pub fn for_rollover(
    session: &mut Session,
    host: &dyn Host,
    audience: &Audience,
    plan: &RolloverPlan,
    listing_error: Option<&str>,
) -> Result<(String, RolloverDetails)> {
    let carried = carried::choose(session, audience, plan);
    let mut so_far = session.budget.inherited;
    session.budget.loop_guard.close_window(&mut so_far);
    let loose_ends = loose_ends::lines(session, plan, LoopGuard::is_last_chance(&so_far));
    let recipe = Recipe { carried, next: plan.next, boundary: session.branch.len(), loose_ends, listing_error };
    let (summary, layout) = build::build(session, host, audience, &recipe)?;

    let budget = &session.budget;
    let tokens_after = budget.usage.to_counted(audience.limits.fixed + layout.tokens, &audience.limits);
    let mut inherited = budget.state_for_next_window(plan.cause, tokens_after, &audience.limits);
    if plan.images == ImageChoice::None {
        inherited.content_refused_in = Some(session.branch.window().0);
    }
    let details = RolloverDetails {
        cause: plan.cause,
        notes_are_current: !layout.parts.notes.is_empty() && !inherited.has_unsaved_work,
        tokens_before: budget.used(&audience.limits),
        tokens_after,
        layout,
        inherited,
        files_edited: newest(session.window.files_edited.iter(), FILES_REMEMBERED),
        skills_read: skills_read(session, audience),
        files_read: files_read(session, audience),
        log: session.window.log.0.clone(),
        error: plan.error.clone(),
    };
    Ok((summary, details))
}

/// The current window's opening fitted again, if it needs that: it is over its bound, it is another agent's, it names
/// tools that are gone, or it names what has been forgotten.
pub fn refit(session: &mut Session, host: &dyn Host, audience: &Audience) -> Result<Option<(String, Layout)>> {
    let Some(opening) = &session.window.opening else { return Ok(None) };
    let layout = &opening.layout;
    let usable = build::usable(session, audience);
    let has_less_room = match layout.usable {
        Some(then) => usable * 100 < then * REFIT_BELOW_PERCENT,
        // Version 0.1.0 stored only the model.
        None => layout.model != audience.model,
    };
    let is_too_large = has_less_room && layout.tokens > fit::bound(usable);
    let is_inherited = layout.agent != *audience.agent;
    let has_lost_tools = layout.tools.iter().filter_map(|name| Tool::named(name)).any(|tool| !audience.tools.has(tool));
    if !(is_too_large || is_inherited || has_lost_tools || opening.needs_refit) {
        return Ok(None);
    }
    let boundary = session.window.kept_from.or(session.branch.boundaries.last().copied()).unwrap_or_default();
    let mut recipe = Recipe::bare(boundary);
    if !is_inherited {
        recipe.carried = layout.carried.clone().unwrap_or_default();
        recipe.loose_ends = layout.loose_ends.clone();
    }
    build::build(session, host, audience, &recipe).map(Some)
}

/// An opening to go before the summary of another's compaction that has just opened the window, so that the user's
/// words and the notes do not depend on that summary.
pub fn before_summary(session: &mut Session, host: &dyn Host, audience: &Audience) -> Result<Option<(String, Layout)>> {
    match session.window.kept_from {
        Some(kept_from) if session.window.opening.is_none() && !session.budget.has_response => {
            build::build(session, host, audience, &Recipe::bare(kept_from)).map(Some)
        }
        _ => Ok(None),
    }
}

/// The positions of the user's messages that are in view now, and that the next opening is likely to leave out.
pub fn about_to_be_left_out(session: &mut Session, host: &dyn Host, audience: &Audience) -> Result<Vec<usize>> {
    let mut recipe = Recipe::bare(session.branch.len());
    recipe.carried = Carried { level: CarryLevel::WorkLog, ..Carried::default() };
    let mut left_out = build::left_out(session, host, audience, &recipe, EXPECTED_CHECKPOINT_TOKENS)?;
    let in_opening = session.window.opening.as_ref().map_or(&[][..], |opening| &opening.layout.parts.items);
    left_out.retain(|&position| {
        let id = session.branch.id(position);
        session.window.items.contains_key(id) || in_opening.iter().any(|item| item == id)
    });
    Ok(left_out)
}

/// The tokens that all pins together may take. They are never cut, so they get only half of the opening's bound.
pub fn room_for_pins(session: &Session, audience: &Audience) -> usize {
    fit::bound(build::usable(session, audience)) / 2
}

/// The last `count` of `paths`, in their order.
fn newest<'a>(paths: impl DoubleEndedIterator<Item = &'a String>, count: usize) -> Vec<String> {
    let mut paths: Vec<_> = paths.rev().take(count).cloned().collect();
    paths.reverse();
    paths
}

fn is_skill(path: &String, audience: &Audience) -> bool {
    path.ends_with("SKILL.md") || audience.skill_files.contains(path)
}

fn skills_read(session: &Session, audience: &Audience) -> Vec<String> {
    newest(session.window.files_read.iter().filter(|path| is_skill(path, audience)), SKILLS_REMEMBERED)
}

/// The files that were only read.
fn files_read(session: &Session, audience: &Audience) -> Vec<String> {
    let window = &session.window;
    let only_read =
        window.files_read.iter().filter(|path| !is_skill(path, audience) && !window.files_edited.contains(*path));
    newest(only_read, FILES_REMEMBERED)
}
