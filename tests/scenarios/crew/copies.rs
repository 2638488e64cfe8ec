//! What git lacks of the member's files is copied before a teammate can change it.

use super::cast::after;
use super::{Shop, ends, write};
#[cfg(target_os = "linux")]
use super::{bash, holds};
use crate::support::model::say;

/// Each copy, as `1/api/a: its text`.
fn copies(shop: &Shop) -> Vec<String> {
    let Some(folder) = shop.status()["copies"].as_str().map(str::to_owned) else {
        return Vec::new();
    };
    let mut list = shop.member.program("sh");
    list.args(["-c", "grep -r '' * | sort"]).current_dir(folder);
    shop.member.finish(list, None).ok().stdout.lines().map(|it| it.replace(':', ": ")).collect()
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_command_loses_nothing_that_is_ignored_or_was_edited_since_the_start() {
    let shop = Shop::solo("mode: auto", "").sandboxed();
    shop.commit(&["api/edited", "api/clean", "api/hidden"].map(|it| (it, "old\n")));
    shop.commit(&[(".gitignore", "*.local\nnode_modules\n")]);
    shop.member.git(&["update-index", "--skip-worktree", "api/hidden"]);
    for path in ["api/my.local", "api/spared.local", "api/hidden", "api/node_modules/x/a"] {
        shop.member.write(path, "mine\n");
    }
    let spoil = "echo theirs | tee api/edited api/clean api/hidden; rm -rf api/my.local api/node*";
    let again = "rm api/edited; mkdir api/edited; echo last > api/edited/a";
    shop.cast.part("routes", [after("one", bash(spoil)), after("two", bash(again))]);
    shop.cast.part("routes", [bash("rm -r api/edited")]);
    let child = shop.spawn(&[]);
    for (request, cue) in [(1, "one"), (2, "two")] {
        shop.cast.awaits("routes", request);
        shop.member.write("api/edited", format!("edit {request}\n"));
        shop.cast.cue(cue);
    }
    holds(&ends(child, 0), &format!("are in ~/.teamai/crews/{}/before.", shop.id()));
    assert_eq!(
        copies(&shop),
        [
            "1/api/edited: edit 1",
            "1/api/hidden: mine",
            "1/api/my.local: mine",
            "2/api/edited: edit 2",
            "3/api/edited/a: last"
        ]
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn outside_git_a_command_loses_nothing_and_one_that_changes_nothing_leaves_no_copy() {
    let mut shop = Shop::solo("mode: auto", "").sandboxed();
    shop.member = shop.member.at("~/plain");
    shop.member.write("api/名 a", "mine\n");
    shop.cast.part("routes", [bash("ls api")]);
    shop.run(&[]).ok().omits("versions");
    shop.cast.part("routes", [bash("rm api/*")]);
    shop.run(&[]).ok();
    assert_eq!(copies(&shop), ["1/api/名 a: mine"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_folder_that_cannot_be_copied_is_read_only_until_the_file_is_excluded() {
    let shop = Shop::solo("mode: auto", "").sandboxed();
    shop.commit(&[("api/src/a", "old\n"), (".gitignore", "*.db\n")]);
    let data = shop.member.path("api/my.db");
    std::fs::File::create(&data).unwrap().set_len(2 << 30).unwrap();
    let spoil = || bash("echo new | tee api/src/a api/my.db");
    shop.cast.part("routes", [spoil()]);
    shop.run(&[]).ok().says("no copy of `api` can be kept first").says("`excludes`");
    holds(&shop.cast.results("routes")[0], "[read-only for commands, since no copy of `api`");
    assert_eq!(shop.member.read("api/src/a"), "old\n");

    shop.member.write("~/plan.yaml", super::solo("mode: auto, excludes: [api/my.db]", ""));
    shop.cast.part("routes", [spoil()]);
    shop.run(&[]).ok().omits("no copy");
    assert_eq!(shop.member.read("api/src/a"), "new\n");
    assert_eq!(data.metadata().unwrap().len(), 2 << 30);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_check_that_the_lead_wrote_loses_nothing() {
    let plan = super::solo("", "check: rm .env web/draft");
    for folder in ["~/shop", "~/plain"] {
        let mut shop = Shop::new("").sandboxed();
        shop.commit(&[(".gitignore", ".env\n")]);
        shop.member = shop.member.at(folder);
        [".env", "web/draft"].iter().for_each(|path| shop.member.write(path, "mine\n"));
        shop.cast.part("design", [say(&plan)]);
        shop.crew(&["Add tags", "--permission-mode", "allow"]).ok();
        assert_eq!(copies(&shop), ["1/.env: mine", "1/web/draft: mine"]);
    }
}

#[test]
fn a_later_task_loses_no_edit_that_was_made_since_the_start() {
    for isolation in ["", "isolation: worktree"] {
        let plan = super::solo(&format!("mode: acceptEdits, {isolation}"), "");
        let shop = Shop::new(&(plan + "  - {id: more, owner: api, prompt: p, needs: [routes]}\n"));
        shop.commit(&[("api/a", "old\n")]);
        // In place, the file has been changed once before the edit.
        let first = if isolation.is_empty() { "api/a" } else { "api/b" };
        shop.cast.part("routes", [write(first, "first\n")]);
        shop.cast.part("routes", [after("edited", say("Done."))]);
        shop.cast.part("more", [write("api/a", "second\n")]);
        let child = shop.spawn(&[]);
        shop.cast.awaits("routes", 2);
        shop.member.write("api/a", "mine\n");
        shop.cast.cue("edited");
        ends(child, 0);
        assert_eq!(shop.member.read("api/a"), "second\n");
        assert_eq!(copies(&shop), ["1/api/a: mine"]);
    }
}
