//! Compares and merges text.

use std::time::Duration;

use similar::{MergeResolution, TextDiff, TextMerge};
use teamai_schemas::redact;

/// Larger texts are called changed, and neither compared nor merged line by line.
const LARGEST: usize = 2 << 20;

fn as_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// A unified diff without file headers, with credential-shaped text masked.
pub fn diff(before: &[u8], after: &[u8]) -> String {
    let sizes = format!("{} bytes before, {} after", before.len(), after.len());
    let (Some(old), Some(new)) = (as_text(before), as_text(after)) else {
        return format!("binary file: {sizes}\n");
    };
    if old.len().max(new.len()) > LARGEST {
        return format!("too large to compare: {sizes}\n");
    }
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old == new {
        return if before == after { "" } else { "only the line endings differ\n" }.to_owned();
    }
    // Mask first: a private key is recognised by its first line, which a hunk may leave out.
    let (old, new) = (redact(&old), redact(&new));
    if old == new {
        return "only a masked value differs\n".to_owned();
    }
    let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
    lines.unified_diff().context_radius(2).to_string()
}

/// Joins the member's edit of `base` with the team's, in the member's line endings. `None` if the
/// two touch the same lines.
pub fn merge(base: &[u8], member: &[u8], team: &[u8]) -> Option<Vec<u8>> {
    let unix = |bytes: &[u8]| {
        as_text(bytes).filter(|text| text.len() <= LARGEST).map(|t| t.replace("\r\n", "\n"))
    };
    let [base, mine, team] = [unix(base)?, unix(member)?, unix(team)?];
    let merged = merge_lines(base.as_bytes(), mine.as_bytes(), team.as_bytes())?;
    let merged = String::from_utf8(merged).ok()?;
    let crlf = member.windows(2).any(|pair| pair == b"\r\n");
    Some(if crlf { merged.replace('\n', "\r\n") } else { merged }.into_bytes())
}

/// A three-way merge of exact bytes. As in git, edits of neighbouring lines are a conflict.
pub fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let changes = merge.regions().split(|region| region.resolution() == MergeResolution::Unchanged);
    let mut neighbours = changes.flat_map(|run| run.windows(2));
    if merge.is_conflicted() || neighbours.any(|it| it[0].resolution() != it[1].resolution()) {
        return None;
    }
    let mut merged = Vec::new();
    merge.to_writer(&mut merged).ok().map(|()| merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_far_apart_merge_in_the_members_line_endings() {
        let merged = merge(b"a\nb\nc\n", b"a\r\nb\r\nc\r\nmine\r\n", b"A\nb\nc\n");
        assert_eq!(merged.as_deref(), Some(&b"A\r\nb\r\nc\r\nmine\r\n"[..]));
    }

    #[test]
    fn edits_of_one_line_do_not_merge() {
        assert_eq!(merge(b"a\n", b"mine\n", b"theirs\n"), None);
    }

    #[test]
    fn edits_of_neighbouring_lines_do_not_merge_and_equal_edits_do() {
        assert_eq!(merge(b"a\nb\n", b"A\nb\n", b"a\nB\n"), None);
        assert_eq!(merge(b"a\nb", b"a\nb\nmine", b"a\nB"), None);
        assert_eq!(merge(b"a\nb\nc\n", b"A\nb\nC\n", b"A\nb\nc\n").unwrap(), b"A\nb\nC\n");
        let latin = merge_lines(b"a\r\n\xe9\r\nc", b"A\r\n\xe9\r\nc", b"a\r\n\xe9\r\nC");
        assert_eq!(latin.unwrap(), b"A\r\n\xe9\r\nC");
    }

    #[test]
    fn a_binary_file_is_not_printed() {
        assert_eq!(diff(b"\x89PNG\0", b"\x89PNG\0\0"), "binary file: 5 bytes before, 6 after\n");
    }
}
