//! Which of our tools a session starts with.

use crate::ids::{ActiveTools, Tool, ToolSet};
use crate::pi;

/// The tools that are to be active, if the `wanted` sets are. `active` are those that Pi has activated: the entries'
/// tools, the ones that an allowlist names, or those of the resumed session.
pub fn choose_tools(wanted: &[ToolSet], registered: &[String], active: &[String]) -> Vec<String> {
    let ours: Vec<_> = registered.iter().filter_map(|name| Tool::named(name)).collect();
    let active_at_start = ActiveTools::new(active);
    // With an allowlist, Pi unregisters the tools that it does not name, and activates the rest.
    // Without one, all of ours are registered, and so are some of Pi's that are not active.
    let is_inactive_pi_tool = |name: &String| pi::OPTIONAL_TOOLS.contains(&name.as_str()) && !active.contains(name);
    let has_allowlist = ours.iter().all(|&tool| active_at_start.has(tool))
        && (ours.len() < Tool::ALL.len() || !registered.iter().any(is_inactive_pi_tool));

    let mut chosen = active.to_vec();
    if has_allowlist {
        return chosen;
    }
    // A set that is partly active is someone's choice, and stays as it is.
    for set in [ToolSet::Simple, ToolSet::Full] {
        let own_tools: Vec<_> = ours.iter().copied().filter(|tool| tool.only_in() == Some(set)).collect();
        let active_count = own_tools.iter().filter(|&&tool| active_at_start.has(tool)).count();
        if wanted.contains(&set) && active_count == 0 {
            let already_active = ActiveTools::new(&chosen);
            let missing = ours.iter().filter(|&&tool| tool.is_in(set) && !already_active.has(tool));
            chosen.extend(missing.map(Tool::to_string));
        } else if !wanted.contains(&set) && active_count == own_tools.len() {
            chosen.retain(|name| Tool::named(name).is_none_or(|tool| !own_tools.contains(&tool)));
        }
    }
    chosen
}
