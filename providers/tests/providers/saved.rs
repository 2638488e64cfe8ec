//! Configs as people save them. The contract scenarios use this file too.

use std::path::Path;

use serde_json::{Value, json};

/// How a member's own config is spelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Saved {
    Empty,
    Plain,
    Crlf,
    OneLine,
    Bom,
    Commented,
}

pub(super) const WAYS: [Saved; 6] =
    [Saved::Empty, Saved::Plain, Saved::Crlf, Saved::OneLine, Saved::Bom, Saved::Commented];

/// A file that teamai shares with the member.
pub(super) enum Config {
    Text,
    Toml,
    /// With entries of the member's that have the shape of teamai's.
    Yaml(Value),
    Json(Value),
}

impl Config {
    /// The member's own version of a file in which teamai alone wrote `text`.
    pub(super) fn like(path: &Path, text: &str, has_blocks: bool) -> Self {
        let renamed = || {
            let names = [
                ("teamai", "my"),
                ("fmt", "x"),
                ("api", "y"),
                ("lint", "z"),
                ("rules/", ""),
                ("rm *", "cp *"),
                ("\"rm", "\"cp"),
                ("(rm", "(cp"),
                ("^rm", "^cp"),
                ("push", "pull"),
                ("make", "just"),
                (".env", ".own"),
            ];
            let text =
                names.iter().fold(text.to_owned(), |text, (ours, own)| text.replace(ours, own));
            let mut own: Value = serde_yaml::from_str(&text).unwrap();
            if let Value::Object(top) = &mut own {
                top.shift_insert(0, "theme".to_owned(), json!("dark"));
            }
            own
        };
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if has_blocks => Self::Text,
            Some("toml") => Self::Toml,
            Some("json") => Self::Json(renamed()),
            _ => Self::Yaml(renamed()),
        }
    }
}

/// A config with the member's own entries right beside where teamai's will go.
pub(super) fn own_config(config: &Config, saved: Saved) -> String {
    let comment = |text: &'static str| if saved == Saved::Commented { text } else { "" };
    let text = match (config, saved) {
        (_, Saved::Empty) => String::new(),
        (Config::Text, Saved::OneLine) => "My notes".to_owned(),
        (Config::Text, _) => format!("# Mine\n\n{}My notes.\n", comment("<!-- a comment -->\n")),
        (Config::Toml, Saved::OneLine) => {
            "mcp_servers = { mine = { command = 'mine' } }".to_owned()
        }
        (Config::Toml, _) => format!(
            "model = 'm'\n\n{}[mcp_servers.mine]\ncommand = \"mine\"\nfuture_key = 1\n",
            comment("# mine\n")
        ),
        (Config::Json(own) | Config::Yaml(own), Saved::OneLine) => own.to_string(),
        (Config::Yaml(own), _) => {
            let text = serde_yaml::to_string(own).unwrap();
            let text = text.replace(": dark", &format!(": dark{}", comment("  # why")));
            format!("{}{text}{}", comment("# Top\n"), comment("\n# last\n"))
        }
        (Config::Json(own), Saved::Commented) => format!("// Top\n{own:#}\n")
            .replace("\"dark\",", "\"dark\", /* why */")
            .replace("\n}", ", // last\n}"),
        (Config::Json(own), _) => format!("{own:#}\n").replace("  ", "\t"),
    };
    match saved {
        Saved::Crlf => text.replace('\n', "\r\n"),
        Saved::Bom => format!("\u{feff}{text}"),
        _ => text,
    }
}
