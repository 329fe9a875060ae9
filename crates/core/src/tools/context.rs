//! What a tool works on.

use super::room::Rooms;
use crate::budget::Limits;
use crate::ids::{ActiveTools, Tool};
use crate::model::ModelFacts;
use crate::pi::Host;
use crate::session::Session;
use crate::settings::Settings;
use crate::team::Team;

/// What one call of a tool works on.
pub struct ToolContext<'a> {
    pub session: &'a mut Session,
    pub team: &'a mut Team,
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub limits: &'a Limits,
    pub tools: &'a ActiveTools,
    pub call_id: &'a str,
    pub model: &'a ModelFacts,
    pub rooms: Rooms,
}

impl ToolContext<'_> {
    /// The other way on from a read that is too large.
    pub(super) fn or_roll_over(&self) -> &'static str {
        if self.tools.has(Tool::NewContext) { " Or save your notes and call new_context first." } else { "" }
    }
}
