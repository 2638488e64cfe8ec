//! Other writers at the same time.

use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Scene, Work, assert_no_litter, team, with_settings};
use crate::support::{Team, assert_same};

#[test]
fn sixteen_pulls_at_once_fetch_and_apply_as_one() {
    for (work, runs) in [(Work::FirstPull, 1), (Work::Update, 2)] {
        let team = team();
        let member = with_settings(team.member(&["claude", "codex"]));
        let scene = Scene::new(&team, &member, work);
        scene.reset();
        std::thread::scope(|scope| {
            for number in 0..16 {
                let (member, words) = (&member, &["pull", "--silent"][..1 + number % 2]);
                scope.spawn(move || member.run(words).ok().omits("damaged"));
            }
        });
        assert_same(&scene.new, &member.tree().delivered(), "sixteen pulls");
        assert_no_litter(&member, "sixteen pulls");
        let history = member.run(&["history", "--json"]).json();
        assert_eq!(history["runs"].as_array().unwrap().len(), runs);
    }
}

/// The tool reads its config, counts up and saves it: by a rename, or by emptying the file first.
#[test]
fn a_tool_that_keeps_saving_its_config_loses_no_setting() {
    for in_place in [false, true] {
        let team = Team::with(&[]);
        let member = with_settings(team.member(&["claude"])).joined();
        let (config, done) = (member.path("~/.claude.json"), AtomicBool::new(false));
        let tool = || {
            for count in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                let mut value: Value = serde_json::from_slice(&fs::read(&config).unwrap()).unwrap();
                assert_eq!(value["mine"], "personal");
                value["count"] = json!(count);
                let target = if in_place { config.clone() } else { config.with_extension("next") };
                let mut file = File::create(&target).unwrap();
                std::thread::sleep(Duration::from_millis(15));
                file.write_all(value.to_string().as_bytes()).unwrap();
                fs::rename(target, &config).unwrap();
                std::thread::sleep(Duration::from_millis(25));
            }
        };
        let outputs: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(tool);
            let pulls = (0..10).map(|version| {
                let server =
                    format!("servers: [{{name: s{version}, transport: stdio, command: x}}]");
                team.write("mcp/mcp.yaml", server).push();
                member.run(&["pull"])
            });
            let outputs = pulls.collect();
            done.store(true, Ordering::Relaxed);
            outputs
        });
        for output in outputs.into_iter().filter(|output| output.code != 0) {
            output.exits(1).says("changed while teamai was applying");
        }
        member.pull();
        let config = member.json("~/.claude.json");
        assert!(config["mine"] == "personal" && config["mcpServers"]["s9"].is_object(), "{config}");
        assert_no_litter(&member, "a busy tool");
    }
}
