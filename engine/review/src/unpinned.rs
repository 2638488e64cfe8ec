//! Finds what members would fetch with no fixed version, so that it can change without a review.

use itertools::Itertools;
use teamai_schemas::{
    Blobs, Body, Embedded, Package, Resource, Team, Transport, redact, simple_commands,
};

/// Where a runner gets what it runs.
#[derive(Clone, Copy, PartialEq)]
enum Registry {
    Npm,
    Python,
    Images,
    /// As `Python`, where the operand is the project's own program.
    PythonExtras,
    /// Go's and Deno's, whose addresses stand out among the arguments.
    Modules,
}

/// The commands that fetch a package and run it.
const RUNNERS: &[(&str, Registry)] = &[
    ("npx", Registry::Npm),
    ("bunx", Registry::Npm),
    ("pnpx", Registry::Npm),
    ("npm exec", Registry::Npm),
    ("npm x", Registry::Npm),
    ("bun x", Registry::Npm),
    ("pnpm dlx", Registry::Npm),
    ("yarn dlx", Registry::Npm),
    ("uvx", Registry::Python),
    ("uv tool run", Registry::Python),
    ("uv run", Registry::PythonExtras),
    ("pipx run", Registry::Python),
    ("docker run", Registry::Images),
    ("podman run", Registry::Images),
    ("go run", Registry::Modules),
    ("deno", Registry::Modules),
];
/// The options whose value is the package, so that the first operand is only a program in it.
const NAMING: &[&str] = &["--package", "--from", "--spec"];
/// The options of npm's and Python's runners that take a value.
const VALUED: &[&str] = &[
    "-c",
    "-f",
    "-i",
    "-p",
    "-w",
    "--cache",
    "--call",
    "--default-index",
    "--directory",
    "--env-file",
    "--extra-index-url",
    "--index",
    "--index-url",
    "--loglevel",
    "--pip-args",
    "--prefix",
    "--project",
    "--python",
    "--registry",
    "--userconfig",
    "--workspace",
];
/// The long options of `docker run` that take no value. All others do.
const IMAGE_SWITCHES: &[&str] = &[
    "--detach",
    "--init",
    "--interactive",
    "--no-healthcheck",
    "--privileged",
    "--publish-all",
    "--quiet",
    "--read-only",
    "--rm",
    "--sig-proxy",
    "--tty",
];

/// What the resource fetches with no fixed version. `transport` is a server's, filled in.
pub(crate) fn fetched_by(
    resource: &Resource,
    transport: Option<&Transport>,
    team: &Team,
    blobs: &dyn Blobs,
) -> Vec<String> {
    let launches =
        transport.map_or_else(|| resource.launches(), |it| vec![Embedded::Server(it.clone())]);
    let mut found = Vec::from_iter(launches.into_iter().flat_map(|launch| match launch {
        Embedded::Hook(command) => in_shell(&command, 0),
        Embedded::Server(Transport::Stdio { command, args, .. }) => {
            in_words(&[vec![command], args].concat(), 0)
        }
        _ => Vec::new(),
    }));
    match &resource.body {
        Body::Package(package) => found.extend(of_package(package, team)),
        // A hook or a server may be no more than a call of such a script.
        Body::Script { blob, .. } => {
            let bytes = blobs.read(blob).unwrap_or_default();
            let text = teamai_secrets::decode(&bytes).0;
            if is_shell(resource.address.name(), &text) {
                found.extend(in_shell(&text, 0));
            }
        }
        _ => {}
    }
    found.iter().map(|spec| redact(spec).into_owned()).unique().collect()
}

/// By its first line, or else by its name.
fn is_shell(name: &str, text: &str) -> bool {
    match text.lines().next().filter(|line| line.starts_with("#!")) {
        Some(line) => line.split([' ', '/']).any(|word| word.ends_with("sh")),
        None => name.rsplit_once('.').is_none_or(|(_, ending)| ending.ends_with("sh")),
    }
}

fn of_package(package: &Package, team: &Team) -> Option<String> {
    match package {
        Package::Npm { name, version, .. } => {
            Some(format!("{name}@{version}")).filter(|spec| !is_fixed(Registry::Npm, spec))
        }
        Package::Marketplace { repo, git_ref, .. } => match git_ref {
            _ if is_local(repo) => None,
            Some(name) => (!is_release(name)).then(|| format!("{repo}#{name}")),
            None => Some(repo.clone()),
        },
        // Claude Code installs the version that the marketplace has, whatever `version` says.
        Package::Plugin { name, .. } => {
            let market = format!("marketplace/{}", name.split_once('@')?.1);
            team.resources.iter().find_map(|other| match &other.body {
                Body::Package(own) if other.address.name() == market => of_package(own, team),
                _ => None,
            })
        }
    }
}

fn in_shell(text: &str, depth: usize) -> Vec<String> {
    simple_commands(text).flat_map(|words| in_words(&words, depth)).collect()
}

/// A runner counts wherever it stands, since `env`, `cmd /c` or a launcher may come before it.
fn in_words(words: &[String], depth: usize) -> Vec<String> {
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let program = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
        let program = program.trim_end_matches(".exe").trim_end_matches(".cmd");
        for &(runner, registry) in
            RUNNERS.iter().filter(|it| it.0.split(' ').next() == Some(program))
        {
            let Some(arguments) = runner.split(' ').skip(1).try_fold(&words[at + 1..], after_verb)
            else {
                continue;
            };
            let loose =
                packages(registry, arguments).into_iter().filter(|it| !is_fixed(registry, it));
            return loose.map(str::to_owned).collect();
        }
        let runs_text = |it: &str| {
            it == "-Command" || it.len() <= 5 && it.starts_with(['-', '/']) && it.ends_with('c')
        };
        let is_script = at > 0 && runs_text(words[at - 1]);
        if is_script && depth < 4 && word.contains(' ') {
            found.extend(in_shell(word, depth + 1));
        }
    }
    found
}

/// What follows the verb, if only options and their values stand before it.
fn after_verb<'w>(words: &'w [&'w str], verb: &str) -> Option<&'w [&'w str]> {
    let at = words.iter().position(|word| *word == verb)?;
    let is_option = |at: usize| words[at].starts_with('-') || words[at] == "container";
    (0..at).all(|it| is_option(it) || it > 0 && is_option(it - 1)).then(|| &words[at + 1..])
}

/// The packages in a runner's arguments.
fn packages<'a>(registry: Registry, arguments: &[&'a str]) -> Vec<&'a str> {
    if registry == Registry::Modules {
        let is_address = |it: &&str| {
            it.contains('@') || ["npm:", "jsr:", "http"].iter().any(|start| it.starts_with(start))
        };
        return Vec::from_iter(
            arguments.iter().copied().filter(|it| !it.starts_with('-')).find(is_address),
        );
    }
    let (mut words, mut found, mut is_named) =
        (arguments.iter().copied(), Vec::new(), registry == Registry::PythonExtras);
    while let Some(word) = words.next() {
        let (option, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let names = NAMING.contains(&option) || (registry, option) == (Registry::Npm, "-p");
        let takes_value = match registry {
            Registry::Images if option.starts_with("--") => {
                option != "--" && !IMAGE_SWITCHES.contains(&option)
            }
            Registry::Images => {
                option.trim_start_matches(['-', 'd', 'i', 't', 'q', 'P']).len() == 1
            }
            _ => VALUED.contains(&option),
        };
        match option {
            _ if !word.starts_with('-') => {
                found.extend((!is_named).then_some(word));
                break;
            }
            // It runs only what the project has installed.
            "--no" | "--no-install" | "--offline"
                if registry == Registry::Npm && value.is_none() =>
            {
                return Vec::new();
            }
            _ if names
                || option == "--with"
                || option == "-w"
                    && matches!(registry, Registry::Python | Registry::PythonExtras) =>
            {
                found.extend(value.or_else(|| words.next()));
                is_named |= names;
            }
            _ if takes_value && value.is_none() => _ = words.next(),
            _ => {}
        }
    }
    found
}

/// Whether the text names one version for good, or is not fetched at all.
fn is_fixed(registry: Registry, spec: &str) -> bool {
    let after = |signs: &[char]| spec.rsplit_once(signs).map_or("", |(_, version)| version);
    let is_exact = |version: &str| numbers(version.split('/').next().unwrap_or_default()) >= 3;
    is_local(spec)
        || is_commit(after(&['@', '#', ':']))
        || match registry {
            Registry::Npm | Registry::Modules => is_exact(after(&['@', '#'])),
            Registry::Python | Registry::PythonExtras => match spec.split_once("==") {
                Some((_, version)) => !version.contains(['*', ',']),
                None => is_release(after(&['@'])),
            },
            Registry::Images => numbers(after(&[':'])) >= 2,
        }
}

/// How many numbers a version such as `v1.2.3-rc.1` has. 0 for a range, or any other text.
fn numbers(version: &str) -> usize {
    let version = version.trim_start_matches(['v', '=']);
    let (core, rest) = version.split_once(['-', '+']).unwrap_or((version, ""));
    let is_plain = rest.chars().all(|c| c.is_ascii_alphanumeric() || ".-+_".contains(c));
    let is_numeric = core.split('.').all(|part| part.parse::<u64>().is_ok());
    if is_plain && is_numeric { core.split('.').count() } else { 0 }
}

fn is_local(spec: &str) -> bool {
    ["/", ".", "~", "file:", "${HOME}", "$HOME"].iter().any(|start| spec.starts_with(start))
}

fn is_commit(name: &str) -> bool {
    name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A tag cannot be told from a branch offline, so a name that reads as a version passes.
fn is_release(name: &str) -> bool {
    is_commit(name) || numbers(name) > usize::from(name.contains('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_no_fixed_version_is_named() {
        for (command, spec) in [
            ("npx -y some-mcp@latest", "some-mcp@latest"),
            ("npx --yes @acme/mcp --port 1.2.3", "@acme/mcp"),
            ("npx some-mcp@^1.2.3", "some-mcp@^1.2.3"),
            ("npx some-mcp@1.2", "some-mcp@1.2"),
            ("npx --registry https://r.example -p tool tool@1.2.3", "tool"),
            ("cmd /c NPX.cmd -y a", "a"),
            ("env A=1 /usr/bin/pnpm dlx a", "a"),
            ("sh -c 'cd x && bunx a'", "a"),
            ("npx github:acme/a#main", "github:acme/a#main"),
            ("uvx --python 3.12 mcp-server-git", "mcp-server-git"),
            ("uvx --from git+https://a.example/b@main b", "git+https://a.example/b@main"),
            ("uvx --with extra a==1.0", "extra"),
            ("pipx run 'a>=1.0'", "a>=1.0"),
            ("docker run -i --rm -e TOKEN --name x r.example:5000/a", "r.example:5000/a"),
            ("docker run -it a:latest", "a:latest"),
            ("go run a.example/b@latest", "a.example/b@latest"),
            ("go run -tags x a.example/b@latest", "a.example/b@latest"),
            ("deno -A --config deno.json npm:a", "npm:a"),
            ("npm -y exec a", "a"),
            ("bash -ec 'npx a'", "a"),
            ("uv run --with a b", "a"),
            ("uvx -w extra a==1.0", "extra"),
            ("docker --context x container run a:latest", "a:latest"),
            ("npx --offline=false a", "a"),
            ("npx 'a@1.2.3-0 || >=0'", "a@1.2.3-0 || >=0"),
            ("uvx git+https://a.example/b@2024-dev", "git+https://a.example/b@2024-dev"),
        ] {
            assert_eq!(in_shell(command, 0), [spec], "{command}");
        }
    }

    #[test]
    fn a_fixed_version_and_a_local_program_pass() {
        let id = "0123456789".repeat(4);
        for command in [
            "npx -y @acme/mcp@1.2.3 latest",
            "npx -p a@1.2.3-rc.1 b",
            "npx --no-install prettier",
            "npx ./server",
            &format!("npx github:acme/a#{id}"),
            "uvx a@2025.1 --flag",
            "uvx --from=a==1.0 b",
            "docker run -i --rm -v /a:/b a:v1.2",
            &format!("docker run a@sha256:{id}"),
            "go run ./cmd/a",
            "deno run -A main.ts",
            "node server.js",
            "npx --loglevel error a@1.2.3",
            "uvx -i https://r.example a==1.0rc1",
            "docker run -ie TOKEN -p80:80 a:1.2-slim",
            "uv run server.py",
            "npm run x",
            "docker exec -i box serve",
        ] {
            assert_eq!(in_shell(command, 0), [""; 0], "{command}");
        }
    }
}
