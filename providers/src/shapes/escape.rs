//! Keeps Gemini CLI and its forks from taking the team's words for their own syntax.

/// Follows a prompt in which a `${NAME}` was escaped.
const NOTE: &str = "\n\nRead each `$\\{` above without its backslash.";

/// Starts the comment that follows a text with a backtick too many.
const CLOSER: &str = "\n<!-- This closes a backtick above: ";

/// They replace `@word` in their instruction file with that file, or with an error. Code is left
/// alone, but to them code is all from a run of backticks to the next such run in the whole file.
pub(crate) fn imports(mut text: &str) -> String {
    let mut new = String::new();
    while !text.is_empty() {
        let (prose, code) = text.split_at(text.find('`').unwrap_or(text.len()));
        for (at, c) in prose.char_indices() {
            let is_import = c == '@'
                && new.chars().next_back().is_none_or(char::is_whitespace)
                && prose[at + 1..]
                    .starts_with(|c: char| c.is_ascii_alphabetic() || "./".contains(c));
            new.extend(is_import.then_some('\\').into_iter().chain([c]));
        }
        let (run, inside) = code.split_at(code.len() - code.trim_start_matches('`').len());
        let Some(length) = inside.find(run) else {
            // Or it would pair with one in the next block, and turn that block's code into prose.
            return format!("{new}{}{CLOSER}{run} -->\n", code.trim_end());
        };
        let (code, rest) = code.split_at(length + 2 * run.len());
        (new, text) = (new + code, rest);
    }
    new
}

/// They refuse to start an agent whose prompt has a `${NAME}`, and have no escape for it.
pub(crate) fn template(text: &str) -> String {
    let is_name = |at: &usize| {
        let rest = &text[at + 2..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        after.len() < rest.len() && after.starts_with('}')
    };
    let mut new = text.to_owned();
    let starts = text.rmatch_indices("${").map(|(at, _)| at);
    starts.filter(is_name).for_each(|at| new.insert(at + 1, '\\'));
    if new == text { new } else { format!("{}{NOTE}\n", new.trim_end()) }
}

/// A copy's text without these escapes, for an edit that is pushed.
pub fn unescaped(text: &str, tools: &[String]) -> String {
    if !tools.iter().any(|tool| tool == "gemini" || tool == "qwen") {
        return text.to_owned();
    }
    let open = text
        .split_once(CLOSER)
        .and_then(|(before, rest)| Some([before, rest.split_once(" -->")?.1].concat()));
    let text = open.as_deref().unwrap_or(text).replace("\\@", "@");
    if text.contains(NOTE) { text.replace(NOTE, "").replace("$\\{", "${") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_they_take_for_prose_is_escaped_and_comes_back() {
        for (text, escaped) in [
            ("@a, b@c `@d` @1 @./e\n", "\\@a, b@c `@d` @1 \\@./e\n"),
            ("```\n@Test\n```\n\n    @Mock\n", "```\n@Test\n```\n\n    \\@Mock\n"),
            ("@a ` @b\n", "\\@a ` @b\n<!-- This closes a backtick above: ` -->\n"),
        ] {
            assert_eq!(imports(text), escaped);
            assert_eq!(unescaped(escaped, &["gemini".to_owned()]), text);
        }
    }
}
