//! Patterns in which only `*` is special.

/// Whether all of `text` fits. A final ` *` may also stand for nothing.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    fits(pattern, text) || pattern.strip_suffix(" *").is_some_and(|bare| fits(bare, text))
}

/// Whether all of `text` fits.
pub(crate) fn fits<'t>(pattern: &str, text: &'t str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let step = |text: &'t str, part: &str| Some(text.split_once(part)?.1);
    inside.and_then(|text| middle.split('*').try_fold(text, step)).is_some()
}

/// The text before the first `*`.
pub(crate) fn head(pattern: &str) -> &str {
    pattern.split('*').next().unwrap_or_default()
}
