//! The status tab: what is in force, and what needs attention. It holds no conversation, so it can go into a bug report.

use anyhow::Result;
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;

use super::context::ViewContext;
use super::screen::{Line, Screen, ScreenAction, ScreenKey, ScreenPage, Span, Tab, Tone, fact, line};
use super::{agents, words};
use crate::stored::RolloverDetails;
use crate::text::one_line;

/// How many of the newest rollovers tell whether the model saves.
const ROLLOVERS_JUDGED: usize = 10;
const SWITCHING_OFF: &str = "For one run, set PI_TOKEN_BUDGET_DISABLED=1. For good, put \"tokenBudget\": \
    { \"enabled\": false } in Pi's settings.json.";
pub const SWITCHED_OFF: &str = "It is switched off. To switch it on, unset PI_TOKEN_BUDGET_DISABLED, and take \
    \"enabled\": false out of \"tokenBudget\" in Pi's settings.json.";

/// What only the host knows of the installation.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pi_version: String,
    /// The system and the runtime, such as `linux x64 · Node 22.19.0`.
    platform: String,
    /// Our short commands whose names something else has.
    taken_names: Vec<String>,
}

pub fn screen(context: &mut ViewContext, installation: &Installation) -> Result<Screen> {
    let Installation { pi_version, platform, .. } = installation;
    let attention = attention(context, installation)?;
    let is_on = context.settings.enabled && context.session.is_managed_with(context.tools);
    let budget = &context.session.budget;
    let limits = budget.armed_limits(context.limits);
    let thresholds = [
        ("window", Some(limits.window), ""),
        ("cost_reminder", budget.cost_reminder_point(&limits), "the model is told that a new window is cheaper"),
        ("reminder", Some(limits.reminder()), "the model is reminded to save notes"),
        ("fence", limits.fence(), "it must save them, and a new window opens"),
    ];
    let data = json!({
        "version": env!("CARGO_PKG_VERSION"), "pi_version": pi_version, "platform": platform, "model": context.model.key,
        "tools": context.tools.names(), "settings": context.settings, "attention": attention,
        "thresholds": serde_json::Map::from_iter(thresholds.map(|(key, tokens, _)| (key.to_owned(), tokens.into()))),
    });

    let mut lines: Vec<_> = attention.iter().map(|text| line(Tone::Warning, format!("! {text}"))).collect();
    if attention.is_empty() {
        lines.push(line(Tone::Success, "Nothing needs attention."));
    }
    lines.extend([Line::new(), fact("Model", &context.model.key)]);
    lines.push(fact("", format!("Its window holds {} tokens.", words::tokens(limits.window))));
    for (_, tokens, meaning) in thresholds.iter().skip(1).filter(|_| is_on) {
        lines.extend(tokens.map(|tokens| fact("", format!("At {} {meaning}.", words::tokens(tokens)))));
    }
    if context.settings.enabled {
        lines.extend([Line::new(), line(Tone::Accent, "To switch it off"), line(Tone::Plain, SWITCHING_OFF)]);
    }
    lines.extend([Line::new(), line(Tone::Accent, "Settings in force, under tokenBudget")]);
    for (key, value) in data["settings"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        lines.push(vec![Span::muted(format!("{key:31}")), Span::plain(value.to_string())]);
    }
    lines.extend([Line::new(), line(Tone::Accent, "Tools"), line(Tone::Plain, context.tools.names().join(", "))]);

    let mut title = line(Tone::Bold, concat!("pi-rollover ", env!("CARGO_PKG_VERSION")));
    title.push(Span::muted(format!(" · Pi {pi_version} · {platform}")));
    let mut screen = Screen::page(Tab::Status, title, ScreenPage::of(lines), data);
    screen.keys.push(ScreenKey::new("enter", "copy", ScreenAction::Copy { line: "/windows status".into() }));
    Ok(screen)
}

fn attention(context: &mut ViewContext, installation: &Installation) -> Result<Vec<String>> {
    let mut attention = context.warnings.to_vec();
    let needed = "notes_write_file and history_read_item";
    if !context.settings.enabled {
        attention.insert(0, SWITCHED_OFF.into());
    } else if !context.tools.is_sufficient() {
        attention.push(format!("The model lacks our tools, so Pi writes summaries as usual. Allow at least {needed}."));
    }
    let lacking = agents::subagents(context)?.into_iter().filter(|agent| agent.lacks_tools);
    for kind in IndexSet::<_>::from_iter(lacking.map(|agent| agent.kind.ok_or(agent.address))) {
        attention.push(match kind {
            Ok(kind) => format!(
                "The subagent {kind} lacks our tools, so Pi summarises its context. In Pi's settings, set \
                 subagents.agentOverrides.{kind}.tools to \"inherit\", or to its own list with {needed}."
            ),
            Err(address) => format!("{address} lacks our tools, so Pi summarises its context. Allow it {needed}."),
        });
    }
    attention.extend(unsaved_windows(context)?);
    for name in installation.taken_names.iter().map(|name| one_line(name)) {
        attention.push(format!("Another extension or a prompt has /{name}. Ours is /windows {name}."));
    }
    Ok(attention)
}

/// A warning if recent windows had to end without the model's notes.
fn unsaved_windows(context: &ViewContext) -> Result<Option<String>> {
    let boundaries = &context.session.branch.boundaries;
    let newest = &boundaries[boundaries.len().saturating_sub(ROLLOVERS_JUDGED)..];
    let mut forced = 0;
    for (_, entry) in context.session.fetch(context.host, newest)? {
        let summary = entry.body.into_message().unwrap_or_default();
        forced += usize::from(RolloverDetails::of(&summary).is_some_and(|rollover| rollover.was_forced()));
    }
    Ok((forced > 0).then(|| {
        format!(
            "In {forced} of the last {} windows the model saved no notes before the window was full. If it goes on so, \
             try another model, or an earlier reminder with reminderRemainingFloorTokens.",
            newest.len()
        )
    }))
}
