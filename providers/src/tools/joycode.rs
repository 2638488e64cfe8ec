//! JoyCode.

use super::prelude::*;

pub(super) const JOYCODE: Provider =
    Provider { events: &[], ..Provider::new("joycode", "JoyCode", ".joycode", layout) };

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let layout = Layout::usual(&folder, RuleFile::JoyCode, Err(UNKNOWN));
    let rules = facts.by_scope(Ok(RulePlace::Blocks(folder.join("rules.txt"))), layout.rules);
    let why = "loads agents through an index whose form is not known, so nothing is written";
    Layout { rules, agents: Err(why), hooks: Err(NO_HOOKS), ..layout }
}
