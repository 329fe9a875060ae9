//! How much work an opening carries. The less the model could prepare, the more comes along.
//!
//! | The window ended by | It carries |
//! |---|---|
//! | `new_context`, with the simple set | nothing |
//! | `new_context`, with the full set | the work log |
//! | a checkpoint | that, the last reply, and the results that the model has not seen whole |
//! | anything else | those, and the recent work |

use super::{Audience, RolloverPlan};
use crate::session::Session;
use crate::settings::RecentWork;
use crate::stored::{Carried, CarryLevel};

#[derive(Clone, Copy)]
enum Preparation {
    ModelAsked,
    Checkpoint,
    None,
}

fn level(preparation: Preparation, has_full_set: bool, setting: RecentWork) -> CarryLevel {
    match (preparation, setting) {
        (_, RecentWork::Never) => CarryLevel::Nothing,
        (Preparation::ModelAsked, _) if !has_full_set => CarryLevel::Nothing,
        (_, RecentWork::Always) | (Preparation::None, _) => CarryLevel::RecentWork,
        (Preparation::ModelAsked, _) => CarryLevel::WorkLog,
        (Preparation::Checkpoint, _) => CarryLevel::LastReply,
    }
}

pub fn choose(session: &Session, audience: &Audience, plan: &RolloverPlan) -> Carried {
    let preparation = if session.budget.model_asked() {
        Preparation::ModelAsked
    } else if session.budget.has_checkpoint() {
        Preparation::Checkpoint
    } else {
        Preparation::None
    };
    let setting = audience.settings.per_model.recent_work;
    let level = level(preparation, audience.tools.is_full(), setting);
    let mut carried = Carried { level, images: plan.images, ..Carried::default() };
    let id = |position: usize| session.branch.id(position).into();

    if level >= CarryLevel::LastReply {
        let results = super::loose_ends::unseen_results(session).filter(|item| !item.was_fenced_off);
        carried.unseen = results.map(|item| (id(item.position), item.response.map(id))).collect();
    }
    if level == CarryLevel::RecentWork && session.branch.len() > 0 {
        carried.work_from = Some(id(if setting == RecentWork::Always { 0 } else { session.window.unsaved_from }));
    }
    carried
}

#[test]
fn each_ending_carries_its_row_of_the_table() {
    use CarryLevel::{LastReply, Nothing, RecentWork as Work, WorkLog};
    let row = |preparation, has_full_set| {
        [RecentWork::Unsaved, RecentWork::Always, RecentWork::Never]
            .map(|setting| level(preparation, has_full_set, setting))
    };
    assert_eq!(row(Preparation::ModelAsked, false), [Nothing, Nothing, Nothing]);
    assert_eq!(row(Preparation::ModelAsked, true), [WorkLog, Work, Nothing]);
    for has_full_set in [false, true] {
        assert_eq!(row(Preparation::Checkpoint, has_full_set), [LastReply, Work, Nothing]);
        assert_eq!(row(Preparation::None, has_full_set), [Work, Work, Nothing]);
    }
}
