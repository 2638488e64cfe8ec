//! Puts resources through the providers, for a machine that is assumed: every tool is installed in
//! its usual place and holds nothing yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::iproduct;
use teamai_plans::{Content, Notice, Place};
use teamai_providers::{Facts, Files, Loading, PROVIDERS, Provider, Scope, deliver};
use teamai_schemas::{Address, Kind, Resource, Settings};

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
    /// Those that the plan speaks of.
    pub(super) loadings: Vec<(&'static str, Loading)>,
    /// Those that `tools:` leaves out. They get the team's resources too, so no change may hide there.
    unlisted: Vec<&'static str>,
    /// Whether only some tools were asked for.
    is_asked: bool,
    /// Whether anything says which tools matter.
    is_narrowed: bool,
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

/// The facts of that machine.
fn assumed<'a>(scope: &'a Scope, tools: &'a [&'static str], settings: &'a Settings) -> Facts<'a> {
    static NONE: BTreeMap<String, String> = BTreeMap::new();
    let (home, data) = (Path::new("~"), Path::new("~/.teamai"));
    let git_exclude = settings.git_exclude && *scope != Scope::User;
    Facts { home, variables: &NONE, scope, data, tools, settings, git_exclude, files: &NoFiles }
}

/// How each of the team's tools loads text in the user scope.
pub(crate) fn loadings(settings: &Settings) -> impl Iterator<Item = Loading> {
    let own = PROVIDERS.iter().filter(|tool| is_listed(settings, tool));
    own.map(|tool| Loading::of(tool, &assumed(&Scope::User, &[], settings)))
}

fn is_listed(settings: &Settings, tool: &Provider) -> bool {
    settings.tools.is_empty() || settings.tools.iter().any(|id| id == tool.id())
}

fn serves(settings: &Settings, id: &str) -> bool {
    settings.tool_paths.as_ref().is_none_or(|table| table.contains_key(id))
}

impl<'a> Tools<'a> {
    pub(super) fn new(comparison: &Comparison, sides: [&Side<'_>; 2]) -> Self {
        let (settings, is_asked) = (&sides[1].team.settings, !comparison.tools.is_empty());
        let wanted = |tool: &&Provider| {
            (!is_asked || comparison.tools.iter().any(|id| id == tool.id()))
                && sides.iter().any(|side| serves(&side.team.settings, tool.id()))
        };
        let project = PathBuf::from("PROJECT");
        let mut scopes =
            vec![Scope::User, Scope::Workspace { root: project.clone(), main: project }];
        scopes.retain(|scope| comparison.workspace.is_none_or(|w| w != (*scope == Scope::User)));
        let (listed, unlisted): (Vec<_>, Vec<_>) = PROVIDERS
            .iter()
            .copied()
            .filter(wanted)
            .partition(|tool| is_asked || is_listed(settings, tool));
        let loading = |tool: &'static Provider| {
            (tool.id(), Loading::of(tool, &assumed(&scopes[0], &[], settings)))
        };
        Self {
            loadings: listed.into_iter().map(loading).collect(),
            unlisted: unlisted.into_iter().map(Provider::id).collect(),
            is_asked,
            is_narrowed: is_asked || !settings.tools.is_empty(),
            scopes,
            known: HashMap::new(),
        }
    }

    pub(super) fn ids(&self) -> Vec<&'static str> {
        self.loadings.iter().map(|(id, _)| *id).collect()
    }

    pub(super) fn is_unlisted(&self, id: &str) -> bool {
        self.unlisted.contains(&id)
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
        // What becomes of a permission rule depends on the others, and of a command on its namesake.
        delivery.resources.retain(|Resource { address, .. }| {
            fresh.contains_key(address)
                || address.kind() == Kind::Permission
                || address.kind() == Kind::Skill
                    && fresh.contains_key(&Address::new(Kind::Command, address.name()))
        });
        delivery.servers.retain(|(address, _)| fresh.contains_key(address));
        delivery.env.variables.retain(|(address, _)| fresh.contains_key(address));
        delivery.env.secrets.retain(|(address, _)| fresh.contains_key(address));
        delivery.instructions.retain(|(address, _)| fresh.contains_key(address));

        let settings = &received.side.team.settings;
        let mut groups = [self.ids(), self.unlisted.clone()];
        groups.iter_mut().for_each(|ids| ids.retain(|id| serves(settings, id)));
        let mut said: BTreeMap<_, Vec<&Scope>> = BTreeMap::new();
        for (scope, (at, ids)) in iproduct!(&self.scopes, groups.iter().enumerate()) {
            let is_listed = at == 0;
            let shares = if is_listed || !ids.is_empty() {
                deliver(delivery, &assumed(scope, ids, settings))
            } else {
                Vec::new()
            };
            for share in shares.into_iter().filter(|share| is_listed || !share.tools.is_empty()) {
                let tools = if share.tools.is_empty() { &[NO_TOOL][..] } else { &share.tools };
                for claim in share.output.claims {
                    let Some(copies) = fresh.get_mut(&claim.resource) else { continue };
                    let copy = Rc::new((claim.place, claim.content));
                    for tool in tools {
                        copies.by_tool.entry(tool).or_default().push(copy.clone());
                    }
                }
                let notices = share.output.notices.into_iter();
                for mut notice in notices.filter(|notice| is_listed && !notice.loses_nothing) {
                    // Among all the tools there are, each has its own reason for what it lacks.
                    let kind = notice.resource.as_ref().map(Address::kind);
                    if let Some(kind) = kind
                        .filter(|it| notice.lacking && !self.is_narrowed && *it != Kind::Permission)
                    {
                        notice.message = format!("gets no {}", kind.plural());
                    }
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
            // What no provider writes, a member gets as the team wrote it.
            let may_be_unwritten =
                !self.is_asked || matches!(address.kind(), Kind::Package | Kind::Model);
            let own = match may_be_unwritten && copies.by_tool.is_empty() {
                true => Some(texts::of(&copies.item).into_values().collect()),
                false => texts::for_teamai(&copies.item).map(|text| vec![Content::text(&text)]),
            };
            let place = Place { path: PathBuf::new(), entry: None };
            let copy = |text| Rc::new((place.clone(), text));
            copies.by_tool.extend(own.map(|own| (NO_TOOL, own.into_iter().map(copy).collect())));
            self.known.entry(address.clone()).or_default().push(Rc::new(copies));
        }
    }
}
