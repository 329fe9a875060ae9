//! What a view or a command works on.

use std::path::Path;

use crate::budget::Limits;
use crate::ids::ActiveTools;
use crate::model::ModelFacts;
use crate::opening::OpeningContext;
use crate::pi::Host;
use crate::session::Session;
use crate::settings::Settings;
use crate::team::Team;

pub struct ViewContext<'a> {
    pub session: &'a mut Session,
    pub team: &'a mut Team,
    pub session_file: Option<&'a Path>,
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub limits: &'a Limits,
    pub tools: &'a ActiveTools,
    pub model: &'a ModelFacts,
    pub skill_files: &'a [String],
    /// What the person has been warned of in this session. None of it quotes the conversation.
    pub warnings: &'a [String],
}

impl ViewContext<'_> {
    /// What an opening is built from.
    pub fn for_opening(&mut self) -> (&mut Session, OpeningContext<'_>) {
        let context = OpeningContext {
            agent: self.team.me(),
            tools: self.tools,
            limits: *self.limits,
            image_limits: self.model.image_limits,
            settings: self.settings,
            skill_files: self.skill_files,
        };
        (self.session, context)
    }
}
