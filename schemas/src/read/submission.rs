//! Checks a learning before it is published, since no review comes after.

use teamai_secrets::Gate;

use super::frontmatter::Markdown;
use super::page::Page;
use super::{related, size, tidy};
use crate::{Fallible, Problem};

/// A learning's text, with LF line endings and no byte order mark, and what is wrong in it. Each
/// credential is an error, and the rest are warnings. It fails for what is not text.
pub fn check_learning(path: &str, bytes: &[u8], gate: &Gate) -> Fallible<(String, Vec<Problem>)> {
    let page = Page::decode(path, bytes, size::MARKDOWN)?;
    let text = page.text.clone();
    let help = "take it out, or write a name such as `${API_TOKEN}` in its place";
    let found = page.found.clone();
    found.problems.borrow_mut().extend(super::strict::leaks(&page, "", gate, help));
    match Markdown::parse(page) {
        Ok(markdown) => _ = related::read(markdown.root(), "learnings/"),
        Err(problem) => found.report(problem.into_warning()),
    }
    Ok((text, tidy(found.problems.take())))
}
