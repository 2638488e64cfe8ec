//! The share of everyday forms that is caught. `--nocapture` prints the figures of docs/security.md.
//!
//! A model wrote the forms without seeing this crate. `held_out.jsonl` is for measuring only: a form
//! that is missed goes into `tune.jsonl`, or into a test of its own.

use serde::Deserialize;
use serde_json::json;
use teamai_secrets::{Gate, Scrubber};

#[derive(Deserialize)]
struct Form {
    /// The file that the text is shown from.
    file: Option<String>,
    /// With `§` for the secret.
    text: String,
    /// In pieces, so that no scanner takes the forms for a leak.
    #[serde(default)]
    secret: Vec<String>,
}

impl Form {
    fn all(lines: &str) -> Vec<Self> {
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn filled(&self) -> String {
        self.text.replace('§', &self.secret.concat())
    }

    fn scrubbed(&self) -> String {
        let file =
            self.file.as_ref().and_then(|path| Scrubber::file_in(&json!({"file_path": path})));
        let mut scrubber = Scrubber::new(Gate::default(), &[], "");
        scrubber.learn(&self.filled(), file.as_deref());
        scrubber.text(&self.filled(), file.as_deref())
    }

    /// Whether no six characters of the secret are left in a row.
    fn is_masked(&self) -> bool {
        let (secret, clean) = (Vec::from_iter(self.secret.concat().chars()), self.scrubbed());
        let mut pieces = secret.windows(6).map(String::from_iter);
        pieces.all(|piece| !clean.contains(&piece) || self.text.contains(&piece))
    }

    fn is_refused(&self) -> bool {
        let path = format!("skills/a/{}", self.file.as_deref().unwrap_or("SKILL.md"));
        !Gate::default().leaks(&path, &self.filled()).is_empty()
    }
}

/// In percent: masked in a session, and refused in a skill.
fn shares(name: &str, forms: &[Form]) -> [usize; 2] {
    let counts =
        [Form::is_masked, Form::is_refused].map(|is| forms.iter().filter(|it| is(it)).count());
    println!(
        "{name}: of {} forms, {} are masked and {} refused",
        forms.len(),
        counts[0],
        counts[1]
    );
    counts.map(|count| 100 * count / forms.len())
}

#[test]
fn the_tuning_half_is_caught() {
    let forms = Form::all(include_str!("../forms/tune.jsonl"));
    for form in &forms {
        if !form.is_masked() {
            println!("not masked: {:?} {:?}", form.file, form.scrubbed());
        } else if !form.is_refused() {
            println!("not refused: {:?} {:?}", form.file, form.filled());
        }
    }
    let [masked, refused] = shares("tuning", &forms);
    assert!(masked >= 98 && refused >= 90);
}

#[test]
fn the_held_out_half_is_caught() {
    let [masked, refused] = shares("held out", &Form::all(include_str!("../forms/held_out.jsonl")));
    assert!(masked >= 95 && refused >= 80);
}

#[test]
fn no_harmless_form_is_refused() {
    let forms = Form::all(include_str!("../forms/harmless.jsonl"));
    let changed = Vec::from_iter(forms.iter().filter(|form| form.scrubbed() != form.text));
    changed.iter().for_each(|form| println!("masked: {:?} {:?}", form.file, form.scrubbed()));
    println!("harmless: of {} forms, {} have something masked", forms.len(), changed.len());
    let refused = Vec::from_iter(forms.iter().filter(|form| form.is_refused()).map(|it| &it.text));
    assert!(refused.is_empty(), "{refused:#?}");
}
