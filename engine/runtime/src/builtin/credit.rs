//! Notices which recalled documents a session opens or cites, and which resources it uses.

use std::io;
use std::path::Path;

use serde_json::Value;
use teamai_knowledge::{Mention, Tracker};
use teamai_schemas::{Address, Event, Kind};

use super::Builtins;
use crate::bookmark::Bookmark;
use crate::payload::Call;

const COMMENTS: [(&str, Mention); 2] = [
    ("teamai:recalled-doc-ids:", Mention::Recalled),
    ("teamai:referenced-doc-ids:", Mention::Referenced),
];
/// Of the ids in one answer, the files of one call, or the skills in one prompt.
const MOST: usize = 64;
/// In bytes.
const LONGEST_NAME: usize = 200;

/// How an answer mentions a document, and its id.
type Comment = (Mention, String);

/// Something that was used, by each address that it may have.
struct Used {
    any_of: Vec<Address>,
    /// A file may be read in parts, or after its skill was started, and that is one use.
    once: bool,
}

impl Builtins<'_> {
    /// With no recall in the last day, and no resource in the call, this costs a `stat` a scope.
    pub(crate) fn credit(&self, event: Event, calls: &[Call<'_>]) -> io::Result<()> {
        for call in calls {
            let jobs = self.jobs(event, call);
            let skills = jobs.iter().any(|(builtin, _)| builtin.matcher == Some("Skill"));
            let session =
                call.text("session_id").filter(|id| (1..=LONGEST_NAME).contains(&id.len()));
            match event {
                _ if jobs.is_empty() => {}
                Event::PROMPT_SUBMIT => self.used(session, &self.invoked(call))?,
                Event::POST_TOOL_USE => self.after_tool(session, call, skills)?,
                Event::STOP => self.at_stop(session, call)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// The scopes with a recent recall, the nearest first.
    fn watching(&self) -> Vec<Tracker> {
        self.state.folders().map(Tracker::at).filter(Tracker::is_watching).collect()
    }

    fn after_tool(&self, session: Option<&str>, call: &Call<'_>, skills: bool) -> io::Result<()> {
        let tool = call.text("tool_name").unwrap_or_default();
        let input = call.input();
        let named = |key: &str| input[key].as_str().unwrap_or_default();
        let mut used = Vec::new();
        match tool {
            "Skill" if skills => used.push(started(named("skill"))),
            "Agent" | "Task" => {
                used.push(one_of(Kind::Agent, [named("subagent_type")]));
                let found = comments_in(call.fields.get("tool_response"));
                mentioned(&self.watching(), session, &found)?;
            }
            "Read" | "Bash" => {
                let trackers = self.watching();
                // Claude Code starts a skill with its tool, and reads the file only to work on it.
                let names_skill = |key| named(key).contains("SKILL.md");
                let skill =
                    !self.place.host.native && (names_skill("file_path") || names_skill("command"));
                if trackers.is_empty() && !skill {
                    return Ok(());
                }
                let directory = self.place.directory_of(tool, input);
                for path in self.place.call(tool, input, &directory).reads().iter().take(MOST) {
                    first_of(&trackers, |tracker| tracker.opened(session, path))?;
                    let name = delivered_skill(path).filter(|_| skill);
                    used.extend(name.map(|name| Used { once: true, ..started(name) }));
                }
            }
            _ => {
                let names = call.subjects.iter().filter_map(|name| name.strip_prefix("mcp__"));
                let servers = names.filter_map(|name| Some(name.split_once("__")?.0));
                used.push(one_of(Kind::Mcp, servers));
            }
        }
        self.used(session, &used)
    }

    /// What a prompt starts by name: `/name` at its start, or in Codex `$name` anywhere.
    fn invoked(&self, call: &Call<'_>) -> Vec<Used> {
        let prompt = call.text("prompt").unwrap_or_default();
        let slash = prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        let words = prompt.split_whitespace().filter(|_| self.place.host.id == "codex");
        let mentions = words.filter_map(|word| word.strip_prefix('$'));
        let mentions = mentions.map(|name| name.trim_end_matches(['.', ',', ':', ';', '!', '?']));
        slash.into_iter().chain(mentions).take(MOST).map(started).collect()
    }

    /// Which scope's resource it was is not known here, so each scope is told.
    fn used(&self, session: Option<&str>, used: &[Used]) -> io::Result<()> {
        for Used { any_of, once } in used.iter().filter(|used| !used.any_of.is_empty()) {
            let mut nearer = None;
            for data in self.state.applied_folders() {
                Tracker::at(data).used(session, any_of, *once, nearer.replace(data))?;
            }
        }
        Ok(())
    }

    fn at_stop(&self, session: Option<&str>, call: &Call<'_>) -> io::Result<()> {
        let trackers = self.watching();
        if trackers.is_empty() {
            return Ok(());
        }
        // The last answer may not be in the transcript yet.
        let mut found = comments_in(call.fields.get("last_assistant_message"));
        let mut bookmark = Bookmark::<()>::open(self.place.machine, call, "credit")?;
        if let Some(bookmark) = &mut bookmark {
            bookmark.read_new(call, |(), line| {
                if line.contains("-doc-ids:") {
                    let line = serde_json::from_str(line).unwrap_or(line.into());
                    found.extend(comments_in(Some(&line)));
                }
            })?;
        }
        mentioned(&trackers, session, &found)?;
        bookmark.map_or(Ok(()), Bookmark::save)
    }
}

/// Asks each scope until one knows the document.
fn first_of(trackers: &[Tracker], ask: impl Fn(&Tracker) -> io::Result<bool>) -> io::Result<()> {
    let mut answers = trackers.iter().map(ask);
    answers.find(|answer| !matches!(answer, Ok(false))).transpose().map(drop)
}

fn mentioned(trackers: &[Tracker], session: Option<&str>, found: &[Comment]) -> io::Result<()> {
    let mut latest = found.iter().rev().take(MOST);
    latest.try_for_each(|(how, id)| first_of(trackers, |scope| scope.mentioned(session, *how, id)))
}

/// Each host nests an answer in its own way, so every text in the value is searched.
fn comments_in(value: Option<&Value>) -> Vec<Comment> {
    let texts = value.into_iter().flat_map(teamai_base::json::strings);
    texts.flat_map(comments).map(|(how, id)| (how, id.to_owned())).collect()
}

fn comments(text: &str) -> impl Iterator<Item = (Mention, &str)> {
    // Models sometimes turn the two dashes into a long one.
    let bodies = text.split("<!").skip(1).filter_map(|rest| {
        let body = rest.strip_prefix("--").or_else(|| rest.strip_prefix('—'))?.trim_start();
        let list = |(word, how): &(&str, Mention)| {
            let (ids, _) =
                body.strip_prefix(word)?.trim_start().strip_prefix('[')?.split_once(']')?;
            Some((*how, ids))
        };
        COMMENTS.iter().find_map(list)
    });
    let ids = bodies.flat_map(|(how, ids)| {
        ids.split([',', '，']).map(move |id| (how, id.trim().trim_matches(['"', '\'', '`'])))
    });
    // One in angle brackets is the example of an instruction.
    ids.filter(|(_, id)| !id.is_empty() && !id.starts_with('<'))
}

/// Only what looks like a name is stored: never a path, or other words of a prompt.
fn one_of<'a>(kind: Kind, names: impl IntoIterator<Item = &'a str>) -> Used {
    let is_name = |name: &&str| {
        (1..=LONGEST_NAME).contains(&name.len())
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    let any_of = names.into_iter().filter(is_name).map(|name| Address::new(kind, name));
    Used { any_of: any_of.collect(), once: false }
}

/// Tools start skills and commands alike, and some deliver a command as a skill.
fn started(name: &str) -> Used {
    let name = name.trim_start_matches('/');
    let name = ["skill:", "prompts:"].iter().find_map(|own| name.strip_prefix(own)).unwrap_or(name);
    let mut used = one_of(Kind::Skill, [name]);
    used.any_of.extend(one_of(Kind::Command, [name]).any_of);
    used
}

/// The skill that this is the `SKILL.md` of, in a tool's folder. A team's checkout is not one.
fn delivered_skill(path: &Path) -> Option<&str> {
    let mut names = path.iter().rev().filter_map(|name| name.to_str());
    let (file, skill, folder) = (names.next()?, names.next()?, names.next()?);
    let in_tool = names.take(2).any(|name| name.starts_with('.') && name != ".teamai");
    (file == "SKILL.md" && folder == "skills" && in_tool).then_some(skill)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_are_read_as_models_write_them() {
        let text = "<!-- teamai:recalled-doc-ids: [<id1>, <id2>] --> teamai:recalled-doc-ids: [no]
            <!--teamai:recalled-doc-ids:[a, \"b c\",] --> <!— teamai:referenced-doc-ids: [`缓存`，d] —>
            <!-- teamai:referenced-doc-ids: [] --> <!-- teamai:referenced-doc-ids: [open";
        let (recalled, referenced) = (Mention::Recalled, Mention::Referenced);
        assert_eq!(
            comments(text).collect::<Vec<_>>(),
            [(recalled, "a"), (recalled, "b c"), (referenced, "缓存"), (referenced, "d")]
        );
    }

    #[test]
    fn only_a_tools_copy_of_a_skill_is_a_use() {
        let skill = |path| delivered_skill(Path::new(path));
        assert_eq!(skill("/h/.agents/skills/deploy/SKILL.md"), Some("deploy"));
        assert_eq!(skill("/h/.config/opencode/skills/deploy/SKILL.md"), Some("deploy"));
        assert_eq!(skill("/h/src/team/skills/deploy/SKILL.md"), None);
        assert_eq!(skill("/h/app/.teamai/skills/deploy/SKILL.md"), None);
        assert_eq!(skill("/h/.agents/skills/deploy/notes.md"), None);
    }
}
