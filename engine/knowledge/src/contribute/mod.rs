//! Learnings on their way to the team: checked, put in a queue, and only then sent.

mod fill;
mod queue;

use teamai_base::words::suggestion;
use teamai_base::{Error, Machine, Result};
use teamai_core::{Graph, Install};
use teamai_schemas::{About, Axis, Problem, Source, check_learning, redact};
use teamai_secrets::Gate;

pub use self::queue::{LearningQueue, SendOutcome};

const LONGEST_SLUG: usize = 50;

/// What a member says about a learning, beside its text.
#[derive(Clone, Debug, Default)]
pub struct Contribution {
    /// Where the text came from, for messages.
    pub origin: String,
    pub title: Option<String>,
    /// Empty for the root. `None` takes the member's only active one, or else the root.
    pub namespace: Option<String>,
    /// Relations and their targets.
    pub related: Vec<(String, String)>,
    pub session: Option<String>,
    /// As `YYYY-MM-DD`.
    pub date: String,
}

/// A learning as it would be published.
#[derive(Clone, Debug)]
pub struct Learning {
    /// `[<ns>/]<id>.md`.
    pub name: String,
    pub text: String,
    /// With an error among them, it must not leave the machine.
    pub problems: Vec<Problem>,
}

impl Contribution {
    /// Checks and names a learning, and fills in its frontmatter. Nothing is written.
    pub fn prepare(&self, machine: &Machine, install: &Install, bytes: &[u8]) -> Result<Learning> {
        let gate = teamai_core::sending_gate(machine, Some(install))?;
        let (written, mut problems) = check_learning(&self.origin, bytes, &gate)?;
        let heading = fill::heading(&written);
        if fill::says_nothing(&written) {
            let message = format!("{} is empty, so there is nothing to contribute", self.origin);
            return Err(Error::failed(
                message,
                "Write down what happened, why, and what fixed it.",
            ));
        }
        let title = self.title.as_deref().map(str::trim).filter(|title| !title.is_empty());
        let fields = [
            ("title", title.or(heading)),
            ("author", Some(install.username())),
            ("date", Some(&self.date)),
            ("session", self.session.as_deref()),
        ];
        let filled = fill::filled(&written, &fields, &self.related);
        let Some(text) = filled.or_else(|| self.related.is_empty().then(|| written.clone())) else {
            return Err(Error::failed(
                format!("cannot add `related` to the frontmatter of {}", self.origin),
                "Make it valid YAML, with a mapping under `related`, or leave out --related.",
            ));
        };
        problems.extend(self.problems_of_options(title, &gate)?);
        let folder = self.folder(machine, install)?;
        let name = format!("{folder}{}-{}-{}.md", slug(title), self.date, suffix(text.as_bytes()));
        Ok(Learning { name, text, problems })
    }

    /// Checked apart from the file, whose problems then have the lines that the member sees.
    fn problems_of_options(&self, title: Option<&str>, gate: &Gate) -> Result<Vec<Problem>> {
        let given = [("title", title), ("session", self.session.as_deref())];
        let text = fill::filled("", &given, &self.related).unwrap_or_default();
        let moved = |problem: Problem| {
            let new = if problem.is_error() { Problem::error } else { Problem::warning };
            new(Source::file("the command line"), problem.message, problem.help)
        };
        let (_, problems) = check_learning("the command line", text.as_bytes(), gate)?;
        Ok(problems.into_iter().map(moved).collect())
    }

    /// Empty, or a namespace and a `/`.
    fn folder(&self, machine: &Machine, install: &Install) -> Result<String> {
        let named = self.namespace.as_deref();
        if named == Some("") {
            return Ok(String::new());
        }
        // Only projects have such namespaces, and a wrong guess would tell the whole team.
        let scoped = named.is_some() || !install.config.projects.is_empty();
        let team = match install.team() {
            Err(_) if !scoped => return Ok(String::new()),
            revision => revision?.team,
        };
        let broken = |problem: &&Problem| problem.is_error() && problem.about == About::Team;
        if let Some(problem) = team.problems.iter().find(broken).filter(|_| scoped) {
            return Err(Error::failed(
                format!("cannot tell whom the learning is for: {problem}"),
                "Have that fixed and pull, or share it with everyone: --namespace \"\".",
            ));
        }
        let Some(named) = named else {
            let selection = install.select(machine, &Graph::new(&team), &team);
            let active = selection.namespaces.iter().filter(|(axis, _)| *axis == Axis::Learnings);
            let mut active: Vec<&str> = active.map(|(_, name)| *name).collect();
            active.dedup();
            return Ok(if let [only] = active[..] { format!("{only}/") } else { String::new() });
        };
        let declared = team.projects.iter().flat_map(|project| &project.namespaces);
        let declared = declared.filter(|(axis, _)| *axis == Axis::Learnings);
        let declared: Vec<&str> = declared.map(|(_, name)| name.as_str()).collect();
        if declared.contains(&named) {
            return Ok(format!("{named}/"));
        }
        let other = "See `teamai projects`, or share it with everyone: --namespace \"\".";
        let help = suggestion(named, declared).unwrap_or_else(|| other.into());
        let message = format!("no project has the learnings namespace `{}`", redact(named));
        Err(Error::failed(message, help))
    }
}

fn slug(title: Option<&str>) -> String {
    let kept = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '\u{4e00}'..='\u{9fff}');
    slug_of(title.unwrap_or_default(), kept, "session-notes")
}

/// A title for the name of a file: its words of `kept` characters, or else `fallback`.
pub fn slug_of(title: &str, kept: fn(char) -> bool, fallback: &str) -> String {
    let lower = title.to_lowercase();
    let words: Vec<&str> = lower.split(|c| !kept(c)).filter(|word| !word.is_empty()).collect();
    let cut: String = words.join("-").chars().take(LONGEST_SLUG).collect();
    if cut.is_empty() { fallback } else { cut.trim_end_matches('-') }.to_owned()
}

/// Six base-36 digits. They come from the content, so a command that is run again makes no copy.
fn suffix(bytes: &[u8]) -> String {
    let hash = blake3::hash(bytes);
    hash.as_bytes()[..6].iter().filter_map(|byte| char::from_digit(*byte as u32 % 36, 36)).collect()
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_slug_keeps_latin_letters_digits_and_chinese() {
        assert_eq!(slug(Some("../Redis 7: 缓存击穿!")), "redis-7-缓存击穿");
        assert_eq!(slug(Some("Кэш")), "session-notes");
        assert_eq!(slug(Some(&format!("{} b", "a".repeat(49)))), "a".repeat(49));
        assert_eq!(slug(Some(&"缓".repeat(60))), "缓".repeat(50));
    }
}
