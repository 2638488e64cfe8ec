//! `mcp serve --http` serves nobody who lacks its token.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::agent::mcp_serve::{Listening, initialize};
use crate::agent::tools::{expect, project, read};

const FILE: &str = "~/.teamai/mcp-token";

fn status(server: &Listening, token: Option<&str>) -> u16 {
    let header = token.map(|token| format!("authorization: Bearer {token}"));
    let headers = Vec::from_iter(header.as_deref());
    server.send("POST /mcp", &headers, &initialize("2025-06-18").to_string()).0
}

#[test]
fn with_no_token_given_one_is_made_that_only_the_member_can_read() {
    let (_team, member) = project(&[]);
    let server = Listening::start(&member, &[]);
    let token = member.read(FILE).trim().to_owned();
    assert_eq!([None, Some(""), Some(&*token)].map(|it| status(&server, it)), [401, 401, 200]);
    assert_eq!(member.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(server.said.contains(FILE) && !server.said.contains(&token), "{}", server.said);
    expect(&member, "danger-full-access", &[(read(FILE), "!private files")]);

    assert_eq!(status(&Listening::start(&member, &[]), Some(&token)), 200);
    let given = Listening::start(&member.with("TEAMAI_MCP_TOKEN", "given"), &[]);
    assert_eq!([&*token, "given"].map(|it| status(&given, Some(it))), [401, 200]);
}

#[test]
fn a_token_that_others_could_read_or_that_was_emptied_is_replaced() {
    let (_team, member) = project(&[]);
    for (old, mode) in [("a".repeat(64), 0o644), (String::new(), 0o600)] {
        member.write(FILE, &old);
        fs::set_permissions(member.path(FILE), fs::Permissions::from_mode(mode)).unwrap();
        let server = Listening::start(&member, &[]);
        let new = member.read(FILE);
        assert_eq!([&*old, new.trim()].map(|it| status(&server, Some(it))), [401, 200]);
    }
}
