//! A built-in teammate in the member's own folder writes only its own files.

use serde_json::json;
use teamai_flows::crew::{Roster, RunOptions};

use super::shop::{Shop, holds, solo, write};
use crate::support::model::call;

#[test]
fn the_file_tools_refuse_what_is_not_owned() {
    let shop = Shop::solo("mode: acceptEdits, excludes: [api/gen/]", "");
    shop.commit(&[("web/a.ts", "old\n"), ("api/a.rs", "")]);
    shop.member.link("api/door", "~/shop/web");
    let edit =
        call("Edit", json!({"file_path": "web/a.ts", "old_string": "old", "new_string": "new"}));
    let strays =
        ["api/../web/b.ts", "api/door/c.ts", "README.md", "api/gen/d.rs"].map(|it| write(it, "x"));
    shop.cast
        .part("routes", [edit])
        .part("routes", strays)
        .part("routes", [write("api/new/e.rs", "e")]);
    let refused = &shop.run(json!({})).ok().json()["tasks"][0]["refused"];
    assert_eq!([&refused[0], &refused[1]], ["web/a.ts", "web/b.ts"]);

    let results = shop.cast.results("routes");
    holds(&results[0], "!web/a.ts belongs to the teammate `web`");
    holds(&results[3], "!README.md is not among the files that you own");
    assert_eq!(shop.member.git(&["status", "--short"]), "?? api/door\n?? api/new/");
}

#[test]
fn a_bare_name_that_does_not_exist_gets_a_warning() {
    let shop = Shop::new(&solo("", "").replace("'api/**'", "api, new.md, README.md, lib/"));
    let roster = Roster::of(&shop.member.setup(), &shop.plan(), &RunOptions::default()).unwrap();
    assert_eq!(roster.warnings, ["`api` owns `api` as one new file. For a folder, write `api/`."]);
}
