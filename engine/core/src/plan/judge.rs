//! Puts one step through the decision table, and looks up whatever could change the answer.

use std::path::Path;

use serde_json::{Map, Value};
use teamai_base::Result;
use teamai_documents::{Entry, Format, Select};
use teamai_plans::{Action, Content, DecisionInputs, Fingerprint, Found, Reason, decide, merge};
use teamai_providers::MEMBERS_KEYS;
use teamai_schemas::{Address, Blobs, Kind};

use super::context::PlanContext;
use super::observe::{Observer, bytes_value, current_bytes, value_bytes, value_fingerprint};
use super::step::Step;
use crate::ledger::{Ledger, Owner, OwnerId, Record, TextRef};

/// Reads the team's side of a place: what was delivered, and what is to be.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub ledger: &'a Ledger,
    /// `None` when no team is read, as for a removal.
    pub blobs: Option<&'a dyn Blobs>,
}

impl Texts<'_> {
    pub fn delivered(&self, record: &Record) -> Option<Vec<u8>> {
        match &record.source {
            TextRef::Blob(id) => self.blobs?.read(id).ok(),
            TextRef::Content(hash) => self.ledger.content(*hash).ok()?,
        }
    }

    pub fn desired(&self, step: &Step) -> Option<Vec<u8>> {
        match &step.want.as_ref()?.1 {
            Content::Blob { id, .. } => self.blobs?.read(id).ok(),
            Content::Bytes { bytes, .. } => Some(bytes.to_vec()),
            Content::Entry { value, .. } => Some(value_bytes(&step.place, value)),
        }
    }
}

/// Decides the action for one step at a time.
pub(crate) struct Judge<'a> {
    pub context: &'a PlanContext<'a>,
    pub texts: Texts<'a>,
    /// The owners that this plan speaks for.
    pub own: &'a [OwnerId],
    pub tracked: &'a dyn Fn(&Path) -> bool,
}

/// What the team or the member has said about one resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResourceFlags {
    pub enforced: bool,
    pub replace: bool,
    pub(crate) earlier_version: bool,
    /// Whether there is evidence that teamai put an unrecorded copy there.
    pub ours: bool,
}

impl Judge<'_> {
    /// The records that other owners have of the step's place.
    pub(crate) fn others(&self, step: &Step) -> Result<Vec<(&Owner, Record)>> {
        let others = || self.context.owners.iter().filter(|owner| !self.own.contains(&owner.id));
        if others().next().is_none() {
            return Ok(Vec::new());
        }
        let mut owners = self.texts.ledger.records_at(&step.place)?;
        Ok(others().filter_map(|owner| Some((owner, owners.remove(&owner.id)?))).collect())
    }

    /// Sets the step's decision and the record that follows from it.
    pub(crate) fn judge(
        &self,
        step: &mut Step,
        flags: ResourceFlags,
        observer: &mut Observer,
    ) -> Result<()> {
        let others = self.others(step)?;
        let desired = step.desired().cloned();
        let recorded =
            step.before.clone().or_else(|| others.first().map(|(_, record)| record.clone()));
        let at_odds = |(owner, other): &(&Owner, Record)| {
            let wanted = Some(other.wants.unwrap_or(other.fingerprint));
            // Installs of one team follow the same commits, and teamai's own parts have one version.
            owner.team != self.context.shared.team
                && other.resource.kind() != Kind::Builtin
                && wanted != desired.as_ref().map(|d| d.fingerprint)
        };
        step.shared = !others.is_empty();
        if step.contested {
            step.hold(Reason::Contested);
            return Ok(());
        }
        // A matching stat says nothing of the folders above, where a link may stand by now.
        if step.place.entry.is_none()
            && observer.way_to(&step.place.path, &step.subject().root) == Some(Found::Link)
        {
            step.observed = Found::Link.into();
        }

        let mut also = DecisionInputs {
            earlier_version: flags.earlier_version,
            enforced: flags.enforced,
            replace: flags.replace,
            members_first: recorded.as_ref().is_some_and(|record| record.members_first),
            shared: step.shared,
            contested: others.iter().any(at_odds),
            ..DecisionInputs::default()
        };
        let mut prints =
            [&desired, &recorded].map(|record| record.as_ref().map(|record| record.fingerprint));
        let found = step.observed.found;
        let emptied = super::power_cut::lost_its_text(self.texts.ledger, self.own, step)?;
        if let (true, Found::Content(empty)) = (emptied, found) {
            prints[1] = Some(empty);
        }
        let mut merged = None;
        match (decide(prints[0], prints[1], found, also), &recorded) {
            (Some((Action::Keep, Reason::Conflict)), Some(base)) => {
                merged = self.merged(step, base)
            }
            (Some((Action::Delete, _) | (_, Reason::MembersFirst)), _) => {
                also.tracked = step.place.entry.is_none() && (self.tracked)(&step.place.path)
            }
            _ => {}
        }
        also.merges = merged.is_some();
        step.decision = match decide(prints[0], prints[1], found, also) {
            Some((Action::Update, _)) if emptied => Some((Action::Update, Reason::Missing)),
            decision => decision,
        };

        let Some(desired) = desired else {
            step.after = step.before.clone().filter(|_| step.is_held());
            return Ok(());
        };
        // Line endings are no edit of the member's, but the team's own fix of them must arrive.
        let same = recorded.as_ref().filter(|old| old.fingerprint == desired.fingerprint);
        let refreshed = same.is_some_and(|old| old.source != desired.source);
        if step.decision.is_none() && refreshed && step.place.entry.is_none() {
            step.decision = Some((Action::Update, Reason::TeamChanged));
        }
        let members_first = match step.decision {
            Some((_, Reason::AlreadyThere | Reason::EarlierVersion)) => !flags.ours,
            Some((_, Reason::New | Reason::Replaced)) => false,
            _ => also.members_first,
        };
        step.after = match step.decision {
            Some((_, Reason::Contested)) => {
                step.before.clone().map(|r| Record { wants: Some(desired.fingerprint), ..r })
            }
            Some((Action::Hold, _)) => step.before.clone(),
            Some((Action::Keep, _)) => recorded.map(|Record { fingerprint, source, .. }| Record {
                fingerprint,
                source,
                members_first,
                ..desired.clone()
            }),
            _ => Some(Record { members_first, ..desired.clone() }),
        };
        step.now = step.writes().then_some(desired.fingerprint);
        if let Some((content, fingerprint)) = merged {
            // The member may already have made the team's change, among others.
            if found == Found::Content(fingerprint) {
                (step.decision, step.now) = (Some((Action::Keep, Reason::Edited)), None);
            } else {
                (step.merged, step.now) = (Some(content), Some(fingerprint));
            }
        }
        Ok(())
    }

    /// The member's edit joined with the team's: Markdown by lines, and a server by keys. In a
    /// script or another config, two edits that merge as lines can still break each other.
    fn merged(&self, step: &Step, base: &Record) -> Option<(Content, Fingerprint)> {
        let subject = step.subject();
        let ending =
            step.place.path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        let markdown = match &subject.document {
            Some(document) => document.format == Format::Markdown,
            None => ["md", "mdc", "mdx", "markdown"].contains(&ending.to_lowercase().as_str()),
        };
        let is_server = step.kind() == Kind::Mcp && !base.holds_secret() && !subject.holds_secret();
        let (member, executable) =
            (markdown || is_server).then(|| current_bytes(&step.place, subject))??;
        let merge = if markdown { merge } else { with_added_keys };
        let bytes = merge(&self.texts.delivered(base)?, &member, &self.texts.desired(step)?)?;
        Some(match &subject.document {
            Some(document) => {
                let value = bytes_value(&step.place, &bytes)?;
                let fingerprint =
                    value_fingerprint(&value, subject.resource.kind(), &subject.tools);
                (Content::Entry { value, document: document.clone() }, fingerprint)
            }
            None => {
                let fingerprint = Fingerprint::of_file(&bytes).executable(executable);
                (Content::Bytes { bytes: bytes.into(), executable }, fingerprint)
            }
        })
    }
}

/// The team's server with the keys that the member or their tool added. Those may hold a login, so
/// they do not follow a server that now starts another program or leads elsewhere.
fn with_added_keys(base: &[u8], member: &[u8], team: &[u8]) -> Option<Vec<u8>> {
    const TARGET: &[&str] =
        &["command", "cmd", "args", "url", "uri", "httpUrl", "serverUrl", "config"];
    let fields = |bytes| serde_json::from_slice::<Map<String, Value>>(bytes).ok();
    let (base, mut member, mut team) = (fields(base)?, fields(member)?, fields(team)?);
    member.retain(|key, _| !MEMBERS_KEYS.contains(&key.as_str()));
    let is_kept = |(key, value): (&String, &Value)| {
        MEMBERS_KEYS.contains(&key.as_str()) || member.get(key) == Some(value)
    };
    let is_same =
        base.iter().all(is_kept) && TARGET.iter().all(|key| base.get(*key) == team.get(*key));
    member.retain(|key, _| !base.contains_key(key));
    let fits = is_same && member.keys().all(|key| !team.contains_key(key));
    team.extend(member);
    fits.then(|| Value::Object(team).to_string().into_bytes())
}

/// Whether the place is a dispatcher entry or a bridge, which no one but teamai writes.
pub(crate) fn is_dispatcher(resource: &Address, entry: Option<&Entry>) -> bool {
    resource.kind() == Kind::Builtin
        && matches!(entry, None | Some(Entry::Item { select: Select::Mentions(_), .. }))
}
