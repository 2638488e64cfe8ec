//! Reads any text of a team for search. It never fails: what cannot be parsed is plain text.

use super::check::{Field, split_commas};
use super::frontmatter::Markdown;
use super::page::Page;
use super::rules::{LONGEST_GLOB, MOST_GLOBS};
use super::{links, related, size};
use crate::Relation;

/// A skill, rule, doc, learning or wiki page, as search sees it.
#[derive(Clone, Debug, Default)]
pub struct Article {
    /// The whole file, with LF line endings and no byte order mark.
    pub text: String,
    /// Where the frontmatter ends.
    pub body_start: usize,
    pub title: Option<String>,
    pub description: Option<String>,
    pub author: Option<String>,
    pub date: Option<String>,
    pub tags: Vec<String>,
    /// A rule's globs.
    pub paths: Vec<String>,
    /// The files of a product that a wiki page is about.
    pub sources: Vec<String>,
    /// Those that it declares, then a `REFERENCES` for each link.
    pub related: Vec<Relation>,
}

/// `path` is from the team's root.
pub fn read_article(path: &str, bytes: &[u8]) -> Article {
    let is_whole = size::MARKDOWN.check(path, bytes.len()).is_ok();
    let (text, _) = teamai_secrets::decode(if is_whole { bytes } else { &bytes[..1 << 20] });
    // Whatever its encoding is, the words in ASCII can be found.
    let page = Page::new(path, &text.replace('\0', ""));
    let mut article = Article { text: page.text.clone(), ..Article::default() };
    if let Ok(markdown) = Markdown::parse(page) {
        let root = markdown.root();
        let field = |name: &str| root.entries().find(|entry| entry.key.eq_ignore_ascii_case(name));
        let text = |name| field(name).and_then(Field::text).and_then(filled);
        let list = |name| field(name).map_or_else(Vec::new, texts);
        let globs = list("paths").into_iter().chain(list("globs"));
        article = Article {
            body_start: article.text.len() - markdown.body().len(),
            title: text("title"),
            description: text("description"),
            author: text("author"),
            date: text("date"),
            tags: list("tags"),
            paths: globs.filter(|glob| glob.len() <= LONGEST_GLOB).take(MOST_GLOBS).collect(),
            sources: list("source"),
            related: related::read(root, path),
            text: article.text,
        };
    }
    let body = &article.text[article.body_start..];
    if body.contains("](") || body.contains("]:") {
        let folder = path.rsplit_once('/').unwrap_or_default().0;
        let linked = links::local(body).filter_map(|link| link.from(folder)).map(|target| {
            Relation { name: "REFERENCES".to_owned(), target: related::stem(&target).to_owned() }
        });
        article.related.extend(linked);
    }
    article
}

fn filled(text: &str) -> Option<String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    (!text.is_empty()).then_some(text)
}

fn texts(node: Field<'_>) -> Vec<String> {
    let texts = match node.text() {
        Some(text) => split_commas(text),
        None => node.items().filter_map(Field::text).collect(),
    };
    texts.into_iter().filter_map(filled).collect()
}
