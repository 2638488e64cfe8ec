//! GitHub Enterprise and GitLab on loopback: as much of their APIs as teamai calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::pulls::{self, Pull};

pub(super) const TOKEN: &str = "t0ken-of-the-job";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    GitHub,
    GitLab,
}

/// Serves pull request 7 of acme/team, or on GitLab of acme/tools/team.
pub(super) struct Mock {
    pub(super) api: Api,
    pub(super) site: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Author and text, oldest first. A comment's id is its place, from 1.
    pub(super) comments: Vec<(String, String)>,
    pub(super) pulls: Vec<Pull>,
    /// Each as "METHOD path".
    pub(super) requests: Vec<String>,
    pub(super) read_only: bool,
    /// On GitHub, a person's token in place of the workflow's.
    pub(super) personal: bool,
    /// Each answers once, to the first request that starts with its text.
    pub(super) faults: Vec<(&'static str, Fault)>,
    /// Where `Link` headers point.
    pub(super) links_to: String,
}

pub(super) enum Fault {
    Instead(Reply),
    /// The request takes effect, and this is the answer all the same.
    After(Reply),
}

pub(super) struct Reply {
    status: u16,
    headers: String,
    body: Value,
}

impl Reply {
    pub(super) fn new(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message}))
    }

    pub(super) fn json(status: u16, body: Value) -> Self {
        Self { status, headers: String::new(), body }
    }

    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

impl Mock {
    pub(super) fn start(api: Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { links_to: site.clone(), ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| serve(api, &shared, stream))
        });
        Self { api, site, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn comments(&self) -> Vec<(String, String)> {
        self.state().comments.clone()
    }

    /// How many requests tried to change something.
    pub(super) fn writes(&self) -> usize {
        let writes = |line: &&String| !line.starts_with("GET") && !line.ends_with("graphql");
        self.state().requests.iter().filter(writes).count()
    }
}

fn serve(api: Api, state: &Mutex<State>, mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut pairs = head.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let request = head[0].trim_end_matches(" HTTP/1.1");

    let mut state = state.lock().unwrap();
    state.requests.push(request.to_owned());
    let fault = state.faults.iter().position(|(start, _)| request.starts_with(start));
    let reply = match fault.map(|at| state.faults.remove(at).1) {
        Some(Fault::Instead(reply)) => reply,
        Some(Fault::After(reply)) => {
            state.answer(api, request, &body);
            reply
        }
        None => match header("authorization").unwrap_or_default() {
            _ if header("user-agent").is_none() => Reply::new(403, "User-Agent required"),
            sent if sent == format!("Bearer {TOKEN}") => state.answer(api, request, &body),
            // Neither forge repeats it, but a gateway in front of one may.
            sent => Reply::new(401, &format!("Bad credentials: {sent}")),
        },
    };
    let (status, headers, body) = (reply.status, reply.headers, reply.body.to_string());
    let length = body.len();
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n{body}"
    );
}

impl State {
    fn answer(&mut self, api: Api, request: &str, body: &Value) -> Reply {
        let (route, query) = request.split_once('?').unwrap_or((request, ""));
        let (method, path) = route.split_once(' ').unwrap();
        let me = if api == Api::GitHub && !self.personal { "github-actions[bot]" } else { "robot" };
        let (list, update, one) = match api {
            Api::GitHub => (
                "/api/v3/repos/acme/team/issues/7/comments",
                "PATCH",
                "/api/v3/repos/acme/team/issues/comments/",
            ),
            Api::GitLab => (
                "/api/v4/projects/acme%2Ftools%2Fteam/merge_requests/7/notes",
                "PUT",
                "/api/v4/projects/acme%2Ftools%2Fteam/merge_requests/7/notes/",
            ),
        };
        let refusal = || match api {
            Api::GitHub => Reply::new(403, "Resource not accessible by integration")
                .with("x-ratelimit-remaining", "999"),
            Api::GitLab => Reply::json(403, json!({"error": "insufficient_scope"})),
        };
        let text = body["body"].as_str().unwrap_or_default().trim_end().to_owned();
        let id = path.strip_prefix(one).and_then(|id| id.parse::<usize>().ok());
        match (api, route, id) {
            (Api::GitHub, "GET /api/v3/user", _) if !self.personal => refusal(),
            (Api::GitHub, "GET /api/v3/user", _) => Reply::json(200, json!({"login": me})),
            (Api::GitHub, "POST /api/graphql", _) => {
                Reply::json(200, json!({"data": {"viewer": {"login": me}}}))
            }
            (Api::GitLab, "GET /api/v4/user", _) => Reply::json(200, json!({"username": me})),
            _ if method == "GET" && path == list => self.page(api, path, query),
            _ if method != "GET" && self.read_only => refusal(),
            _ if text.chars().count() > 65_536 => Reply::new(422, "Body is too long"),
            _ if method == "POST" && path == list => {
                self.comments.push((me.to_owned(), text));
                Reply::json(201, self.comment(api, self.comments.len()))
            }
            // As on the real forges, write access is enough to edit anyone's comment.
            (.., Some(id)) if method == update => {
                self.comments[id - 1].1 = text;
                Reply::json(200, self.comment(api, id))
            }
            _ => pulls::answer(&mut self.pulls, api, request, body)
                .unwrap_or_else(|| Reply::new(404, "Not Found")),
        }
    }

    fn comment(&self, api: Api, id: usize) -> Value {
        let (author, text) = &self.comments[id - 1];
        match api {
            Api::GitHub => json!({"id": id, "body": text, "user": {"login": author}}),
            Api::GitLab => json!({"id": id, "body": text, "author": {"username": author}}),
        }
    }

    fn page(&self, api: Api, path: &str, query: &str) -> Reply {
        let number = |name: &str| {
            query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
        };
        let (size, page) =
            (number("per_page=").unwrap_or(20).min(100), number("page=").unwrap_or(1));
        let mut ids: Vec<usize> = (1..=self.comments.len()).collect();
        if api == Api::GitLab {
            ids.reverse();
        }
        let shown = ids.iter().skip((page - 1) * size).take(size).map(|id| self.comment(api, *id));
        let reply = Reply::json(200, shown.collect());
        let next = if page * size < ids.len() { (page + 1).to_string() } else { String::new() };
        match api {
            Api::GitLab => reply.with("x-next-page", &next),
            Api::GitHub if next.is_empty() => reply,
            Api::GitHub => {
                let link = format!("{}{path}?per_page={size}&page={next}", self.links_to);
                reply.with("link", &format!("<{link}>; rel=\"next\""))
            }
        }
    }
}
