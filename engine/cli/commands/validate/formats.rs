//! The findings as text, JSON, GitHub annotations and SARIF.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use teamai_review::{Finding, Level};
use teamai_schemas::{printable, redact};

use crate::prelude::*;
use crate::ui::{BOLD, DIM, RED, YELLOW, inert};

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
        let line = |Finding { source, level, check, message, help, .. }: &Finding| {
            let (mark, color) = by_level(*level, [('✖', RED), ('!', YELLOW), ('i', DIM)]);
            let (check, place) = (check.name(), inert(&source.to_string()));
            let start = format!("{color}{mark}{color:#} [{check}] {BOLD}{place}{BOLD:#}");
            format!("{start}: {}\n  {DIM}help:{DIM:#} {}\n", safe(message), safe(help))
        };
        let lines: String = self.findings.iter().map(line).collect();
        let summary = format!("{BOLD}{}{BOLD:#}\n", self.summary());
        match self.branch {
            None if !lines.is_empty() => format!("{lines}\n{summary}"),
            _ => summary + &lines,
        }
    }

    pub(super) fn json(&self) -> Value {
        let finding = |finding: &Finding| {
            json!({
                "level": by_level(finding.level, ["fail", "warn", "info"]),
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
        let line = |Finding { source, level, check, message, help, .. }: &Finding| {
            let (level, file) =
                (by_level(*level, ["error", "warning", "notice"]), property(&source.path));
            let place = clause(",line=", source.line, "") + &clause(",col=", source.column, "");
            // The log shows the message alone, so it repeats the place.
            let message =
                format!("{}: {}\nhelp: {}", inert(&source.to_string()), safe(message), safe(help));
            let (title, message) = (check.name(), data(&message));
            format!("::{level} file={file}{place},title=teamai {title}::{message}\n")
        };
        String::from_iter(findings.into_iter().map(line)) + &self.summary() + "\n"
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
                "level": by_level(finding.level, ["error", "warning", "note"]),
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

fn by_level<T>(level: Level, [fail, warn, info]: [T; 3]) -> T {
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
