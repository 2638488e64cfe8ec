//! Writes frontmatter that strict YAML readers and line-by-line readers both understand.

use serde_json::{Map, Value};

/// A Markdown file with these fields above `body`.
pub(crate) fn with_fields(fields: &Map<String, Value>, body: &str) -> String {
    with_head(&map_lines(fields, 0), body)
}

/// A Markdown file with ready frontmatter lines above `body`.
pub(crate) fn with_head(head: &str, body: &str) -> String {
    format!("---\n{head}---\n\n{}", ending_in_newline(body))
}

pub(crate) fn ending_in_newline(text: &str) -> String {
    format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" })
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn map_lines(fields: &Map<String, Value>, indent: usize) -> String {
    let line = |(key, value): (&String, &Value)| {
        let value = match value {
            Value::Object(inner) if !inner.is_empty() => {
                format!("\n{}", map_lines(inner, indent + 2))
            }
            Value::String(text) => format!(" {}\n", scalar(text)),
            // JSON is YAML's flow style.
            other => format!(" {other}\n"),
        };
        format!("{:indent$}{}:{value}", "", scalar(key))
    };
    fields.iter().map(line).collect()
}

/// The text as it is where every YAML version reads it back the same, and quoted elsewhere.
pub fn scalar(text: &str) -> String {
    let keywords = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "nan"];
    let plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && !keywords.contains(&text.to_lowercase().as_str());
    if plain { text.to_owned() } else { quoted(text) }
}

pub(crate) fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        c if needs_escape(c) => format!("\\u{:04x}", c as u32),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_as_written() {
        let texts = [
            "Use when: x",
            "no",
            "1.10",
            "*.ts",
            "a #b",
            "- a",
            "",
            " a",
            "a\nb",
            "é 部署",
            "\"\\",
            "a\u{85}b",
        ];
        for text in texts {
            let read: serde_yaml::Value =
                serde_yaml::from_str(&format!("key: {}", scalar(text))).unwrap();
            assert_eq!(read["key"].as_str(), Some(text));
        }
        assert_eq!(scalar("Reviews a change, briefly"), "Reviews a change, briefly");
    }
}
