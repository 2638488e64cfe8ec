//! Searches, and prints the hits in the form that agents and scripts know.

use std::path::PathBuf;

use clap::ValueEnum;
use teamai_knowledge::{Credit, Knowledge, KnowledgeKind, Recalled};
use teamai_recall::{Depth, Hit, Index, Search, SearchResults, THRESHOLD};

use crate::prelude::*;

const LIMIT: u16 = 5;

#[derive(Clone, clap::Args)]
pub(crate) struct SearchArgs {
    /// Keywords or a phrase, in any language. Nothing in it is an operator
    query: Vec<String>,
    /// Print one line that says whether anything is relevant, and record nothing
    #[arg(long)]
    check: bool,
    /// The most hits to show
    #[arg(long, value_name = "N", default_value_t = LIMIT, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// Search only these; repeat it, or separate them by commas
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<Type>,
    /// Which wiki pages to search
    #[arg(long, default_value = "context")]
    depth: Level,
    /// Who is asking, such as teamai-recall
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Type {
    #[value(alias = "skill")]
    Skills,
    #[value(alias = "learning")]
    Learnings,
    /// With the wiki's pages
    #[value(alias = "doc")]
    Docs,
    #[value(alias = "rule")]
    Rules,
    #[value(alias = "teamwiki")]
    Wiki,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    /// Only teamwiki/router.md
    Route,
    /// Each codebase's overview, modules and docs
    Context,
    /// Every page
    Lookup,
}

impl SearchArgs {
    pub(crate) fn has_options(&self) -> bool {
        self.check || self.caller.is_some() || !self.types.is_empty()
    }

    pub(crate) fn for_word(&self, word: &str) -> Self {
        Self { query: vec![word.to_owned()], ..self.clone() }
    }

    fn search(&self) -> Search {
        let kinds = self.types.iter().map(|kind| match kind {
            Type::Skills => KnowledgeKind::Skills,
            Type::Learnings => KnowledgeKind::Learnings,
            Type::Docs => KnowledgeKind::Docs,
            Type::Rules => KnowledgeKind::Rules,
            Type::Wiki => KnowledgeKind::Wiki,
        });
        let depth = match self.depth {
            Level::Route => Depth::Route,
            Level::Context => Depth::Context,
            Level::Lookup => Depth::Lookup,
        };
        let limit = if self.check { 1 } else { self.limit.into() };
        Search { query: one_line(&self.query.join(" ")), limit, kinds: kinds.collect(), depth }
    }
}

pub(crate) fn run(args: &SearchArgs, context: &Context<'_>) -> Outcome {
    show(args, context).map(|_| Exit::Done)
}

/// For the `recall` tool, with its arguments. Gives the files that the hits name.
pub(crate) fn look_up(input: &Value, context: &Context<'_>) -> Result<Vec<PathBuf>> {
    let types = input["types"].as_array().into_iter().flatten();
    let query = SearchArgs {
        query: input["query"].as_str().map(str::to_owned).into_iter().collect(),
        check: false,
        limit: input["limit"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(LIMIT),
        types: types.filter_map(|it| Type::from_str(it.as_str()?, false).ok()).collect(),
        depth: Level::Context,
        caller: None,
    };
    let paths = |hit: Hit| hit.related.into_iter().map(|related| related.path).chain([hit.path]);
    Ok(show(&query, context)?.into_iter().flat_map(paths).collect())
}

/// Gives the hits that it has listed.
fn show(args: &SearchArgs, context: &Context<'_>) -> Result<Vec<Hit>> {
    let (ui, search) = (context.ui, args.search());
    if search.query.is_empty() && !args.check {
        let help = "Give it some keywords, as in `teamai recall \"api timeout\"`.";
        return Err(Error::failed("there is nothing to search for", help));
    }
    let install = match context.install() {
        Err(Error::NotJoined) if args.check => {
            return check(&search, None, context).map(|_| vec![]);
        }
        found => found?,
    };
    let knowledge = Knowledge::of(context.machine, &install)?;
    let found = Index::of(&knowledge).search(&search)?;
    if let Some(why) = &found.stale {
        ui.warn(format!("These hits may be out of date: {why}."));
    }
    if args.check {
        return check(&search, found.hits.first(), context).map(|_| Vec::new());
    }

    let run = uuid::Uuid::new_v4().to_string();
    let scope = |hit: &Hit| knowledge.install(hit.inherited).scope_name().to_owned();
    if ui.json {
        let hits = found.hits.iter().map(|hit| extended(hit, json!({"scope": scope(hit)})));
        ui.print_report(json!({
            "query": search.query,
            "run": run,
            "indexed": found.indexed,
            "matching": found.matching,
            "hits": hits.collect::<Vec<_>>(),
        }))?;
    } else {
        print(&search.query, &found, &run, &scope, ui);
    }
    for (install, inherited) in knowledge.installs().filter(|_| !context.dry_run) {
        let hits = found.hits.iter().filter(|hit| hit.inherited == inherited);
        let hits: Vec<_> = hits.map(|hit| Recalled::new(hit.kind, &hit.id, &hit.path)).collect();
        // A sandbox may forbid the write, and the hits are no worse for it.
        let _ = Credit::of(context.machine, install).recalled(&run, args.caller.as_deref(), &hits);
    }
    Ok(found.hits)
}

fn print(query: &str, found: &SearchResults, run: &str, scope: &dyn Fn(&Hit) -> String, ui: &Ui) {
    let count = found.hits.len();
    if count == 0 {
        ui.line(format!("No matching learnings found for \"{query}\"."));
        if found.indexed == 0 {
            ui.line("The knowledge base is empty: you receive no skills, learnings, docs, rules or wiki \
                     pages. `teamai contribute` adds a learning.");
        }
        return;
    }
    ui.line(format!("--- [teamai:recall:start] --- ({}) run={run}", counted(count, "result")));
    ui.line("");
    for (at, hit) in (1..).zip(&found.hits) {
        let votes = clause(" ★", (hit.votes > 0).then_some(hit.votes), "");
        ui.line(format!("[{at}/{count}] [{}] {}{votes} [{}]", hit.kind, hit.title, scope(hit)));
        let [author, date] = [&hit.author, &hit.date].map(|it| it.as_deref().unwrap_or("unknown"));
        ui.line(format!("Author: {author} | Date: {date} | Score: {:.1}", hit.score));
        ui.labelled("Tags: ", hit.tags.join(", "));
        if !hit.missing.is_empty() {
            let matched = if hit.matched.is_empty() { "none" } else { &hit.matched.join(", ") };
            ui.line(format!("Matched: {matched} | Missing: {}", hit.missing.join(", ")));
        }
        ui.line(format!("File: {}", hit.path.display()));
        ui.labelled("Sources: ", hit.sources.join(", "));
        ui.labelled("Snippet: ", &hit.snippet);
        for related in &hit.related {
            let arrow = if related.outgoing { '→' } else { '←' };
            ui.line(format!("Related: {arrow} {} {}", related.relation, related.path.display()));
        }
        ui.line("");
    }
    ui.line("--- [teamai:recall:end] ---");
}

fn check(search: &Search, best: Option<&Hit>, context: &Context<'_>) -> Outcome {
    // As it is printed, so that the line never contradicts itself.
    let score = best.map_or(0.0, |hit| (f64::from(hit.score) * 10.0).round() / 10.0);
    let best = best.filter(|_| score >= f64::from(THRESHOLD));
    if context.ui.json {
        return context.finish(json!({
            "query": search.query,
            "relevant": best.is_some(),
            "score": score,
            "threshold": THRESHOLD,
            "title": best.map(|hit| &hit.title),
        }));
    }
    let verdict = if best.is_some() { "RELEVANT" } else { "NOT_RELEVANT" };
    let mut line = format!("{verdict} score={score:.1} threshold={THRESHOLD:.1}");
    if let Some(hit) = best {
        line += &format!(" title={}", json!(hit.title));
        let lists =
            [("matched", &hit.matched), ("missing", &hit.missing), ("sources", &hit.sources)];
        for (name, words) in lists.iter().filter(|(_, words)| !words.is_empty()) {
            line += &format!(" {name}={}", words.join(","));
        }
    }
    context.ui.line(line);
    Ok(Exit::Done)
}
