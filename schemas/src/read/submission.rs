//! Checks a learning before it is published, since no review comes after.

use super::check::Check;
use super::frontmatter::Markdown;
use super::page::Page;
use super::strict::leaks;
use super::{encoding, related, tidy};
use crate::{About, CheckName, Problem};

/// A learning's text, with LF line endings and no byte order mark, and what is wrong in it. Each
/// credential is an error, and the rest are warnings. It fails for what is not text.
pub fn check_learning(path: &str, bytes: &[u8]) -> Result<(String, Vec<Problem>), Box<Problem>> {
    let page = Page::decode(path, bytes.to_vec(), encoding::MARKDOWN)?;
    let text = page.text.clone();
    let help = "take it out, or write a name such as `${API_TOKEN}` in its place";
    let leak = |at| Problem::error(page.source(at), leaks::MESSAGE, help).under(CheckName::Leaks);
    let mut problems: Vec<Problem> = leaks::find(&text, false).into_iter().map(leak).collect();
    match Markdown::parse(page) {
        Ok(Markdown { document, .. }) => {
            let mut check = Check::new(&document, About::Team, &mut problems);
            check.leniently(|check| related::read(check, &document.root, "learnings/"));
        }
        Err(problem) => problems.push(super::found::as_warning(*problem)),
    }
    tidy(&mut problems);
    Ok((text, problems))
}
