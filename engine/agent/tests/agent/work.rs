//! The member's real work runs in the sandbox: the real git, cargo, npm and pytest.
#![cfg(target_os = "linux")]

use std::path::PathBuf;

use super::tools::{expect, project};
use crate::support::agent::bash;
use crate::support::{Member, Team};

/// With logins for each program, which it must do without.
fn workshop() -> (Team, Member) {
    let (team, member) = project(&[]);
    member.write("~/.npmrc", "//registry.invalid/:_authToken=made-up\n");
    member.write("~/.cargo/credentials.toml", "[registry]\ntoken = \"made-up\"\n");
    member.write("~/.git-credentials", "https://ana:made-up@git.invalid\n");
    member.write("~/.netrc", "machine git.invalid password made-up\n");
    member.write("~/.gitconfig", "[user]\nname = Ana\nemail = ana@example.com\n");
    (team, member.sandboxed())
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_reads_the_project_and_commits_in_a_temporary_repo() {
    let (_team, member) = workshop();
    expect(
        &member,
        "allow",
        &[
            (bash("echo More. >> README.md && git status --short && git diff"), "+More."),
            (bash("git log --format=%s && git blame -s README.md && git grep -c More"), "Start"),
            (
                bash("git diff > $TMPDIR/p && git apply -R $TMPDIR/p && git diff --quiet"),
                "no output",
            ),
            (
                bash("git clone -q . $TMPDIR/c && git -C $TMPDIR/c commit --allow-empty -m Own"),
                "Own",
            ),
        ],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn cargo_builds_and_tests_with_a_loopback_socket() {
    let (_team, member) = workshop();
    let rustup = std::env::var_os("RUSTUP_HOME").map(PathBuf::from);
    let rustup = rustup.unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup"));
    member.write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n");
    member.write(
        "src/lib.rs",
        r#"#[test] fn talks() {
            let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
        }"#,
    );
    expect(&member.with("RUSTUP_HOME", rustup), "allow", &[(bash("cargo test"), "1 passed")]);
}

#[test]
#[ignore = "needs bubblewrap and Node.js"]
fn npm_installs_and_tests_with_a_loopback_socket() {
    let (_team, member) = workshop();
    member.write("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#);
    member.write("lib/index.js", "module.exports = 'hello';");
    member.write("package.json", r#"{"name": "shop", "scripts": {"test": "node check.js"}}"#);
    member.write(
        "check.js",
        "const server = require('http').createServer((_, answer) => answer.end(require('lib')));
        server.listen(0, '127.0.0.1', async () => {
            const answer = await fetch(`http://127.0.0.1:${server.address().port}`);
            console.log('got ' + await answer.text());
            process.exit();
        });",
    );
    let install = "npm pack ./lib && npm install --offline --no-audit ./lib-1.0.0.tgz";
    expect(
        &member,
        "allow",
        &[(bash(install), "added 1 package"), (bash("npm test"), "got hello")],
    );
}

#[test]
#[ignore = "needs tests/clients/install"]
fn pytest_runs_with_a_loopback_socket_and_multiprocessing() {
    let (_team, member) = workshop();
    let folder = crate::support::clients().join("pytest/bin");
    assert!(folder.join("pytest").exists(), "run tests/clients/install");
    member.write(
        "test_shop.py",
        "import multiprocessing, socket, pytest
from multiprocessing import shared_memory

def test_socket():
    with socket.create_server(('127.0.0.1', 0)) as server:
        socket.create_connection(server.getsockname()).close()

@pytest.mark.parametrize('method', ['fork', 'spawn'])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]

def test_memory(tmp_path):
    shared_memory.SharedMemory(create=True, size=8).unlink()
    (tmp_path / 'a').write_text('a')
",
    );
    expect(&member.with_first_on_path(&folder), "allow", &[(bash("pytest -q"), "4 passed")]);
}
