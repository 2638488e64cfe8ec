//! Reminds the member, once, to share what a session that went badly has taught them.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_base::Machine;
use teamai_base::json::items;
use teamai_base::words::counted;
use teamai_providers::applied::Reminder;
use teamai_schemas::Event;

use super::Builtins;
use crate::bookmark::Bookmark;
use crate::host::ContextForm;
use crate::payload::Call;
use crate::reply::Additions;

const READER: &str = "friction";
/// Tools fail now and then in any session.
const ERRORS_IN_A_ROW: u32 = 3;
const ERRORS_IN_ALL: u32 = 8;
/// In characters. A correction comes first, and what follows is often a pasted log.
const OPENING: usize = 240;

/// Words such as "instead" and "don't" are left out: most prompts that have them correct nothing.
#[rustfmt::skip]
const CORRECTIONS: &[&str] = &[
    "wrong", "incorrect", "mistake", "redo", "undo", "revert", "that's not", "that is not",
    "not what", "i told you", "i said", "don't do that", "still broken", "still fails",
    "不对", "不是这", "错了", "重来", "撤销", "回退", "别这样", "不要这样",
    "違う", "ちがう", "そうじゃな", "そうではな", "やり直", "間違", "戻して",
    "틀렸", "그게 아니", "되돌려",
];

/// Counts alone: nothing that anyone wrote.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct FrictionCounts {
    interrupts: u32,
    denials: u32,
    errors: u32,
    streak: u32,
    longest_streak: u32,
    /// One prompt is often seen both ways, so the larger count holds.
    by_hook: PromptCounts,
    by_transcript: PromptCounts,
    /// The member has been reminded, or has contributed.
    done: bool,
    /// The reminder waits for the next prompt.
    owed: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct PromptCounts {
    any: bool,
    corrections: u32,
}

impl Builtins<'_> {
    pub(super) fn friction(
        &self,
        event: Event,
        call: &Call<'_>,
        own: &mut Additions,
    ) -> io::Result<()> {
        let machine = self.place.machine;
        let is_off = machine.unattended() || machine.switched_on("TEAMAI_CONTRIBUTE_HINT_DISABLED");
        let reminder = self.state.settings().map(|file| &file.reminder).filter(|_| !is_off);
        let Some(Reminder { off: false, keywords, .. }) = reminder else { return Ok(()) };
        let mark = Bookmark::<FrictionCounts>::open(machine, call, READER)?;
        let Some(mut mark) = mark.filter(|it| !it.notes.done || it.notes.owed) else {
            return Ok(());
        };
        if event == Event::PROMPT_SUBMIT {
            mark.notes.by_hook.add(call.text("prompt").unwrap_or_default(), keywords);
            let owed = std::mem::take(&mut mark.notes.owed);
            let text = mark.notes.signs().filter(|_| owed).map(|it| self.reminder(&it, call));
            mark.save()?;
            let relay = "After you have dealt with this prompt, pass on this note from teamai";
            own.context.extend(text.map(|text| format!("{relay}: {text}")));
        } else if !mark.notes.done {
            mark.read_new(call, |tally, line| tally.add_line(line, keywords))?;
            // Cursor says how the turn ended.
            if call.text("status") == Some("aborted") {
                mark.notes.interrupts = mark.notes.interrupts.max(1);
            }
            let text = mark.notes.signs().map(|signs| self.reminder(&signs, call));
            mark.notes.done = text.is_some();
            // These show a hook's message only in a log, and would go on working if Stop answered.
            mark.notes.owed = text.is_some()
                && !matches!(
                    self.place.host.context,
                    ContextForm::Claude | ContextForm::Gemini | ContextForm::None
                );
            // Saved first, or a full disk would bring the reminder at every turn.
            mark.save()?;
            own.messages.extend(text);
        }
        Ok(())
    }

    fn reminder(&self, signs: &str, call: &Call<'_>) -> String {
        let by_hand = "If it taught you something, ask the agent to write that down and share it \
            with `teamai contribute`.";
        let offer = self.offer(call);
        format!("this session had friction ({signs}). {}", offer.as_deref().unwrap_or(by_hand))
    }
}

/// Notes that a session has contributed a learning, and so needs no reminder.
pub fn note_contribution(machine: &Machine, session: &str) {
    if let Ok(Some(mut mark)) = Bookmark::<FrictionCounts>::of_session(machine, session, READER) {
        (mark.notes.done, mark.notes.owed) = (true, false);
        _ = mark.save();
    }
}

impl FrictionCounts {
    /// A line of Claude Code's transcript, or of Codex's.
    fn add_line(&mut self, line: &str, keywords: &[String]) {
        if !line.contains("\"user\"") && !line.contains("\"turn_aborted\"") {
            return;
        }
        let entry: Value = serde_json::from_str(line).unwrap_or_default();
        let aborted = &entry["payload"];
        if aborted["type"] == "turn_aborted" && aborted["reason"] == "interrupted" {
            self.interrupts += 1;
        }
        let flagged = ["isSidechain", "isMeta", "isCompactSummary"].map(|key| entry[key] == true);
        if entry["type"] != "user" || flagged.contains(&true) {
            return;
        }
        let content = &entry["message"]["content"];
        let results = items(content).iter().filter(|it| it["type"] == "tool_result");
        results.for_each(|it| self.add_result(&entry, it));
        // The tool's own notes to the model are in tags.
        let mut said = texts(content).map(str::trim_start).filter(|text| !text.starts_with('<'));
        match said.next() {
            // That one follows a refusal, which has been counted.
            Some(text) if text.starts_with("[Request interrupted by user for tool use") => {
                self.interrupts += u32::from(self.denials == 0);
            }
            Some(text) if text.starts_with("[Request interrupted by user") => self.interrupts += 1,
            Some(text) => self.by_transcript.add(text, keywords),
            None => {}
        }
    }

    fn add_result(&mut self, entry: &Value, result: &Value) {
        // Older versions of Claude Code say so only in words.
        let refused = |text: &str| {
            text.starts_with("The user doesn't want to") || text.starts_with("The tool use was rej")
        };
        if result["is_error"] != true {
            self.streak = 0;
        } else if entry["toolDenialKind"].is_string() || texts(&result["content"]).any(refused) {
            self.denials += 1;
        } else {
            (self.errors, self.streak) = (self.errors + 1, self.streak + 1);
            self.longest_streak = self.longest_streak.max(self.streak);
        }
    }

    fn signs(&self) -> Option<String> {
        let repeated = self.longest_streak >= ERRORS_IN_A_ROW || self.errors >= ERRORS_IN_ALL;
        let signs = [
            (self.interrupts, "interrupt"),
            (self.denials, "denied tool call"),
            (self.by_hook.corrections.max(self.by_transcript.corrections), "correction"),
            (if repeated { self.errors } else { 0 }, "tool error"),
        ];
        let signs = signs.into_iter().filter(|(count, _)| *count > 0);
        let signs = Vec::from_iter(signs.map(|(count, what)| counted(count, what)));
        (!signs.is_empty()).then(|| signs.join(", "))
    }
}

impl PromptCounts {
    /// The first has nothing to correct.
    fn add(&mut self, prompt: &str, keywords: &[String]) {
        self.corrections += u32::from(self.any && corrects(prompt, keywords));
        self.any = true;
    }
}

/// Of a content that is a string or a list of blocks.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).iter().filter_map(|it| it["text"].as_str()))
}

fn corrects(prompt: &str, keywords: &[String]) -> bool {
    let plain = |text: &str| text.trim().to_lowercase().replace('’', "'");
    let opening: String = prompt.trim_start().chars().take(OPENING).collect();
    let opening = plain(opening.split("```").next().unwrap_or_default());
    let spaced = |c: char| (c.is_alphanumeric() || c == '_') && !is_unspaced(c);
    let joined = |a: Option<char>, b: Option<char>| a.is_some_and(spaced) && b.is_some_and(spaced);
    let mut words = CORRECTIONS.iter().copied().chain(keywords.iter().map(String::as_str));
    !opening.starts_with('<')
        && words.any(|word| {
            let word = plain(word);
            let whole = |(at, _): (usize, &str)| {
                !joined(opening[..at].chars().next_back(), word.chars().next())
                    && !joined(word.chars().next_back(), opening[at + word.len()..].chars().next())
            };
            !word.is_empty() && opening.match_indices(&word).any(whole)
        })
}

/// Thai, Lao, Chinese and Japanese have no spaces between words, and Korean joins endings to them.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7af}')
}

#[cfg(test)]
mod tests {
    use super::corrects;

    #[test]
    fn a_keyword_counts_as_a_whole_word_near_the_start() {
        let own = ["Falsch".to_owned(), " ".to_owned()];
        for prompt in ["That’s NOT it", "wrong.", "这样不对吧", "请revert一下", "Das ist falsch!"]
        {
            assert!(corrects(prompt, &own), "{prompt}");
        }
        let late = format!("{} wrong", "a ".repeat(200));
        for prompt in ["", "add an undo_stack", "redouble", "see\n```\nwrong\n```", &late] {
            assert!(!corrects(prompt, &own), "{prompt}");
        }
    }
}
