//! Says when one agent would do better. A crew pays for a context for each teammate, and gains only
//! where they work side by side.

use std::collections::BTreeSet;

use teamai_schemas::CrewPlan;

use crate::crew::CheckedPlan;

/// A sentence that recommends `teamai run`, if the work is small, sequential or in the same files.
pub fn advice(plan: &CheckedPlan) -> Option<String> {
    reason(plan).map(|why| format!("`teamai run` would do this for less: {why}."))
}

fn reason(plan: &CrewPlan) -> Option<String> {
    let (tasks, rounds) = (plan.tasks.len(), rounds(plan)?);
    let writers: Vec<_> = plan.teammates.iter().filter(|it| !it.owns.is_empty()).collect();
    let globs: BTreeSet<&String> = writers.iter().flat_map(|it| &it.owns).collect();
    // In the other patterns the reading is the work, and what is written only sums it up.
    let builds =
        plan.pattern.as_deref().is_none_or(|it| ["parallel-builders", "cross-layer"].contains(&it));
    let are_files = globs.iter().all(|glob| !glob.contains(['*', '?', '[', '{']));
    let busiest = |name: &String| plan.tasks.iter().filter(|it| it.owner == [name.clone()]).count();
    Some(match (&writers[..], globs.first()) {
        _ if tasks == 1 => "there is only one task".to_owned(),
        _ if plan.teammates.len() == 1 => "there is only one teammate".to_owned(),
        (_, Some(file)) if builds && are_files && globs.len() == 1 => {
            format!("every edit is in {}", teamai_schemas::printable(file))
        }
        _ if builds && are_files && globs.len() == 2 => "it changes only 2 files".to_owned(),
        ([only], _) if builds && busiest(&only.name) * 2 > tasks => {
            format!("every edit is in the files of `{}`, who has most of the tasks", only.name)
        }
        _ if rounds == tasks => "no two tasks can run at the same time".to_owned(),
        _ if rounds * 4 > tasks * 3 => {
            format!("{rounds} of the {tasks} tasks run one after another")
        }
        _ => return None,
    })
}

/// How many rounds it takes if each task takes one, and each teammate does one at a time.
fn rounds(plan: &CrewPlan) -> Option<usize> {
    let needs = plan.needs().ok()?;
    let (mut is_done, mut rounds) = (vec![false; plan.tasks.len()], 0);
    while is_done.contains(&false) {
        let mut free: Vec<&String> = plan.teammates.iter().map(|it| &it.name).collect();
        let mut started = Vec::new();
        for (at, task) in plan.tasks.iter().enumerate().filter(|(at, _)| !is_done[*at]) {
            let may_claim = |name: &&String| task.owner.is_empty() || task.owner.contains(name);
            let claimer = free.iter().position(may_claim);
            if let Some(claimer) = claimer.filter(|_| needs.direct(at).all(|need| is_done[need])) {
                free.remove(claimer);
                started.push(at);
            }
        }
        started.first()?;
        started.into_iter().for_each(|at| is_done[at] = true);
        rounds += 1;
    }
    Some(rounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `owns` has a glob or nothing for each of the teammates `a`, `b` and `c`. A task is its
    /// owner, then the positions of those that it needs.
    fn why(pattern: &str, owns: &[&str], tasks: &str) -> String {
        let teammates = owns.iter().zip("abc".chars());
        let teammates =
            teammates.map(|(glob, name)| format!("{{name: {name}, role: r, owns: [{glob}]}}"));
        let tasks = tasks.split(' ').enumerate().map(|(at, task)| {
            let needs: Vec<String> = task[1..].chars().map(|need| format!("t{need}")).collect();
            format!("{{id: t{at}, owner: {}, prompt: p, needs: [{}]}}", &task[..1], needs.join(","))
        });
        let [teammates, tasks] =
            [teammates.collect::<Vec<_>>(), tasks.collect()].map(|it| it.join(","));
        let text = format!("pattern: {pattern}\nteammates: [{teammates}]\ntasks: [{tasks}]\n");
        reason(&CheckedPlan::read("plan", text.as_bytes()).unwrap()).unwrap_or_default()
    }

    #[test]
    fn one_agent_is_recommended_for_small_sequential_and_same_file_work() {
        let (build, folders) = ("parallel-builders", ["a/**", "b/**", "c/**"]);
        assert_eq!(why(build, &folders, "a"), "there is only one task");
        assert_eq!(why(build, &folders[..1], "a a"), "there is only one teammate");
        assert_eq!(why(build, &["x.rs", ""], "a b"), "every edit is in x.rs");
        assert_eq!(why(build, &["x.rs", "y.rs"], "a b"), "it changes only 2 files");
        assert!(why(build, &["a/**", ""], "a a b").contains("the files of `a`"));
        assert_eq!(why(build, &folders, "a b0 c1"), "no two tasks can run at the same time");
        assert_eq!(why(build, &folders, "a b0 c1 a2 b2"), "4 of the 5 tasks run one after another");
    }

    #[test]
    fn work_that_runs_side_by_side_gets_no_advice() {
        assert_eq!(why("cross-layer", &["a/**", "b/**", "c/**"], "a b0 c0 a12"), "");
        assert_eq!(why("parallel-builders", &["x.rs", "y.rs", "z.rs"], "a b c"), "");
        assert_eq!(why("review-panel", &["REVIEW.md", "", ""], "a b c a012"), "");
    }
}
