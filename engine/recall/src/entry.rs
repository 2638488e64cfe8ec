//! What the index keeps of an item, besides its terms and its text.

use serde::{Deserialize, Serialize};
use teamai_knowledge::KnowledgeKind;
use teamai_schemas::Article;

use crate::library::SourceText;
use crate::postings::{Counter, Field};

/// In characters, so that one odd file cannot flood an agent's context.
const LONGEST_TITLE: usize = 200;
const MOST_LISTED: usize = 20;

/// The facts about one item that a hit shows or a relation needs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) shelf: KnowledgeKind,
    pub(crate) id: String,
    pub(crate) path: String,
    pub(crate) inherited: bool,
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    pub(crate) author: Option<String>,
    pub(crate) date: Option<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) globs: Vec<String>,
    pub(crate) sources: Vec<String>,
    /// Each a name and a target.
    pub(crate) related: Vec<(String, String)>,
    pub(crate) body_start: usize,
}

impl Metadata {
    /// Counts the item's terms into `counter`. Also gives the length of its body.
    pub(crate) fn read(item: &SourceText, article: &Article, counter: &mut Counter) -> (Self, u32) {
        let body = &article.text[article.body_start..];
        let (name, date_in_name) = undated(item.id.rsplit('/').next().unwrap_or_default());
        let heading = body.lines().take(10).find_map(|line| line.strip_prefix("# "));
        let title = match (&article.title, item.shelf, heading) {
            (Some(title), ..) => title.clone(),
            (_, KnowledgeKind::Skills, _) => item.id.clone(),
            (_, shelf, Some(heading)) if shelf != KnowledgeKind::Learnings => heading.trim().into(),
            _ => name.replace(['-', '_'], " "),
        };
        counter.add(Field::Title, &title);
        // A name and a description say what it is about, as tags do.
        let own_name = (article.title.is_some() || heading.is_some()).then_some(name);
        let about = article.tags.iter().chain(&article.description).map(String::as_str);
        about.chain(own_name).for_each(|text| _ = counter.add(Field::Tags, text));
        article.sources.iter().for_each(|source| _ = counter.add(Field::Body, source));
        let length = counter.add(Field::Body, body);

        let date = article.date.as_deref().map(|date| date.split('T').next().unwrap_or(date));
        let related = article.related.iter().map(|to| (to.name.clone(), to.target.clone()));
        let entry = Self {
            shelf: item.shelf,
            id: item.id.clone(),
            path: item.path.clone(),
            inherited: item.inherited,
            title: shortened(&title),
            description: article.description.clone(),
            author: article.author.as_deref().map(shortened),
            date: date.or(date_in_name).map(shortened),
            tags: listed(&article.tags),
            globs: article.paths.clone(),
            sources: article.sources.clone(),
            related: related.collect(),
            body_start: article.body_start,
        };
        (entry, length)
    }

    /// For a page of a codebase, its slug and the page's path there.
    pub(crate) fn in_codebase(&self) -> Option<(&str, &str)> {
        self.path.strip_prefix("teamwiki/evidence/code/")?.split_once('/')
    }
}

pub(crate) fn listed(texts: &[String]) -> Vec<String> {
    texts.iter().take(MOST_LISTED).map(|text| shortened(text)).collect()
}

fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_TITLE).collect()
}

/// `cache-miss-2026-02-01-k3x9aa` as `cache-miss` and its date.
fn undated(name: &str) -> (&str, Option<&str>) {
    let is_date = |text: &str| {
        let mut letters = text.bytes().zip(*b"-0000-00-00");
        letters.all(|(found, wanted)| found == wanted || (wanted == b'0' && found.is_ascii_digit()))
    };
    let dated = |suffix: usize| {
        let at = name.len().checked_sub(suffix + 11).filter(|at| *at > 0)?;
        let date = name.get(at..at + 11).filter(|date| is_date(date))?;
        Some((&name[..at], Some(&date[1..])))
    };
    dated(7).or_else(|| dated(0)).unwrap_or((name, None))
}
