//! The arguments of `hook-dispatch`. Tool configs hold them, so no spelling is ever retired.

use std::path::PathBuf;

use teamai_schemas::Event;

use crate::host::Host;

/// The parsed arguments of one `hook-dispatch`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Arguments {
    pub(crate) event: Event,
    pub(crate) tool: Host,
    /// The call comes from an entry for one tool name. The npm release installed those beside an
    /// entry for every name, which gets the same payload and does all the work.
    pub(crate) redundant: bool,
    pub(crate) stdin_file: Option<PathBuf>,
    /// Whether teamai was started from `~/.teamai/bin`, as its own entries start it.
    pub(crate) by_link: bool,
}

impl Arguments {
    pub(crate) fn parse(arguments: &[String]) -> Result<Self, String> {
        let (mut event, mut tool, mut matcher, mut stdin_file) = (None, None, None, None);
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            let slot = match name {
                "--stdin" | "--bg-only" => continue,
                "--tool" => &mut tool,
                "--matcher" => &mut matcher,
                "--stdin-file" => &mut stdin_file,
                _ if event.is_none() && !word.starts_with('-') => {
                    event = Some(word);
                    continue;
                }
                _ => return Err(format!("unexpected argument `{word}`")),
            };
            let value = attached.or_else(|| words.next());
            *slot = Some(value.ok_or_else(|| format!("{name} needs a value"))?);
        }
        let (Some(event), Some(tool)) = (event, tool) else {
            return Err("expected EVENT --tool TOOL".to_owned());
        };
        Ok(Self {
            event: Event::from_argument(event).ok_or_else(|| format!("unknown event `{event}`"))?,
            tool: Host::from_id(tool).ok_or_else(|| format!("unknown tool `{tool}`"))?,
            redundant: !matches!(matcher, None | Some("" | "*")),
            stdin_file: stdin_file.map(PathBuf::from),
            by_link: std::env::args_os().next().is_some_and(|program| {
                PathBuf::from(program).ancestors().any(|folder| folder.ends_with(".teamai/bin"))
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{host, words};

    #[test]
    fn takes_the_flags_of_the_npm_release() {
        let line = "post-tool-use --stdin --tool=codex --bg-only --matcher Skill --stdin-file p";
        let expected = Arguments {
            event: Event::POST_TOOL_USE,
            tool: host("codex"),
            redundant: true,
            stdin_file: Some("p".into()),
            by_link: false,
        };
        assert_eq!(Arguments::parse(&words(line)), Ok(expected));
        assert!(!Arguments::parse(&words("stop --tool claude --matcher *")).unwrap().redundant);
    }

    #[test]
    fn every_event_has_its_own_spelling() {
        for &event in Event::ALL {
            let line = format!("{} --tool claude", event.argument());
            assert_eq!(Arguments::parse(&words(&line)).unwrap().event, event);
        }
    }

    #[test]
    fn names_what_is_wrong() {
        let fault = |line| Arguments::parse(&words(line)).unwrap_err();
        assert_eq!(fault("stop"), "expected EVENT --tool TOOL");
        assert_eq!(fault("stop --tool"), "--tool needs a value");
        assert_eq!(fault("halt --tool claude"), "unknown event `halt`");
        assert_eq!(fault("stop --tool vim"), "unknown tool `vim`");
        assert_eq!(fault("stop now --tool claude"), "unexpected argument `now`");
    }
}
