use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn rule(effect: RuleEffect, text: &str) -> Permission {
    Permission::parse(effect, text).unwrap()
}

fn effect(rules: &[Permission], tool: &str, input: &Value) -> Option<RuleEffect> {
    let real = |path: &Path| match path.strip_prefix("/p/link") {
        Ok(inside) => Path::new("/p/db/migrations").join(inside),
        Err(_) => path.to_owned(),
    };
    let (directory, project, home) = (Path::new("/p/web"), Path::new("/p"), Path::new("/h"));
    let call = ToolCall { tool, input, directory, project, home, real: &real };
    call.judge(rules).map(|rule| rule.effect)
}

fn denies(text: &str, command: &str) -> bool {
    effect(&[rule(RuleEffect::Deny, text)], "Bash", &json!({"command": command})).is_some()
}

#[test]
fn a_deny_finds_its_command_anywhere_in_a_line() {
    for command in [
        "git push",
        "git  push origin main > /dev/null 2>&1",
        "2>/dev/null git push",
        "true && git push || true",
        "echo a | git push; echo b",
        "echo a # note\ngit push",
        "(cd x; git push) &",
        "if true; then git push; fi",
        "echo \"$(git push)\"",
        "echo `git push`",
        "diff <(git push) x",
        "A=1 B='x y' git push",
        "sudo -u me env A=1 timeout 5 /usr/bin/git push",
        "git -C x -c a=b push",
        "'git' \"pu\"sh",
        "git \\\n  push",
        "bash -lc 'true; git push'",
        "eval git push",
        "bash <<'EOF'\ngit push\nEOF",
        "cat <<EOF\n$(git push)\nEOF",
        "cat <<EOF\nit's\nEOF\ngit push",
        "echo $((1 << 2))\ngit push",
        "find . -exec git push {} +",
        "function f { git push; }; f",
    ] {
        assert!(denies("Bash(git push *)", command), "{command}");
        assert!(denies("Bash(git push:*)", command), "{command}");
    }
    assert!(denies("Bash(terraform destroy*)", "terraform -chdir=infra destroy"));
    assert!(denies("Bash(kubectl delete *)", "kubectl -n prod --v=2 delete pod a"));
    assert!(denies("Bash(curl * | sh)", "curl x | sh"));
    assert!(denies("Bash(git * --force)", "git push a --force && ls"));
    assert!(denies("Bash(rm *)", &"$(".repeat(10_000)));
}

#[test]
fn a_deny_leaves_a_mention_of_its_command_alone() {
    for command in [
        "git pushy",
        "echo git push",
        "git commit -m 'x; git push'",
        "echo '$(git push)'",
        "ls # ; git push",
        "git commit -m \"$(cat <<'EOF'\nDon't\ngit push\nEOF\n)\"",
        "timeout 5 echo git push",
    ] {
        assert!(!denies("Bash(git push *)", command), "{command}");
    }
    assert!(!denies("Bash(git push)", "git push origin"));
    assert!(!denies("Bash(curl *)", "command -v curl"));
}

#[test]
fn an_allow_must_cover_every_part_as_written() {
    let rules = [
        rule(RuleEffect::Allow, "Bash(npm *)"),
        rule(RuleEffect::Allow, "Bash(ls)"),
        rule(RuleEffect::Allow, "Edit(./**)"),
        rule(RuleEffect::Ask, "Bash(npm publish *)"),
    ];
    let of = |command: &str| effect(&rules, "Bash", &json!({"command": command}));
    assert_eq!(of("npm test 2>&1 && ls"), Some(RuleEffect::Allow));
    assert_eq!(of("ls; npm publish"), Some(RuleEffect::Ask));
    for command in
        ["", "ls -l", "npm test; rm x", "npm $(rm x)", "sudo npm i", "A=1 npm i", "npm i > x"]
    {
        assert_eq!(of(command), None, "{command}");
    }
}

#[test]
fn a_path_is_found_through_changes_of_folder_and_options() {
    for (rule, command) in [
        ("Read(~/.ssh/**)", "cd ~ && cat .ssh/id"),
        ("Read(~/.ssh/**)", "cd $HOME; cat $PWD/.ssh/id"),
        ("Read(./keys/**)", "(cd sub && ls); cd keys && cat a"),
        ("Read(./keys/**)", "(cd sub) && (cd keys; cat a)"),
        ("Read(./keys/**)", "cd keys; echo `cd ..` $(cd /); (cat a)"),
        ("Read(.env)", "grep -eKEY .env"),
        ("Read(.env)", "grep --regexp=KEY .env"),
        ("Read(.env)", "sed -n -e p .env"),
        ("Read(.env)", "cp -t /tmp .env"),
        ("Read(.env)", "mv .env x"),
        ("Edit(./db/**)", "sed --in-place s/a/b/ db/a"),
        ("Edit(./db/**)", "cp -t db x"),
        ("Edit(./db/**)", "git rm db/a"),
        ("Edit(./db/a)", "cp /tmp/a db"),
    ] {
        assert!(denies(rule, command), "{command}");
    }
    assert!(!denies("Edit(./db/**)", "(cd db && ls); rm a; cd db; cd ..; rm b"));
    assert!(!denies("Bash(make)", "make -j4"));
}

#[test]
fn git_reads_the_files_whose_content_it_prints() {
    for command in [
        "git diff keys/a",
        "git diff --no-index /dev/null keys/a",
        "git diff --stat -p main -- keys/a",
        "git --no-pager -c a=b blame -n keys/a",
        "git -C keys annotate a",
        "git show --stat HEAD:keys/a",
        "git log -p -- keys/a",
        "git log -L1,5:keys/a",
        "git cat-file -p :0:keys/a",
        "git -C keys grep x a",
        "dd if=keys/a",
    ] {
        assert!(denies("Read(./keys/**)", command), "{command}");
    }
    for command in [
        "git log -- keys/a",
        "git diff --stat keys/a",
        "git diff --name-only -- keys/a",
        "git diff -- . ':!keys/a'",
        "git cat-file -s HEAD:keys/a",
        "git -C other diff keys/a",
        "git add keys/a",
        "git",
    ] {
        assert!(!denies("Read(./keys/**)", command), "{command}");
    }
}

#[test]
fn programs_that_overwrite_or_delete_a_file_edit_it() {
    for command in [
        "git checkout -- db/a",
        "git checkout main db/a",
        "git restore -s main db/a",
        "git -C db rm a",
        "perl -pi -e s/a/b/ db/a",
        "dd if=x of=db/a",
        "find -L db -type f -delete",
    ] {
        assert!(denies("Edit(./db/**)", command), "{command}");
    }
    for command in [
        "git checkout db/topic",
        "git checkout -b db/topic main",
        "git restore --staged db/a",
        "perl -Mstrict -ne print db/a",
        "dd if=db/a of=x",
        "find db -name a",
    ] {
        assert!(!denies("Edit(./db/**)", command), "{command}");
    }
}

#[test]
fn a_deleting_find_is_narrowed_only_by_names_that_bind_it() {
    for (tests, filters) in [
        ("-name a -delete", &["**/a"][..]),
        ("( -name a -o -name b ) -delete", &["**/a", "**/b"]),
        ("-name a -o -delete", &[]),
        ("! -name a -delete", &[]),
        ("-delete -name a", &[]),
    ] {
        let words: Vec<String> = tests.split(' ').map(Into::into).collect();
        let (sweep, paths) = programs::files("find", &words).remove(0);
        assert!(sweep.edits && sweep.recursive && paths == ["."], "{tests}");
        assert_eq!(sweep.filters, filters, "{tests}");
    }
}

#[test]
fn paths_count_from_their_anchor_and_through_links() {
    let denied = |text: &str, tool: &str, path: &str| {
        effect(&[rule(RuleEffect::Deny, text)], tool, &json!({"file_path": path})).is_some()
    };
    assert!(denied("Read(./.env)", "Read", ".env") && denied("Read(.env)", "Grep", "/p/api/.env"));
    assert!(
        denied("Read(~/.ssh/**)", "Read", "/h/.ssh/a/b") && denied("Read(//etc)", "Read", "/etc/x")
    );
    assert!(denied("Edit(/db/migrations/**)", "Write", "../db/x/../migrations/1.sql"));
    assert!(denied("Write(db/migrations/**)", "Edit", "/p/link/1.sql"));
    assert!(
        !denied("Read(./.env)", "Read", ".env.example") && !denied("Edit(./.env)", "Read", ".env")
    );
    assert!(
        !denied("Edit(/src/*.ts)", "Edit", "/p/src/a/b.ts")
            && !denied("Edit(/db/**)", "Edit", "db/x")
    );

    for command in
        ["cat .env", "sed -n 1p ../.env", "wc < .env", "grep KEY .env | head", "cp .env x"]
    {
        assert!(denies("Read(./.env)", command), "{command}");
    }
    for command in ["grep .env .gitignore", "echo .env", "cp .env.example .env"] {
        assert!(!denies("Read(./.env)", command), "{command}");
    }
    for command in
        ["echo > ../db/1", "cd ../db && rm 1", "sed -i s/a/b/ /p/db/1", "ls | tee /p/db/1"]
    {
        assert!(denies("Edit(/db/**)", command), "{command}");
    }
    assert!(!denies("Edit(/db/**)", "cat /p/db/1; cp /p/db/1 x"));
}

#[test]
fn other_tools_match_by_name_host_or_argument() {
    let denied =
        |text, tool, input| effect(&[rule(RuleEffect::Deny, text)], tool, &input).is_some();
    let fetch = |text, url: &str| denied(text, "WebFetch", json!({"url": url}));
    assert!(fetch("WebFetch(domain:a.example)", "https://me@A.example.:8443/x"));
    assert!(!fetch("WebFetch(domain:a.example)", "https://a.example@b.example/a.example"));
    assert!(fetch("WebFetch(domain:*.a.example)", "https://x.a.example"));
    assert!(
        denied("mcp__db", "mcp__db__drop", json!({}))
            && !denied("mcp__db", "mcp__dbx__drop", json!({}))
    );
    assert!(denied("mcp__*__drop_*", "mcp__db__drop_table", json!({})));
    assert!(denied("Task(Explore)", "Agent", json!({"subagent_type": "Explore"})));
    assert!(denied("Edit", "Write", json!({})) && !denied("Write", "Edit", json!({})));
}

#[test]
fn what_a_tool_would_reject_or_never_match_is_refused() {
    for text in [
        "",
        "bash(ls)",
        "Bash(ls",
        "Bash()",
        "Bash (ls)",
        "Bash(:*)",
        "Bash(a * b:*)",
        "Bash(a\nb)",
        "Read([a)",
        "Read(../x)",
        "Read(src:*)",
        "WebFetch(https://a.example)",
        "WebSearch(x)",
        "mcp__",
        "mcp__a(b)",
    ] {
        assert!(Permission::parse(RuleEffect::Deny, text).is_err(), "{text}");
    }
    assert!(Permission::parse(RuleEffect::Allow, "mcp__*").is_err());
    assert!(Permission::parse(RuleEffect::Allow, "Write(src/**)").is_err());
    assert_eq!(rule(RuleEffect::Deny, " Write( a ) ").to_string(), "Edit(a)");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_hides_a_command_that_comes_before_it(rest in "[a-c é'\"`$()<>|&;#\\\\\n=-]{0,40}") {
        let command = format!("rm x\n{rest}");
        prop_assert!(denies("Bash(rm *)", &command));
    }

    #[test]
    fn rules_that_share_a_command_overlap(a in "[ab *]{1,5}", b in "[ab *]{1,5}", text in "[ab]( ?[ab]){0,3}") {
        let [a, b] = [a, b].map(|pattern| Permission::parse(RuleEffect::Deny, &format!("Bash({pattern})")));
        if let (Ok(a), Ok(b)) = (a, b) && denies(&a.to_string(), &text) && denies(&b.to_string(), &text) {
            prop_assert!(a.overlaps(&b));
        }
    }
}
