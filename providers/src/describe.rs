//! Says where a tool takes each kind of resource, by delivering a sample team to it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;
use teamai_plans::Claim;
use teamai_schemas::{BlobId, Blobs, Body, FileMode, Kind, Team, TreeFile, read_team};

use crate::{Delivery, Facts, PROVEN, Provider, Support, ToolOutput, deliver};

/// One resource of each kind that tools take, in the order in which the kinds are listed.
const SAMPLE: &[(Kind, &str, &str)] = &[
    (Kind::Skill, "skills/sample/SKILL.md", "---\nname: sample\ndescription: d\n---\nText\n"),
    (Kind::Rule, "rules/sample.md", "Text\n"),
    (Kind::Instructions, "claudemd/sample.md", "Text\n"),
    (Kind::Agent, "agents/sample.yaml", "{name: sample, description: d, instructions: i}"),
    (Kind::Mcp, "mcp/mcp.yaml", "servers: [{name: sample, transport: stdio, command: c}]"),
    (
        Kind::Hook,
        "hooks/hooks.yaml",
        "hooks: [{id: sample, description: d, event: PreToolUse, command: c}]",
    ),
    // Some tools drop a command that has the name of a skill.
    (Kind::Command, "commands/example.md", "---\ndescription: d\n---\nText\n"),
    (Kind::Permission, "permissions/permissions.yaml", "deny: ['Bash(rm *)']"),
];

/// How one kind of resource reaches one tool.
#[derive(Clone, Debug, Serialize)]
pub struct Route {
    pub kind: Kind,
    /// `NAME` stands for a resource's name. For hooks: the files that make the tool call teamai.
    pub paths: Vec<PathBuf>,
    /// Whether only the dispatcher brings it to the tool. Of permissions, it enforces the denies.
    pub by_hook: bool,
    /// Why the tool gets none.
    pub why_not: Option<String>,
    /// The version of the real program in which it was seen to work.
    pub proven: Option<&'static str>,
}

struct Sample;

impl Blobs for Sample {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        let file = id.as_bytes().first().and_then(|&number| SAMPLE.get(usize::from(number)));
        file.map(|(.., text)| text.as_bytes().to_vec()).ok_or(io::ErrorKind::NotFound.into())
    }
}

fn sample() -> Team {
    let file = |(number, (_, path, _)): (u8, &(Kind, &str, &str))| {
        let id = BlobId::new(&[number; 20])?;
        Some(TreeFile { path: (*path).to_owned(), id, mode: FileMode::Regular })
    };
    let files = (0..).zip(SAMPLE).filter_map(file).sorted_by(|a, b| a.path.cmp(&b.path));
    read_team(&files.collect_vec(), &Sample)
}

/// The routes of each served tool, beside all the others.
pub fn routes(facts: &Facts<'_>) -> BTreeMap<&'static str, Vec<Route>> {
    let (team, mut delivery) = (sample(), Delivery::default());
    for resource in &team.resources {
        let address = resource.address.clone();
        match &resource.body {
            Body::Server(server) => delivery.servers.push((address, server.clone())),
            Body::Instructions(text) => delivery.instructions.push((address, text.clone())),
            _ => delivery.resources.push(resource),
        }
    }
    let shares = deliver(&delivery, facts);
    let of = |tool| SAMPLE.iter().map(|(kind, ..)| route(tool, *kind, &shares, facts)).collect();
    facts.tools.iter().map(|&tool| (tool, of(tool))).collect()
}

fn route(tool: &str, kind: Kind, shares: &[ToolOutput], facts: &Facts<'_>) -> Route {
    let outputs = || shares.iter().filter(|s| s.tools.contains(&tool)).map(|share| &share.output);
    let claims = outputs().flat_map(|output| &output.claims).filter(|claim| {
        claim.resource.kind() == kind
            || (kind == Kind::Hook && Support::of(&claim.resource) == Some(Support::Hooks))
    });
    let (state, files): (Vec<&Claim>, Vec<&Claim>) =
        claims.partition(|claim| claim.place.path.starts_with(facts.data));
    let paths = files.into_iter().map(pattern).sorted().dedup().collect_vec();
    let by_hook = paths.is_empty() && !state.is_empty();
    let why_not = (paths.is_empty() && !by_hook).then(|| {
        let mut notices = outputs().flat_map(|output| &output.notices);
        let skip = notices.find(|it| it.skipped && it.resource.iter().any(|it| it.kind() == kind));
        skip.map_or_else(|| "takes none".to_owned(), |notice| notice.message.clone())
    });
    let proven = proven(tool, kind).filter(|_| why_not.is_none());
    Route { kind, paths, by_hook, why_not, proven }
}

fn pattern(claim: &Claim) -> PathBuf {
    if claim.resource.kind() == Kind::Builtin {
        return claim.place.path.clone();
    }
    let inside = claim.place.path.strip_prefix(&claim.root).into_iter().flatten();
    let parts = inside.map(|part| part.to_string_lossy().replace(claim.resource.name(), "NAME"));
    parts.fold(claim.root.to_path_buf(), |path, part| path.join(part))
}

fn proven(tool: &str, kind: Kind) -> Option<&'static str> {
    // The same turn that shows a rule shows the instruction text.
    let word = if kind == Kind::Instructions { Kind::Rule } else { kind }.prefix();
    let (_, version, kinds) = PROVEN.iter().find(|(id, ..)| *id == tool)?;
    kinds.iter().any(|name| name.starts_with(word)).then_some(*version)
}

/// The member's variables without which the tool's home would be another.
pub fn moved_by(tool: &Provider, facts: &Facts<'_>) -> Vec<String> {
    let home = tool.home(facts);
    if home == facts.home.join(tool.usual_home()) {
        return Vec::new();
    }
    let matters = |name: &&String| {
        let mut variables = facts.variables.clone();
        variables.remove(*name);
        tool.home(&Facts { variables: &variables, ..*facts }) != home
    };
    facts.variables.keys().filter(matters).cloned().collect()
}
