//! The five ways to lay out a crew.

pub(super) struct Pattern {
    /// As in a plan's `pattern:`.
    pub(super) id: &'static str,
    pub(super) fits: &'static str,
    pub(super) layout: &'static str,
    /// The starts of words in a task that point to it.
    signs: &'static str,
}

/// In the order in which their signs count. The last needs none.
pub(super) const PATTERNS: [Pattern; 5] = [
    Pattern {
        id: "adversarial-debug",
        fits: "a fault whose cause is unknown",
        layout: "Each teammate investigates a rival hypothesis, and only reads. Then each \
            challenges the findings of the others, in a task that needs theirs. A last task weighs \
            what survived; only its teammate owns the files of the fix.",
        signs: "debug bug crash flaky intermittent hangs leak why regression 排查 调试 为什么",
    },
    Pattern {
        id: "review-panel",
        fits: "a review or an audit",
        layout: "Each teammate reads the same code for one concern, such as correctness, security, \
            speed or tests, and owns nothing. A last task needs all the others, and ranks their findings.",
        signs: "review audit inspect critique 审查 评审 审计",
    },
    Pattern {
        id: "research-team",
        fits: "a choice between options",
        layout: "A first task sets the criteria. Each teammate then studies one option against \
            them, and only reads. A last task compares the results, and recommends one.",
        signs: "research compare evaluate investigate explore alternatives versus 调研 比较 评估",
    },
    Pattern {
        id: "cross-layer",
        fits: "one feature through the frontend, the backend and the database",
        layout: "One teammate owns each layer. The schema and the API's contract come first; the \
            layers then build against them side by side, and a last task tests them together.",
        signs: "",
    },
    Pattern {
        id: "parallel-builders",
        fits: "a feature or a change in several modules",
        layout: "One teammate owns each module, with its tests. Shared types and interfaces come \
            first and have one owner; a last task joins the parts.",
        signs: "",
    },
];

const LAYERS: [&str; 3] = [
    "frontend ui page screen component 前端 页面",
    "backend api endpoint server route 后端 接口",
    "database db schema migration table 数据库",
];

/// What the words of the task point to. The lead may know better.
pub(super) fn suggest(task: &str) -> &'static str {
    let task = task.to_lowercase();
    let words: Vec<&str> = task.split(|it: char| !it.is_alphanumeric()).collect();
    let has = |signs: &str| {
        signs.split_whitespace().any(|sign| match sign.is_ascii() {
            true => words.iter().any(|word| word.starts_with(sign)),
            false => task.contains(sign),
        })
    };
    let spans_layers = LAYERS.into_iter().filter(|layer| has(layer)).count() > 1;
    let signed = PATTERNS.iter().find(|pattern| has(pattern.signs));
    signed.unwrap_or(&PATTERNS[if spans_layers { 3 } else { 4 }]).id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pattern_of_the_format_has_a_task_that_points_to_it() {
        let tasks = [
            "Add CSV, JSON and XML exporters",
            "Review the payment code",
            "调研三种消息队列",
            "Find out why the upload hangs",
            "Add a tags table, an endpoint and a page",
        ];
        assert_eq!(tasks.map(suggest), teamai_schemas::CrewPlan::PATTERNS);
    }
}
