//! What is refused in a crew's plan.

use teamai_schemas::{CrewPlan, read_crew_plan};

const THREE: &str = "\
teammates:
  - {name: api, role: Builds the API, owns: ['api/**']}
  - {name: web, role: Builds the page, owns: ['web/**']}
  - {name: docs, role: Writes the guide, owns: ['docs/**']}
tasks:
  - {id: routes, owner: api, needs: [], prompt: Add the routes}
  - {id: page, owner: web, prompt: Add the page}
  - {id: guide, owner: docs, needs: [routes, page], prompt: Describe both}
";

fn solo(more: &str) -> String {
    format!("teammates:\n  - {{name: api, role: r, {more}}}\ntasks: [{{id: a, prompt: p}}]\n")
}

/// Only equal globs overlap here, and `api` is the one folder.
fn read(text: &str) -> Result<CrewPlan, String> {
    let witness = |a: &str, b: &str| (a == b).then(|| a.replace("**", "x"));
    let plan = read_crew_plan("plan.yaml", text.as_bytes(), &|path| path == "api", &witness);
    plan.map_err(|all| all.iter().map(|it| format!("{it}; {}\n", it.help)).collect())
}

#[test]
fn a_faulty_plan_is_refused_with_the_cause() {
    for (plan, message) in [
        (THREE.replace("needs: []", "needs: [guide]"), "`routes` needs `guide` needs `routes`"),
        (THREE.replace("[routes, page]", "[routes, pgae]"), "`guide` needs `pgae`"),
        (THREE.replace("owner: web", "owner: wbe"), "is for `wbe`, who is no teammate"),
        (THREE.replace("name: web", "name: API"), "two teammates are called `API`"),
        (THREE.replace("id: page", "id: routes"), "two tasks have the id `routes`"),
        (solo("maxTurn: 3"), "maxTurns"),
        (solo("mode: yolo"), "plan.yaml:2"),
        (THREE.replace("'web/**'", "'../web/**'"), "leaves the project"),
        (THREE.replace("name: web", "name: ../web"), "`name` cannot be"),
        (format!("version: 2\n{THREE}"), "upgrade teamai"),
        ("teammates: []\ntasks: []\n".to_owned(), "`teammates` is empty"),
        ("teammates:\n\t- a\n".to_owned(), "plan.yaml:2"),
        (String::new(), "teammates"),
        (
            THREE.replace("'web/**'", "api"),
            "`web` owns `api/**`, which overlap: both match `api/x`",
        ),
        (solo("maxTurns: 0"), "`maxTurns` must be a whole number above 0"),
    ] {
        let said = read(&plan).unwrap_err();
        assert!(said.contains(message), "{message}: {said}");
    }
}

#[test]
fn a_plan_reads_back_from_its_own_yaml() {
    let plan = read(&format!("\u{feff}{THREE}").replace('\n', "\r\n")).unwrap();
    assert_eq!(plan.tasks[2].needs, ["routes", "page"]);
    assert_eq!(read(&plan.to_yaml()), Ok(plan));
}

#[test]
fn a_folder_stands_for_all_that_is_in_it() {
    let plan = read(&solo("owns: [./api, web//a/, a.md]")).unwrap();
    assert_eq!(plan.teammates[0].owns, ["api/**", "web/a/**", "a.md"]);
}
