//! Shell completions and man pages.

use std::fs;

use crate::support::{Member, Team};

#[test]
#[ignore = "needs man"]
fn man_finds_and_renders_the_pages_without_a_warning() {
    let team = Team::empty();
    let member = team.member(&[]);
    member.run(&["man", "--out", "man/man1"]).ok();
    let member = member.with("MANPATH", member.path("man")).with("MANWIDTH", "200");
    let mut man = member.program("man");
    man.args(["teamai", "plan"]);
    member.finish(man, None).ok().says("--detailed-exitcode").omits("General Commands");

    let pages = fs::read_dir(member.path("man/man1")).unwrap().map(|page| page.unwrap().path());
    let mut groff = member.program("groff");
    groff.args(["-man", "-Tutf8", "-ww", "-z"]).args(pages);
    assert_eq!(member.finish(groff, None).ok().stderr, "");
}

/// What is typed before the tab key, and the word that it becomes.
const TABS: &[(&str, &str)] = &[
    ("unin", "uninstall"),
    ("hook", "hooks"),
    ("plan --detai", "--detailed-exitcode"),
    ("plan --format mark", "markdown"),
    ("skill exclude rem", "remove"),
    ("recall --depth look", "lookup"),
    ("apply --dry", "--dry-run"),
];

/// Types each of them on a terminal, where `teamai` is a script that notes its last argument.
fn completes(shell: &str, script: &str, setup: impl FnOnce(&Member)) {
    let team = Team::empty();
    let member = team.member(&[]).with("TERM", "dumb");
    member.write(script, member.run(&["completions", shell]).ok().stdout);
    member.write("~/bin/teamai", "#!/bin/sh\nfor last; do :; done\necho \"$last\" >> ~/out\n");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(member.path("~/bin/teamai"), executable).unwrap();
    setup(&member);

    let path = format!("{}:{}", member.path("~/bin").display(), std::env::var("PATH").unwrap());
    let mut terminal = member.with("PATH", path).program("timeout");
    terminal.args(["60", "script", "-qec", &format!("{shell} -i"), "/dev/null"]);
    let keys: String = TABS.iter().map(|(typed, _)| format!("teamai {typed}\t\n")).collect();
    let screen = member.finish(terminal, Some(&format!("{keys}exit\n"))).ok();
    let words: Vec<&str> = TABS.iter().map(|(_, word)| *word).collect();
    assert_eq!(member.read("~/out").lines().collect::<Vec<_>>(), words, "{screen}");
}

#[test]
#[ignore = "needs bash and script"]
fn bash_completes() {
    completes("bash", "~/teamai.bash", |member| member.write("~/.bashrc", ". ~/teamai.bash\n"));
}

#[test]
#[ignore = "needs zsh and script"]
fn zsh_completes() {
    completes("zsh", "~/.zfunc/_teamai", |member| {
        member.write("~/.zshrc", "fpath+=(~/.zfunc)\nautoload -Uz compinit && compinit -u\n");
    });
}

#[test]
#[ignore = "needs fish and script"]
fn fish_completes() {
    completes("fish", "~/.config/fish/completions/teamai.fish", |member| {
        // Its folder keeps fish from generating completions in the background.
        member.write("~/.local/share/fish/generated_completions/none", "");
    });
}
