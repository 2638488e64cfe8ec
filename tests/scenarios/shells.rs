//! Variables by directory, in real shells. Interactive ones run on a terminal.

use serde_json::json;

use crate::support::{Member, Team, assert_same};

const ODD: &str = "it's \"$5\" \\ net `id` $(id) ''\n!! 部署 *";

fn variables(pairs: &[(&str, &str)]) -> String {
    let list = pairs.iter().map(|(key, value)| json!({"key": key, "value": value}));
    json!({"variables": list.collect::<Vec<_>>()}).to_string()
}

/// A user scope with a secret, and projects `a` and `b`, of which `b` inherits.
fn machine(shell: &str) -> (Team, Member) {
    let team = Team::with(&[
        (
            "manifest/projects.yaml",
            "projects:\n- {id: a, resources: {env: [a]}}\n- {id: b, resources: {env: [b]}}\n- {id: home, resources: {env: [home]}}\n",
        ),
        ("env/home/env.yaml", &variables(&[("WHO", "home"), ("HOME_ONLY", "1")])),
        ("env/home/secrets.yaml", "secrets: [{key: HOME_TOKEN}]\n"),
        (
            "env/a/env.yaml",
            &variables(&[
                ("WHO", "a"),
                ("ODD", ODD),
                ("MINE", "team"),
                ("LOCAL", "team"),
                ("IFS", "x"),
            ]),
        ),
        ("env/a/secrets.yaml", "secrets: [{key: A_TOKEN}]\n"),
        ("env/b/env.yaml", &variables(&[("WHO", "b")])),
    ]);
    let member =
        team.member(&["claude"]).with("SHELL", format!("/bin/{shell}")).with("TERM", "dumb");
    member.write("~/.zshrc", "export MINE=own\nLOCAL=quiet\n");
    member.write("~/.bashrc", "export MINE=own\nLOCAL=quiet\n");
    member.write("~/.config/fish/config.fish", "set -gx MINE own\nset -g LOCAL quiet\n");
    // Its folder keeps fish from generating completions in the background.
    member.write("~/.local/share/fish/generated_completions/none", "");
    member.join(&["--project", "home"]).ok();
    member.in_project("a").join(&["--project", "a"]).ok().says("the name is reserved");
    member.in_project("b").join(&["--project", "b", "--inherit-user-scope"]).ok();
    for (key, value) in [("HOME_TOKEN", "h0me"), ("A_TOKEN", "t0ken")] {
        member.finish(member.command(&["env", "set", key, "--stdin"]), Some(value)).ok();
    }
    (team, member)
}

/// Prints what a program started from the shell gets.
const SHOW: &str = r#"sh -c 'echo "$WHO/$HOME_ONLY/$HOME_TOKEN/$A_TOKEN/$MINE/$LOCAL"' >> ~/out"#;

/// Types these lines into a shell on a terminal. Returns what they wrote to `~/out`.
fn typed(member: &Member, shell: &str, lines: &[&str]) -> Vec<String> {
    member.write("~/out", "");
    let mut terminal = member.program("timeout");
    terminal
        .args(["60", "script", "-qec", &format!("{shell} -i"), "/dev/null"])
        .env("SHELL", "/bin/sh");
    member.finish(terminal, Some(&(lines.join("\n") + "\nexit 0\n"))).ok().omits("t0ken");
    member.read("~/out").lines().map(str::to_owned).collect()
}

fn run(member: &Member, shell: &str, flags: &str, code: &str) -> String {
    let mut command = member.program(shell);
    command.args([flags, code]);
    member.finish(command, None).ok().stdout
}

fn switches(shell: &str) {
    let (_team, member) = machine(shell);
    let local = "echo \"local $LOCAL\" >> ~/out";
    let same_line = format!("cd ~/b && {SHOW}");
    let lines = [SHOW, "cd a", SHOW, "printenv ODD > ~/odd", &same_line, local, "cd /", SHOW];
    assert_eq!(
        typed(&member, shell, &lines),
        [
            "home/1/h0me//own/",
            "a///t0ken/team/team",
            "b/1///own/",
            "local quiet",
            "home/1/h0me//own/"
        ]
    );
    assert_eq!(member.read("~/odd"), format!("{ODD}\n"));

    // A terminal that opens in a project, and a shell that it starts in another. Only bash loads
    // after the member's own lines; elsewhere they assign to a variable that is already exported.
    let exported = if shell == "bash" { "" } else { "quiet" };
    let child = "env -C ~/b bash -c 'echo $WHO/$A_TOKEN/$MINE' >> ~/out";
    assert_eq!(
        typed(&member.at("~/a"), shell, &[SHOW, child, "cd", SHOW]),
        ["a///t0ken/team/team", "b//own", &format!("home/1/h0me//own/{exported}")]
    );
    assert_eq!(run(&member.at("~/a/deep/er"), shell, "-lc", "printenv WHO"), "a\n");

    // A prompt in the same directory starts no process.
    let link = member.path("~/.teamai/bin/hooks/teamai");
    std::fs::remove_file(&link).unwrap();
    let counter =
        format!("#!/bin/sh\necho run >> ~/out\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_teamai"));
    std::fs::write(&link, counter).unwrap();
    std::fs::set_permissions(&link, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mark = "echo mark >> ~/out";
    assert_eq!(
        typed(&member, shell, &[mark, "true", "true", "cd a", "true", mark]),
        ["run", "mark", "run", "mark"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn bash_switches_on_cd() {
    switches("bash");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_switches_on_cd() {
    switches("zsh");
}

#[test]
#[ignore = "needs fish"]
fn fish_switches_on_cd() {
    switches("fish");
}

#[test]
fn a_shell_loads_nothing_where_the_project_is_in_doubt() {
    let (team, member) = machine("bash");
    let who = |member: &Member| run(member, "/bin/bash", "-lc", "echo \"$WHO\"");
    assert_eq!(who(&member.in_project("unrelated")), "home\n");

    let waiting = member.in_project("waiting");
    waiting.join(&["--project", "a", "--no-apply"]).ok();
    assert_eq!(who(&waiting), "\n");
    waiting.pull();
    assert_eq!(who(&waiting), "a\n");

    let broken = member.at("~/broken");
    broken.write(".git", "gitdir: /nowhere\n");
    assert_eq!(who(&broken), "\n");
    let source = "PATH=/nowhere; . ~/.teamai/env-loader.sh; echo \"$WHO\"";
    assert_eq!(run(&member.at("~/a"), "/bin/bash", "-c", source), "\n");

    // A team's PATH does not hide git, and a team can keep out of shells altogether.
    team.write("env/a/env.yaml", variables(&[("WHO", "a"), ("PATH", "/team")])).push();
    member.at("~/a").pull();
    assert_eq!(
        run(&member.at("~/a"), "/bin/bash", "-lc", "/bin/bash -c 'echo $WHO $PATH'"),
        "a /team\n"
    );
    team.settings("sharing: {env: {injectShellProfile: false}}\n").push();
    member.at("~/a").pull();
    assert_eq!(who(&member.at("~/a")), "\n");
    member.at("~/a").run(&["env", "exec", "--", "/bin/sh", "-c", "echo $WHO"]).ok().says("a\n");
}

#[test]
fn scripts_keep_their_options_their_callers_values_and_the_members_bash_env() {
    let (_team, member) = machine("bash");
    member.write("~/own.sh", "echo own file\n");
    let member = member.at("~/a").with("BASH_ENV", "$HOME/own.sh");
    assert_eq!(
        run(&member, "bash", "-lc", "WHO=chosen bash -euc 'echo $WHO'"),
        "own file\nown file\nchosen\n"
    );
    let mut traced = member.program("bash");
    traced.args(["-lc", "cd /; bash -c 'cd ~/a; bash -xvc true'"]);
    member.finish(traced, None).ok().says("+ true").omits("t0ken").omits("h0me");
}

#[test]
fn there_is_one_block_and_uninstall_takes_it_away() {
    let team = Team::with(&[("env/env.yaml", &variables(&[("A", "1")]))]);
    let member = team.member(&["claude"]).with("SHELL", "/bin/bash");
    member.write("~/.bashrc", "alias l=ls\r\n# no newline");
    member.write("~/.bash_login", "umask 022\n");
    let project = member.in_project("app");
    let before = member.tree();
    member.join(&[]).ok();
    project.join(&[]).ok();
    for file in ["~/.bashrc", "~/.bash_login"] {
        assert_eq!(member.read(file).matches("[teamai:env:start]").count(), 1);
    }
    assert!(!member.has("~/.profile") && !member.has("~/.zshenv"));
    member.run(&["uninstall", "--force"]).ok();
    assert!(member.has("~/.teamai/env-loader.sh"), "the project still needs it");
    project.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &member.tree(), "after uninstall");
}

#[test]
fn a_damaged_block_or_a_broken_env_file_loses_nothing() {
    let team = Team::with(&[("env/env.yaml", &variables(&[("A", "1")]))]);
    let member = team.member(&["claude"]).joined();
    team.write("env/env.yaml", "variables:\n  - key: [\n").push();
    member.run(&["pull"]).exits(1).says("env/env.yaml:");
    assert_eq!(run(&member, "bash", "-lc", "echo $A"), "1\n");

    team.write("env/env.yaml", variables(&[("A", "2")])).push();
    let damaged = member.read("~/.bashrc").replace("# [teamai:env:end]\n", "") + "export MINE=1\n";
    member.write("~/.bashrc", &damaged);
    member.run(&["pull"]).exits(1).says("~/.bashrc:");
    assert_eq!(member.read("~/.bashrc"), damaged);
    assert_eq!(run(&member, "bash", "-lc", "echo $A"), "2\n");
}

#[test]
fn export_gives_each_value_exactly_and_no_secret() {
    let (_team, member) = machine("bash");
    let member = member.at("~/a");
    let code = member
        .run(&["env", "export", "--shell", "bash"])
        .ok()
        .omits("t0ken")
        .says("Not printed: A_TOKEN");
    assert_eq!(
        run(&member, "sh", "-c", &format!("{}printenv ODD", code.stdout)),
        format!("{ODD}\n")
    );
    assert_eq!(member.run(&["env", "export", "--shell", "json"]).ok().json()["ODD"], ODD);
    member.run(&["env", "export", "--shell", "pwsh"]).ok().says("$env:ODD = 'it''s \"$5\"");
}

#[test]
fn doctor_judges_by_a_real_shell() {
    let (_team, member) = machine("bash");
    let member = member.at("~/a");
    let passes = |member: &Member| {
        let report = member.run(&["doctor", "--offline", "--json"]).omits("t0ken").json();
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"].as_str().unwrap().starts_with("a shell")).unwrap()["ok"]
            == true
    };
    assert!(passes(&member));
    // Every file is as teamai wrote it, and still the shell never gets there.
    member.write("~/.profile", format!("return\n{}", member.read("~/.profile")));
    assert!(!passes(&member));
    member.run(&["doctor", "--offline"]).exits(1).says("lacks the right value of A_TOKEN");
}
