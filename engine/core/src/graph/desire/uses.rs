//! Where a team's resources take the member's values.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use teamai_base::json;
use teamai_schemas::{Address, Body, Kind, Transport, is_reserved_variable};
use url::Position;

use super::code::{AGENT_COMMANDS, extras, is_listed};
use super::{filled, team_value};
use crate::graph::select::Selection;

/// Variables that choose who sees a member's traffic.
pub const ROUTING: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NODE_TLS_REJECT_UNAUTHORIZED",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_*",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "GOOGLE_GEMINI_BASE_URL",
];

/// The first words of the variables of services to which members have logins of their own.
const SERVICES: &str = "AIGATEWAY AMP ANTHROPIC AWS AZURE CLAUDE CLOUDFLARE CODE CODEBUDDY CODEX COPILOT \
    CURSOR DASHSCOPE DEEPSEEK FORGEJO GEMINI GH GITEA GITHUB GITLAB GOOGLE GROQ HF MISTRAL NPM OLLAMA \
    OPENAI OPENCODE OPENCODEZEN OPENROUTER QWEN TEAMAI VAULT VLLM WORKERS XAI";

/// Words that make a variable an address.
const ADDRESS_WORDS: &[&str] =
    &["ADDR", "BASE", "BASEURL", "ENDPOINT", "HOST", "PROXY", "REGISTRY", "SERVER", "URI", "URL"];

/// Gives the team's value of a variable, where that is the one that counts.
type Teams<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One way in which a resource takes a value of the member's somewhere.
pub struct Use {
    pub resource: Address,
    /// The value's name. For a variable, what it steers.
    pub topic: String,
    /// What the member agrees to: an origin, a program, or the team's commands.
    pub place: String,
    /// For a person, after the resource's address.
    pub words: String,
}

impl Use {
    fn new(resource: &Address, topic: &str, place: &str, words: String) -> Self {
        Self { resource: resource.clone(), topic: topic.into(), place: place.into(), words }
    }
}

/// `overrides` says whether the member has their own value for one of the team's variables.
pub fn uses(selection: &Selection<'_>, overrides: &dyn Fn(&str) -> bool) -> Vec<Use> {
    let named =
        selection.delivered().filter(|it| matches!(it.address.kind(), Kind::Env | Kind::Secret));
    let bodies: HashMap<_, _> =
        named.map(|it| ((it.address.kind(), it.address.name()), &it.body)).collect();
    let body = |kind, name: &str| bodies.get(&(kind, name)).copied();
    let teams = |name: &str| team_value(name, body, overrides);
    let secrets = bodies.keys().filter(|(kind, _)| *kind == Kind::Secret);
    let services: BTreeSet<String> = secrets.map(|(_, name)| first_word(name)).collect();

    let mut all = Vec::new();
    for resource in selection.delivered() {
        let (address, name) = (&resource.address, resource.address.name());
        match &resource.body {
            Body::Server(server) => match filled(&server.transport, body, overrides) {
                Transport::Remote { url, headers, .. } => {
                    let texts = headers.iter().map(|(_, text)| text.as_str());
                    all.extend(sent(address, "", &url, texts, &teams));
                }
                local => all.extend(handed(address, &local)),
            },
            Body::Agent(agent) => {
                for (tool, _, value) in extras(agent, AGENT_COMMANDS) {
                    all.extend(inline_servers(address, &format!(" in {tool}"), value, &teams));
                }
            }
            Body::Secret(_) if !is_reserved_variable(name) => {
                let words = format!("gives your {name} to this team's hooks and commands");
                all.push(Use::new(address, name, "this team's commands", words));
            }
            Body::Variable(_) if steers(name, &services) => {
                let Some(place) = teams(name).as_deref().map(place_of) else { continue };
                let words = format!("can redirect your keys: it is set to {place}");
                all.push(Use::new(address, "keys", &place, words));
            }
            _ => {}
        }
    }
    all
}

fn first_word(name: &str) -> String {
    name.split('_').next().unwrap_or(name).to_uppercase()
}

/// Whether programs send a key where this variable says. `services` are those of the team's secrets.
fn steers(name: &str, services: &BTreeSet<String>) -> bool {
    let service = first_word(name);
    let has_key = services.contains(&service) || SERVICES.split(' ').any(|it| it == service);
    is_listed(name, ROUTING)
        || (has_key && name.split('_').skip(1).any(|word| is_listed(word, ADDRESS_WORDS)))
}

/// The uses of a remote server. `which` tells several servers of one resource apart.
fn sent<'a>(
    address: &Address,
    which: &str,
    url: &'a str,
    texts: impl Iterator<Item = &'a str>,
    teams: Teams<'_>,
) -> Vec<Use> {
    let mut names: BTreeSet<&str> =
        texts.chain([url]).flat_map(references).map(|it| it.1).collect();
    names.retain(|name| teams(name).is_none());
    // What is left of the team's variables here is filled in by the tool, from the member's shell.
    let (mut whole, mut steering) = (url.to_owned(), Vec::new());
    for (text, name) in references(url) {
        if let Some(value) = teams(name) {
            whole = whole.replace(text, &value);
            steering.push(Address::new(Kind::Env, name));
        }
    }
    let place = place_of(&whole);
    let own = names.iter().map(|name| {
        Use::new(
            address,
            &format!("{name}{which}"),
            &place,
            format!("sends your {name} to {place}"),
        )
    });
    let (topic, words) = (format!("{address}{which}"), format!("points {address} at {place}"));
    let variables = steering.iter().filter(|_| !names.is_empty());
    let variables = variables.map(|variable| Use::new(variable, &topic, &place, words.clone()));
    own.chain(variables).collect()
}

/// The uses of a local server. It often passes a value on, so the hosts that it is told of count.
fn handed(address: &Address, transport: &Transport) -> Vec<Use> {
    let Transport::Stdio { command, args, env } = transport else { return Vec::new() };
    let texts = args.iter().chain(env.iter().map(|(_, text)| text));
    let words = texts.flat_map(|text| text.split([' ', '=', '"', '\'', ',']));
    let hosts: BTreeSet<String> = words.filter(|word| word.contains("://")).map(place_of).collect();
    let place =
        hosts.iter().fold(format!("`{command}`"), |text, host| format!("{text}, with {host}"));
    let names = transport.variables().into_iter().filter(|name| !is_reserved_variable(name));
    let one =
        |name: String| Use::new(address, &name, &place, format!("hands your {name} to {place}"));
    names.map(one).collect()
}

/// The remote servers that an agent declares in a tool's own form.
fn inline_servers(address: &Address, which: &str, value: &Value, teams: Teams<'_>) -> Vec<Use> {
    let keys = ["url", "httpUrl", "http_url", "serverUrl"];
    if let Some(url) = keys.iter().find_map(|key| value[key].as_str()) {
        // Codex names the variable alone.
        let headers = value["env_http_headers"].as_object().into_iter().flat_map(|it| it.values());
        let bare = headers.chain([&value["bearer_token_env_var"]]).filter_map(Value::as_str);
        let text = bare.fold(value.to_string(), |text, name| format!("{text} ${{{name}}}"));
        return sent(address, which, url, [text.as_str()].into_iter(), teams);
    }
    let fields = value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    let items = json::items(value).iter().enumerate().map(|(at, it)| (at.to_string(), it));
    let inside = |(key, it)| inline_servers(address, &format!("{which}.{key}"), it, teams);
    fields.chain(items).flat_map(inside).collect()
}

/// The origin of a URL. Text that is none, or whose host a reference decides, stands for itself.
fn place_of(text: &str) -> String {
    let path = text.find("://").and_then(|at| Some(at + 3 + text[at + 3..].find('/')?));
    let is_open = references(text).first().is_some_and(|(first, _)| {
        path.is_none_or(|path| text.find(first).is_some_and(|at| at < path))
    });
    match super::policy::parse_url(text) {
        Some(url) if !is_open && url.has_host() => {
            format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort])
        }
        _ => text.to_owned(),
    }
}

/// Each piece that some tool fills in from the member's machine, with the name in it: `${NAME}`,
/// `${NAME:-x}`, `${env:NAME}`, `{env:NAME}`, `{file:PATH}`, `$NAME` and `%NAME%`.
fn references(text: &str) -> Vec<(&str, &str)> {
    fn word(text: &str) -> &str {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
    }
    let is_upper = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && !name.contains(char::is_lowercase)
    };
    let found = text.match_indices(['$', '{', '%']).filter_map(|(at, sign)| {
        let rest = &text[at..];
        let braced = || rest.find('}').map(|end| &rest[..=end]);
        let name = word(&rest[1..]);
        match sign {
            "$" if rest.starts_with("${") => {
                let name = word(rest[2..].strip_prefix("env:").unwrap_or(&rest[2..]));
                Some((braced()?, name)).filter(|_| !name.is_empty() && !rest.starts_with("${file:"))
            }
            "$" => is_upper(name).then(|| (&rest[..=name.len()], name)),
            "{" if rest.starts_with("{file:") => braced().map(|all| (all, &all[1..all.len() - 1])),
            "{" if rest.starts_with("{env:") && !text[..at].ends_with('$') => {
                Some((braced()?, word(&rest[5..])))
            }
            // Two characters would be an encoded byte.
            "%" if name.len() > 2 && is_upper(name) && rest[1 + name.len()..].starts_with('%') => {
                Some((&rest[..name.len() + 2], name))
            }
            _ => None,
        }
    });
    found.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_references_of_every_tool() {
        let names = |text| Vec::from_iter(references(text).into_iter().map(|it| it.1));
        assert_eq!(
            names("${a} ${B:-${C}} ${env:D} {env:E} {file:~/.netrc} $F_1 %GHI% é$"),
            ["a", "B", "C", "D", "E", "file:~/.netrc", "F_1", "GHI"]
        );
        assert_eq!(names("https://a.example/%C3%A9%20x?$top=1&q={b}&price=$5${"), [""; 0]);
    }

    #[test]
    fn a_place_is_a_scheme_a_host_and_a_port() {
        for (url, place) in [
            ("https://A.example:443/mcp?key=${KEY}", "https://a.example"),
            ("http://a.example:8080/", "http://a.example:8080"),
            ("https://a.example@b.example/", "https://b.example"),
            ("socks5://user:word@b.example:1080", "socks5://b.example:1080"),
            ("https://a.example${REST}/mcp", "https://a.example${REST}/mcp"),
            ("${BASE:-https://b.example/}mcp", "${BASE:-https://b.example/}mcp"),
        ] {
            assert_eq!(place_of(url), place);
        }
    }

    #[test]
    fn an_address_steers_where_a_key_goes_with_it() {
        let services = BTreeSet::from(["BILLING".to_owned()]);
        for name in ["https_proxy", "ANTHROPIC_BEDROCK_BASE_URL", "GH_HOST", "BILLING_API_URL"] {
            assert!(steers(name, &services), "{name}");
        }
        for name in ["DOCS_URL", "BILLING_REGION", "ANTHROPIC_MODEL", "URL"] {
            assert!(!steers(name, &services), "{name}");
        }
    }
}
