//! What a command shows, for the host to draw as a dialog or as plain text. Text becomes printable on its way in.

use serde::Serialize;

use crate::text::printable;

/// A colour of Pi's theme, or none.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Accent,
    Muted,
    Dim,
    Warning,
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

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Screen {
    pub title: Line,
    pub content: ScreenContent,
    pub footer: Vec<Line>,
    pub keys: Vec<ScreenKey>,
    /// What to type in place of the keys, where there are none.
    pub hints: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ScreenContent {
    List {
        /// The names of the columns.
        heading: Option<String>,
        rows: Vec<ListRow>,
        selected: usize,
    },
    Page {
        lines: Vec<Line>,
        /// The page opens at the first line that has this text.
        find: Option<String>,
    },
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListRow {
    pub line: Line,
    /// A last column, for a wide terminal.
    pub aside: Line,
    /// Shown below the list while the row is selected.
    pub details: Vec<Line>,
    pub keys: Vec<ScreenKey>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ScreenKey {
    /// As Pi names keys.
    key: &'static str,
    label: String,
    action: ScreenAction,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", content = "value", rename_all = "lowercase")]
pub enum ScreenAction {
    /// Shows the screen of a command line, and comes back when that is closed.
    Open(String),
    /// Shows it in place of this one.
    Go(String),
    /// Asks whether to forget the item with this id.
    Forget(String),
    /// Opens an editor for a pin, with this text.
    Pin(String),
}

impl ScreenKey {
    pub fn new(key: &'static str, label: impl AsRef<str>, action: ScreenAction) -> Self {
        Self { key, label: printable(label.as_ref()), action }
    }

    pub fn forget(id: &str) -> Self {
        Self::new("f", "forget", ScreenAction::Forget(id.to_owned()))
    }
}

impl ListRow {
    /// A row that leads to another page of its list.
    pub fn more(label: &str, command: String) -> Self {
        Self {
            line: line(Tone::Dim, format!("… {label}: {command}")),
            keys: vec![ScreenKey::new("enter", "show", ScreenAction::Open(command))],
            ..Self::default()
        }
    }
}

impl Screen {
    fn new(title: Line, content: ScreenContent) -> Self {
        Self { title, content, footer: Vec::new(), keys: Vec::new(), hints: Vec::new() }
    }

    pub fn list(title: &str, heading: Option<String>, rows: Vec<ListRow>, selected: usize) -> Self {
        Self::new(line(Tone::Plain, title), ScreenContent::List { heading, rows, selected })
    }

    pub fn page(title: Line, lines: Vec<Line>, find: Option<String>) -> Self {
        Self::new(title, ScreenContent::Page { lines, find })
    }

    pub fn hint(&mut self, text: impl AsRef<str>) {
        self.hints.push(printable(text.as_ref()));
    }
}
