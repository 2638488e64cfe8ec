//! A pull-request plan as a comment.

use teamai_schemas::Problem;

use super::super::gfm::Rank::{First, Last, Second, Third};
use super::super::gfm::*;
use super::*;

/// Code of more lines than this is folded. A hook's or a server's command never is.
const OPEN_LINES: usize = 12;
/// The room for the scripts of skills that are listed together, in bytes.
const SCRIPTS: usize = 16_000;
/// Errors beyond these wait for room until the risks have theirs.
const FIRST_ERRORS: usize = 10;
/// Suspicious lines beyond these wait for room until the other risks have theirs.
const FIRST_LINES: usize = 60;

/// A pull-request plan as Markdown that fits in a forge's comment.
pub fn team_markdown(plan: &TeamPlan) -> String {
    let mut head = format!("### teamai plan: {}\n", totals(plan));
    let mut foot = format!("\n<sub>{}.</sub>\n", prose(&compared(plan)));
    let rows = rows(plan, true);
    match Answers::of(plan) {
        Some(answers) if let Some(line) = answers.quiet() => {
            head += &format!("{} {}", prose(&line), std::mem::take(&mut foot).trim_start());
        }
        answers => {
            let lines = answers.iter().flat_map(Answers::lines);
            head.extend(
                lines.map(|(question, answer)| format!("- **{question}:** {}\n", prose(answer))),
            );
        }
    }
    let sentence = |words: String| format!("- {}\n", prose(&words));
    let (errors, cautions): (Vec<_>, Vec<_>) = plan.problems.iter().partition(|it| it.is_error());
    let problem = |problem: &Problem| {
        let (message, help) = (problem.message.trim_end_matches('.'), &problem.help);
        format!(
            "- {}: {}\n",
            code(&problem.source.to_string()),
            prose(&format!("{message}. Fix: {help}"))
        )
    };
    let ranks = std::iter::repeat_n(First, FIRST_ERRORS).chain(std::iter::repeat(Third));
    let errors = ranks.zip(errors).map(|(rank, error)| rank.entry(problem(error)));
    // As a span and not a block, so that a long line wraps where it can be read.
    let quoted_line = |[place, reasons, line]: [String; 3]| {
        format!("- {} {}\n  > {}\n", code(&place), prose(&reasons), code(&line))
    };
    // The other risks keep some room, however many lines there are.
    let ranks = std::iter::repeat_n(First, FIRST_LINES).chain(std::iter::repeat(Third));
    let lines = ranks.zip(suspicious(plan)).map(|(rank, line)| rank.entry(quoted_line(line)));
    let mut parts = vec![
        Part::new("**🚨 Suspicious text**\n", "suspicious lines", lines),
        First.part("⛔ Denied", "gates", denials(plan).map(sentence)),
        Part::new("**❌ Errors**\n", "errors", errors).folded_after(FIRST_ERRORS),
    ];
    for (title, warnings) in warnings(plan, true) {
        let entries = warnings.iter().map(warning);
        parts.push(Part::new(&format!("**⚠️ {title}**\n"), "of these", entries).folded_after(12));
    }
    let lists = rows.iter().filter(|row| row.changes.len() > 1).map(|row| list(plan, row));
    // The room goes to the gravest first.
    let gravest = plan.risks.iter().rev().map(|risk| (&risk.resource, risk.kind));
    let gravest: BTreeMap<_, _> =
        gravest.filter_map(|(it, kind)| Some((it.as_ref()?, kind))).collect();
    let mut changed =
        Vec::from_iter(rows.iter().flat_map(|row| &row.changes).filter(|it| has_diff(it)));
    changed.sort_by_key(|it| {
        gravest.get(&it.resource).map_or((true, None), |kind| (false, Some(kind)))
    });
    let diffs: Vec<Entry> = changed.iter().map(|change| diff(plan, change)).collect();
    // Folds have no heading, until they are so many that they are folded themselves.
    let folds = |title: &str, noun, entries: Vec<Entry>, most: usize| match entries.len() > most {
        true => Part::new(title, noun, entries.into_iter()).folded_after(0),
        false => Part::new("", noun, entries.into_iter()),
    };
    // A few plain edits need no table, since their diffs say the same.
    let is_edit = |row: &Row<'_>| {
        let change = row.first();
        change.action == Action::Update
            && has_diff(change)
            && row.detail().is_empty()
            && row.changes.len() == 1
    };
    let tabled = if rows.len() <= 3 && rows.iter().all(is_edit) { &[][..] } else { &rows };
    let felt = tabled.iter().take_while(|row| !row.first().reach.is_vacant()).count();
    let (felt, vacant) = tabled.split_at(if felt == 0 { tabled.len() } else { felt });
    let lost = Third.part("Lost in some tools", "losses", losses(plan).map(sentence));
    let lost = match is_for_any_tool(plan) {
        true => lost.folded_after(0).ending(&prose(NAME_YOUR_TOOLS)),
        false => lost.folded_after(5),
    };
    parts.extend([
        Second.part("Members must", "steps", steps(plan).map(sentence)).folded_after(8),
        table(plan, felt).folded_after(25),
        table(plan, vacant).folded_as("For roles and projects that nobody has now"),
        Second.part("Reaches nobody", "resources", unreached(plan).map(sentence)).folded_after(8),
        Second.part("Always-on context", "audiences", context(plan).map(sentence)).folded_after(8),
        lost,
        Third.part("Warnings", "warnings", cautions.into_iter().map(problem)).folded_after(5),
        Second.part("Notes", "notes", remarks(plan).map(sentence)),
        folds("The names in each row", "lists of names", lists.collect(), 3),
        folds("Diffs", "diffs", diffs, 10),
    ]);
    fit(head, parts, &foot)
}

fn warning(warning: &Warning<'_>) -> Entry {
    let block = |risk: &Risk| {
        let language = if risk.code_is_diff { "diff" } else { "text" };
        risk.code.as_deref().map(|code| fenced(language, code)).unwrap_or_default()
    };
    let mut text = format!("- {}: {}\n", code(&warning.subject), prose(&warning.words));
    let more = match warning.risks[..] {
        [risk] => {
            let lines = risk.code.as_deref().unwrap_or_default().lines().count();
            let is_long = risk.kind == RiskKind::Script && lines > OPEN_LINES;
            if is_long { details(&counted(lines, "line"), &block(risk)) } else { block(risk) }
        }
        _ => {
            text +=
                &indented(&details("Which skills", &fenced("text", &warning.names().join("\n"))));
            let script = |risk: &&Risk| format!("{}\n\n{}\n", code(&risk.subject()), block(risk));
            let mut room = SCRIPTS;
            let fitting =
                |text: &String| room.checked_sub(text.len()).inspect(|left| room = *left).is_some();
            let shown: Vec<String> = warning.risks.iter().map(script).filter(fitting).collect();
            let title = match shown.len() {
                all if all == warning.risks.len() => "Their scripts".to_owned(),
                some => format!("The scripts of {some} of them"),
            };
            details(&title, &shown.concat())
        }
    };
    Entry { more: indented(&more), ..First.entry(text) }
}

/// Removals and settings get room first.
fn rank(row: &Row<'_>) -> Rank {
    if row.first().action == Action::Delete || row.first().resource.kind() == Kind::Setting {
        Second
    } else {
        Third
    }
}

fn table(plan: &TeamPlan, rows: &[Row<'_>]) -> Part {
    let with_tokens = rows.iter().any(|row| row.tokens(plan) != 0);
    let entry = |row: &Row<'_>| {
        let change = row.first();
        let link =
            around(": [the commits in between](", change.link.as_deref().unwrap_or_default(), ")");
        let mut cells = vec![
            code(&row.mark().to_string()),
            prose(&row.subject()) + &around("<br><sub>", &(prose(row.detail()) + &link), "</sub>"),
            prose(&who(plan, &change.reach)),
            if change.tools.is_empty() { "–".to_owned() } else { tools(plan, &change.tools) },
        ];
        cells.extend(with_tokens.then(|| row.cost(plan)));
        rank(row).entry(format!("| {} |\n", join(cells.iter().map(|text| cell(text)), " | ")))
    };
    let heading = match with_tokens {
        true => "| | Resource | Who | Tools | Always-on context |\n|---|---|---|---|--:|\n",
        false => "| | Resource | Who | Tools |\n|---|---|---|---|\n",
    };
    Part::new(heading, "rows", rows.iter().map(entry))
}

/// Backticks as HTML, for the summary of a fold. All else in `words` is ours.
fn summary(words: &str) -> String {
    let piece = |(index, piece): (usize, &str)| {
        let plain =
            index % 2 == 0 && piece.chars().all(|c| c.is_alphanumeric() || " ,;()".contains(c));
        if plain { piece.to_owned() } else { html_code(piece) }
    };
    words.split('`').enumerate().map(piece).collect()
}

/// The names behind a row that counts them.
fn list(plan: &TeamPlan, row: &Row<'_>) -> Entry {
    let (_, _, verb) = section(row.first());
    let title = format!("{} {verb} for {}", row.subject(), who(plan, &row.first().reach));
    rank(row).entry(details(&summary(&title), &fenced("text", &row.names().join("\n"))))
}

fn diff(plan: &TeamPlan, change: &TeamChange) -> Entry {
    let lines = || change.diffs.iter().flat_map(|file| file.diff.lines());
    let [added, removed] = ['+', '-'].map(|sign| lines().filter(|l| l.starts_with(sign)).count());
    // A skill can have a hundred files, and the rest of the plan needs room too.
    let shown = change.diffs.len().min(6);
    let blocks = change.diffs[..shown].iter().map(|file| {
        format!("{}{}\n", around("", &code(&file.name), "\n\n"), fenced("diff", &file.diff))
    });
    let others: Vec<&String> = change.diffs[shown..].iter().map(|file| &file.name).collect();
    let others = others.first().map(|_| prose(&format!("Also: {}", quoted(&others))));
    let name = html_code(&change.resource.to_string());
    let title = format!("{name} +{added} −{removed}, {}", summary(&who(plan, &change.reach)));
    Last.entry(details(&title, &(join(blocks, "") + &others.unwrap_or_default())))
}
