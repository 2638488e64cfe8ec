//! Searches of an index on the disk, made from texts in memory.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use teamai_base::Error;
use teamai_knowledge::KnowledgeKind::{self, Docs, Learnings, Rules, Skills, Wiki};

use crate::library::{IndexSource, SourceText, Stamps};
use crate::{Depth, Hit, Index, Search, SearchResults, THRESHOLD};

const STAMPEDE: &str = "---\ntitle: Tile cache stampede\nauthor: mei\ndate: 2026-02-01\ntags: [cache, tiles]\nrelated:\n  SUPERSEDES: docs/old-cache.md\n---\n\nEvery worker rebuilt the same tile. Take a lease before `renderTile` runs, and retry later.\n";

impl Search {
    fn new(query: &str) -> Self {
        Self { query: query.into(), limit: 5, kinds: Vec::new(), depth: Depth::Context }
    }
}

/// A team's files by path, and the folder of their index.
struct Texts {
    files: BTreeMap<String, Vec<u8>>,
    votes: HashMap<(bool, String), i64>,
    folder: tempfile::TempDir,
}

impl IndexSource for Texts {
    fn stamps(&self) -> Stamps {
        Stamps { texts: format!("{:?}", self.files), votes: format!("{:?}", self.votes) }
    }

    fn documents(&self) -> Result<(Vec<SourceText>, bool), Error> {
        let document = |(path, bytes): (&String, &Vec<u8>)| {
            let (folder, name) = path.split_once('/').unwrap();
            let shelf = match folder {
                "skills" => Skills,
                "learnings" => Learnings,
                "docs" => Docs,
                "rules" => Rules,
                _ => Wiki,
            };
            let id = name.trim_end_matches("/SKILL.md").trim_end_matches(".md").to_owned();
            let (path, version, bytes) = (path.clone(), format!("{bytes:?}"), bytes.clone());
            let read = Box::new(move || Ok(bytes.clone()));
            SourceText { shelf, id, path, inherited: false, version, place: None, read }
        };
        Ok((self.files.iter().map(document).collect(), true))
    }

    fn votes(&self) -> HashMap<(bool, String), i64> {
        self.votes.clone()
    }
}

impl Texts {
    fn with(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        Self { files, votes: HashMap::new(), folder: tempfile::tempdir().unwrap() }
    }

    fn write(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.files.insert(path.to_owned(), content.as_ref().to_vec());
        self
    }

    /// Also checks that every file that the answer names can be opened.
    fn search(&self, search: &Search) -> SearchResults {
        let index = Index { library: self, folder: self.folder.path().join("index") };
        let found = index.search(search).unwrap();
        let related = found.hits.iter().flat_map(|hit| &hit.related).map(|other| &other.path);
        for path in found.hits.iter().map(|hit| &hit.path).chain(related) {
            assert!(fs::read(path).is_ok(), "{path:?} cannot be opened");
        }
        found
    }

    fn hits(&self, query: &str) -> Vec<Hit> {
        self.search(&Search { limit: 20, ..Search::new(query) }).hits
    }

    fn ids(&self, query: &str) -> Vec<String> {
        self.hits(query).into_iter().map(|hit| hit.id).collect()
    }
}

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill of the team\n---\n\n{body}\n")
}

fn team() -> Texts {
    Texts::with(&[
        ("learnings/stampede-2026-02-01-k3x9aa.md", STAMPEDE),
        ("learnings/灰度发布.md", "先部署到一台机器，观察十分钟以后再回滚或继续。\n"),
        ("learnings/deploy-ja.md", "デプロイの前にデータベースを確認する。\n"),
        ("learnings/deploy-ko.md", "배포를 하기 전에 로그를 확인합니다.\n"),
        ("docs/old-cache.md", "# The tile cache\n\nThe cache warms tiles. A cache miss is slow.\n"),
        ("rules/errors.md", "Return typed errors. Never force-push to main.\n"),
        ("skills/migrate/SKILL.md", &skill("migrate", "Back up the database first.")),
    ])
}

#[test]
fn finds_words_in_any_form() {
    let team = team();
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
        assert_eq!(team.ids(query).first().map(String::as_str), Some(wanted), "{query}");
    }
    for query in ["kubernetes", "部门"] {
        assert_eq!(team.ids(query), [""; 0]);
    }
}

#[test]
fn finds_files_however_they_were_saved() {
    let mut team = team();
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
        .write("learnings/leak.md", format!("wombat uses ghp_{}\n", "a1B2c3".repeat(6)));
    let found = team.hits("wombat");
    assert_eq!(found.len(), 8);
    for hit in found.iter().filter(|hit| ["crlf", "utf16"].contains(&hit.id.as_str())) {
        assert_eq!([&hit.title, &hit.snippet], ["Wombat", "A wombat digs."]);
        assert_eq!(hit.tags, ["one", "two"]);
    }
    assert!(!format!("{found:?}").contains("a1B2c3"));
}

#[test]
fn relations_show_from_both_ends() {
    let page = |source: &str| format!("---\nsource: [{source}]\n---\nA page.\n");
    let team = Texts::with(&[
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
    let related = |query| -> Vec<String> {
        let line = |other: &crate::Related| {
            let (arrow, name) = (if other.outgoing { '→' } else { '←' }, other.path.file_name());
            format!("{arrow} {} {}", other.relation, name.unwrap().display())
        };
        team.hits(query)[0].related.iter().map(line).collect()
    };
    assert_eq!(
        related("aardvark"),
        ["→ MAPS_TO dingo.md", "→ MAPS_TO folder.md", "→ REFERENCES SKILL.md"]
    );
    assert_eq!(related("dingo"), ["← MAPS_TO tiles.md"]);
    assert_eq!(related("caribou"), ["← REFERENCES tiles.md"]);
    assert_eq!(related("badger"), [""; 0]);
}

#[test]
fn a_superseded_item_ranks_below_its_successor() {
    let after = |old: &str| format!("---\nrelated: {{SUPERSEDES: learnings/{old}}}\n---\nText.\n");
    let team = Texts::with(&[
        ("learnings/first.md", "---\ntitle: Okapi\ntags: [okapi]\n---\nOkapi okapi.\n"),
        ("learnings/second.md", &after("first")),
        ("learnings/third.md", &after("second")),
        ("learnings/yin.md", &after("yang")),
        ("learnings/yang.md", &after("yin")),
    ]);
    assert_eq!(team.ids("okapi"), ["third", "second", "first"]);
    assert_eq!(team.ids("yang"), ["yang"]);
}

#[test]
fn a_lost_or_damaged_index_is_made_again() {
    let team = team();
    let wanted = team.ids("tile cache database");
    let index = team.folder.path().join("index/index.db");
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
        assert_eq!(team.ids("tile cache database"), wanted);
    }
    for lost in ["index/learnings", "index"] {
        fs::remove_dir_all(team.folder.path().join(lost)).unwrap();
        assert_eq!(team.ids("tile cache database"), wanted);
    }
}

#[test]
fn any_query_is_plain_text() {
    let team = team();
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
        for query in [format!("{noise} lease"), format!("lease {noise}")] {
            assert!(team.ids(&query)[0].starts_with("stampede"), "{noise}");
        }
        team.hits(noise);
    }
}

#[test]
fn narrows_by_type_limit_and_depth() {
    let mut team = team();
    let page = "---\ntitle: Tiles\nsource: [src/tiles/]\n---\nRendering of a tile.\n";
    team.write("teamwiki/evidence/code/atlas/modules/tiles.md", page)
        .write("teamwiki/evidence/code/atlas/raw/tile-facts.md", "A tile.\n")
        .write("teamwiki/router.md", "For a tile see atlas.\n");
    let ids = |shelves: &[KnowledgeKind], depth| -> Vec<String> {
        let search = Search { kinds: shelves.to_vec(), depth, ..Search::new("tile") };
        team.search(&search).hits.into_iter().map(|hit| hit.id).collect()
    };
    let module = "evidence/code/atlas/modules/tiles";
    let best = team.search(&Search { limit: 1, ..Search::new("tile") });
    assert_eq!((best.hits.len(), best.matching), (1, 3));
    assert_eq!(ids(&[Learnings, Rules], Depth::Context).len(), 1);
    assert_eq!(ids(&[Docs], Depth::Context), [module, "old-cache"]);
    assert_eq!(ids(&[Wiki], Depth::Context), [module]);
    assert_eq!(ids(&[Wiki], Depth::Route), ["router"]);
    assert_eq!(ids(&[Wiki], Depth::Lookup).len(), 3);
}

#[test]
fn one_word_of_many_scores_below_the_threshold() {
    let team = team();
    assert!(team.hits("kubernetes ingress certificate main")[0].score < THRESHOLD);
    let hit = team.hits("stampede lease redis").remove(0);
    assert!(hit.score > THRESHOLD);
    assert_eq!([hit.matched.join(" "), hit.missing.join(" ")], ["stampede lease", "redis"]);
}

#[test]
fn votes_decide_a_tie() {
    let mut team = Texts::with(&[("learnings/a.md", "Tapir.\n"), ("learnings/b.md", "Tapir.\n")]);
    assert_eq!(team.ids("tapir"), ["b", "a"]);
    team.votes.insert((false, "a".to_owned()), 2);
    assert_eq!(team.ids("tapir"), ["a", "b"]);
}

#[test]
#[cfg(unix)]
fn an_update_reads_only_what_changed() {
    use std::os::unix::fs::MetadataExt;

    let mut team = team();
    let [copy, gone] = ["typed", "배포"].map(|query| team.hits(query).remove(0).path);
    let before = copy.metadata().unwrap();
    team.write("docs/old-cache.md", "Now about a narwhal.\n")
        .files
        .remove("learnings/deploy-ko.md");
    assert_eq!(team.ids("narwhal").pop().unwrap(), "old-cache");
    assert_eq!(team.ids("warms 배포"), [""; 0]);
    let after = copy.metadata().unwrap();
    assert_eq!((after.ino(), after.ctime_nsec()), (before.ino(), before.ctime_nsec()));
    assert!(!gone.exists() && after.permissions().readonly());
}

#[test]
fn many_first_searches_at_once_all_answer() {
    let team = team();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(team.ids("database"), ["migrate"]));
        }
    });
}
