//! Slash commands. A team writes Claude Code's form, and every other tool gets a translation.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use teamai_plans::Content;
use teamai_schemas::{Address, CODEX_POLICY, Command, CommandPiece, Kind};

use super::agent::is_slug;
use super::frontmatter::{ending_in_newline, one_line, with_fields};
use crate::{Delivery, Output, Slot};

/// How a prompt starts in a tool that does not fill in its arguments.
pub(crate) const UNFILLED_LEAD: &str = "In what follows, `$ARGUMENTS` is all the arguments";

const UNFILLED: &str = "does not fill in every argument, so the prompt tells the agent how to";
const READS_DOLLAR: &str = "may read a `$` before a digit or `@` in its text as an argument";

/// Where a tool reads commands, and in which form.
pub(crate) struct Commands {
    pub(crate) folder: Arc<Path>,
    pub(crate) form: CommandFile,
}

/// The form of a command's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CommandFile {
    Claude,
    /// Markdown with `$ARGUMENTS`, `$1` for the first of them, and !`shell`.
    OpenCode,
    /// The same, without shell.
    Template,
    /// TOML with `{{args}}` and `!{shell}`.
    Gemini,
    /// The same in Markdown.
    Qwen,
    /// Markdown with a description, in which nothing is known to be filled in.
    Described,
    /// The same, without frontmatter.
    Bare,
    /// A skill, which its frontmatter keeps from the model.
    Skill,
    /// A skill, which a file beside it keeps from the model.
    CodexSkill,
    /// A skill whose only trigger is the member.
    DevinSkill,
    /// A skill that the model can start too.
    OpenSkill,
}

use CommandFile::*;

impl Commands {
    pub(crate) fn at(folder: PathBuf, form: CommandFile) -> Slot<Self> {
        Ok(Self { folder: folder.into(), form })
    }

    /// Claims the tool's copy of a command.
    pub(crate) fn claim(
        &self,
        of: &Address,
        command: &Command,
        all: &Delivery<'_>,
        out: &mut Output,
    ) {
        let &Self { ref folder, form } = self;
        let (name, skill) = (of.name(), Address::new(Kind::Skill, of.name()));
        if form.yields_to_skills() && all.bodies().any(|(other, _)| *other == skill) {
            return out.skip(of, format!("{skill} has the same name, and is used in its place"));
        }
        if form.is_skill() && (name.len() > 64 || !name.chars().all(is_slug)) {
            let why = "takes commands as skills, whose names have only a-z, digits and `-`";
            return out.skip(of, why);
        }
        let mut copy = command.clone();
        let model = copy.fields.get("model").and_then(Value::as_str);
        if model.is_some_and(|name| all.models.is_alias(name)) {
            out.note(of, "a command's `model` cannot be an alias, so it is dropped");
            copy.fields.shift_remove("model");
        }
        let (file, text) = match form {
            Claude if copy == *command => (format!("{name}.md"), command.text.to_string()),
            Claude => (format!("{name}.md"), with_fields(&copy.fields, &copy.body)),
            _ => translate(of, &copy, form, out),
        };
        out.file(of, folder, &file, Content::text(&text));
        if form == CodexSkill {
            let policy = Content::text("policy:\n  allow_implicit_invocation: false\n");
            out.file(of, folder, &format!("{name}/{CODEX_POLICY}"), policy);
        }
    }
}

impl CommandFile {
    pub(crate) fn is_skill(self) -> bool {
        matches!(self, Skill | CodexSkill | DevinSkill | OpenSkill)
    }

    pub(crate) fn yields_to_skills(self) -> bool {
        self == Claude || self.is_skill()
    }

    fn takes(self, key: &str, value: &Value) -> bool {
        match key {
            "argument-hint" => matches!(self, Template | Qwen | Skill | DevinSkill),
            "model" => self == OpenCode && value.as_str().is_some_and(|id| id.contains('/')),
            "disable-model-invocation" => self == Qwen && value.is_boolean(),
            _ => false,
        }
    }
}

/// A file's name and text.
type File = (String, String);

fn translate(address: &Address, command: &Command, form: CommandFile, out: &mut Output) -> File {
    let name = address.name();
    // A skill needs a description, and some tools refuse a longer one.
    let description: String = match one_line(&command.description) {
        text if text.is_empty() => name.to_owned(),
        text => text.chars().take(1024).collect(),
    };
    let mut fields = Map::from_iter(form.is_skill().then(|| ("name".to_owned(), name.into())));
    fields.insert("description".to_owned(), description.as_str().into());
    let mut lost = Vec::new();
    for (key, value) in command.fields.clone() {
        match key.as_str() {
            _ if form.takes(&key, &value) => _ = fields.insert(key, value),
            "description" | "name" => {}
            "disable-model-invocation" if form != OpenSkill => {}
            _ => lost.push(format!("`{key}`")),
        }
    }
    if !lost.is_empty() {
        out.note(address, format!("has no place for {}", lost.join(", ")));
    }
    match form {
        // Other tools load Codex's skills too.
        Skill | CodexSkill => _ = fields.insert("disable-model-invocation".to_owned(), true.into()),
        DevinSkill => _ = fields.insert("triggers".to_owned(), vec!["user"].into()),
        _ => {}
    }
    match form {
        CodexSkill => out.remark(address, format!("arrives as a skill: type `${name}`")),
        OpenSkill => out.note(address, "arrives as a skill, which the agent can start too"),
        _ => {}
    }
    let (body, notes) = prompt(command, form);
    for note in notes {
        if note == UNFILLED { out.remark(address, note) } else { out.note(address, note) }
    }
    match form {
        Gemini => {
            let mut document = toml_edit::DocumentMut::new();
            document["description"] = toml_edit::value(description);
            document["prompt"] = toml_edit::value(ending_in_newline(&body));
            (format!("{name}.toml"), document.to_string())
        }
        Bare => (format!("{name}.md"), ending_in_newline(&body)),
        _ if form.is_skill() => (format!("{name}/SKILL.md"), with_fields(&fields, &body)),
        _ => (format!("{name}.md"), with_fields(&fields, &body)),
    }
}

/// The prompt in the tool's syntax, and what to say of it. Only what is shell in the source is
/// shell here.
pub(crate) fn prompt(command: &Command, form: CommandFile) -> (String, BTreeSet<&'static str>) {
    let (braces, dollars) = (matches!(form, Gemini | Qwen), matches!(form, OpenCode | Template));
    let mut text = Prompt { text: String::new(), braces, notes: BTreeSet::new() };
    let mut parts = command.parts();
    parts.reverse();
    while let Some(part) = parts.pop() {
        match part {
            CommandPiece::Text(words) => {
                let is_read = |(at, _)| words[at..].starts_with("$@") || is_numbered(&words[at..]);
                if dollars && words.match_indices('$').any(is_read) {
                    text.notes.insert(READS_DOLLAR);
                }
                text.words(words);
            }
            CommandPiece::Arguments if braces => text.placeholder("{{args}}"),
            CommandPiece::Arguments if dollars => text.placeholder("$ARGUMENTS"),
            CommandPiece::Argument { index, .. } if dollars => {
                text.placeholder(&format!("${}", index + 1))
            }
            CommandPiece::Arguments => text.unfilled("$ARGUMENTS"),
            CommandPiece::Argument { written, .. } => text.unfilled(written),
            CommandPiece::Shell(shell) => match inline(shell, form) {
                Some(inline) => text.text += &inline,
                None => {
                    text.notes.insert("does not run its inline shell, so the agent is asked to");
                    let (open, close) = match shell.contains(['\n', '`']) {
                        true => ("(run this, and use its output here)\n```sh\n", "\n```"),
                        false => ("(run `", "`, and use its output here)"),
                    };
                    parts.push(CommandPiece::Text(close));
                    parts.extend(CommandPiece::of_text(shell).into_iter().rev());
                    parts.push(CommandPiece::Text(open));
                }
            },
        }
    }
    if text.notes.contains(UNFILLED) {
        let typed =
            if braces { "this text: {{args}}" } else { "what the user typed after the command." };
        let lead = format!("{UNFILLED_LEAD}, `$0` the first, `$1` the second, and so on");
        text.text = format!("{lead}. The arguments are {typed}\n\n{}", text.text);
    }
    (text.text, text.notes)
}

fn is_numbered(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The shell text as the tool runs it, if it can. Arguments never go into it: OpenCode would paste
/// them in unquoted and unasked, and Gemini's quoting breaks inside the author's.
fn inline(shell: &str, form: CommandFile) -> Option<String> {
    if CommandPiece::of_text(shell) != [CommandPiece::Text(shell)] {
        return None;
    }
    match form {
        OpenCode => {
            let is_changed = shell.match_indices('$').any(|(at, _)| is_numbered(&shell[at..]));
            (!shell.contains('`') && !is_changed).then(|| format!("!`{shell}`"))
        }
        Gemini | Qwen => {
            // The text ends at the brace that closes the first, whatever is quoted.
            let depth = shell.chars().try_fold(0_usize, |depth, c| match c {
                '{' => Some(depth + 1),
                '}' => depth.checked_sub(1),
                _ => Some(depth),
            });
            let is_plain = !shell.contains("@{") && !shell.contains("{{args}}");
            (depth == Some(0) && is_plain).then(|| format!("!{{{shell}}}"))
        }
        _ => None,
    }
}

/// Text in which no tool finds syntax that was not put there on purpose.
struct Prompt {
    text: String,
    /// Whether the tool has `{{args}}` and `!{shell}`.
    braces: bool,
    notes: BTreeSet<&'static str>,
}

impl Prompt {
    fn words(&mut self, words: &str) {
        for c in words.chars() {
            let ends = |start: &str| self.text.ends_with(start);
            let opens = match c {
                // Many tools copy Claude Code's syntax, and some without its word boundary.
                '`' | '$' => !self.braces && ends("!"),
                '!' => !self.braces && ends("```"),
                '{' => self.braces && (ends("!") || ends("@")),
                '}' => self.braces && ends("{{args}"),
                _ => false,
            };
            if opens {
                self.space();
            }
            self.text.push(c);
        }
    }

    /// An argument may be empty, and what is around it must not join up then.
    fn placeholder(&mut self, placeholder: &str) {
        if self.text.ends_with('!') || (self.text.ends_with('@') && placeholder.starts_with('{')) {
            self.space();
        }
        self.text += placeholder;
    }

    /// A placeholder that the tool leaves to the agent.
    fn unfilled(&mut self, placeholder: &str) {
        self.notes.insert(UNFILLED);
        self.placeholder(placeholder);
    }

    fn space(&mut self) {
        self.notes.insert("a space is put into text that it could take for shell or a placeholder");
        self.text.push(' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(body: &str, form: CommandFile) -> String {
        let (text, description) = (body.into(), String::new());
        let command = Command { text, body: body.to_owned(), description, fields: Map::new() };
        prompt(&command, form).0
    }

    #[test]
    fn arguments_and_shell_take_each_tools_syntax() {
        let body = "Fix $ARGUMENTS: !`git diff`";
        assert_eq!(of(body, Gemini), "Fix {{args}}: !{git diff}");
        assert_eq!(of(body, OpenCode), body);
        assert_eq!(of(body, Template), "Fix $ARGUMENTS: (run `git diff`, and use its output here)");
        assert_eq!(of("$0 $ARGUMENTS[1] $1.50", OpenCode), "$1 $2 $1.50");
        assert_eq!(of("```!\na\nb\n```", Qwen), "!{a\nb}");
        assert!(of("Use $0", Gemini).ends_with("this text: {{args}}\n\nUse $0"));
    }

    #[test]
    fn no_text_becomes_shell() {
        let pieces = ["!", "`", "{", "}", "@", "$0", "$ARGUMENTS", "$1x", "{{args}}", "a"];
        for number in 0..10_000 {
            let body: String = [1, 10, 100, 1000].map(|unit| pieces[number / unit % 10]).concat();
            let body = format!("a{body}");
            if body.contains("```!") {
                continue;
            }
            let gemini = of(&body, Gemini);
            for text in [gemini.replace("{{args}}", ""), gemini] {
                assert!(!text.contains("!{") && !text.contains("@{"), "{body}");
            }
            let opencode = of(&body, OpenCode).replace("$ARGUMENTS", "").replace("$1", "");
            assert!(!opencode.contains("!`"), "{body}");
        }
    }

    #[test]
    fn shell_that_would_end_early_or_take_arguments_is_not_run() {
        for body in ["!`echo '}' !{id`", "!`echo \"$ARGUMENTS\"`", "!`echo {{args}}`"] {
            assert!(!of(body, Gemini).contains("!{"), "{body}");
        }
        for body in ["!`git show $0`", "```!\necho `id`!`id`\n```"] {
            assert!(!of(body, OpenCode).contains("!`"), "{body}");
        }
    }
}
