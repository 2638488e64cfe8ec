//! Runs teamai: first for its plan, and then in earnest, perhaps with a crash.

use super::World;
use super::oracle::{self, Run};
use super::pieces::{name_in, snapshot};
use crate::support::assert_same;

impl World {
    pub(super) fn command(&mut self) {
        let fault = self.fault(20);
        match self.dice.below(8) {
            0 => self.undo(fault),
            1 => {
                let all = self.repo.addresses(self.role);
                let is_touched = |name| self.touched.iter().any(|key| name_in(key) == Some(name));
                let replace = self.dice.any(all.iter().filter(|(name, _)| is_touched(*name)));
                self.sync(fault, replace);
            }
            _ => self.sync(fault, None),
        }
    }

    fn fault(&mut self, percent: usize) -> Option<String> {
        let writes = self.dice.pick(&[4, 12, 40]);
        let fault =
            format!("{}:{}", self.dice.pick(&["kill", "fail"]), 1 + self.dice.below(writes));
        self.dice.chance(percent).then_some(fault)
    }

    /// Checks what holds for every command. `None` if teamai has no plan to offer.
    fn run(&mut self, plan: &[&str], command: &[&str], fault: Option<String>) -> Option<Run> {
        let prefix = fault.as_ref().map(|fault| format!("TEAMAI_FAULT={fault} "));
        self.steps.push(format!("{}teamai {}", prefix.unwrap_or_default(), command.join(" ")));
        let before = snapshot(&self.member);
        if self.lost && !self.in_step {
            self.give_up_on(&before);
        }
        let planned = self.member.run(&[plan, &["--json"]].concat());
        assert_same(&before, &snapshot(&self.member), "a plan wrote");
        if planned.stdout.is_empty() || planned.json()["changes"].is_null() {
            assert!(planned.to_string().contains("nothing to undo"), "{planned}");
            return None;
        }
        let member = match &fault {
            Some(fault) => self.member.with("TEAMAI_FAULT", fault),
            None => self.member.clone(),
        };
        let output = member.run(&[command, &["--json"]].concat());
        let killed = fault.is_some() && output.code == 137;
        let cut = killed || (fault.is_some() && output.to_string().contains("disk space"));
        *self.steps.last_mut()? += &format!(" (exit {}, cut short: {cut})", output.code);
        assert!(cut || output.code == planned.code, "the plan exited {}:\n{output}", planned.code);
        assert!(planned.code == 0 || !self.repo.broken().is_empty(), "{planned}");

        let report = (!killed).then(|| output.json());
        let (after, leaves) = (snapshot(&self.member), command[0] == "uninstall");
        let run = Run { before, after, plan: planned.json(), report, cut, leaves };
        oracle::nothing_is_lost(&run, &self.repo.enforced, command);
        oracle::the_plan_is_the_apply(&run);
        self.note_touched();
        Some(run)
    }

    fn sync(&mut self, fault: Option<String>, replace: Option<&(&str, String)>) {
        let flags = replace.map_or(Vec::new(), |(_, address)| vec!["--replace", address]);
        let command = if flags.is_empty() { &["pull"][..] } else { &["apply", "--yes"] };
        let [plan, command] = [&["plan"], command].map(|words| [words, &flags].concat());
        let run = self.run(&plan, &[&command[..], &["--offline"]].concat(), fault).unwrap();
        self.broken_is_held(&run);
        self.in_step = !run.cut && self.repo.broken().is_empty();
        self.lost &= !self.in_step;
        if !run.cut {
            oracle::no_temporary_file(&run.after);
            oracle::nothing_is_pending(&self.member.run(&["plan", "--offline", "--json"]).json());
            self.the_untouched_is_fresh(&run.after, replace.map(|(name, _)| *name));
        }
    }

    fn undo(&mut self, fault: Option<String>) {
        self.run(&["undo", "--dry-run"], &["undo", "--yes"], fault);
        // Undoing a rebuild brings back copies that no record describes.
        if self.ever_lost {
            self.give_up_on(&snapshot(&self.member));
        }
        self.in_step = false;
    }

    pub(super) fn uninstall(&mut self) {
        for fault in [self.fault(40), None] {
            let run = self.run(&["uninstall", "--dry-run"], &["uninstall", "--force"], fault);
            if let Some(run) = run.filter(|run| !run.cut) {
                oracle::no_temporary_file(&run.after);
                return self.only_the_members_is_left(&run.after);
            }
        }
        panic!("the uninstall did not finish");
    }
}
