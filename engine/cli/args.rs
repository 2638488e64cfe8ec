//! Arguments and input that several commands share.

use std::io::{IsTerminal, Read};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::prelude::*;

// A command that only has subcommands, and runs without one too. Its help is the doc comment of
// `C`, which one here would replace.
#[derive(clap::Args)]
pub(crate) struct Nested<C: clap::Subcommand> {
    #[command(subcommand)]
    pub(crate) command: Option<C>,
}

/// The flag of every command that asks.
#[derive(clap::Args)]
pub(crate) struct Yes {
    /// Do not ask
    #[arg(short, long)]
    pub(crate) yes: bool,
}

/// The value of `--scope`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Scope {
    User,
    #[value(alias = "project")]
    Workspace,
}

/// Parses one of these words into the value beside it.
pub(crate) fn one_of<T: Copy + Send + Sync>(
    words: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |word| words.iter().find(|it| it.0 == word).map(|it| it.1).ok_or("unknown");
    PossibleValuesParser::new(words.iter().map(|it| it.0)).try_map(move |word: String| value(word))
}

/// Whether a shell takes this as the name of a variable.
pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The text itself, or all of standard input for `-`.
pub(crate) fn text_or_stdin(text: &str) -> Result<String> {
    if text != "-" {
        return Ok(text.to_owned());
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(Error::io("read", "stdin".as_ref()))?;
    match teamai_secrets::decode(&bytes) {
        (text, false) => Ok(text.into_owned()),
        _ => Err(Error::failed("the input is not UTF-8 text", "Convert it to UTF-8.")),
    }
}

/// A key without the space around it. It must fit in an HTTP header.
pub(crate) fn api_key(text: &str) -> Result<String> {
    let key = text.trim();
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        let help = "Give the key alone: one word of ASCII letters, digits and signs.";
        return Err(Error::failed("that is not a key, so nothing was stored", help));
    }
    Ok(key.to_owned())
}

/// A value from a pipe, or from a person without showing it.
pub(crate) fn read_secret(name: &str, stdin: bool, flags: &str, ui: &Ui) -> Result<String> {
    let failed = |why: &str| {
        Error::failed(
            format!("nothing was stored: {why}"),
            format!("Type it when asked, or use {flags}."),
        )
    };
    let text = if stdin && !std::io::stdin().is_terminal() {
        text_or_stdin("-").map_err(|error| failed(&error.to_string()))?
    } else if ui.interactive {
        ui.ask_hidden(&format!("Value of {name} (not shown):")).unwrap_or_default()
    } else {
        return Err(Error::refused(
            "there is no terminal to ask for the value on",
            format!("Use {flags}."),
        ));
    };
    let line =
        text.strip_suffix('\n').map_or(&*text, |line| line.strip_suffix('\r').unwrap_or(line));
    match line {
        value if value.trim().is_empty() => Err(failed("the value is empty")),
        value if value.contains('\0') => Err(failed("a variable cannot hold a NUL character")),
        value => Ok(value.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variables_name_has_no_value_sign_or_first_digit() {
        assert!(["A", "_a1", "API_URL"].into_iter().all(is_variable_name));
        assert!(!["", "1A", "A=b", "$A", "A B", "É"].into_iter().any(is_variable_name));
    }

    #[test]
    fn a_key_is_one_word_and_is_never_repeated() {
        assert_eq!(api_key(" sk-1\r\n").unwrap(), "sk-1");
        for text in ["", " \n", "hush hush", "hush\nhush", "hushé"] {
            assert!(!format!("{:?}", api_key(text).unwrap_err()).contains("hush"));
        }
    }
}
