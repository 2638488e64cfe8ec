//! The client against mocks of GitHub and GitLab on loopback.

mod mock;
mod pulls;

use std::cell::RefCell;

use teamai_secrets::Gate;

use self::mock::{Api, Fault, Mock, Reply, TOKEN};
use crate::{
    Error, Forge, ForgeKind, Hosted, Posted, PullRequest, PullRequestState, Repo, Variables,
};

const MARKER: &str = "<!-- teamai:plan:v1 -->";
const BOTH: [Api; 2] = [Api::GitHub, Api::GitLab];

/// A mock, its repo, and what the client has said of its waits.
struct Scene {
    mock: Mock,
    repo: Repo,
    waits: RefCell<String>,
}

impl Scene {
    fn new(api: Api) -> Self {
        let (kind, version, path) = match api {
            Api::GitHub => (ForgeKind::GitHub, 3, "acme/team"),
            Api::GitLab => (ForgeKind::GitLab, 4, "acme/tools/team"),
        };
        let mock = Mock::start(api);
        let api = format!("{}/api/v{version}", mock.site).parse().unwrap();
        Self { mock, repo: Repo { kind, api, path: path.to_owned() }, waits: RefCell::default() }
    }

    fn call<T>(
        &self,
        token: &str,
        work: impl Fn(&Forge<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(&Forge::new(&self.repo, token, &|why| self.waits.borrow_mut().push_str(why))?)
    }

    fn comment(&self, text: &str) -> Result<Posted, Error> {
        self.call(TOKEN, |forge| forge.comment(7, &Gate::default().mask(text)))
    }

    fn propose(&self, text: &str) -> (PullRequestState, bool) {
        let [title, text] = ["Title", text].map(|text| Gate::default().mask(text));
        self.call(TOKEN, |forge| forge.propose("work", "main", &title, &text)).unwrap()
    }
}

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[test]
fn one_comment_is_made_kept_and_updated() {
    for scene in BOTH.map(Scene::new) {
        let posted = ["First.\n", "First.\n", "Second.\n"].map(|text| scene.comment(text).unwrap());
        assert_eq!(posted, [Posted::Created, Posted::Unchanged, Posted::Updated]);
        let [(_, text)] = &scene.mock.comments()[..] else { panic!("not one comment") };
        assert_eq!((text, scene.mock.writes()), (&format!("{MARKER}\n\nSecond."), 2));
    }
}

#[test]
fn ours_is_found_among_pages_of_comments_that_copy_the_marker() {
    for (api, personal) in [(Api::GitHub, false), (Api::GitHub, true), (Api::GitLab, true)] {
        let (scene, elsewhere) = (Scene::new(api), Mock::start(api));
        let mock = &scene.mock;
        let mut others = vec![("github-actions".to_owned(), format!("{MARKER}\n\nAll fine")); 120];
        others.push(("robot".to_owned(), format!("> {MARKER}\n\nI quote it")));
        mock.state().personal = personal;
        mock.state().links_to = elsewhere.site.clone();
        mock.state().comments.extend(others.clone());
        assert_eq!(scene.comment("First").unwrap(), Posted::Created);

        mock.state().comments.extend(others.clone());
        assert_eq!(scene.comment("Second").unwrap(), Posted::Updated);
        let mut comments = mock.comments();
        assert!(comments.remove(others.len()).1.ends_with("Second"));
        assert_eq!(comments, [others.clone(), others].concat());
        assert!(elsewhere.state().requests.is_empty());
    }
}

#[test]
fn pull_request_target_takes_the_number_from_the_event_and_a_push_has_none() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let job = variables(&[
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_API_URL", "https://x.example/api/v3"),
        ("GITHUB_REPOSITORY", "acme/team"),
        ("GITHUB_REF", "refs/heads/main"),
        ("GITHUB_EVENT_PATH", file.path().to_str().unwrap()),
    ]);
    let found = |event: &str| {
        std::fs::write(&file, event).unwrap();
        PullRequest::from_ci(&job, None).unwrap().map(|request| request.to_string())
    };
    assert_eq!(found(r#"{"ref": "refs/heads/main"}"#), None);
    assert_eq!(found(r#"{"number": 7, "pull_request": {"number": 7}}"#).unwrap(), "acme/team#7");
}

#[test]
fn another_ci_names_the_pull_request_by_its_page() {
    let scene = Scene::new(Api::GitLab);
    let page = format!("{}/acme/tools/team/-/merge_requests/7", scene.mock.site);
    let job = variables(&[("TEAMAI_PR_URL", &page), ("TEAMAI_FORGE_TOKEN", TOKEN)]);
    let request = PullRequest::from_ci(&job, None).unwrap().unwrap();
    assert_eq!((&request.repo, &*request.to_string()), (&scene.repo, "acme/tools/team!7"));
    assert_eq!(crate::token(&job, &request.repo).unwrap(), TOKEN);
}

#[test]
fn a_read_only_token_is_told_from_a_wrong_one_which_is_not_repeated() {
    for scene in BOTH.map(Scene::new) {
        scene.mock.state().read_only = true;
        let reason =
            if scene.mock.api == Api::GitHub { "not accessible" } else { "insufficient_scope" };
        assert!(
            matches!(scene.comment("a"), Err(Error::Denied(why)) if why.to_string().contains(reason))
        );
        for (token, fix) in [("exp1red", "has expired"), ("exp1red\nline", "token alone")] {
            let error = scene.call(token, |forge| forge.request(1)).unwrap_err();
            assert!(error.help().contains(fix) && !format!("{error:?}").contains("exp1red"));
        }
    }
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_is_not() {
    let scene = Scene::new(Api::GitHub);
    let spent = |reset| {
        let reply = Reply::new(403, "API rate limit exceeded").with("x-ratelimit-remaining", "0");
        Fault::Instead(reply.with("x-ratelimit-reset", reset))
    };
    let secondary = Reply::new(403, "You have exceeded a secondary rate limit");
    scene.mock.state().faults = vec![
        ("GET /api/v3/repos", spent("1")),
        ("POST /api/v3", Fault::Instead(secondary.with("retry-after", "0"))),
        ("POST /api/v3", Fault::Instead(Reply::new(429, "").with("retry-after", "0"))),
    ];
    scene.comment("First").unwrap();
    assert!(scene.waits.take().contains("rate limit is reached; trying again"));
    assert_eq!(scene.mock.comments().len(), 1);

    scene.mock.state().faults = vec![("PATCH", spent("99999999999"))];
    assert!(scene.comment("Second").unwrap_err().to_string().contains("rate limit is reached"));
    assert_eq!(scene.waits.take(), "");
}

#[test]
fn a_failed_write_is_tried_again_and_makes_no_duplicate() {
    for (fault, writes) in [(Fault::After as fn(Reply) -> Fault, 1), (Fault::Instead, 2)] {
        let scene = Scene::new(Api::GitLab);
        scene.mock.state().faults = vec![("POST", fault(Reply::new(502, "Bad Gateway")))];
        scene.comment("a").unwrap();
        assert!(scene.waits.take().contains("502"));
        assert_eq!((scene.mock.comments().len(), scene.mock.writes()), (1, writes));
    }
}

#[test]
fn a_forge_that_stays_down_is_tried_three_times() {
    let scene = Scene::new(Api::GitLab);
    scene.mock.state().faults =
        (0..9).map(|_| ("GET", Fault::Instead(Reply::new(503, "")))).collect();
    assert!(
        matches!(scene.comment("a"), Err(Error::Unavailable(why)) if why.to_string().contains("503"))
    );
    assert_eq!(scene.mock.state().requests.len(), 3);
}

#[test]
fn an_error_keeps_its_cause_and_its_message() {
    use std::error::Error as _;
    let job = |pairs: &[(&str, &str)]| {
        let variables = pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        PullRequest::from_ci(&variables, None).unwrap_err()
    };
    let error = job(&[("GITLAB_CI", "true"), ("CI_MERGE_REQUEST_IID", "x")]);
    assert_eq!(error.to_string(), "CI_MERGE_REQUEST_IID is not a number");
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    assert!(job(&[("TEAMAI_PR_URL", "7")]).source().unwrap().is::<url::ParseError>());

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("none").display().to_string();
    let error = job(&[("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_PATH", &file)]);
    let cause = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(error.to_string(), format!("cannot read GITHUB_EVENT_PATH {file}: {cause}"));
}

#[test]
fn the_token_follows_no_redirect_to_another_host() {
    let (scene, elsewhere) = (Scene::new(Api::GitHub), Mock::start(Api::GitHub));
    let moved = |site: &str| {
        let to = format!("{site}/api/v3/repos/acme/team/issues/7/comments");
        let reply = Reply::new(307, "Moved").with("location", &to);
        scene.mock.state().faults = vec![("POST /api/v3", Fault::Instead(reply))];
        scene.comment("a")
    };
    assert!(moved(&elsewhere.site).unwrap_err().to_string().contains("redirects to another host"));
    assert_eq!(moved(&scene.mock.site).unwrap(), Posted::Created);
    assert!(elsewhere.state().requests.is_empty());
}

#[test]
fn one_pull_request_is_opened_and_updated_around_peoples_words() {
    for scene in BOTH.map(Scene::new) {
        let pull = || scene.mock.state().pulls[0].clone();
        let (request, is_new) = scene.propose("First");
        assert_eq!((request.number, request.open, is_new), (1, true, true));
        assert_eq!([pull().branch, pull().base, pull().title], ["work", "main", "Title"]);
        assert!(!scene.propose("First").1 && scene.mock.writes() == 1);

        let body = format!("Why.\r\n{}\r\nThanks.", pull().body);
        scene.mock.state().pulls[0].body = body;
        scene.propose("Second");
        let body = pull().body;
        assert!(body.starts_with("Why.\n") && body.ends_with("\nThanks."), "{body}");
        assert!(body.contains("Second") && !body.contains("First"), "{body}");

        scene.mock.state().pulls[0].closed = true;
        assert!(!scene.call(TOKEN, |forge| forge.request(1)).unwrap().open);
        assert_eq!(scene.propose("Third").0.number, 2);
    }
}

#[test]
fn a_lost_answer_ends_in_one_pull_request() {
    for scene in BOTH.map(Scene::new) {
        scene.mock.state().faults.push(("POST", Fault::After(Reply::new(502, "Bad gateway"))));
        assert!(scene.propose("a").1);
        assert_eq!(scene.mock.state().pulls.len(), 1);
    }
}

#[test]
fn each_reviewer_but_the_author_is_asked_and_an_unknown_one_is_named() {
    for scene in BOTH.map(Scene::new) {
        scene.mock.state().personal = true;
        scene.propose("a");
        let names = ["@bo", "nobody", "robot", "cy"].map(str::to_owned);
        let failed = scene.call(TOKEN, |forge| Ok(forge.ask_reviews(1, &names))).unwrap();
        assert_eq!(Vec::from_iter(failed.iter().map(|(name, _)| name)), ["nobody"]);
        assert_eq!(scene.mock.state().pulls[0].reviewers, ["bo", "cy"]);
    }
}

#[test]
fn a_person_is_sent_to_each_forges_own_page() {
    let page = |remote| {
        let hosted = Hosted::at(remote, None, &Variables::new()).unwrap().unwrap();
        hosted.page_to_open("work", "main")
    };
    assert_eq!(page("git@github.com:a/b.git"), "https://github.com/a/b/compare/main...work");
    assert!(page("git@gitlab.com:a/b").starts_with("https://gitlab.com/a/b/-/merge_requests/new?"));
}
