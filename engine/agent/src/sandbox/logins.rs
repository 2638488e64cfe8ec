//! Where programs keep the member's logins.

use std::fs;
use std::path::{Path, PathBuf};

use teamai_base::disk::{paths_in, read_plain};
use teamai_base::{Machine, is_program, real_path};

/// Each line is of one kind. A place starts in the home, or at `$VARIABLE`, or at the root, and a
/// `*` at its end stands for any ending.
const STORES: &[&str] = &[
    // Keys and password managers
    ".ssh, $SSH_AUTH_SOCK, .gnupg, $GNUPGHOME, .password-store, $PASSWORD_STORE_DIR, .config/op, \
     .op, .config/1Password, .config/Bitwarden*, .config/sops, $SOPS_AGE_KEY_FILE, .vault-token, \
     .pki",
    // Keyrings
    ".local/share/keyrings, .local/share/kwalletd, .local/share/python_keyring, .gnome2/keyrings, \
     Library/Keychains, AppData/Roaming/Microsoft/Credentials, AppData/Local/Microsoft/Credentials, \
     $XDG_RUNTIME_DIR/bus, $XDG_RUNTIME_DIR/keyring, $XDG_RUNTIME_DIR/gcr, $XDG_RUNTIME_DIR/gnupg",
    // Git and forges
    ".git-credentials, .config/git/credentials, .git-credential-cache, .cache/git/credential, .gcm, \
     .netrc, _netrc, $NETRC, .authinfo*, .config/gh, $GH_CONFIG_DIR, AppData/Roaming/GitHub CLI, \
     .config/hub, .config/glab-cli, $GLAB_CONFIG_DIR, .config/tea, .subversion/auth",
    // Clouds
    ".aws, $AWS_SHARED_CREDENTIALS_FILE, $AWS_CONFIG_FILE, $AWS_WEB_IDENTITY_TOKEN_FILE, .s3cfg, \
     .boto, .config/gcloud, $CLOUDSDK_CONFIG, $GOOGLE_APPLICATION_CREDENTIALS, .gsutil, .azure, \
     $AZURE_CONFIG_DIR, .oci, .aliyun, .tccli, .config/doctl, .config/hcloud, .config/scw, \
     .config/openstack, .config/rclone, $RCLONE_CONFIG, .fly/config.yml, .config/netlify, \
     .local/share/com.vercel.cli, .wrangler/config, .config/.wrangler/config, .cloudflared, \
     .config/configstore, .terraform.d/credentials*, .terraformrc, $TF_CLI_CONFIG_FILE, \
     .pulumi/credentials.json, .databrickscfg, .config/stripe, .sentryclirc",
    // Containers and clusters
    ".docker/config.json, $DOCKER_CONFIG/config.json, .dockercfg, .config/containers/auth.json, \
     $XDG_RUNTIME_DIR/containers/auth.json, $REGISTRY_AUTH_FILE, .kube, $KUBECONFIG, \
     .config/helm/registry, .config/helm/repositories.yaml, .config/argocd, /run/secrets",
    // Package registries
    ".npmrc, $NPM_CONFIG_USERCONFIG, $npm_config_userconfig, .yarnrc.yml, .config/pnpm/rc, .pypirc, \
     .config/pypoetry/auth.toml, .local/share/uv/credentials, .cargo/credentials*, \
     $CARGO_HOME/credentials*, .gem/credentials, .local/share/gem/credentials, \
     .config/composer/auth.json, .composer/auth.json, $COMPOSER_HOME/auth.json, .hex/hex.config, \
     .m2/settings-security.xml, .ivy2/.credentials, .sbt/.credentials, .pub-cache/credentials.json, \
     .cache/huggingface/token, .cache/huggingface/stored_tokens, $HF_HOME/token, \
     $HF_HOME/stored_tokens, $HF_TOKEN_PATH, .kaggle",
    // Databases, and what was typed at a prompt
    ".pgpass, $PGPASSFILE, .pg_service.conf, .my.cnf, .mylogin.cnf, .bash_history, .zsh_history, \
     $HISTFILE, .local/share/fish/fish_history, .psql_history, .mysql_history",
    // AI tools, outside their own folders
    ".claude.json*, .local/share/opencode/auth.json, .local/share/opencode/mcp-auth.json, \
     .local/share/amp/secrets.json, .local/share/kiro-cli, .local/share/amazon-q, \
     .config/github-copilot, .config/cursor/auth.json, .config/Cursor/User/globalStorage, \
     .config/Code/User/globalStorage, .config/Claude, .gemini/antigravity-cli/settings.json, \
     .aider.conf.yml, .ollama/id_ed25519",
    // Browsers and mail
    ".mozilla, .config/mozilla, .librewolf, .thunderbird, .config/Firefox, .config/google-chrome*, \
     .config/Google/Chrome*, .config/chromium, .config/BraveSoftware, .config/microsoft-edge*, \
     .config/Microsoft Edge, .config/vivaldi, .config/opera, .config/Arc, .config/Slack, \
     snap/firefox, snap/chromium, .var/app, Library/Safari, Library/Cookies, \
     AppData/Local/Google/Chrome, AppData/Local/Microsoft/Edge",
];

/// Work needs these, so each is a store only while it holds a credential.
const CONFIGS: &str = ".gitconfig, .config/git/config, $GIT_CONFIG_GLOBAL, .cargo/config*, \
    $CARGO_HOME/config*, .config/pip/pip.conf, .pip/pip.conf, $PIP_CONFIG_FILE, .config/uv/uv.toml, \
    .condarc, .yarnrc, .bunfig.toml, .bundle/config, .m2/settings.xml, .gradle/gradle.properties, \
    .nuget/NuGet/NuGet.Config, .bashrc, .bash_profile, .profile, .zshrc, .zshenv, .zprofile, \
    .config/fish/config.fish";

/// Where else a folder of the home may be.
const MOVED: [(&str, &str); 5] = [
    (".config/", "$XDG_CONFIG_HOME/"),
    (".config/", "Library/Application Support/"),
    (".config/", "AppData/Roaming/"),
    (".local/share/", "$XDG_DATA_HOME/"),
    (".cache/", "$XDG_CACHE_HOME/"),
];

/// The folders of an AI tool's home that hold logins, copies of its config, or conversations.
const IN_TOOL: &str = "credentials identity backups data settings sessions projects shell-snapshots \
    shell_snapshots session-state file-history";

/// As they are named, with no link followed. Many do not exist.
pub(super) fn stores(machine: &Machine, tool_homes: &[PathBuf]) -> Vec<PathBuf> {
    let mut stores: Vec<PathBuf> = STORES.iter().flat_map(|list| places(list, machine)).collect();
    for home in tool_homes.iter().filter(|home| **home != machine.home) {
        stores.extend(paths_in(home).filter(|entry| is_private_to_tool(entry)));
    }
    stores
}

/// Those that hold a credential, of the member's and of these `more`.
pub(super) fn configs(machine: &Machine, more: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    places(CONFIGS, machine).into_iter().chain(more).filter(|file| holds_credential(file)).collect()
}

fn holds_credential(file: &Path) -> bool {
    text(file).is_some_and(|text| teamai_schemas::redact(&text) != text.as_str())
}

pub(super) fn text(file: &Path) -> Option<String> {
    Some(teamai_secrets::decode(&read_plain(file)?).0.into_owned())
}

/// Tools name their login files as they like, so only instructions and programs are known to be none.
fn is_private_to_tool(entry: &Path) -> bool {
    if entry.is_dir() {
        return IN_TOOL.split_whitespace().any(|name| entry.ends_with(name));
    }
    let is_open = |it: &std::ffi::OsStr| ["md", "sh", "py", "js"].iter().any(|open| it == *open);
    !entry.extension().is_some_and(is_open) && !is_program(entry)
}

/// Where the links in a store lead, as a manager of dotfiles lays them out.
pub(super) fn linked_from(store: &Path) -> Vec<PathBuf> {
    let links_in = |folder: &Path| {
        let all = fs::read_dir(folder).into_iter().flatten().flatten();
        all.filter(|it| it.file_type().is_ok_and(|kind| kind.is_symlink())).map(|it| it.path())
    };
    let below = paths_in(store).flat_map(|entry| links_in(&entry)).filter(|link| link.is_file());
    let links = links_in(store).chain(below);
    links.map(|link| real_path(&link)).filter(|target| !is_program(target)).collect()
}

pub(super) fn places(list: &str, machine: &Machine) -> Vec<PathBuf> {
    let spellings = list.split(", ").flat_map(|place| {
        let moved = MOVED.iter().filter_map(move |(usual, other)| {
            Some(format!("{other}{}", place.strip_prefix(usual)?))
        });
        moved.chain([place.to_owned()])
    });
    spellings.flat_map(|place| located(&place, machine)).flat_map(matches).collect()
}

/// A variable may list several.
fn located(place: &str, machine: &Machine) -> Vec<PathBuf> {
    let Some(named) = place.strip_prefix('$') else { return vec![machine.home.join(place)] };
    let (name, rest) = named.split_once('/').unwrap_or((named, ""));
    let starts = machine.variable(name).into_iter().flat_map(std::env::split_paths);
    let starts = starts.filter(|start| !start.as_os_str().is_empty());
    let whole = |start: PathBuf| match start.strip_prefix("~") {
        Ok(inside) => machine.home.join(inside),
        Err(_) => machine.cwd.join(start),
    };
    starts.map(|start| whole(start).join(rest).components().collect()).collect()
}

fn matches(place: PathBuf) -> Vec<PathBuf> {
    let start = place.file_name().and_then(|name| name.to_str()?.strip_suffix('*'));
    let Some((start, folder)) = start.zip(place.parent()) else { return vec![place] };
    let fits = |entry: &PathBuf| {
        entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
    };
    paths_in(folder).filter(fits).chain([folder.join(start)]).collect()
}
