//! Finds slips: keys and values that were probably meant as a limit or an opt-out, but are
//! misspelt, misplaced, dotted or invalid, and so are not read as one.

use super::check::{Field, meant};
use crate::{Slip, redact, yes_or_no};

/// One limit or opt-out, as one kind of file has it.
pub(super) struct Watched {
    /// What its slips are filed under. Below a section of this name, every unknown key is one.
    pub(super) setting: &'static str,
    /// The keys that are read, with dots between their levels. Nothing below one is looked at.
    pub(super) known: &'static [&'static str],
    /// In lower case. A key anywhere else that is close to one of these is a slip.
    pub(super) words: &'static [&'static str],
    /// The right way to write it.
    pub(super) example: &'static str,
}

impl Watched {
    /// The slips among the document's keys.
    pub(super) fn strays(&self, root: Field<'_>) -> Vec<Slip> {
        let mut slips = Vec::new();
        self.search(root, "", &mut slips);
        slips
    }

    /// The slip of a known key whose value cannot be used.
    pub(super) fn invalid(&self, key: &str, node: Field<'_>, fix: &str) -> Slip {
        let fault = format!("is {}, which is not valid", redact(&node.to_json().to_string()));
        Slip::new(self.setting, node.source(), key, &fault, fix)
    }

    /// `above` is the path of `node`, with a dot at its end.
    fn search(&self, node: Field<'_>, above: &str, slips: &mut Vec<Slip>) {
        for item in node.items() {
            self.search(item, &format!("{above}[]."), slips);
        }
        let here = self.known.iter().filter_map(|key| key.strip_prefix(above)?.split('.').next());
        let here: Vec<&str> = here.collect();
        for entry in node.entries() {
            let key = format!("{above}{}", entry.key);
            let is_inside = key.split('.').next() == Some(self.setting);
            let example = || format!("Write it as `{}`, at the top level.", self.example);
            if here.contains(&entry.key) {
                if self.known.contains(&key.as_str()) {
                    continue;
                }
                if is_inside && !entry.is_map() && !entry.is_null() {
                    let slip = self.invalid(&key, entry, &example());
                    slips.push(Slip { is_of_key: true, ..slip });
                    continue;
                }
            } else if is_inside || self.is_close(entry) {
                let near = meant(entry.key, &here).map(|near| format!("Did you mean `{near}`?"));
                let (source, fix) = (entry.at_key().source(), near.unwrap_or_else(example));
                let slip = Slip::new(self.setting, source, &redact(&key), "is unknown", &fix);
                slips.push(Slip { is_of_key: true, ..slip });
                continue;
            }
            self.search(entry, &format!("{key}."), slips);
        }
    }

    fn is_close(&self, entry: Field<'_>) -> bool {
        let is_word = |text: &str| self.words.iter().any(|word| is_near(text, word));
        // One word of a longer name tells only beside a yes, a no, or further keys.
        let is_switch = || entry.is_map() || said(entry).is_some();
        // Too common a word to tell, but beside a no.
        let is_stats = self.setting == Slip::USAGE && entry.key.eq_ignore_ascii_case("stats");
        if is_stats && said(entry) == Some(false) {
            return true;
        }
        entry.key.len() <= 100
            && entry.key.split(['.', '/', ':', '：', '=']).map(words).any(|words| {
                is_word(&words.concat()) || (words.iter().any(|it| is_word(it)) && is_switch())
            })
    }
}

/// The yes or the no that a value seems to mean, even in a word that is not read as one.
fn said(entry: Field<'_>) -> Option<bool> {
    let text = entry.text()?.trim().to_lowercase();
    let is_no = ["never", "none", "disabled", "0"].contains(&text.as_str());
    if is_no { Some(false) } else { yes_or_no(&entry.to_json()) }
}

/// The words of `usageReport`, `usage_report` or `USAGE-REPORT`, in lower case.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in key.chars() {
        spaced.extend((c.is_uppercase() && last.is_lowercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        last = c;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Two slips that change the first letter make another word, as `versions` is to `sessions`.
pub(super) fn is_near(text: &str, word: &str) -> bool {
    let most = if text.get(..1) == word.get(..1) { (word.len() / 4).clamp(1, 3) } else { 1 };
    text.chars().count().abs_diff(word.len()) <= most
        && strsim::damerau_levenshtein(text, word) <= most
}
