//! What docs/reliability.md promises.

mod damage;
mod full_disk;
mod kills;
mod machine;
mod races;
mod remote;
// Its switches exist in debug builds only.
#[cfg(debug_assertions)]
mod sweep;

use std::fs;
use std::path::Path;

use crate::support::{Member, Team, Tree, assert_same, changed_files, skill};

const CONFIGS: [(&str, &str); 3] = [
    ("~/.claude.json", "{\"mine\": \"personal\"}\n"),
    ("~/.claude/settings.json", "{\"mine\": \"personal\"}\n"),
    ("~/.codex/config.toml", "# Mine.\nmodel = \"personal\"\n"),
];

/// The same numbers on every run.
fn seeded(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 33
    })
}

/// Pushes a version in which every file differs. It is large enough to travel as a pack, and to be
/// written by several threads.
fn publish(team: &Team, version: u64) {
    for number in 0..12 {
        let name = format!("s{}", number + version);
        team.write(&format!("skills/{name}/SKILL.md"), skill(&name, &format!("v{version}")));
        for part in 0..7 {
            let words = seeded(version * 1000 + number * 10 + part).take(100);
            let text: String = words.map(|word| format!("{word:x}\n")).collect();
            team.write(&format!("skills/{name}/parts/{part}.md"), text);
        }
    }
    if version > 1 {
        team.remove(&format!("skills/s{}", version - 1));
    }
    let server = format!("servers:\n- {{name: fmt, transport: stdio, command: fmt{version}}}\n");
    team.write("mcp/mcp.yaml", server).write("rules/a.md", format!("v{version}\n")).push();
}

fn team() -> Team {
    let team = Team::with(&[]);
    publish(&team, 1);
    team
}

fn with_settings(member: Member) -> Member {
    CONFIGS.iter().for_each(|(path, text)| member.write(path, text));
    member
}

/// Makes `to`, which may be a mount point, a copy of `from`.
fn copy(member: &Member, from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    let mut command = member.program("cp");
    assert!(
        command.current_dir("/").arg("-a").arg(from.join(".")).arg(to).status().unwrap().success()
    );
}

#[track_caller]
fn assert_no_litter(member: &Member, case: &str) {
    for path in member.tree().0.into_keys() {
        let name = path.file_name().unwrap().to_str().unwrap();
        let in_clone = path.parent().unwrap().to_str().unwrap().contains(".git");
        let litter = name.starts_with("tmp_")
            || [".tmp", ".new", ".old", "-fetching"].iter().any(|it| name.ends_with(it))
            || (in_clone && (name.ends_with(".lock") || name.ends_with(".keep")));
        assert!(!litter, "{case}: {} is left", path.display());
    }
}

/// The processes that work in the member's home. Only Linux can say.
fn processes(member: &Member) -> usize {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let folders = all.filter_map(|process| process.path().join("cwd").read_link().ok());
    folders.filter(|folder| folder.starts_with(&member.home)).count()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    FirstPull,
    Update,
    Undo,
    Uninstall,
}

/// A member just before a command, to whom something is about to happen again and again.
struct Scene<'a> {
    team: &'a Team,
    member: &'a Member,
    work: Work,
    /// The home before it joined, before the command, and after it.
    pristine: Tree,
    old: Tree,
    new: Tree,
    took: std::time::Duration,
}

impl<'a> Scene<'a> {
    fn new(team: &'a Team, member: &'a Member, work: Work) -> Self {
        let pristine = member.tree();
        if work == Work::FirstPull {
            member.join(&["--no-apply"]).ok();
            fs::remove_dir_all(member.path("~/.teamai/repos")).unwrap();
        } else {
            member.join(&[]).ok();
            publish(team, 2);
        }
        if matches!(work, Work::Undo | Work::Uninstall) {
            member.pull();
        }
        copy(member, &member.home, &team.root.join("saved"));
        let old = member.tree().delivered();
        let mut scene =
            Self { team, member, work, pristine, new: old.clone(), old, took: Default::default() };
        let start = std::time::Instant::now();
        member.run(scene.command()).ok();
        (scene.took, scene.new) = (start.elapsed(), member.tree().delivered());
        scene
    }

    fn command(&self) -> &'static [&'static str] {
        match self.work {
            Work::FirstPull | Work::Update => &["pull"],
            Work::Undo => &["undo", "--yes"],
            Work::Uninstall => &["uninstall", "--force"],
        }
    }

    fn reset(&self) {
        copy(self.member, &self.team.root.join("saved"), &self.member.home);
    }

    /// Each file is whole, a plain pull makes all well, and leaving gives back the first bytes.
    fn recovers(&self, case: &str) {
        let (member, case) = (self.member, &format!("{:?}, {case}", self.work));
        let cut = member.tree().delivered();
        for path in changed_files(&self.old, &cut).intersection(&changed_files(&cut, &self.new)) {
            let staged = path.extension().is_some_and(|ending| ending == "tmp");
            assert!(staged, "{case}: {} is neither old nor new", path.display());
        }
        for (path, _) in CONFIGS {
            assert!(member.read(path).contains("personal"), "{case}: {path}");
        }

        let pull = member.run(&["pull"]);
        assert!(pull.code == 0 && !pull.stderr.contains("offline"), "{case}: {pull}");
        assert_no_litter(member, case);
        if member.has("~/.teamai/config.yaml") {
            let now = member.tree().delivered();
            match self.work {
                Work::FirstPull | Work::Update => assert_same(&self.new, &now, case),
                // An entry that comes back may stand elsewhere in its config.
                _ => assert!(
                    now.0.keys().eq(self.old.0.keys()),
                    "{case}: {:?}",
                    changed_files(&now, &self.old)
                ),
            }
            assert_eq!(member.changes(), [""; 0], "{case}");
            member.run(&["uninstall", "--force"]).ok();
        } else {
            // All that can outlive the config.
            let _ = fs::remove_file(member.path("~/.teamai/lock"));
            let _ = ["~/.teamai/bin", "~/.teamai"].map(|path| fs::remove_dir(member.path(path)));
        }
        assert_same(&self.pristine, &member.tree(), case);
    }
}
