//! Scores how vague a task is, with no model.

use serde::Serialize;

use crate::words::{FILLERS, FILLING_CHARACTERS, has, is_unspaced, words};

/// Above this, a task is vague.
const THRESHOLD: f64 = 0.4;
/// What a vague word takes off the action and the object.
const VAGUENESS: f64 = 0.25;

/// Each part's name, weight, scores when present and when absent, and question.
const PARTS: [(&str, f64, f64, f64, &str); 5] = [
    (
        "action",
        0.30,
        1.0,
        0.35,
        "What exactly should be done: for example add, fix, remove or explain?",
    ),
    (
        "object",
        0.25,
        0.85,
        0.3,
        "Which file, function or feature is this about, and what should change in it?",
    ),
    ("scope", 0.20, 0.85, 0.25, "Which files or folders may this touch?"),
    ("constraints", 0.15, 0.8, 0.35, "What must stay as it is?"),
    ("success_test", 0.10, 0.85, 0.3, "How can the result be checked?"),
];

const ACTIONS: &str = "add analyse analyze answer audit benchmark build bump change check clean commit \
    compare configure convert copy count create debug delete deploy describe diagnose disable \
    document draft edit enable explain extract find fix format generate handle implement improve \
    inspect install investigate lint list make measure merge migrate move optimise optimize port \
    print profile read rebase refactor remove rename repair replace report reproduce resolve revert \
    review rewrite run search set show simplify sort split summarise summarize tell test trace \
    translate update upgrade validate verify write how what where which who why \
    添加 增加 新增 修复 修改 删除 实现 重构 解释 说明 审查 检查 编写 创建 更新 升级 运行 总结 查找 列出 改进 优化 改善";
const VAGUE: &str = "improve improved improves improving improvement improvements better stuff nicer \
    somehow something things whatever 改进 改善 更好 东西 随便";
/// These name nothing in particular.
const GENERAL: &str = "anything app application bit broken bug bugs code codebase error errors \
    everything faster good help issue issues look nice overall problem problems program project \
    quality repo repository system thing work works 项目 代码 问题 程序 仓库 一下";
const SCOPES: &str = "only within inside under across file files folder directory module package \
    crate function class method component endpoint branch 文件 目录 模块 函数 只 仅";
const CONSTRAINTS: &str = "without must not never don keep keeping preserve preserving avoid unless \
    except unchanged compatible 不要 不能 不得 必须 保持 保留 兼容";
const CHECKS: &str = "test tests pass passes passing verify until ensure expect expected should \
    returns succeeds compiles 测试 通过 验证 确保 直到";
/// What follows a verb that opens an order, in the commonest languages of this alphabet.
const ARTICLES: &str = "the a an all every this el la los las le les il o os der die das den";

/// How vague a task is, and what to ask about it.
#[derive(Clone, Debug, Serialize)]
pub struct Clarification {
    pub ambiguity: f64,
    pub needs_clarification: bool,
    pub missing: Vec<&'static str>,
    pub question: Option<String>,
}

impl Clarification {
    /// Scores a task, as `--clarify` does.
    pub fn of(task: &str) -> Self {
        let words = words(task);
        let is_in =
            |known: &str, word: &str| word == known || (!known.is_ascii() && word.contains(known));
        let says = |list: &str| list.split(' ').any(|it| words.iter().any(|word| is_in(it, word)));
        let is_listed =
            |word: &str| [FILLERS, ACTIONS, VAGUE, GENERAL].iter().any(|list| has(list, word));
        let names_something = |word: &String| match word.starts_with(is_unspaced) {
            true => unlisted_letters(word) >= 2,
            false => !is_listed(word),
        };
        let opens_with_verb =
            matches!(&words[..], [first, next, ..] if !is_listed(first) && has(ARTICLES, next));
        // Our lists cannot find the verb of another language, so it is taken to have one.
        let is_foreign = words.iter().any(|word| !word.is_ascii() && names_something(word));
        let has_path = task.split(|it: char| !it.is_ascii_graphic()).any(is_path);
        let present = [
            says(ACTIONS) || opens_with_verb || is_foreign,
            has_path || words.iter().skip(opens_with_verb.into()).any(names_something),
            has_path || says(SCOPES),
            says(CONSTRAINTS),
            says(CHECKS),
        ];

        let (penalty, mut clarity) = (if says(VAGUE) { VAGUENESS } else { 0.0 }, 0.0_f64);
        let mut absent = Vec::new();
        for (at, (name, weight, with, without, question)) in PARTS.into_iter().enumerate() {
            let score = if present[at] { with } else { without };
            clarity += weight * (score - if at < 2 { penalty } else { 0.0 });
            absent.extend((!present[at]).then_some((name, question)));
        }
        // The sum has four decimals. Any more are rounding errors, which must not cross the threshold.
        let ambiguity = ((1.0 - clarity) * 1e4).round() / 1e4;
        let needs_clarification = ambiguity > THRESHOLD;
        let question = absent.first().filter(|_| needs_clarification).map(|it| it.1.to_owned());
        let missing = absent.iter().map(|(name, _)| *name).collect();
        Self { ambiguity, needs_clarification, missing, question }
    }
}

/// How much of a run without spaces is left when the words that name nothing are gone.
fn unlisted_letters(run: &str) -> usize {
    let listed = [ACTIONS, VAGUE, GENERAL].into_iter().flat_map(|list| list.split(' '));
    let rest =
        listed.filter(|it| !it.is_ascii()).fold(run.to_owned(), |rest, it| rest.replace(it, ""));
    rest.chars().filter(|letter| !FILLING_CHARACTERS.contains(*letter)).count()
}

/// `src/`, `main.rs` and `a::b` are, and `e.g.` is not.
fn is_path(word: &str) -> bool {
    let word = word.trim_matches(|it: char| it.is_ascii_punctuation() && it != '/');
    let is_file = word.rsplit_once('.').is_some_and(|(stem, ending)| {
        stem.len() + ending.len() > 2 && ending.starts_with(|it: char| it.is_ascii_lowercase())
    });
    is_file
        || (word.len() > 1 && word != "and/or" && word.contains(['/', '\\']))
        || word.contains("::")
}
