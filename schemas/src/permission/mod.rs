//! Permission rules, in Claude Code's grammar, and the highest mode that a team lets members use.

mod judge;
mod limit;
mod path;
mod programs;
mod shell;
mod sweep;

use std::fmt;

pub use self::judge::ToolCall;
pub use self::limit::{Limit, ToolFilter};
pub use self::path::{Anchor, PathPattern};
pub use self::shell::simple_commands;
pub use self::sweep::Sweep;
use crate::wildcard::{head, matches};
use crate::{Address, Kind};

/// The list that a rule is in. Where two rules meet, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RuleEffect {
    Allow,
    Ask,
    Deny,
}

impl RuleEffect {
    pub const ALL: [RuleEffect; 3] = [RuleEffect::Allow, RuleEffect::Ask, RuleEffect::Deny];

    pub fn key(self) -> &'static str {
        match self {
            RuleEffect::Allow => "allow",
            RuleEffect::Ask => "ask",
            RuleEffect::Deny => "deny",
        }
    }
}

/// How much an agent may do without asking, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Plan,
    Default,
    AcceptEdits,
    Auto,
    BypassPermissions,
}

impl Mode {
    /// Claude Code's names, in order.
    pub(crate) const NAMES: [&str; 5] =
        ["plan", "default", "acceptEdits", "auto", "bypassPermissions"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Plan, Self::Default, Self::AcceptEdits, Self::Auto, Self::BypassPermissions]
            .into_iter()
            .find(|mode| mode.name() == name)
    }
}

/// One rule that allows, asks about or denies some tool calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    pub effect: RuleEffect,
    pub subject: Subject,
    text: String,
}

/// The calls that a rule is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Every call of the tool with this name in Claude Code.
    Tool(String),
    /// Shell commands. `*` stands for any text, and a final ` *` for nothing too.
    Command(String),
    Read(PathPattern),
    /// Any change to a file.
    Edit(PathPattern),
    /// Fetches from a host, in lower case. It may hold `*`.
    Domain(String),
    /// `tool` is `*` for all of a server's. Both may hold `*`.
    Mcp {
        server: String,
        tool: String,
    },
    /// A subagent or a skill, by name.
    Named {
        tool: String,
        name: String,
    },
}

/// What is wrong with a rule, and the fix.
type InvalidRule = (&'static str, &'static str);

const FORM: &str = "write `Tool` or `Tool(pattern)`, as in `Bash(git push *)`";
const LONGEST: usize = 1000;

impl Permission {
    /// Fails, with the reason and the fix, on what a tool would reject or would never match.
    pub fn parse(effect: RuleEffect, text: &str) -> Result<Self, InvalidRule> {
        let text = text.trim();
        if text.len() > LONGEST {
            return Err(("it is longer than 1000 bytes", "shorten it with `*`"));
        }
        if text.contains(char::is_control) {
            return Err(("it holds a line break or a control character", "write it on one line"));
        }
        let (tool, pattern) = match text.split_once('(') {
            None => (text, None),
            Some((tool, rest)) => match rest.strip_suffix(')') {
                Some(pattern) => (tool, Some(pattern.trim())),
                None => return Err(("it does not end with `)`", FORM)),
            },
        };
        let subject = match (tool.strip_prefix("mcp__"), pattern) {
            (Some(name), None) => mcp(effect, name)?,
            (Some(_), Some(_)) => {
                return Err(("an MCP rule takes no pattern", "remove the parentheses"));
            }
            (None, _) => built_in(effect, tool, pattern)?,
        };
        let text = match (&subject, pattern) {
            // Claude Code looks for paths under these two names only.
            (Subject::Read(_), Some(pattern)) => format!("Read({pattern})"),
            (Subject::Edit(_), Some(pattern)) => format!("Edit({pattern})"),
            (Subject::Tool(_), _) | (_, None) => tool.to_owned(),
            (_, Some(pattern)) => format!("{tool}({pattern})"),
        };
        Ok(Self { effect, subject, text })
    }

    /// The rule that an address names.
    pub fn at(address: &Address) -> Option<Self> {
        let (key, text) =
            address.name().split_once('.').filter(|_| address.kind() == Kind::Permission)?;
        Self::parse(RuleEffect::ALL.into_iter().find(|effect| effect.key() == key)?, text).ok()
    }

    /// A deny or an ask as the dispatcher's one list holds it: an ask has `ask.` in front.
    pub fn listed(&self) -> String {
        if self.effect == RuleEffect::Deny { self.text.clone() } else { self.name() }
    }

    /// The reverse of [`Self::listed`].
    pub fn from_listed(text: &str) -> Option<Self> {
        let ask = text.strip_prefix("ask.").map(|text| (RuleEffect::Ask, text));
        let (effect, text) = ask.unwrap_or((RuleEffect::Deny, text));
        Self::parse(effect, text).ok()
    }

    /// The name in its address, such as `deny.Bash(git push *)`.
    pub(crate) fn name(&self) -> String {
        format!("{}.{}", self.effect.key(), self.text)
    }

    /// Claude Code's name for the tool. `Edit` stands for all that change files.
    pub fn tool(&self) -> &str {
        match &self.subject {
            Subject::Tool(tool) | Subject::Named { tool, .. } => tool,
            Subject::Command(_) => "Bash",
            Subject::Read(_) => "Read",
            Subject::Edit(_) => "Edit",
            Subject::Domain(_) => "WebFetch",
            Subject::Mcp { .. } => "mcp",
        }
    }

    /// Whether some call may fall under both rules. In doubt, it does.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &str, b: &str| match (a.contains('*'), b.contains('*')) {
            (true, true) => head(a).starts_with(head(b)) || head(b).starts_with(head(a)),
            (true, false) => matches(a, b),
            (false, _) => matches(b, a),
        };
        match (&self.subject, &other.subject) {
            (Subject::Command(a), Subject::Command(b))
            | (Subject::Domain(a), Subject::Domain(b)) => meet(a, b),
            (Subject::Read(a), Subject::Read(b)) | (Subject::Edit(a), Subject::Edit(b)) => {
                a.overlaps(b)
            }
            (Subject::Mcp { server: a, tool: x }, Subject::Mcp { server: b, tool: y }) => {
                meet(a, b) && meet(x, y)
            }
            (Subject::Named { tool: a, name: x }, Subject::Named { tool: b, name: y }) => {
                a == b && meet(x, y)
            }
            _ => family(self.tool()) == family(other.tool()),
        }
    }

    /// Whether it is about every tool of this MCP server.
    pub fn covers_server(&self, name: &str) -> bool {
        matches!(&self.subject, Subject::Mcp { server, tool } if tool == "*" && matches(server, name))
    }
}

/// The rule as Claude Code takes it.
impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The name under which a rule covers this tool too.
fn family(tool: &str) -> &str {
    match tool {
        "Write" | "MultiEdit" | "NotebookEdit" => "Edit",
        "Grep" | "Glob" => "Read",
        "Task" => "Agent",
        other => other,
    }
}

/// Whether it can name a server, one of its tools or a host. It may hold `*`.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.*".contains(c))
}

fn mcp(effect: RuleEffect, name: &str) -> Result<Subject, InvalidRule> {
    let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
    if !is_name(server) || !is_name(tool) {
        let help = "write `mcp__server` or `mcp__server__tool`";
        return Err(("it names no server or no tool", help));
    }
    if effect == RuleEffect::Allow && server.contains('*') {
        return Err(("an allow must name its server", "write `mcp__server` for each"));
    }
    Ok(Subject::Mcp { server: server.to_owned(), tool: tool.to_owned() })
}

fn built_in(effect: RuleEffect, tool: &str, pattern: Option<&str>) -> Result<Subject, InvalidRule> {
    if !tool.starts_with(|c: char| c.is_ascii_uppercase())
        || !tool.chars().all(|c| c.is_ascii_alphanumeric())
    {
        return Err(("it does not start with one of Claude Code's tool names", FORM));
    }
    let kin = family(tool);
    let tool = if tool == "Task" { kin } else { tool };
    Ok(match (kin, pattern) {
        (_, Some("")) => {
            return Err(("its parentheses are empty", "remove them to match every call"));
        }
        (_, None | Some("*")) => Subject::Tool(tool.to_owned()),
        ("Bash", Some(pattern)) => Subject::Command(command(pattern)?),
        ("Read" | "Edit", Some(_)) if tool != kin && effect == RuleEffect::Allow => {
            let help = "write `Edit(path)` to allow changes, or `Read(path)` to allow reading";
            return Err(("paths are allowed only under `Read` and `Edit`", help));
        }
        ("Read", Some(pattern)) => Subject::Read(PathPattern::parse(pattern)?),
        ("Edit", Some(pattern)) => Subject::Edit(PathPattern::parse(pattern)?),
        ("WebFetch", Some(pattern)) => {
            let help = "write `WebFetch(domain:example.com)`, with no scheme, port or path";
            let host = pattern.strip_prefix("domain:").filter(|host| is_name(host));
            Subject::Domain(host.ok_or(("it names no domain", help))?.to_ascii_lowercase())
        }
        ("Agent" | "Skill", Some(name)) => {
            let name = name.strip_suffix(":*").or(name.strip_suffix(" *")).unwrap_or(name);
            Subject::Named { tool: tool.to_owned(), name: name.to_owned() }
        }
        (_, Some(_)) => return Err(("this tool takes no pattern", "remove the parentheses")),
    })
}

/// Spells the older `prefix:*` as `prefix *`.
fn command(pattern: &str) -> Result<String, InvalidRule> {
    match pattern.strip_suffix(":*").map(str::trim_end) {
        None => Ok(pattern.to_owned()),
        Some("") => Err(("no command comes before `:*`", "write `Bash` to match every command")),
        Some(prefix) if prefix.contains('*') => {
            Err(("before a final `:*`, a `*` is no wildcard", "end it with a space and `*`"))
        }
        Some(prefix) => Ok(format!("{prefix} *")),
    }
}

#[cfg(test)]
mod tests;
