//! Carries an edit of a whole file, or of a rule's body, over to the team's file.

use teamai_plans::{Fingerprint, merge};
use teamai_providers::split_rule;
use teamai_schemas::split_frontmatter;

use super::copies::EditedFile;
use super::{Patch, Refusal};

/// The team's text with the member's edit of `base`, in the team's line endings.
pub(super) fn merged(base: &[u8], mine: &[u8], team: &[u8]) -> Result<Vec<u8>, Refusal> {
    let same = |a: &[u8], b: &[u8]| Fingerprint::of_file(a) == Fingerprint::of_file(b);
    if same(base, mine) || same(mine, team) {
        return Ok(team.to_vec());
    }
    // What is no text can only be replaced.
    merge(base, team, mine)
        .or_else(|| same(base, team).then(|| mine.to_vec()))
        .ok_or(Refusal::Conflict)
}

pub(super) fn whole(path: &str, file: &EditedFile, patch: &mut Patch<'_>) -> Result<(), Refusal> {
    let new = match (&file.delivered, &file.edited, patch.get(path)?) {
        (Some((base, was)), Some((mine, is)), Some((team, executable))) => {
            Some((merged(base, mine, &team)?, if was == is { executable } else { *is }))
        }
        (None, mine, None) => mine.clone(),
        (None, Some(mine), Some(team)) if *mine == team => Some(team),
        (Some((base, _)), None, Some((team, _))) if *base == team => None,
        (_, None, None) => None,
        _ => return Err(Refusal::Conflict),
    };
    patch.set(path, new)
}

/// With LF line endings and no byte order mark.
fn plain(bytes: &[u8]) -> Result<String, Refusal> {
    match teamai_secrets::decode(bytes) {
        (text, false) => Ok(text.replace("\r\n", "\n")),
        (_, true) => Err("it is not UTF-8 text".to_owned().into()),
    }
}

/// Only the body travels. Says so if the member changed more.
pub(super) fn rule(path: &str, file: &EditedFile, patch: &mut Patch<'_>) -> Result<(), Refusal> {
    let (Some((base, _)), Some((mine, _)), Some((team, executable))) =
        (&file.delivered, &file.edited, patch.get(path)?)
    else {
        return Ok(());
    };
    let (base, mine) = (plain(base)?, plain(mine)?);
    let ((old_head, old), (head, body)) = (split_rule(&base), split_rule(&mine));
    let team = String::from_utf8(team).map_err(|_| format!("{path} is not UTF-8 text"))?;
    let (team_head, team_body) = split_frontmatter(&team);
    // A block always ends in a newline, whether or not the team's file does.
    let end = |text: &str| format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    let [old, body, ended] = [old, body, team_body].map(end);
    let new = merged(old.as_bytes(), body.as_bytes(), ended.as_bytes())?;
    if new != ended.as_bytes() {
        patch.set(path, Some(([team_head.as_bytes(), &new].concat(), executable)))?;
    }
    let why = format!("only its body is pushed; change its frontmatter in {path}");
    patch.lost.extend((old_head.trim() != head.trim()).then_some(why));
    Ok(())
}
