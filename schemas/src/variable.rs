//! The variables that a team may not set.

const RESERVED: &[&str] = &[
    "BASH_ENV",
    "BASH_VERSINFO",
    "BASH_VERSION",
    "BASHOPTS",
    "ENV",
    "EUID",
    "HOME",
    "IFS",
    "PIPESTATUS",
    "PPID",
    "PROMPT_COMMAND",
    "PWD",
    "SHELLOPTS",
    "UID",
    "ZDOTDIR",
    "ZSH_VERSION",
];
const RESERVED_STARTS: &[&str] = &["__TEAMAI_", "TEAMAI_ENV_SH_"];
/// zsh runs the functions that `<hook>_functions` lists.
const ZSH_HOOKS: &[&str] =
    &["CHPWD", "PERIODIC", "PRECMD", "PREEXEC", "ZSHADDHISTORY", "ZSHEXIT", "ZSH_DIRECTORY_NAME"];

/// Whether `key`, in any case, controls a shell or the way teamai loads variables into one.
pub fn is_reserved_variable(key: &str) -> bool {
    let key = key.to_ascii_uppercase();
    RESERVED.contains(&key.as_str())
        || RESERVED_STARTS.iter().any(|start| key.starts_with(start))
        || key.strip_suffix("_FUNCTIONS").is_some_and(|hook| ZSH_HOOKS.contains(&hook))
}

/// Whether a shell takes it as the name of a variable.
pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
