//! The scopes around the nearest one. Each of them governs all that is inside it.

use crate::{Error, Install, Machine};

/// The installs that govern the current directory besides the nearest: the user scope's, then each
/// project's from the outside in. One that cannot be read hides none of the others.
pub fn enclosing_installs(machine: &Machine) -> Vec<Result<Install, Error>> {
    let mut around = machine.workspaces_of(&machine.cwd);
    if around.is_empty() {
        return Vec::new();
    }
    around.dedup_by(|outer, inner| outer.data == inner.data);
    let scopes = [None].into_iter().chain(around.into_iter().skip(1).rev().map(Some));
    let installs = scopes.filter_map(|scope| Install::load(machine, scope).transpose());
    installs.map(|install| install?.ready_for_takeover()).collect()
}
