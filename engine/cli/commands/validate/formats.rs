//! The findings as text, JSON, GitHub annotations and SARIF.

use std::collections::BTreeSet;
use std::fmt::Write;

use anstyle::AnsiColor;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use teamai_review::{Finding, Level};
use teamai_schemas::{printable, redact};

use crate::ui::{BOLD, DIM, inert};
use crate::words::counted;

const FORMAT_VERSION: u32 = 1;
const NOT_IN_A_URI_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) struct Report<'a> {
    pub(super) branch: Option<&'a str>,
    pub(super) commit: Option<&'a str>,
    pub(super) findings: Vec<Finding>,
}

impl Report<'_> {
    pub(super) fn passes(&self) -> bool {
        self.counts()[0] == 0
    }

    fn counts(&self) -> [usize; 3] {
        [Level::Fail, Level::Warn, Level::Info]
            .map(|level| self.findings.iter().filter(|finding| finding.level == level).count())
    }

    fn summary(&self) -> String {
        let [fail, warn, info] = self.counts();
        match self.branch {
            Some(branch) => {
                format!("[review] branch {}: {fail} fail, {warn} warn, {info} info", safe(branch))
            }
            None if fail + warn == 0 => "The team repo is valid.".to_owned(),
            None => format!("{}, {}.", counted(fail, "error"), counted(warn, "warning")),
        }
    }

    pub(super) fn text(&self) -> String {
        let mut lines = String::new();
        for finding in &self.findings {
            let (mark, color) = match finding.level {
                Level::Fail => ('✖', AnsiColor::Red.on_default()),
                Level::Warn => ('!', AnsiColor::Yellow.on_default()),
                Level::Info => ('i', DIM),
            };
            let _ = writeln!(
                lines,
                "{color}{mark}{color:#} [{}] {BOLD}{}{BOLD:#}: {}\n  {DIM}help:{DIM:#} {}",
                finding.check.name(),
                inert(&finding.source.to_string()),
                safe(&finding.message),
                safe(&finding.help),
            );
        }
        let summary = format!("{BOLD}{}{BOLD:#}\n", self.summary());
        match self.branch {
            None if !lines.is_empty() => format!("{lines}\n{summary}"),
            _ => summary + &lines,
        }
    }

    pub(super) fn json(&self) -> Value {
        let finding = |finding: &Finding| {
            json!({
                "level": word(finding.level, ["fail", "warn", "info"]),
                "check": finding.check.name(),
                "message": safe(&finding.message),
                "help": safe(&finding.help),
                "path": finding.source.path,
                "line": finding.source.line,
                "column": finding.source.column,
            })
        };
        let [fail, warn, info] = self.counts();
        json!({
            "format_version": FORMAT_VERSION,
            "branch": self.branch,
            "commit": self.commit,
            "ok": self.passes(),
            "counts": { "fail": fail, "warn": warn, "info": info },
            "findings": self.findings.iter().map(finding).collect::<Vec<_>>(),
        })
    }

    /// Workflow commands. Errors come first, since GitHub shows only so many.
    pub(super) fn github(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| printable(&data(text)).replace(':', "%3A").replace(',', "%2C");
        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.level);
        let mut text = String::new();
        for Finding { source, level, check, message, help, .. } in findings {
            let place = [("line", source.line), ("col", source.column)].into_iter();
            let place: String =
                place.filter_map(|(key, number)| Some(format!(",{key}={}", number?))).collect();
            // The log shows the message alone, so it repeats the place.
            let message =
                format!("{}: {}\nhelp: {}", inert(&source.to_string()), safe(message), safe(help));
            let _ = writeln!(
                text,
                "::{} file={}{place},title=teamai {}::{}",
                word(*level, ["error", "warning", "notice"]),
                property(&source.path),
                check.name(),
                data(&message),
            );
        }
        text + &self.summary() + "\n"
    }

    pub(super) fn sarif(&self) -> Value {
        let checks: BTreeSet<_> = self.findings.iter().map(|finding| finding.check).collect();
        let rules = checks.iter().map(
            |check| json!({ "id": check.name(), "shortDescription": { "text": check.purpose() } }),
        );
        let result = |finding: &Finding| {
            let source = &finding.source;
            // Brackets would read as a link, and braces as a placeholder.
            let text = format!("{}\nhelp: {}", safe(&finding.message), safe(&finding.help));
            let text =
                text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
            json!({
                "ruleId": finding.check.name(),
                "level": word(finding.level, ["error", "warning", "note"]),
                "message": { "text": text },
                "locations": [{ "physicalLocation": {
                    "artifactLocation": { "uri": utf8_percent_encode(&source.path, NOT_IN_A_URI_PATH).to_string() },
                    "region": { "startLine": source.line.unwrap_or(1), "startColumn": source.column.unwrap_or(1) },
                } }],
            })
        };
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "teamai", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>() } },
                "columnKind": "unicodeCodePoints",
                "results": self.findings.iter().map(result).collect::<Vec<_>>(),
            }],
        })
    }
}

fn word(level: Level, [fail, warn, info]: [&'static str; 3]) -> &'static str {
    match level {
        Level::Fail => fail,
        Level::Warn => warn,
        Level::Info => info,
    }
}

/// A message quotes the team's text.
fn safe(text: &str) -> String {
    inert(&redact(text))
}
