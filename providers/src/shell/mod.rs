//! The team's variables, and the block in each shell's profile that loads them by directory.
//!
//! Like hooks, the variables go to the applied state, and the profile holds only a line that never
//! changes. One block therefore serves every scope and every team.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use teamai_documents::{Entry, Format};
use teamai_plans::Content;

use crate::applied::{self, EnvScope};
use crate::output::SharedFile;
use crate::{Delivery, Facts, Output, Support};

/// The subcommand that loaders call. Running shells hold it, so it never changes.
pub const SHELL_COMMAND: &str = "shell-env";

/// `.profile` is read by shells that could not parse the loader.
const POSIX_BLOCK: &str = "\
# Loads your team's variables by directory. teamai manages this block.
if [ -n \"${BASH_VERSION-}${ZSH_VERSION-}\" ] && [ -f \"$HOME/.teamai/env-loader.sh\" ]; then
  . \"$HOME/.teamai/env-loader.sh\"
fi
";

const FISH_BLOCK: &str = "\
# Loads your team's variables by directory. teamai manages this block.
if test -f \"$HOME/.teamai/env-loader.fish\"
    source \"$HOME/.teamai/env-loader.fish\"
end
";

pub(crate) fn claim(delivery: &Delivery<'_>, facts: &Facts<'_>, out: &mut Output) {
    let env = &delivery.env;
    let is_empty = env.variables.is_empty() && env.secrets.is_empty();
    if is_empty && !env.inherits {
        return;
    }
    let state = SharedFile::applied(applied::env_file(facts.data));
    for (address, value) in &env.variables {
        // With its key, a value reads well in a diff, and is masked if the key names a credential.
        let line = json!(format!("{}={value}", address.name()));
        out.set(address, &state, &["variables", address.name()], line);
    }
    for (address, secret) in &env.secrets {
        let secret = json!(applied::DeclaredSecret { url: secret.url.clone() });
        out.set(address, &state, &["secrets", address.name()], secret);
    }
    let (own, shell) = (Support::Shell.address(), facts.settings.inject_shell_profile);
    let scope = EnvScope { team: env.team.clone(), shell, inherits: env.inherits };
    out.set(&own, &state, &["scope"], json!(scope));
    // What a workspace inherits is loaded by the user scope's own block.
    if !shell || is_empty {
        return;
    }

    let data: Arc<Path> = facts.home.join(".teamai").into();
    out.file(&own, &data, "env-loader.sh", Content::text(include_str!("loader.sh")));
    out.file(&own, &data, "env-bash.sh", Content::text(include_str!("bash-env.sh")));
    for profile in profiles(facts) {
        let fish = profile.extension().is_some_and(|ending| ending == "fish");
        if fish {
            out.file(&own, &data, "env-loader.fish", Content::text(include_str!("loader.fish")));
        }
        let block = json!(if fish { FISH_BLOCK } else { POSIX_BLOCK });
        let file = SharedFile::plain(profile, Format::Lines);
        out.entry(&own, &file, Entry::Block("env".to_owned()), block);
    }
}

/// The start-up files of the member's login shell, and of any other shell that they have set up.
/// A file that teamai creates counts as set up, so a pull with another `SHELL` takes none away.
pub fn profiles(facts: &Facts<'_>) -> Vec<PathBuf> {
    if let Some(path) = &facts.settings.shell_profile {
        return vec![facts.home.join(path)];
    }
    let login = facts.variables.get("SHELL").and_then(|path| Path::new(path).file_stem()?.to_str());
    let (home, exists) = (facts.home, |path: &Path| facts.files.exists(path));
    let zsh = facts.path_in("ZDOTDIR").unwrap_or_else(|| home.to_owned());
    let fish = facts.config_home().join("fish");

    let mut files = Vec::new();
    if login == Some("zsh") || exists(&zsh.join(".zshrc")) || exists(&zsh.join(".zshenv")) {
        // Every zsh reads the home's copy first, unless it inherits ZDOTDIR.
        files.push(home.join(".zshenv"));
        files.extend((zsh != home).then(|| zsh.join(".zshenv")));
    }
    if login == Some("fish") || facts.files.is_folder(&fish) {
        files.push(fish.join("conf.d").join("teamai.fish"));
    }
    let is_default = files.is_empty() && !facts.is_windows();
    if login == Some("bash") || exists(&home.join(".bashrc")) || is_default {
        files.push(home.join(".bashrc"));
        // A login shell reads only the first of these.
        files.push(facts.first_in(home, &[".bash_profile", ".bash_login", ".profile"]));
    }
    files
}
