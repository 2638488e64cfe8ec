//! Which memories are about a task.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

use super::Memory;
use crate::words::{FILLERS, FILLING_CHARACTERS, has, is_unspaced, words};

/// Words that tasks on any subject have.
const COMMON: &str = "add always change check code create file files fix get go keep make never new \
    project repo run runs see set src update use used uses using work write \
    使用 修改 修复 添加 文件 代码 项目 需要 必须 可以 不要 运行 进行 问题 如何 什么";

/// Those that share a term with the task. A rare term counts for more, and the newer wins a tie.
pub(super) fn best<'a>(memories: &'a [Memory], task: &str) -> Vec<&'a Memory> {
    if memories.is_empty() {
        return Vec::new();
    }
    let of = |memory: &Memory| terms(&format!("{} {}", memory.text, memory.tags.join(" ")));
    let all: Vec<BTreeSet<String>> = memories.iter().map(of).collect();
    let mut scores = vec![0.0_f64; all.len()];
    for term in terms(task) {
        let holders: Vec<usize> = (0..all.len()).filter(|at| all[*at].contains(&term)).collect();
        for at in &holders {
            scores[*at] += (1.0 + all.len() as f64 / holders.len() as f64).ln();
        }
    }
    let mut found: Vec<_> =
        scores.into_iter().zip(memories).rev().filter(|it| it.0 > 0.0).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| b.1.created_at.cmp(&a.1.created_at)));
    found.into_iter().map(|(_, memory)| memory).collect()
}

/// Stems, and in a script without spaces each two neighbours.
fn terms(text: &str) -> BTreeSet<String> {
    let (stemmer, mut terms) = (Stemmer::create(Algorithm::English), BTreeSet::new());
    for word in words(text) {
        if word.starts_with(is_unspaced) {
            let letters: Vec<char> = word.chars().collect();
            let pairs = letters.windows(2).map(String::from_iter);
            let is_filling = |letter: char| FILLING_CHARACTERS.contains(letter);
            terms.extend(pairs.filter(|pair| !pair.contains(is_filling) && !has(COMMON, pair)));
        } else if word.chars().nth(1).is_some() && !has(FILLERS, &word) && !has(COMMON, &word) {
            terms.insert(stemmer.stem(&word).into_owned());
        }
    }
    terms
}
