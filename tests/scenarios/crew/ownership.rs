//! A built-in teammate in the member's own folder writes only its own files.

use super::{POLICY, Shop, bash, holds, solo, write};

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_command_writes_only_what_is_owned() {
    let shop = Shop::new("").sandboxed();
    let plan = "teammates:
  - {name: api, role: r, mode: auto, owns: ['api/**', 'new/deep/**', unused/, NOTES, EMPTY, SPARE, 'docs/*.md'], excludes: ['api/gen/**']}
  - {name: web, role: r, owns: ['web/**', 'api/gen/**']}
tasks: [{id: routes, owner: api, prompt: p}]
";
    shop.member.write("~/plan.yaml", plan);
    shop.commit(
        &["web/a", "api/gen/a", "api/src/a", "docs/a.md", "docs/a.txt"].map(|it| (it, "old\n")),
    );
    let own = "echo x | tee api/src/b new/deep/c NOTES docs/a.md $TMPDIR/t && rm api/src/a && touch EMPTY";
    let strays = [
        "echo x > web/a",
        "rm web/a",
        "touch api/gen/b",
        "touch top",
        "echo x > docs/a.txt",
        "mv api/src/b web/",
    ];
    shop.cast.part("routes", [bash(own)]).part("routes", strays.map(bash));
    shop.run(&[]).ok();

    let results = shop.cast.results("routes");
    assert!(
        results[0] == "x\n" && results[1..].iter().all(|it| it.starts_with('!')),
        "{results:?}"
    );
    let changed = shop.member.git(&["status", "--short", "--untracked-files=all"]);
    assert_eq!(
        changed,
        " D api/src/a\n M docs/a.md\n?? EMPTY\n?? NOTES\n?? api/src/b\n?? new/deep/c"
    );
    assert!(!shop.member.has("unused"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn the_owner_of_everything_cannot_write_git_with_a_command() {
    let shop = Shop::new(
        "teammates: [{name: api, role: r, mode: auto, owns: ['**']}]
tasks: [{id: routes, prompt: p}]",
    )
    .sandboxed();
    shop.commit(&[("api/a", "old\n")]);
    shop.cast.part("routes", ["echo x | tee api/a api/b README.md", "git add --all"].map(bash));
    shop.run(&[]).ok();
    assert_eq!(shop.member.git(&["status", "--short"]), " M README.md\n M api/a\n?? api/b");
}

#[test]
fn brackets_in_a_folder_that_exists_are_no_wildcard() {
    let plan = solo("mode: acceptEdits", "").replace("'api/**'", "'app/[id]', 'app/[...all]/*.ts'");
    let shop = Shop::new(&plan.replace("web/**", "app/i/**"));
    shop.commit(&[("app/[id]/a", ""), ("app/[...all]/a", "")]);
    shop.cast.part("routes", ["app/[id]/b", "app/[...all]/b.ts"].map(|it| write(it, "x")));
    shop.run(&["--dry-run", "--out", "../saved.yaml"]).ok();
    shop.crew(&["--plan", "../saved.yaml"]).ok().omits("refused");
    assert!(shop.member.has("app/[id]/b") && shop.member.has("app/[...all]/b.ts"));
}

#[test]
fn where_no_sandbox_holds_a_command_it_runs_in_a_worktree_or_not_at_all() {
    let stray = || bash("mkdir -p api web; touch api/a web/a");
    let policy = [(POLICY, "agent: {unsandboxed: true}\n")];
    for mode in ["mode: auto", "mode: bypassPermissions"] {
        let mut shop = Shop::in_team(&policy, &solo(mode, ""));
        shop.member = shop.member.with("TEAMAI_TEST_NO_SANDBOX", "1");
        shop.cast.part("routes", [stray(), write("~/shop/web/b", "")]);
        shop.run(&[]).ok();
        holds(&shop.cast.results("routes")[0], "[undone, since you do not own it: web/a]");
        assert!(shop.member.has("api/a") && !shop.member.has("web"));

        shop.member = shop.member.at("~/plain");
        shop.cast.part("routes", [stray()]);
        shop.run(&[]).ok();
        holds(&shop.cast.results("routes")[0], "Bash does not run");
    }
}

#[test]
fn uncommitted_work_that_a_teammate_overwrites_can_be_had_back() {
    let shop = Shop::solo("mode: acceptEdits", "");
    shop.commit(&[("api/a.rs", "old\n"), (".gitignore", "*.local\n")]);
    let files = ["api/a.rs", "api/draft.rs", "api/my.local"];
    files.iter().for_each(|path| shop.member.write(path, "mine\n"));
    shop.cast.part("routes", files.map(|path| write(path, "theirs\n")));
    shop.run(&[]).ok().says("A copy of your uncommitted work is at refs/teamai/crews/");

    let backup = shop.status()["backups"][0].as_str().unwrap().to_owned();
    for path in &files[..2] {
        assert_eq!(shop.member.git(&["show", &format!("{backup}:{path}")]), "mine");
    }
    assert_eq!(
        shop.member.read(&format!("~/.teamai/crews/{}/before/1/api/my.local", shop.id())),
        "mine\n"
    );
}
