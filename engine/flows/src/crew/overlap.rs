//! Whether two globs can match one file, whatever files exist.
//!
//! A glob is matched as a regular expression. Both are walked side by side as automata, together
//! with a third for the shape of a path, so the answer is exact and takes polynomial time.

use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;

use regex_automata::nfa::thompson::{self, NFA, State, Transition};
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;
use teamai_schemas::Teammate;

/// Names in UTF-8 with one `/` between them, none of which is empty, `.` or `..`.
static PATH: LazyLock<Option<NFA>> = LazyLock::new(|| {
    let name = r"(?:\.?[^/.\x00][^/\x00]*|\.\.[^/\x00]+)";
    compile(&format!("{name}(?:/{name})*"))
});

/// The bytes that make a path easy to read, the best first.
const PLAIN: &[u8] = b"xabcdefghijklmnopqrstuvwyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_-./";

/// One of the shortest paths that both match as [`Teammate::glob`] reads them. `None` if there is
/// none, or if either is no glob.
pub(crate) fn witness(a: &str, b: &str) -> Option<String> {
    if ends_differ(a, b) {
        return None;
    }
    let [a, b] = [a, b].map(|text| compile(Teammate::glob(text).ok()?.regex()));
    shortest([&a?, &b?, PATH.as_ref()?])
}

/// Most pairs are told apart by the plain text at their start or end.
fn ends_differ(a: &str, b: &str) -> bool {
    const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
    let starts = [a, b].map(|text| text.split(SPECIAL).next().unwrap_or_default());
    // `**/x` matches `x` too.
    let ends =
        [a, b].map(|text| text.rsplit(SPECIAL).next().unwrap_or_default().trim_start_matches('/'));
    !(starts[0].starts_with(starts[1]) || starts[1].starts_with(starts[0]))
        || !(ends[0].ends_with(ends[1]) || ends[1].ends_with(ends[0]))
}

/// With the settings that globset has.
fn compile(pattern: &str) -> Option<NFA> {
    let syntax = syntax::Config::new().utf8(false).dot_matches_new_line(true);
    let config = thompson::Config::new().utf8(false);
    NFA::compiler().syntax(syntax).configure(config).build(pattern).ok()
}

/// What can happen next at a state: whether the text may end, and the bytes that lead on.
fn onward(nfa: &NFA, from: StateID) -> (bool, Vec<Transition>) {
    let (mut may_end, mut steps) = (false, Vec::new());
    let (mut open, mut seen) = (vec![from], vec![false; nfa.states().len()]);
    while let Some(id) = open.pop() {
        if std::mem::replace(&mut seen[id.as_usize()], true) {
            continue;
        }
        match nfa.state(id) {
            State::ByteRange { trans } => steps.push(*trans),
            State::Sparse(sparse) => steps.extend(&sparse.transitions),
            State::Dense(dense) => steps.extend((0..=u8::MAX).filter_map(|byte| {
                Some(Transition { start: byte, end: byte, next: dense.matches_byte(byte)? })
            })),
            // The only assertions are the anchors at both ends.
            State::Look { next, .. } | State::Capture { next, .. } => open.push(*next),
            State::Union { alternates } => open.extend(alternates),
            State::BinaryUnion { alt1, alt2 } => open.extend([alt1, alt2]),
            State::Match { .. } => may_end = true,
            State::Fail => {}
        }
    }
    (may_end, steps)
}

/// Breadth first, over the states that the three can be in together.
fn shortest(nfas: [&NFA; 3]) -> Option<String> {
    let start = nfas.map(NFA::start_anchored);
    let (mut open, mut came_from) = (VecDeque::from([start]), HashMap::from([(start, None)]));
    let mut known = HashMap::new();
    while let Some(here) = open.pop_front() {
        for at in 0..3 {
            known.entry((at, here[at])).or_insert_with(|| onward(nfas[at], here[at]));
        }
        let [a, b, path] = [0, 1, 2].map(|at| &known[&(at, here[at])]);
        if a.0 && b.0 && path.0 {
            let trail = std::iter::successors(came_from[&here], |(before, _)| came_from[before]);
            let mut bytes: Vec<u8> = trail.map(|(_, byte): ([StateID; 3], u8)| byte).collect();
            bytes.reverse();
            return String::from_utf8(bytes).ok();
        }
        let mut steps = Vec::new();
        for (a, b) in a.1.iter().flat_map(|a| b.1.iter().map(move |b| (a, b))) {
            for path in &path.1 {
                let bytes = a.start.max(b.start).max(path.start)..=a.end.min(b.end).min(path.end);
                if !bytes.is_empty() {
                    let rank = PLAIN.iter().position(|byte| bytes.contains(byte));
                    let byte = rank.map_or(*bytes.end(), |at| PLAIN[at]);
                    steps.push((rank.unwrap_or(PLAIN.len()), byte, [a.next, b.next, path.next]));
                }
            }
        }
        steps.sort_unstable();
        for (_, byte, next) in steps {
            came_from.entry(next).or_insert_with(|| {
                open.push_back(next);
                Some((here, byte))
            });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn it_names_a_short_plain_path() {
        for (a, b, path) in [
            ("api/**", "**/*.test.ts", Some("api/.test.ts")),
            ("**", "**", Some("x")),
            ("src/*", "src/**/mod.rs", Some("src/mod.rs")),
            ("{web,app}/**", "a?p/[0-9]", Some("app/0")),
            ("文档/**", "*/说明.md", Some("文档/说明.md")),
            (r"app/\[id\]/**", "app/*/page.tsx", Some("app/[id]/page.tsx")),
            ("api/**", "api", None),
            ("api/**", "api2/**", None),
            ("src/*", "src/*/**", None),
            ("**/*.rs", "**/*.ts", None),
            ("[a-m]*", "[!a-m]*", None),
            ("API/**", "api/**", None),
            // They share only `a/` and `..`, which are no files.
            ("a/**", "?/", None),
            (".?", "?.", None),
            ("[", "**", None),
        ] {
            assert_eq!(witness(a, b).as_deref(), path, "{a} and {b}");
        }
    }

    #[test]
    fn many_wildcards_take_no_exponential_time() {
        let (a, b) = ("*a".repeat(60) + "*/*", "*b".repeat(60) + "*");
        assert_eq!(witness(&a, &b), None);
        assert!(witness(&"{a,b}".repeat(150), &"[ab]".repeat(150)).is_some());
    }

    fn globs() -> impl Strategy<Value = String> {
        let pieces = "a b . é / / * * ** **/ /** ? [ab] [!a] [.-a] {a,b/} {*,a/**} {,a} \\?";
        let piece = prop::sample::select(pieces.split(' ').collect::<Vec<_>>());
        prop::collection::vec(piece, 1..5).prop_map(|pieces| pieces.concat())
    }

    fn is_path(text: &str) -> bool {
        text.split('/').all(|name| !["", ".", ".."].contains(&name))
    }

    /// Every path of up to five of these characters.
    static PATHS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let longer = |texts: &Vec<String>| {
            let all = texts.iter().flat_map(|it| "ab./é".chars().map(move |c| format!("{it}{c}")));
            Some(all.collect())
        };
        let texts = std::iter::successors(Some(vec![String::new()]), longer).take(6).flatten();
        texts.filter(|text| is_path(text)).collect()
    });

    proptest! {
        #![proptest_config(Config {
            cases: 600,
            rng_seed: RngSeed::Fixed(11),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn it_agrees_with_the_matcher(a in globs(), b in globs()) {
            let [one, other] = [&a, &b].map(|it| Teammate::glob(it).unwrap().compile_matcher());
            let both = |path: &str| one.is_match(path) && other.is_match(path);
            match witness(&a, &b) {
                Some(path) => prop_assert!(is_path(&path) && both(&path), "{path}"),
                None => prop_assert_eq!(PATHS.iter().find(|path| both(path)), None),
            }
            prop_assert_eq!(witness(&a, &b).is_some(), witness(&b, &a).is_some());
        }
    }
}
