//! Puts resources through the providers, for a machine that is assumed: every tool is installed in
//! its usual place and holds nothing yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use teamai_plans::{Content, Notice, Place};
use teamai_providers::{Facts, Files, PROVIDERS, Provider, Scope, deliver};
use teamai_schemas::{Address, Body, Kind, Resource, Settings};

use super::received::{Item, Received, Side};
use super::{Comparison, texts};

/// Stands for a tool's id in what belongs to no tool.
pub(super) const NO_TOOL: &str = "";

/// An item in every tool.
pub(super) struct Copies<'a> {
    pub(super) item: Item<'a>,
    pub(super) by_tool: BTreeMap<&'static str, Vec<Rc<(Place, Content)>>>,
    pub(super) notices: Vec<Notice>,
}

/// The tools and scopes that the plan is for.
#[derive(Default)]
pub(super) struct Tools<'a> {
    pub(super) providers: Vec<&'static Provider>,
    scopes: Vec<Scope>,
    /// Most audiences share most items, so each is rendered once.
    known: HashMap<Address, Vec<Rc<Copies<'a>>>>,
}

/// The tools' homes, and nothing in them.
struct NoFiles;

impl Files for NoFiles {
    fn exists(&self, _: &Path) -> bool {
        false
    }

    fn is_folder(&self, path: &Path) -> bool {
        PROVIDERS.iter().any(|tool| path.strip_prefix("~") == Ok(Path::new(tool.usual_home())))
    }

    fn has_program(&self, _: &str) -> bool {
        true
    }

    fn read(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }
}

fn serves(settings: &Settings, tool: &Provider) -> bool {
    settings.tool_paths.as_ref().is_none_or(|table| table.contains_key(tool.id()))
}

impl<'a> Tools<'a> {
    pub(super) fn new(comparison: &Comparison, sides: &[&Side<'_>]) -> Self {
        let wanted = |tool: &&Provider| {
            (comparison.tools.is_empty() || comparison.tools.iter().any(|id| id == tool.id()))
                && sides.iter().any(|side| serves(&side.team.settings, tool))
        };
        let project = PathBuf::from("PROJECT");
        let scopes = [Scope::User, Scope::Workspace { root: project.clone(), main: project }];
        let chosen =
            |scope: &Scope| comparison.workspace.is_none_or(|w| w != (*scope == Scope::User));
        let providers = PROVIDERS.iter().copied().filter(wanted).collect();
        let scopes = scopes.into_iter().filter(chosen).collect();
        Self { providers, scopes, known: HashMap::new() }
    }

    /// The copies of an item that [`Self::render`] has seen.
    pub(super) fn copies(&self, item: &Item<'a>) -> Option<Rc<Copies<'a>>> {
        let same = |copies: &&Rc<Copies<'a>>| {
            std::ptr::eq(copies.item.resource, item.resource) && copies.item.filled == item.filled
        };
        self.known.get(&item.resource.address)?.iter().find(same).cloned()
    }

    /// Renders those of `wanted` that no earlier audience received in the same form.
    pub(super) fn render(&mut self, received: &mut Received<'a>, wanted: &BTreeSet<Address>) {
        let items = wanted.iter().filter_map(|address| received.items.get(address));
        let mut fresh: HashMap<&Address, Copies<'a>> = HashMap::new();
        for item in items.filter(|item| self.copies(item).is_none()) {
            let (item, (by_tool, notices)) = (item.clone(), Default::default());
            fresh.insert(&item.resource.address, Copies { item, by_tool, notices });
        }
        if fresh.is_empty() {
            return;
        }
        let delivery = &mut received.desire.delivery;
        // What becomes of one permission rule depends on the others.
        delivery.resources.retain(|Resource { address, .. }| {
            fresh.contains_key(address) || address.kind() == Kind::Permission
        });
        delivery.servers.retain(|(address, _)| fresh.contains_key(address));
        delivery.env.variables.retain(|(address, _)| fresh.contains_key(address));
        delivery.env.secrets.retain(|(address, _)| fresh.contains_key(address));
        delivery.instructions.retain(|(address, _)| fresh.contains_key(address));

        let settings = &received.side.team.settings;
        let served = self.providers.iter().filter(|tool| serves(settings, tool));
        let ids: Vec<&'static str> = served.map(|tool| tool.id()).collect();
        let mut said: BTreeMap<_, Vec<&Scope>> = BTreeMap::new();
        for scope in &self.scopes {
            let facts = Facts {
                home: Path::new("~"),
                variables: &BTreeMap::new(),
                scope,
                data: Path::new("~/.teamai"),
                tools: &ids,
                settings,
                git_exclude: settings.git_exclude && *scope != Scope::User,
                files: &NoFiles,
            };
            for share in deliver(delivery, &facts) {
                let tools = if share.tools.is_empty() { &[NO_TOOL][..] } else { &share.tools };
                for claim in share.output.claims {
                    let Some(copies) = fresh.get_mut(&claim.resource) else { continue };
                    let copy = Rc::new((claim.place, claim.content));
                    for tool in tools {
                        copies.by_tool.entry(tool).or_default().push(copy.clone());
                    }
                }
                for notice in share.output.notices {
                    let key = (notice.resource, tools[0], notice.skipped, notice.message);
                    said.entry(key).or_default().push(scope);
                }
            }
        }
        for ((resource, tool, skipped, message), mut scopes) in said {
            let Some(copies) = resource.as_ref().and_then(|r| fresh.get_mut(r)) else { continue };
            scopes.dedup();
            let only = match scopes[..] {
                _ if scopes.len() == self.scopes.len() => "",
                [Scope::User] => " (user scope)",
                _ => " (workspace scope)",
            };
            let notice =
                Notice { skipped, ..Notice::on(&copies.item.resource.address, message + only) };
            copies.notices.push(if tool == NO_TOOL { notice } else { notice.in_tool(tool) });
        }
        for (address, mut copies) in fresh {
            // No provider writes these. What a member gets is what the team wrote.
            let is_unwritten =
                matches!(address.kind(), Kind::Package | Kind::Model) && copies.by_tool.is_empty();
            // Nor does any tool tell every mode from the next.
            let is_policy = matches!(copies.item.resource.body, Body::MaxMode(_) | Body::Limit(..));
            if is_unwritten || is_policy || copies.item.tool_filter().is_some() {
                let place = Place { path: PathBuf::new(), entry: None };
                let copy = |text| Rc::new((place.clone(), text));
                let own = texts::of(&copies.item).into_values().map(copy).collect();
                copies.by_tool.insert(NO_TOOL, own);
            }
            self.known.entry(address.clone()).or_default().push(Rc::new(copies));
        }
    }
}
