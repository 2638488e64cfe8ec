//! MCP servers, and the `${VAR}` references in their text.

use std::collections::BTreeSet;
use std::path::Path;

use crate::variable::is_variable_name;

/// An entry of `mcp.yaml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub description: Option<String>,
    pub transport: Transport,
    /// In milliseconds.
    pub timeout: Option<u64>,
    /// Programs that must be on the member's `PATH`.
    pub requires: Vec<String>,
    /// Tool ids. `None` means every tool.
    pub tools: Option<Vec<String>>,
    /// Role ids. `None` means every member.
    pub roles: Option<Vec<String>>,
}

/// How a tool reaches an MCP server.
/// Maps keep the order in which the team wrote them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Remote { sse: bool, url: String, headers: Vec<(String, String)> },
}

impl Transport {
    /// The same transport, with `change` applied to each text that may hold a reference.
    pub fn map_text(&self, mut change: impl FnMut(&str) -> String) -> Transport {
        let mut values = |pairs: &[(String, String)]| -> Vec<(String, String)> {
            pairs.iter().map(|(key, value)| (key.clone(), change(value))).collect()
        };
        match self {
            Transport::Stdio { command, args, env } => Transport::Stdio {
                env: values(env),
                command: change(command),
                args: args.iter().map(|arg| change(arg)).collect(),
            },
            Transport::Remote { sse, url, headers } => {
                Transport::Remote { headers: values(headers), sse: *sse, url: change(url) }
            }
        }
    }

    /// Each text that may hold a reference.
    pub fn texts(&self) -> Vec<&str> {
        let (first, more, pairs) = match self {
            Transport::Stdio { command, args, env } => (command, &args[..], env),
            Transport::Remote { url, headers, .. } => (url, &[][..], headers),
        };
        let values = pairs.iter().map(|(_, value)| value);
        [first].into_iter().chain(more).chain(values).map(String::as_str).collect()
    }

    /// The same transport, with each reference as `value` writes it. That is given the variable's
    /// name, and its default if it has one.
    pub fn fill(&self, value: impl Fn(&str, Option<&str>) -> String) -> Transport {
        self.map_text(|text| fill(text, &value))
    }

    /// The variables that it refers to, sorted.
    pub fn variables(&self) -> Vec<String> {
        self.names(|_| true)
    }

    /// Those of them that have no default.
    pub fn required_variables(&self) -> Vec<String> {
        self.names(|default| default.is_none())
    }

    fn names(&self, counts: fn(Option<&str>) -> bool) -> Vec<String> {
        let names = self.texts().into_iter().flat_map(segments).filter_map(|it| match it {
            Segment::Variable(name, default) if counts(default) => Some(name),
            _ => None,
        });
        BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
    }

    /// With `~/` spelled out, as a shell would. Tools start a server without one.
    pub fn in_home(&self, home: &Path) -> Transport {
        match self {
            Transport::Stdio { .. } => self.map_text(|text| in_home(text, home)),
            Transport::Remote { .. } => self.clone(),
        }
    }
}

/// A word with the home in place of a `~/` that starts it, or starts the value of a `--flag=`.
pub fn in_home(word: &str, home: &Path) -> String {
    match word.split_once("~/") {
        Some((lead, rest)) if lead.is_empty() || lead.starts_with('-') && lead.ends_with('=') => {
            format!("{lead}{}/{rest}", home.display())
        }
        _ => word.to_owned(),
    }
}

/// [`Transport::fill`] for one text.
pub fn fill(text: &str, value: impl Fn(&str, Option<&str>) -> String) -> String {
    let write = |segment| match segment {
        Segment::Text(text) => text.to_owned(),
        Segment::Variable(name, default) => value(name, default),
    };
    segments(text).into_iter().map(write).collect()
}

/// A piece of a text that may hold `${VAR}` references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Text(&'a str),
    /// The `VAR` of `${VAR}`, and the `x` of `${VAR:-x}`.
    Variable(&'a str, Option<&'a str>),
}

/// Splits text at its references: `${VAR}` and `${VAR:-default}`, and the `${env:VAR}` and
/// `{env:VAR}` that some tools have. Anything else in braces is text.
pub fn segments(text: &str) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (start, _) in text.match_indices(['$', '{']) {
        if let Some((reference, length)) = reference(&text[start..]).filter(|_| start >= done) {
            found.extend([Segment::Text(&text[done..start]), reference]);
            done = start + length;
        }
    }
    found.push(Segment::Text(&text[done..]));
    found.retain(|segment| *segment != Segment::Text(""));
    found
}

/// The reference that `text` starts with, and its length.
fn reference(text: &str) -> Option<(Segment<'_>, usize)> {
    let rest = ["${env:", "{env:", "${"].iter().find_map(|open| text.strip_prefix(open))?;
    let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let name = Some(&rest[..rest.len() - after.len()]).filter(|name| is_variable_name(name))?;
    let (default, after) = match after.strip_prefix(":-") {
        Some(rest) => {
            let (default, after) = rest.split_at(rest.find(['{', '}'])?);
            (Some(default), after)
        }
        None => (None, after),
    };
    Some((Segment::Variable(name, default), text.len() - after.strip_prefix('}')?.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_reference_is_one_and_nothing_else_is() {
        let show =
            |text| fill(text, |name, default| format!("<{name}|{}>", default.unwrap_or("!")));
        assert_eq!(show("${A}${B:-x y}é${env:C}{env:D}${E:-}"), "<A|!><B|x y>é<C|!><D|!><E|>");
        for text in ["$A {B} ${} ${1} ${input:a} {file:a} ${A:-x", "${A", "{env:}"] {
            assert_eq!(show(text), text);
        }
    }

    #[test]
    fn the_home_is_spelled_out_where_a_path_starts() {
        let words = ["~/a", "--db=~/a", "host:~/a", "a~/b", "~"];
        let spelled = words.map(|word| in_home(word, Path::new("/h")));
        assert_eq!(spelled, ["/h/a", "--db=/h/a", "host:~/a", "a~/b", "~"]);
    }
}
