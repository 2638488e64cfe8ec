//! Checks a learning before it is published, since no review comes after.

use teamai_secrets::Gate;

use super::check::Check;
use super::frontmatter::Markdown;
use super::page::Page;
use super::{related, size, tidy};
use crate::{About, Problem};

/// A learning's text, with LF line endings and no byte order mark, and what is wrong in it. Each
/// credential is an error, and the rest are warnings. It fails for what is not text.
pub fn check_learning(
    path: &str,
    bytes: &[u8],
    gate: &Gate,
) -> Result<(String, Vec<Problem>), Box<Problem>> {
    let page = Page::decode(path, bytes, size::MARKDOWN)?;
    let text = page.text.clone();
    let help = "take it out, or write a name such as `${API_TOKEN}` in its place";
    let mut problems: Vec<Problem> = super::strict::leaks(&page, "", gate, help).collect();
    match Markdown::parse(page) {
        Ok(Markdown { document, .. }) => {
            let mut check = Check::new(&document, About::Team, &mut problems);
            check.leniently(|check| related::read(check, &document.root, "learnings/"));
        }
        Err(problem) => problems.push(problem.into_warning()),
    }
    tidy(&mut problems);
    Ok((text, problems))
}
