//! Shell code that sets variables. Every value is quoted, so it arrives exactly as it was written.

use std::collections::BTreeMap;

use teamai_core::Loaded;

/// A shell for which teamai can write code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    PowerShell,
}

/// Names that these shells keep for themselves. Setting one fails, or changes the shell.
const ZSH_OWN: &[&str] = &[
    "ARGC",
    "EGID",
    "GID",
    "HISTCMD",
    "LINENO",
    "TTYIDLE",
    "USERNAME",
    "ZSH_EVAL_CONTEXT",
    "ZSH_SUBSHELL",
    "aliases",
    "argv",
    "builtins",
    "cdpath",
    "commands",
    "dirstack",
    "fignore",
    "fpath",
    "functions",
    "history",
    "mailpath",
    "manpath",
    "module_path",
    "modules",
    "options",
    "parameters",
    "path",
    "psvar",
    "signals",
    "status",
    "watch",
    "widgets",
    "_",
];
const FISH_OWN: &[&str] = &[
    "FISH_VERSION",
    "SHLVL",
    "argv",
    "fish_kill_signal",
    "fish_pid",
    "history",
    "hostname",
    "status",
    "status_generation",
    "umask",
    "version",
    "_",
];

/// With a key after it, holds a value that the member had set and not exported.
const LOCAL: &str = "__teamai_local_";

impl Shell {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [("bash", Self::Bash), ("zsh", Self::Zsh), ("fish", Self::Fish)]
            .into_iter()
            .find_map(|(own, shell)| (own == name).then_some(shell))
    }

    fn takes(self, key: &str) -> bool {
        match self {
            Self::Zsh => !ZSH_OWN.contains(&key),
            Self::Fish => !FISH_OWN.contains(&key),
            Self::Bash | Self::PowerShell => true,
        }
    }

    /// A line that exports one variable.
    pub fn export(self, key: &str, value: &str) -> String {
        match self {
            _ if !self.takes(key) => String::new(),
            // A quote goes between double quotes: zsh's RC_QUOTES gives two single ones a meaning.
            Self::Bash | Self::Zsh => {
                let quoted =
                    |part: &str| if part.is_empty() { String::new() } else { format!("'{part}'") };
                let parts: Vec<String> = value.split('\'').map(quoted).collect();
                format!("export {key}={}\n", parts.join("\"'\""))
            }
            Self::Fish => {
                format!("set -gx {key} '{}'\n", value.replace('\\', "\\\\").replace('\'', "\\'"))
            }
            // PowerShell takes typographic quotes for quotes too.
            Self::PowerShell => {
                let doubled = |c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("$env:{key} = '{}'\n", value.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    /// Code that takes a shell from what is `loaded` to what is `wanted`.
    pub(crate) fn switch(self, loaded: &Loaded<'_>, wanted: &BTreeMap<&str, &str>) -> String {
        let mut code = String::new();
        for key in loaded.keys().filter(|key| self.takes(key)) {
            code += &self.unload(key, loaded.holds(key), loaded.exported(key).is_some());
        }
        let keys: Vec<&str> = wanted.keys().copied().filter(|key| self.takes(key)).collect();
        for key in &keys {
            code += &self.save(key, loaded.exported(key).is_some());
            code += &self.export(key, wanted[key]);
        }
        code += &match (wanted.is_empty(), self) {
            (false, _) => self.export(Loaded::VARIABLE, &Loaded::describe(wanted)),
            (true, Self::Fish) => format!("set -eg {}\n", Loaded::VARIABLE),
            (true, _) => format!("unset {}\n", Loaded::VARIABLE),
        };
        code + &self.watch(&keys)
    }

    /// Only the shell can see a variable that is not exported, so it does the saving.
    fn save(self, key: &str, exported: bool) -> String {
        let was = Loaded::EARLIER;
        match (self, exported) {
            (Self::Fish, true) => format!("set -gx {was}{key} \"${key}\"\n"),
            (Self::Fish, false) => format!("set -qg {key}; and set -g {LOCAL}{key} ${key}\n"),
            (_, true) => format!("export {was}{key}=\"${{{key}-}}\"\n"),
            (_, false) => {
                format!("if [ -n \"${{{key}+1}}\" ]; then {LOCAL}{key}=${key}; fi; unset {key}\n")
            }
        }
    }

    /// Gives the member's value back, unless they have set a newer one.
    fn unload(self, key: &str, ours: bool, exported: bool) -> String {
        let (was, local) = (format!("{}{key}", Loaded::EARLIER), format!("{LOCAL}{key}"));
        let restore = match (self, ours, exported) {
            (_, false, _) => String::new(),
            (Self::Fish, _, true) => format!("set -gx {key} \"${was}\"\n"),
            (Self::Fish, _, false) => {
                format!("set -eg {key}; set -q {local}; and set -gu {key} ${local}\n")
            }
            (_, _, true) => format!("export {key}=\"${{{was}-}}\"\n"),
            (_, _, false) => {
                format!("unset {key}; if [ -n \"${{{local}+1}}\" ]; then {key}=${local}; fi\n")
            }
        };
        restore
            + &match self {
                Self::Fish => format!("set -eg {was}; set -eg {local}\n"),
                _ => format!("unset {was} {local}\n"),
            }
    }

    /// Defines `__teamai_untouched`, which tells with no process whether the values still stand.
    fn watch(self, keys: &[&str]) -> String {
        if self == Self::Fish {
            let all: String = keys.iter().map(|key| format!("${key} ")).collect();
            return format!(
                "set -g __teamai_left \"{all}\"\n\
                 function __teamai_untouched; test \"{all}\" = \"$__teamai_left\"; end\n"
            );
        }
        let all: String = keys.iter().map(|key| format!("${{{key}-}} ")).collect();
        format!(
            "__teamai_left=\"{all}\"\n__teamai_untouched() {{ [ \"{all}\" = \"$__teamai_left\" ]; }}\n"
        )
    }
}
