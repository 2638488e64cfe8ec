//! How vague a task is.

use teamai_agent::Clarification;

#[test]
fn vagueness_is_scored_by_the_weights_in_any_script() {
    for (task, ambiguity) in [
        ("Improve this project", 0.63),
        ("改进这个项目", 0.63),
        ("stuff", 0.825),
        ("Fix it", 0.4925),
        ("Explain the checkout flow", 0.355),
        ("修复购物车的舍入错误", 0.355),
        ("Исправь округление в корзине", 0.355),
        ("Corrige el redondeo en src/cart.rs", 0.235),
        ("Fix rounding in src/cart.rs without new crates, until the tests pass", 0.1125),
    ] {
        let score = Clarification::of(task);
        assert_eq!((score.ambiguity, score.needs_clarification), (ambiguity, ambiguity > 0.4));
    }
}
