//! MCP servers, and the `${VAR}` references in their text.

use std::collections::BTreeSet;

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

    /// The variables that it refers to, sorted.
    pub fn variables(&self) -> Vec<String> {
        let mut names = BTreeSet::new();
        self.map_text(|text| {
            names.extend(segments(text).into_iter().filter_map(|segment| match segment {
                Segment::Variable(name) => Some(name.to_owned()),
                Segment::Text(_) => None,
            }));
            String::new()
        });
        names.into_iter().collect()
    }
}

/// A piece of a text that may hold `${VAR}` references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Text(&'a str),
    /// The `VAR` of `${VAR}`.
    Variable(&'a str),
}

/// Splits text at its `${VAR}` references. Anything else in braces is text.
pub fn segments(text: &str) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &rest[..rest.len() - after.len()];
        if is_variable_name(name) && after.starts_with('}') {
            found.extend([Segment::Text(&text[done..start]), Segment::Variable(name)]);
            done = start + name.len() + 3;
        }
    }
    found.push(Segment::Text(&text[done..]));
    found.retain(|segment| *segment != Segment::Text(""));
    found
}
