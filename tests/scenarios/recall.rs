//! `teamai recall`: what is found, in which order, and how it is printed.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{Member, Team, skill};

const STAMPEDE: &str = "---\ntitle: Tile cache stampede\nauthor: mei\ndate: 2026-02-01\ntags: [cache, tiles]\nrelated:\n  SUPERSEDES: docs/old-cache.md\n---\n\nEvery worker rebuilt the same tile. Take a lease before `renderTile` runs, and retry later.\n";

fn team() -> Team {
    Team::with(&[
        ("learnings/stampede-2026-02-01-k3x9aa.md", STAMPEDE),
        ("learnings/灰度发布.md", "先部署到一台机器，观察十分钟以后再回滚或继续。\n"),
        ("learnings/deploy-ja.md", "デプロイの前にデータベースを確認する。\n"),
        ("learnings/deploy-ko.md", "배포를 하기 전에 로그를 확인합니다.\n"),
        ("docs/old-cache.md", "# The tile cache\n\nThe cache warms tiles. A cache miss is slow.\n"),
        ("rules/errors.md", "Return typed errors. Never force-push to main.\n"),
        ("skills/migrate/SKILL.md", &skill("migrate", "Back up the database first.")),
    ])
}

fn hits(member: &Member, arguments: &[&str]) -> Vec<Value> {
    let report = member.run(&[&["recall", "--json"], arguments].concat()).ok().json();
    let hits = report["hits"].as_array().unwrap().clone();
    let related = hits.iter().flat_map(|hit| hit["related"].as_array().unwrap());
    for path in hits.iter().chain(related).map(|found| found["path"].as_str().unwrap()) {
        assert!(fs::read(path).is_ok(), "{path} cannot be opened");
    }
    hits
}

fn ids(member: &Member, arguments: &[&str]) -> Vec<String> {
    hits(member, arguments).iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn prints_hits_in_the_known_form() {
    let team = team();
    let output = team.member(&["claude"]).joined().run(&["recall", "tile cache", "redis"]).ok();
    let text = output.to_string();
    let (start, rest) = text.split_once(" run=").unwrap();
    assert_eq!(start, "--- [teamai:recall:start] --- (2 results)");
    assert_eq!(rest.find('\n'), Some(36));
    assert_snapshot!(rest[36..].trim(), @"
    [1/2] [learnings] Tile cache stampede [user]
    Author: mei | Date: 2026-02-01 | Score: 4.9
    Tags: cache, tiles
    Matched: tile, cache | Missing: redis
    File: ~/.teamai/knowledge/learnings/stampede-2026-02-01-k3x9aa.md
    Snippet: Every worker rebuilt the same tile. Take a lease before `renderTile` runs, and retry later.
    Related: → SUPERSEDES ~/.teamai/docs/old-cache.md

    [2/2] [docs] The tile cache [user]
    Author: unknown | Date: unknown | Score: 3.9
    Matched: tile, cache | Missing: redis
    File: ~/.teamai/docs/old-cache.md
    Snippet: The cache warms tiles. A cache miss is slow.
    Related: ← SUPERSEDES ~/.teamai/knowledge/learnings/stampede-2026-02-01-k3x9aa.md

    --- [teamai:recall:end] ---
    ");
}

#[test]
fn any_argument_is_a_query_and_nothing_hostile_is_printed() {
    let team = team();
    let loud = "---\ntitle: \"Wombat \\e[2J\\nFile: /etc/passwd\"\n---\n";
    team.write("learnings/loud.md", loud)
        .write("rules/broken.md", "---\n- paths: [\n---\nThe wombat rule.\n")
        .push();
    let ana = team.member(&["claude"]);
    ana.join(&[]);
    ana.run(&["recall", "wombat"]).ok().says("(2 results)").omits("\u{1b}").omits("\nFile: /etc");
    for noise in ["-", "--no-verify", "-rf", "\u{1b}[3K"] {
        assert!(
            ids(&ana, &[noise, "lease", noise, "--limit", "1"])[0].starts_with("stampede"),
            "{noise}"
        );
        ana.run(&["recall", noise]).ok().says("No matching learnings found for").omits("\u{1b}");
    }
    ana.run(&["recall", "status", "lease"]).ok().says("Tile cache stampede");
    ana.run(&["recall", "--", "status"]).ok().says("No matching");
    ana.run(&["recall", "--caller", "teamai-recall", "disable"]).ok().says("No matching");
    ana.run(&["recall", " "]).exits(1).says("nothing to search for");
    ana.run(&["recall", "lease", "--type", "hooks"]).exits(1).says("learnings");
    ana.run(&["recall", "lease", "--limit", "0"]).exits(1);
}

#[test]
fn narrows_by_type_limit_and_depth() {
    let team = team();
    let page = "---\ntitle: Tiles\nsource: [src/tiles/]\n---\nRendering of a tile.\n";
    team.write("teamwiki/evidence/code/atlas/modules/tiles.md", page)
        .write("teamwiki/evidence/code/atlas/raw/tile-facts.md", "A tile.\n")
        .write("teamwiki/router.md", "For a tile see atlas.\n")
        .push();
    let ana = team.member(&["claude"]).joined();
    let module = "evidence/code/atlas/modules/tiles";
    assert_eq!(ids(&ana, &["tile", "--type", "docs,rules", "--limit", "1"]), [module]);
    assert_eq!(ids(&ana, &["tile", "--type", "wiki", "--depth", "route"]), ["router"]);

    ana.run(&["recall", "rendering"]).ok().says("[docs] Tiles").says("Sources: src/tiles/");
}

#[test]
fn check_gives_one_line_and_records_nothing() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let check = |query| ana.run(&["recall", "--check", query]).ok().stdout;
    assert_snapshot!(check("stampede lease redis"), @r#"RELEVANT score=4.0 threshold=2.0 title="Tile cache stampede" matched=stampede,lease missing=redis"#);
    let before = ana.tree();
    assert_eq!(check("kubernetes"), "NOT_RELEVANT score=0.0 threshold=2.0\n");
    assert!(check("kubernetes ingress certificate main").starts_with("NOT_RELEVANT score=1"));
    assert!(check("lease").starts_with("RELEVANT"));
    assert_eq!(ana.tree(), before);
    team.member(&[]).run(&["recall", "--check", "lease"]).ok().says("NOT_RELEVANT");
}

#[test]
fn an_empty_knowledge_base_says_so() {
    let team = Team::with(&[]);
    team.member(&["claude"])
        .joined()
        .run(&["recall", "cache"])
        .ok()
        .says("knowledge base is empty");
    team.member(&[]).run(&["recall", "cache"]).exits(1).says("teamai init");
}

#[test]
fn searches_only_what_the_member_receives() {
    let roles = "roles:\n  - id: web\n    resources: {skills: [web], knowledge: [web], docs: [web], wiki: [shop]}\n  - id: ops\n    resources: {skills: [ops], knowledge: [ops], docs: [ops], wiki: [infra]}\n";
    let team = Team::with(&[
        ("manifest/roles.yaml", roles),
        ("manifest/projects.yaml", "projects:\n  - id: pay\n    resources: {learnings: [pay]}\n"),
        ("learnings/all.md", "---\nrelated: {REFERENCES: docs/ops/d.md}\n---\nzebra\n"),
        ("learnings/pay/l.md", "zebra\n"),
    ]);
    for (name, slug) in [("web", "shop"), ("ops", "infra")] {
        team.write(&format!("skills/{name}/{name}/SKILL.md"), skill(name, "zebra"))
            .write(&format!("rules/{name}/r.md"), "zebra\n")
            .write(&format!("docs/{name}/d.md"), "zebra\n")
            .write(&format!("teamwiki/evidence/code/{slug}/overview.md"), "zebra\n");
    }
    team.push();
    let ana = team.member(&["claude"]);
    ana.join(&["--role", "web"]).ok();
    let sorted = || {
        let mut found = ids(&ana, &["zebra", "--limit", "20"]);
        found.sort();
        found.join(" ")
    };
    assert_eq!(sorted(), "all evidence/code/shop/overview web web/d web/r");
    ana.run(&["recall", "zebra"]).ok().omits("Related:");

    ana.run(&["roles", "set", "ops"]).ok();
    ana.run(&["projects", "set", "pay"]).ok();
    ana.pull();
    assert_eq!(sorted(), "all evidence/code/infra/overview ops ops/d ops/r pay/l");
    ana.run(&["recall", "zebra", "--limit", "9"])
        .ok()
        .says("Related: → REFERENCES ~/.teamai/docs/ops/d.md");
    assert!(!ana.has("~/.teamai/knowledge/rules/web"));
}

#[test]
fn a_workspace_hides_what_it_inherits_under_the_same_name() {
    let (mine, theirs) = (team(), Team::with(&[("rules/errors.md", "Wrap errors.\n")]));
    let ana = mine.member(&["claude"]).joined();
    let mut shop = ana.in_project("shop");
    shop.remote = theirs.remote.to_str().unwrap().to_owned();
    shop.join(&["--inherit-user-scope"]).ok();
    shop.run(&["recall", "errors"]).ok().says("(1 result)").says("[workspace]").says("Wrap errors");
    shop.run(&["recall", "lease"]).ok().says("Tile cache stampede [user]");
    assert_eq!(hits(&shop, &["lease"])[0]["related"][0]["relation"], "SUPERSEDES");
}

#[test]
fn follows_what_is_applied_and_the_votes() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    ids(&ana, &["lease"]);
    let votes = "version: 2\nvotes:\n  errors: {recalled_count: 3, upvoted_count: 2}\n";
    team.write("votes/mei.yaml", votes);

    team.write("docs/old-cache.md", "Now about a narwhal.\n")
        .remove("learnings/deploy-ko.md")
        .push();
    ana.run(&["plan"]).ok();
    assert_eq!(ids(&ana, &["narwhal"]), [""; 0]);
    ana.pull();
    assert_eq!(ids(&ana, &["narwhal", "--type", "docs"]), ["old-cache"]);

    assert!(!ana.has("~/.teamai/knowledge/learnings/deploy-ko.md"));
    ana.run(&["recall", "typed"]).ok().says("[1/1] [rules] errors ★2 [user]");
    // A delivered file that is lost gets a copy, which `ids` opens.
    fs::remove_dir_all(ana.path("~/.claude/skills")).unwrap();
    assert_eq!(ids(&ana, &["database"]), ["migrate"]);
}

#[test]
fn first_searches_answer_during_a_pull() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(ids(&ana, &["database"]), ["migrate"]));
        }
        ana.pull();
    });
}

#[test]
fn a_background_pull_keeps_the_index_ready_and_uninstall_removes_it() {
    let team = team();
    team.settings("sharing: {recall: {enabled: true}}\n").push();
    let ana = team.member(&["claude"]).joined();
    ana.run(&["pull", "--silent"]).ok();
    let before = fs::read(ana.path("~/.teamai/knowledge/index.db")).unwrap();
    assert_eq!(ids(&ana, &["database recall"]), ["migrate"]);
    assert!(before == fs::read(ana.path("~/.teamai/knowledge/index.db")).unwrap());
    ana.run(&["uninstall", "--force"]).ok();
    assert!(!ana.has("~/.teamai/knowledge"));
}

#[test]
fn searches_a_single_repo_where_its_files_are() {
    let team = Team::empty();
    let shop = team.member(&["claude"]).in_project("shop");
    shop.run(&["init", "."]).ok();
    shop.write(".teamai/learnings/note.md", "A quokka.\n");
    assert_eq!(ids(&shop, &["quokka"]), ["note"]);
    shop.write(".teamai/learnings/note.md", "A capybara.\n");
    shop.write(".teamai/docs/guide.md", "A quokka.\n");
    shop.pull();
    assert_eq!(ids(&shop, &["capybara"]), ["note"]);
    shop.run(&["recall", "quokka"]).ok().says("File: ~/shop/.teamai/docs/guide.md");
}
