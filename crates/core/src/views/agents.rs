//! The others whose memory the model can reach: the task's subagents, and recalled sessions.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::context::ViewContext;
use super::screen::{ListRow, Screen, ScreenAction, ScreenKey, ScreenList, Span, Tab, Tone, line};
use crate::ids::ActiveTools;
use crate::json;
use crate::pi::read_lines;
use crate::text::shorten_line;

/// How pi-subagents names a child's kind in its system prompt.
const KIND_TAG: &str = "<active_agent name=\\\"";
const KIND_CHARS: usize = 40;

/// Its keys are those of `--json`.
#[derive(Serialize)]
pub struct Subagent {
    pub address: String,
    /// What its launcher calls it, such as `worker`.
    pub kind: Option<String>,
    /// It cannot write notes or cannot read history, so Pi summarises its context.
    pub lacks_tools: bool,
}

impl Subagent {
    /// Pi stores a session's prompt and tools as system messages, each of which changes those before it.
    fn read(address: String, file: &Path) -> Self {
        let mut kind = None;
        let mut tools: Vec<String> = Vec::new();
        // An agent whose file cannot be read is still listed.
        let _ = read_lines(file, 0, |line, _| {
            if !line.contains("\"role\":\"system\"") {
                return true;
            }
            if let Some((name, _)) = line.split_once(KIND_TAG).and_then(|(_, rest)| rest.split_once('\\')) {
                kind = Some(shorten_line(name, KIND_CHARS));
            }
            let entry: Value = json::parse(line).unwrap_or_default();
            let named =
                |key| entry["message"][key].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str());
            tools.retain(|tool| named("toolsRemoved").all(|removed| removed != tool));
            tools.extend(named("toolsAdded").map(str::to_owned));
            true
        });
        Self { address, kind, lacks_tools: !tools.is_empty() && !ActiveTools::new(&tools).is_sufficient() }
    }

    pub fn label(&self) -> String {
        let name = self.kind.as_ref().unwrap_or(&self.address);
        if self.lacks_tools { format!("{name} (cannot keep notes)") } else { name.clone() }
    }
}

/// The other agents of the task, in the order in which they joined.
pub fn subagents(context: &mut ViewContext) -> Result<Vec<Subagent>> {
    let mut subagents = Vec::new();
    for agent in context.team.agents()? {
        if agent != *context.team.me() {
            subagents.push(Subagent::read(agent.to_string(), &context.team.peer(&agent)?.0.file));
        }
    }
    Ok(subagents)
}

pub fn screen(context: &mut ViewContext) -> Result<Screen> {
    let subagents = subagents(context)?;
    let recalled: Vec<_> = context.session.recalls.iter().map(|recall| recall.address()).collect();
    let row = |address: &str, about: String| ListRow {
        line: vec![Span::plain(format!("{address:26} ")), Span::muted(about)],
        keys: vec![ScreenKey::enter("history", format!("/windows history --agent {address}"))],
        ..ListRow::default()
    };
    let mut rows = vec![row(context.team.me().as_str(), "this session".into())];
    rows.extend(subagents.iter().map(|agent| row(&agent.address, agent.label())));
    rows.extend(recalled.iter().map(|address| row(address, "a recalled session".into())));
    let data = json!({ "subagents": subagents, "recalled": recalled });
    let list = ScreenList { rows, ..ScreenList::default() };
    let mut screen = Screen::list(Tab::History, line(Tone::Bold, "Whose history?"), list, data);
    screen.hint("/windows history --agent <address> lists or searches one.");
    Ok(screen)
}

/// An earlier session that can be recalled.
#[derive(Serialize)]
pub struct SessionChoice {
    /// As typed after `/recall`. Unlike `label`, it is not for display.
    pub id: String,
    pub label: String,
    /// Milliseconds since 1970.
    pub started: f64,
    /// Its name, or else its first message.
    pub about: String,
}

pub fn session_picker(sessions: &[SessionChoice]) -> Screen {
    let row = |SessionChoice { id, label, started, about }: &SessionChoice| ListRow {
        line: vec![Span::time(Some(*started)), Span::new(Tone::Dim, format!("  {label}  ")), Span::plain(about)],
        keys: vec![ScreenKey::new("enter", "recall", ScreenAction::Recall { id: id.clone() })],
        ..ListRow::default()
    };
    let title = line(Tone::Bold, "Recall a session: the model gets its notes and can search its history");
    let list = ScreenList { rows: sessions.iter().map(row).collect(), ..ScreenList::default() };
    let mut screen = Screen::list(Tab::History, title, list, json!({ "sessions": sessions }));
    screen.tab = None;
    screen.hint("Type /recall <id> to bring one in.");
    screen
}
