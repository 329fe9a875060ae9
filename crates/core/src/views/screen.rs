//! What a command shows, for the host to draw in the TUI, print as plain text or give as JSON.
//! Text becomes printable on its way into a span.

use serde::Serialize;
use serde_json::Value;

use crate::text::printable;

/// A colour of Pi's theme, bold, or neither.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Bold,
    Accent,
    Muted,
    Dim,
    Success,
    Warning,
    Error,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Span {
    Text {
        tone: Tone,
        text: String,
    },
    /// Milliseconds since 1970. The host knows the time zone, and writes them in twelve columns.
    Time {
        time: Option<f64>,
    },
}

pub type Line = Vec<Span>;

impl Span {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::Text { tone, text: printable(text.as_ref()) }
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn muted(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Muted, text)
    }

    pub fn time(time: Option<f64>) -> Self {
        Self::Time { time }
    }
}

/// A line in one tone.
pub fn line(tone: Tone, text: impl AsRef<str>) -> Line {
    vec![Span::new(tone, text)]
}

/// A line that gives a value, after its name in a column of its own.
pub fn fact(name: &str, value: impl AsRef<str>) -> Line {
    vec![Span::muted(format!("{name:10} ")), Span::plain(value)]
}

/// `/windows <name>` opens a tab.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Tab {
    Report,
    Context,
    History,
    Notes,
    Status,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Screen {
    /// A picker is in no tab.
    pub tab: Option<Tab>,
    /// It may take a few rows of the terminal.
    pub title: Line,
    /// Each is cut to one row.
    pub facts: Vec<Line>,
    pub content: ScreenContent,
    pub keys: Vec<ScreenKey>,
    /// What to type in place of the keys, where there are none.
    pub hints: Vec<String>,
    /// What `--json` prints. Its text is as it was recorded.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub data: Value,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ScreenContent {
    List(ScreenList),
    Page(ScreenPage),
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ScreenList {
    pub rows: Vec<ListRow>,
    pub selected: usize,
    /// What stands in the place of no rows.
    pub when_empty: &'static str,
    /// Typing narrows the rows, unless they are only some of many. Then it searches.
    pub search: Option<ListSearch>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListSearch {
    /// The command line that searches, up to the text.
    pub command: String,
    pub text: String,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ScreenPage {
    pub lines: Vec<Line>,
    /// The page opens at the first line that has this text.
    pub find: String,
    /// As plain text it has no title, so that it can be saved as a file.
    pub is_document: bool,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ListRow {
    pub line: Line,
    /// What typing finds the row by, besides its line. It is never shown.
    pub whole_text: String,
    pub keys: Vec<ScreenKey>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ScreenKey {
    /// As Pi names keys. Never a bare letter, since those are typed into the filter.
    pub key: &'static str,
    label: &'static str,
    action: ScreenAction,
}

/// What a key or a command line asks the host to do.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ScreenAction {
    /// Shows the screen of a command line, and comes back when that is closed.
    Open { line: String },
    /// Shows it in place of this one.
    Go { line: String },
    /// Gives an answer.
    Say { text: String },
    /// `question` is asked first, where a key and not an id has picked the item.
    Forget { id: String, question: Option<String> },
    /// With no text, an editor asks for one.
    Pin { text: Option<String> },
    /// Opens an editor for a note. `label` is its path for display.
    Edit { path: String, label: String, text: String },
    /// Puts the screen of a command line on the clipboard.
    Copy { line: String },
    /// With no id, lists the sessions.
    Recall { id: String },
    /// `now` takes no checkpoint.
    Rollover { instructions: String, now: bool },
}

impl ListRow {
    pub fn new(line: Line, keys: Vec<ScreenKey>) -> Self {
        Self { line, keys, ..Self::default() }
    }
}

impl ScreenKey {
    pub fn new(key: &'static str, label: &'static str, action: ScreenAction) -> Self {
        Self { key, label, action }
    }

    pub fn enter(label: &'static str, line: String) -> Self {
        Self::new("enter", label, ScreenAction::Open { line })
    }

    pub fn go(key: &'static str, label: &'static str, line: String) -> Self {
        Self::new(key, label, ScreenAction::Go { line })
    }

    pub fn forget(id: &str, preview: &str) -> Self {
        let question = Some(printable(&format!("Forget item {id}? No model will see it again.\n{preview}")));
        Self::new("ctrl+d", "forget", ScreenAction::Forget { id: id.to_owned(), question })
    }

    /// The keys of a row that stands for an item of this session.
    pub fn read_and_forget(id: &str, preview: &str) -> Vec<Self> {
        vec![Self::enter("read", format!("/windows history --item {id}")), Self::forget(id, preview)]
    }
}

impl Screen {
    fn new(tab: Tab, title: Line, content: ScreenContent, data: Value) -> Self {
        Self { tab: Some(tab), title, facts: Vec::new(), content, keys: Vec::new(), hints: Vec::new(), data }
    }

    pub fn list(tab: Tab, title: Line, list: ScreenList, data: Value) -> Self {
        Self::new(tab, title, ScreenContent::List(list), data)
    }

    pub fn page(tab: Tab, title: Line, page: ScreenPage, data: Value) -> Self {
        Self::new(tab, title, ScreenContent::Page(page), data)
    }

    pub fn hint(&mut self, text: impl AsRef<str>) {
        self.hints.push(printable(text.as_ref()));
    }

    /// Adds the arrow keys that step to the pages before and after this one, given their command lines.
    pub fn step_to(&mut self, earlier: Option<String>, later: Option<String>) {
        self.keys.extend(earlier.map(|line| ScreenKey::go("left", "earlier", line)));
        self.keys.extend(later.map(|line| ScreenKey::go("right", "later", line)));
    }
}

impl ScreenPage {
    pub fn of(lines: Vec<Line>) -> Self {
        Self { lines, ..Self::default() }
    }
}
