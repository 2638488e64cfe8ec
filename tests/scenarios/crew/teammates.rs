//! The fields of a teammate, and its mail.

use serde_json::json;

use super::cast::after;
use super::{Shop, THREE, ends, holds, send};
use crate::support::model::call;

#[test]
fn mcp_servers_are_per_teammate() {
    let server = |name| json!({"name": name, "transport": "stdio", "command": env!("CARGO_BIN_EXE_teamai"), "args": ["mcp", "serve"]});
    let servers = json!({"servers": [server("one"), server("two")]}).to_string();
    let plan = THREE
        .replace("name: api,", "name: api, mcpServers: [two],")
        .replace("name: web,", "name: web, mcpServers: [],");
    let shop = Shop::in_team(&[("mcp/mcp.yaml", &servers)], &plan);
    shop.run(&[]).ok();
    let has = |part| {
        ["mcp__one__Read", "mcp__two__Read"]
            .map(|it| shop.cast.tools(part).contains(&it.to_owned()))
    };
    assert_eq!(["routes", "page", "guide"].map(has), [[false, true], [false, false], [true, true]]);
}

#[test]
fn mail_arrives_at_the_next_turn_once_and_only_where_it_was_sent() {
    let shop = Shop::new(THREE);
    let look = || call("TaskList", json!({}));
    let steps = [
        after("page", send("web", "Direct")),
        send("all", "Broadcast").into(),
        send("wbe", "Lost").into(),
    ];
    shop.cast.part("routes", steps).part("page", [after("go", look()), look().into()]);
    let child = shop.spawn(&[]);
    shop.cast.awaits("routes", 4);
    let id = shop.id();
    shop.crew(&["send", &id, "web", "From me"]).ok().says("Sent to web.");
    shop.crew(&["send", &id, "wbe", "x"]).exits(1).says("Did you mean `web`?");
    shop.crew(&["send", &id, "web", " "]).exits(1).says("the message is empty");
    shop.crew(&["send", &id, "web", &"x".repeat(20_000)]).exits(1).says("is over 16000 bytes");
    shop.crew(&["send", &id, "web", "Unsent", "--dry-run"]).ok();
    assert_eq!(shop.status()["teammates"][1]["unread"], 3);
    shop.cast.cue("go");
    ends(child, 0);

    let count = |part, at| {
        ["Direct", "Broadcast", "From me"].map(|it| shop.cast.heard(part, at).matches(it).count())
    };
    assert_eq!([count("page", 0), count("page", 1), count("page", 2)], [[0; 3], [1; 3], [1; 3]]);
    assert_eq!(count("guide", 0), [0, 1, 0]);
    holds(&shop.cast.results("routes")[2], "has no teammate `wbe`");
    holds(&shop.cast.results("page")[0], "`guide` (blocked, `docs`)");
    shop.crew(&["send", &id, "web", "Late"]).exits(1).says("is completed");
}
