//! The built-in skill through which `/teams` starts a crew from inside a tool.

use teamai_schemas::{
    Address, BUILT_IN_SOURCE, BlobId, Body, Kind, Resource, Skill, SkillFile, Source, Team,
};

const NAME: &str = "teams";

/// Adds all that comes with teamai to a team that was read.
pub fn add_built_ins(team: &mut Team) {
    crate::add_recall(team);
    // A skill or a command that the team has under this name keeps it, broken or not.
    let has_own = team.resources.iter().map(|it| &it.address).any(|address| {
        address.name() == NAME && matches!(address.kind(), Kind::Skill | Kind::Command)
    });
    if let (true, Some(skill)) = (team.settings.crews && !has_own, skill()) {
        let at = team.resources.partition_point(|it| it.address < skill.address);
        team.resources.insert(at, skill);
    }
}

/// No repo holds its file, so the text is all there is, and the blob's id names nothing.
fn skill() -> Option<Resource> {
    let text = include_str!("SKILL.md").replace("\r\n", "\n");
    let description = text.lines().find_map(|line| line.strip_prefix("description: "))?.to_owned();
    let blob = BlobId::new(&[0; 20])?;
    let file = SkillFile { path: "SKILL.md".to_owned(), blob, executable: false, runs_code: false };
    Some(Resource {
        address: Address::new(Kind::Skill, NAME),
        identity: NAME.to_owned(),
        namespace: None,
        source: Source::file(BUILT_IN_SOURCE),
        body: Body::Skill(Skill {
            description,
            files: vec![file],
            repaired: Some(text.into()),
            allowed_tools: None,
        }),
    })
}
