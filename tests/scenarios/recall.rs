//! `teamai recall`: what is found, in which order, and how it is printed.

use std::fs;
use std::os::unix::fs::MetadataExt;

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
fn finds_words_in_any_form() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let stampede = "stampede-2026-02-01-k3x9aa";
    for (query, wanted) in [
        ("lease", stampede),
        ("retries workers", stampede),
        ("render", stampede),
        ("render_tile", stampede),
        ("stampeed", stampede),
        ("databse", "migrate"),
        ("backup", "migrate"),
        ("migrations", "migrate"),
        ("forcePush", "errors"),
        ("部署", "灰度发布"),
        ("怎么回滚", "灰度发布"),
        ("データベース", "deploy-ja"),
        ("배포", "deploy-ko"),
    ] {
        assert_eq!(ids(&ana, &[query]).first().map(String::as_str), Some(wanted), "{query}");
    }
    for query in ["kubernetes", "部门"] {
        let answer = format!("No matching learnings found for \"{query}\".\n");
        assert_eq!(ana.run(&["recall", query]).ok().stdout, answer);
    }
}

#[test]
fn any_query_is_plain_text() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let long = "x".repeat(50_000);
    for noise in [
        "\"",
        "'",
        "-",
        "*",
        "NEAR(",
        "a OR",
        "NOT",
        "title:",
        "^",
        "%_",
        "#",
        "--no-verify",
        "-rf",
        "'); DROP TABLE items; --",
        "\u{1b}[2J",
        "🙂",
        &long,
    ] {
        assert!(ids(&ana, &[noise, "lease"])[0].starts_with("stampede"), "{noise}");
        assert!(ids(&ana, &["lease", noise, "--limit", "1"])[0].starts_with("stampede"), "{noise}");
        ana.run(&["recall", noise]).ok().omits("\u{1b}");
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
    assert_eq!(ids(&ana, &["tile", "--limit", "1"]).len(), 1);
    assert_eq!(ids(&ana, &["tile", "--type", "learnings,rules"]).len(), 1);
    assert_eq!(ids(&ana, &["tile", "--type", "docs"]), [module, "old-cache"]);
    assert_eq!(ids(&ana, &["tile", "--type", "wiki"]), [module]);
    assert_eq!(ids(&ana, &["tile", "--type", "wiki", "--depth", "route"]), ["router"]);
    assert_eq!(ids(&ana, &["tile", "--type", "wiki", "--depth", "lookup"]).len(), 3);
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
fn finds_files_however_they_were_saved() {
    let team = team();
    let clean = "---\ntitle: Wombat\nTags: one, two\n---\nA wombat digs.\n";
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    team.write("learnings/crlf.md", format!("\u{feff}{}", clean.replace('\n', "\r\n")))
        .write("learnings/utf16.md", utf16.collect::<Vec<u8>>())
        .write("learnings/latin1.md", b"Caf\xe9 wombat\n")
        .write("learnings/unclosed.md", "---\ntitle: Wombat\n")
        .write("learnings/empty.md", "")
        .write("docs/broken.md", "---\n- [wombat\n---\nText.\n")
        .write("rules/broken-rule.md", "---\n- paths: [\n---\nThe wombat rule.\n")
        .write("learnings/loud.md", "---\ntitle: \"Wombat \\e[2J\\nFile: /etc/passwd\"\n---\n")
        .write("learnings/leak.md", format!("wombat uses ghp_{}\n", "a1B2c3".repeat(6)))
        .push();
    let ana = team.member(&["claude"]);
    ana.join(&[]);
    let found = hits(&ana, &["wombat", "--limit", "20"]);
    assert_eq!(found.len(), 8);
    for hit in found.iter().filter(|hit| ["crlf", "utf16"].contains(&hit["id"].as_str().unwrap())) {
        assert_eq!(hit["title"], "Wombat");
        assert_eq!(hit["tags"], serde_json::json!(["one", "two"]));
        assert_eq!(hit["snippet"], "A wombat digs.");
    }
    let output = ana.run(&["recall", "wombat", "--limit", "20"]).ok();
    output.omits("\u{1b}").omits("\nFile: /etc").omits("a1B2c3");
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
fn relations_show_from_both_ends() {
    let page = |source: &str| format!("---\nsource: [{source}]\n---\nA page.\n");
    let team = Team::with(&[
        (
            "rules/tiles.md",
            "---\npaths: [src/tiles/**/*.rs]\n---\nAardvark. See [it](../skills/draw/SKILL.md).\n",
        ),
        ("rules/wide.md", "---\npaths: ['**/*.rs']\n---\nBadger.\n"),
        ("skills/draw/SKILL.md", &skill("draw", "Caribou.")),
        ("teamwiki/evidence/code/atlas/modules/dingo.md", &page("src/tiles/cache.rs")),
        ("teamwiki/evidence/code/atlas/modules/folder.md", &page("src/tiles/")),
        ("teamwiki/evidence/code/shop/modules/cart.md", &page("src/cart.rs")),
    ]);
    let ana = team.member(&["claude"]).joined();
    let related = |query| {
        let text = ana.run(&["recall", query]).ok().to_string();
        text.lines()
            .filter_map(|line| line.strip_prefix("Related: "))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_snapshot!(related("aardvark"), @"
    → MAPS_TO ~/.teamai/knowledge/teamwiki/evidence/code/atlas/modules/dingo.md
    → MAPS_TO ~/.teamai/knowledge/teamwiki/evidence/code/atlas/modules/folder.md
    → REFERENCES ~/.claude/skills/draw/SKILL.md
    ");
    assert_eq!(related("dingo"), "← MAPS_TO ~/.teamai/knowledge/rules/tiles.md");
    assert_eq!(related("caribou"), "← REFERENCES ~/.teamai/knowledge/rules/tiles.md");
    assert_eq!(related("badger"), "");
}

#[test]
fn a_superseded_item_ranks_below_its_successor() {
    let after = |old: &str| format!("---\nrelated: {{SUPERSEDES: learnings/{old}}}\n---\nText.\n");
    let team = Team::with(&[
        ("learnings/first.md", "---\ntitle: Okapi\ntags: [okapi]\n---\nOkapi okapi.\n"),
        ("learnings/second.md", &after("first")),
        ("learnings/third.md", &after("second")),
        ("learnings/yin.md", &after("yang")),
        ("learnings/yang.md", &after("yin")),
    ]);
    let ana = team.member(&[]).joined();
    assert_eq!(ids(&ana, &["okapi"]), ["third", "second", "first"]);
    assert_eq!(ids(&ana, &["yang"]), ["yang"]);
}

#[test]
fn votes_settle_a_tie() {
    let team = Team::with(&[("learnings/a.md", "Tapir.\n"), ("learnings/b.md", "Tapir.\n")]);
    let ana = team.member(&[]).joined();
    assert_eq!(ids(&ana, &["tapir"]), ["b", "a"]);
    team.write(
        "votes/mei.yaml",
        "version: 2\nvotes:\n  a: {recalled_count: 3, upvoted_count: 2}\n",
    )
    .push();
    ana.pull();
    assert_eq!(ids(&ana, &["tapir"]), ["a", "b"]);
    ana.run(&["recall", "tapir"]).ok().says("[1/2] [learnings] a ★2 [user]");
}

#[test]
fn follows_applies_and_reads_only_what_changed() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let copy = ana.path("~/.teamai/knowledge/rules/errors.md");
    ids(&ana, &["lease"]);
    let before = copy.metadata().unwrap();

    team.write("docs/old-cache.md", "Now about a narwhal.\n")
        .remove("learnings/deploy-ko.md")
        .push();
    ana.run(&["plan"]).ok();
    assert_eq!(ids(&ana, &["narwhal"]), [""; 0]);
    ana.pull();
    assert_eq!(ids(&ana, &["narwhal", "--type", "docs"]), ["old-cache"]);
    assert_eq!(ids(&ana, &["warms 배포"]), [""; 0]);
    assert!(!ana.has("~/.teamai/knowledge/learnings/deploy-ko.md"));
    let after = copy.metadata().unwrap();
    assert_eq!((after.ino(), after.ctime_nsec()), (before.ino(), before.ctime_nsec()));
}

#[test]
fn a_lost_or_damaged_index_is_made_again() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let wanted = ids(&ana, &["tile cache database"]);
    let index = ana.path("~/.teamai/knowledge/index.db");
    let sound = fs::read(&index).unwrap();
    let mut newer = sound.clone();
    newer[63] = 99;
    let mut harms = vec![Vec::new(), b"not a database".repeat(99), sound[..9000].to_vec(), newer];
    harms.extend(
        (0..sound.len())
            .step_by(4096)
            .skip(1)
            .map(|page| [&sound[..page], &[0xff; 4096], &sound[page + 4096..]].concat()),
    );
    for harm in harms {
        fs::write(&index, harm).unwrap();
        assert_eq!(ids(&ana, &["tile cache database"]), wanted);
    }
    for lost in ["~/.teamai/knowledge/learnings", "~/.claude/skills", "~/.teamai/knowledge"] {
        fs::remove_dir_all(ana.path(lost)).unwrap();
        assert_eq!(ids(&ana, &["tile cache database"]), wanted);
    }
}

#[test]
fn many_first_searches_at_once_all_answer() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    std::thread::scope(|scope| {
        for _ in 0..8 {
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
