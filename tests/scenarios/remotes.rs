//! The ways to reach a team repo. Every server here is the test's own, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Member, Team};

/// Stands in for ssh: runs the command, which is the last argument, on this machine.
pub(crate) const SSH: &str = "for last; do :; done\nexec sh -c \"$last\"\n";
/// `ana:open-sesame`
pub(crate) const LOGIN: &str = "Basic YW5hOm9wZW4tc2VzYW1l";

fn team() -> Team {
    Team::with(&[("rules/a.md", "One.\n")])
}

fn member_of(team: &Team, remote: String) -> Member {
    let mut member = team.member(&["claude"]);
    member.remote = remote;
    member
}

/// A member whose `ssh` is this script.
pub(crate) fn over_ssh(team: &Team, script: &str) -> Member {
    use std::os::unix::fs::PermissionsExt;
    let member = member_of(team, format!("git@localhost:{}", team.remote.display()));
    let program = team.root.join("ssh");
    std::fs::write(&program, format!("#!/bin/sh\n{script}")).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    member.with("GIT_SSH_COMMAND", program)
}

/// Serves the team with `git http-backend` until the tests end, and returns its URL.
pub(crate) fn serve(team: &Team, login: Option<&'static str>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, root): (_, PathBuf) = (listener.local_addr().unwrap(), team.root.clone());
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| _ = answer(stream, &root, login))
    });
    format!("http://{address}/team.git")
}

fn answer(mut stream: TcpStream, root: &Path, login: Option<&str>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("Content-Length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    if login.is_some_and(|login| header("Authorization") != login) {
        return stream
            .write_all(
                b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"team\"\r\n\r\n",
            )
            .ok();
    }
    let mut words = head.first()?.split(' ');
    let (method, target) = (words.next()?, words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env_clear()
        .env("PATH", std::env::var_os("PATH")?)
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("REQUEST_METHOD", method),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
        ])
        .envs([
            ("CONTENT_TYPE", header("Content-Type")),
            ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
        ])
        // Without a user, the backend refuses pushes.
        .envs(login.map(|_| ("REMOTE_USER", "ana")))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    _ = backend.stdin.take()?.write_all(&body);
    let reply = backend.wait_with_output().ok()?.stdout;
    let text = String::from_utf8_lossy(&reply);
    let status =
        text.lines().take(8).find_map(|line| line.strip_prefix("Status: ")).unwrap_or("200 OK");
    stream.write_all(&[format!("HTTP/1.0 {status}\r\n").as_bytes(), &reply].concat()).ok()
}

#[track_caller]
fn follows(team: &Team, member: &Member) {
    assert_eq!(member.read(".claude/rules/a.md"), "One.\n");
    team.write("rules/a.md", "Two.\n").push();
    member.pull().omits("offline");
    assert_eq!(member.read(".claude/rules/a.md"), "Two.\n");
}

#[test]
fn a_file_url() {
    let team = team();
    follows(&team, &member_of(&team, format!("file://{}", team.remote.display())).joined());
}

#[test]
fn http_that_only_reads() {
    let team = team();
    let member = member_of(&team, serve(&team, None));
    member.join(&[]).ok().says("You are not on the team's roster");
    follows(&team, &member);
}

#[test]
fn ssh_with_its_prompts_turned_off() {
    let team = team();
    let member = over_ssh(&team, &format!("echo \"$@\" >> ~/calls\n{SSH}"));
    member.join(&[]).ok().omits("roster");
    follows(&team, &member);
    assert!(member.read("calls").lines().all(|call| call.contains("-o BatchMode=yes")));
}

#[test]
fn a_password_comes_from_the_credential_helper_and_is_never_asked_for() {
    let team = team();
    let member = member_of(&team, serve(&team, Some(LOGIN)));
    member.join(&[]).exits(1).says("terminal prompts disabled").says("credential helper");
    assert!(!member.has(".teamai"));

    let helper =
        "[credential]\nhelper = \"!f() { echo username=ana; echo password=open-sesame; }; f\"\n";
    member.write(".gitconfig", helper);
    member.join(&[]).ok().omits("roster").omits("open-sesame");
    follows(&team, &member);

    member.write(".gitconfig", "");
    member.run(&["pull", "--silent"]).ok().says("Working offline");
}

#[test]
fn a_remote_that_never_answers_is_given_up_on() {
    let team = team();
    let member = over_ssh(&team, &format!("[ -e ~/mute ] && exec sleep 60\n{SSH}")).joined();
    member.write("mute", "");
    member.with("TEAMAI_FETCH_TIMEOUT", "1").pull().says("no answer within 1 s");
}

#[test]
fn offline_the_last_fetched_commit_serves() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    std::fs::rename(&team.remote, team.root.join("away")).unwrap();
    std::fs::remove_file(member.path(".claude/rules/a.md")).unwrap();

    member.run(&["plan", "--offline"]).ok().says("your copy is gone").omits("Cannot fetch");
    member.pull().says("Working offline, from the last fetched commit COMMIT");
    assert!(member.has(".claude/rules/a.md"));
    member.join(&[]).exits(1).says("cannot fetch the team repo");
    assert_eq!(member.run(&["status"]).ok().stderr, "");
}

#[test]
fn the_default_branch_may_be_renamed_or_rewritten() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let remote = team.remote.to_str().unwrap();
    team.write("rules/a.md", "Two.\n").git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    team.git(&["push", "--quiet", remote, "HEAD:refs/heads/trunk"]);
    team.git(&["-C", remote, "symbolic-ref", "HEAD", "refs/heads/trunk"]);
    member.pull();
    assert_eq!(member.read(".claude/rules/a.md"), "Two.\n");
}
