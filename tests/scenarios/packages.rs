//! `teamai packages`, with the real npm and a registry on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Member, Team, assert_same};

/// Serves `tidy` 1.0.0 and 2.0.0, and `@acme/cli` 1.0.0, until the tests end.
fn registry(member: &Member) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (mut pages, packer) = (HashMap::new(), member.at("../packer"));
    for (name, versions) in [("tidy", &["1.0.0", "2.0.0"][..]), ("@acme/cli", &["1.0.0"])] {
        let mut about = json!({"name": name, "dist-tags": {"latest": versions.last()}});
        for version in versions {
            let (mut manifest, path) =
                (json!({"name": name, "version": version}), format!("/{}.tgz", pages.len()));
            packer.write("package/package.json", manifest.to_string());
            pages.insert(
                path.clone(),
                packer.program("tar").args(["cz", "package"]).output().unwrap().stdout,
            );
            manifest["dist"] = json!({"tarball": format!("{url}{path}")});
            about["versions"][version] = manifest;
        }
        pages.insert(format!("/{}", name.replace('/', "%2f")), about.to_string().into_bytes());
    }
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let page = head.first().and_then(|line| pages.get(line.split(' ').nth(1)?));
            let (status, body) =
                page.map_or(("404 Not Found", &b"{}"[..]), |page| ("200 OK", page));
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    url
}

/// A member in a Node project, whose npm knows only the registry on loopback.
fn joined(packages: &str) -> (Team, Member, String) {
    let team = Team::empty();
    team.settings(packages).push();
    let member = team.member(&["claude"]);
    let url = registry(&member);
    let prefix = member.path("~/npm");
    member.write(
        "~/.npmrc",
        format!("registry={url}\nprefix={}\nupdate-notifier=false\n", prefix.display()),
    );
    let member = member.joined().in_project("app");
    member.write("package.json", "{\"name\": \"app\"}\n");
    (team, member, url)
}

/// The same member, with only these programs and git.
fn having(member: &Member, programs: &[&str]) -> Member {
    let folder = format!("~/only-{}", programs.len());
    for name in programs.iter().chain(&["git"]) {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).map(|at| at.join(name)).find(|it| it.exists());
        member.link(&format!("{folder}/{name}"), found.unwrap().to_str().unwrap());
    }
    member.with("PATH", member.path(&folder))
}

fn states(plan: &Value) -> Vec<String> {
    let line = |it: &Value| ["resource", "state"].map(|key| it[key].as_str().unwrap()).join(" ");
    plan["effects"].as_array().unwrap().iter().map(line).collect()
}

const TWO: &str = "packages:\n  npm:\n    - {name: tidy, version: '1'}\n    - {name: '@acme/cli', global: true}\n";

#[test]
#[ignore = "needs npm"]
fn only_packages_installs_and_the_other_commands_say_so() {
    let (team, member, _) = joined(TWO);
    member.pull().says("Run `teamai packages` to install @acme/cli, tidy");
    member.run(&["plan", "--detailed-exitcode"]).ok().says("(not reversible)").says("-- tidy@1");
    member.run(&["plan", "--format", "markdown"]).ok().says("(not reversible)**").says("-- tidy@1");
    member.run(&["doctor", "--offline"]).says("not installed: package.@acme/cli, package.tidy");
    assert_eq!(states(&member.plan()), ["package.@acme/cli deferred", "package.tidy deferred"]);
    assert_eq!(member.plan()["effects"][0]["reversible"], false);
    member.run(&["pull", "--silent"]).ok();
    assert!(member.read("~/.teamai/attention.txt").contains("teamai packages"));
    let before = member.tree();
    member.run(&["packages", "--dry-run"]).ok().says("Plan: 2 commands to run.");
    assert_same(&before, &member.tree(), "a dry run");
    assert!(!member.has("node_modules") && !member.has("~/npm"));

    let output = member.at("src").run(&["packages"]).ok();
    insta::assert_snapshot!("install", output);
    assert_eq!(member.json("node_modules/tidy/package.json")["version"], "1.0.0");
    assert!(
        member.has("~/npm/lib/node_modules/@acme/cli") && !member.has("~/.teamai/attention.txt")
    );
    assert!(member.read("~/.teamai/teamai.lock").starts_with("formatVersion: 1\n"));
    member.run(&["packages"]).ok().says("Nothing is left");
    member.run(&["packages", "list"]).ok().says("installed 1.0.0").omits("missing");
    member.pull().omits("packages");

    // A removal is noticed, and so is a new version.
    std::fs::remove_dir_all(member.path("~/npm")).unwrap();
    assert_eq!(states(&member.plan()), ["package.@acme/cli deferred"]);
    team.settings("packages:\n  npm: [{name: tidy, version: '>=2 <3'}]\n").push();
    member.pull().says("to install tidy");
    assert_eq!(states(&member.run(&["packages", "--json"]).ok().json()), ["package.tidy done"]);
    assert_eq!(
        member.run(&["packages", "list", "--json"]).json()["packages"][0]["version"],
        "2.0.0"
    );

    member.write("~/.teamai/teamai.lock", "formatVersion: 2\n");
    member.run(&["packages"]).exits(2).says("newer teamai");
    member.write("~/.teamai/teamai.lock", "version: 1\npackages: {}\n");
    member.run(&["packages", "list"]).ok().says("missing");
}

#[test]
#[ignore = "needs npm"]
fn install_drafts_a_package_only_once_it_is_installed() {
    let (_team, member, url) = joined("# Tools.\n");
    member.run(&["packages", "install", "tidy@1", "--dry-run"]).ok().says("+    - name: tidy");
    member.run(&["packages", "install", "absent"]).exits(1).says("404").says("is as it was");
    for (arguments, words) in [
        (&["tidy@beta"][..], "add --npm"),
        (&["lint@acme", "--claude"], "claude plugin marketplace add"),
        (&["--", "--force"], "not the name"),
        (&["../local"], "not the name"),
        (&["tidy@-g", "--npm"], "starts with `-`"),
        (&["tidy", "--registry", "http://me:pw@127.0.0.1"], "credential"),
    ] {
        member
            .run(&[&["packages", "install"], arguments].concat())
            .exits(2)
            .says(words)
            .omits("pw@");
    }
    assert!(!member.has("~/.teamai/drafts") && !member.has("node_modules"));
    let official =
        member.run(&["packages", "install", "lint@claude-plugins-official", "--dry-run"]);
    official.says("marketplace add -- anthropics/claude-plugins-official");

    member.run(&["packages", "install", "tidy@1"]).ok().says("Declared tidy@1 in your draft");
    let flags = ["packages", "install", "@acme/cli", "-g", "--registry", &url, "--json"];
    assert_eq!(member.run(&flags).ok().json()["draft"]["changed"], true);
    assert!(member.has("node_modules/tidy") && member.has("~/npm/lib/node_modules/@acme/cli"));
    let expected = " # Tools.\n+packages:\n+  npm:\n+    - name: tidy\n+      version: \"1\"\n+    - name: \"@acme/cli\"\n+      global: true\n+      registry: http";
    member.run(&["drafts"]).ok().says(expected);
}

#[test]
#[ignore = "needs npm"]
fn what_cannot_be_installed_is_named_and_the_rest_proceeds() {
    let (team, member, _) = joined("");
    team.settings(concat!(
        "packages:\n  npm:\n    - {name: b, version: '--global'}\n    - {name: 'a;touch${IFS}x', global: true}\n",
        "    - {name: tidy}\n    - {name: '@acme/cli', global: true}\n",
        "  claude:\n    marketplaces: [{name: m, repo: acme/m}]\n    plugins: [{name: lint@m}]\n",
    ));
    team.push();
    let member = having(&member.at("~/elsewhere"), &["npm", "node"]);
    member.run(&["pull"]).omits("tidy");
    let output = member
        .run(&["packages"])
        .exits(1)
        .says("teamai.yaml:5")
        .says("Installed package.@acme/cli");
    output
        .says("`npm` failed")
        .says("there is no package.json")
        .says("`claude` is not on your PATH");
    assert!(!member.has("~/x") && !member.has("x") && !member.has("package.json"));
    having(&member, &[]).run(&["packages"]).exits(1).says("`npm` is not on your PATH");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn the_real_claude_code_installs_a_plugin() {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients/node_modules/.bin");
    assert!(programs.join("claude").exists(), "run tests/clients/install first");
    let team = Team::empty();
    let member = team.member(&["claude"]);
    let plugins = ["lint", "docs"].map(|name| {
        let manifest = json!({"name": name, "version": "1.2.0"});
        member.write(&format!("market/{name}/.claude-plugin/plugin.json"), manifest.to_string());
        json!({"name": name, "source": format!("./{name}")})
    });
    let market = json!({"name": "acme", "owner": {"name": "Acme"}, "plugins": plugins});
    member.write("market/.claude-plugin/marketplace.json", market.to_string());
    let declared = json!({"claude": {
        "marketplaces": [{"name": "acme", "repo": member.path("market")}, {"name": "gone", "repo": member.path("gone")}],
        "plugins": [{"name": "lint@acme", "scope": "user"}, {"name": "x@gone"}],
    }});
    team.settings(&format!("packages: {declared}\n")).push();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let member = member.with("PATH", path).in_project("app").joined();
    let offline = |program: &str, arguments: &[&str]| {
        let mut command = member.program("unshare");
        command.args(["-rn", program]).args(arguments);
        member.finish(command, None)
    };
    let teamai = env!("CARGO_BIN_EXE_teamai");

    let done = offline(teamai, &["packages"]).exits(1).says("its marketplace could not be added");
    done.says("Installed package.lint@acme version 1.2.0");
    offline(teamai, &["packages", "install", "docs@acme"]).ok().says("Declared docs@acme");
    assert_eq!(
        member.json("~/.claude/settings.json")["enabledPlugins"],
        json!({"lint@acme": true})
    );
    assert_eq!(member.json(".claude/settings.json")["enabledPlugins"], json!({"docs@acme": true}));
    offline("claude", &["plugin", "list"]).ok().says("lint@acme").says("docs@acme");
    member.pull().omits("lint@acme");
    offline("claude", &["plugin", "uninstall", "lint@acme"]).ok();
    member.pull().says("lint@acme");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn the_real_claude_code_follows_a_new_pin_and_a_dropped_plugin() {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients/node_modules/.bin");
    let (team, market) = (Team::empty(), Team::empty());
    let names = ["lint", "same", "own"];
    let plugins = names.map(|name| json!({"name": name, "source": format!("./{name}")}));
    let listing = json!({"name": "acme", "owner": {"name": "Acme"}, "plugins": plugins});
    market.write(".claude-plugin/marketplace.json", listing.to_string());
    for tag in ["v1", "v2"] {
        for name in names {
            // The code of `same` changes, and its version does not.
            let version = if (name, tag) == ("lint", "v2") { "2.0.0" } else { "1.0.0" };
            let manifest = json!({"name": name, "version": version}).to_string();
            market.write(&format!("{name}/.claude-plugin/plugin.json"), manifest);
            market.write(&format!("{name}/release"), tag);
        }
        market.push();
        market.git(&["tag", tag]);
    }
    let declare = |tag: &str, plugins: &[&str]| {
        let plugins =
            Vec::from_iter(plugins.iter().map(|name| json!({"name": format!("{name}@acme")})));
        let markets =
            json!([{"name": "acme", "repo": "https://git.example.com/acme.git", "ref": tag}]);
        team.settings(&format!(
            "packages: {}\n",
            json!({"claude": {"marketplaces": markets, "plugins": plugins}})
        ))
        .push();
    };
    declare("v1", &["lint", "same"]);
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let member = team.member(&["claude"]).with("PATH", path).joined();
    let redirect = "insteadOf = https://git.example.com/acme.git";
    member.write("~/.gitconfig", format!("[url \"{}\"]\n{redirect}\n", market.work.display()));
    let offline = |program: &str, arguments: &[&str]| {
        let mut command = member.program("unshare");
        command.args(["-rn", program]).args(arguments);
        member.finish(command, None)
    };
    let packages = || offline(env!("CARGO_BIN_EXE_teamai"), &["packages"]);
    let release = |name: &str| {
        let all = member.json("~/.claude/plugins/installed_plugins.json");
        let folder =
            all["plugins"][format!("{name}@acme")][0]["installPath"].as_str().map(str::to_owned);
        folder.map(|folder| std::fs::read_to_string(Path::new(&folder).join("release")).unwrap())
    };
    let settings = || member.json("~/.claude/settings.json");
    packages().ok();
    offline("claude", &["plugin", "install", "own@acme"]).ok();

    declare("v9", &["lint", "same"]);
    member.pull();
    packages().exits(1).says("its marketplace could not be added");
    assert_eq!(settings()["extraKnownMarketplaces"]["acme"]["source"]["ref"], "v1");

    declare("v2", &["lint", "same", "own"]);
    member.pull().says("lint@acme");
    packages().ok().says("Installed package.lint@acme version 2.0.0");
    assert_eq!(["lint", "same"].map(release), [Some("v2".to_owned()), Some("v2".to_owned())]);
    packages().ok().says("Nothing is left");

    team.settings("").push();
    member.pull().says("Run `teamai packages` to remove lint@acme, same@acme");
    packages().ok().says("Removed package.lint@acme");
    assert_eq!(settings()["enabledPlugins"], json!({"own@acme": true}));
    member.pull().omits("teamai packages");

    offline("claude", &["plugin", "uninstall", "own@acme"]).ok();
    packages().ok().says("Removed package.marketplace/acme");
    offline("claude", &["plugin", "marketplace", "list"]).ok().omits("acme");
}
