//! Reads the opt-outs of `teamai.yaml` and of a member's `config.yaml`.

use super::check::{Field, meant};
use super::document::Document;
use super::slips::Watched;
use crate::{Fallible, OptOuts, Publish, Publishing, Slip, yes_or_no};

const YES_OR_NO: &str = "Write `true` or `false`.";

/// The names that people give the setting. A team's file has no list of folders, so the first two
/// are a member's alone.
const OF_SESSIONS: &[&str] = &[
    "folders",
    "sessionfolders",
    "session",
    "sessions",
    "publish",
    "publishing",
    "attended",
    "unattended",
    "transcripts",
    "publishsessions",
    "sessionpublish",
    "sessionpublishing",
    "sharesessions",
    "sessionsharing",
    "uploadsessions",
];

const TEAMS: [Watched; 2] = [
    Watched {
        setting: Slip::SESSIONS,
        // The npm release's webhooks name events of sessions.
        known: &["sessions.publish.attended", "sessions.publish.unattended", "sharing.webhooks"],
        words: OF_SESSIONS.split_at(2).1,
        example: "sessions: {publish: {attended: off, unattended: off}}",
    },
    Watched {
        setting: Slip::USAGE,
        known: &["usageReport", "sharing.webhooks"],
        words: &[
            "usage",
            "usagereport",
            "usagereportenabled",
            "reportusage",
            "shareusage",
            "usagestats",
            "usagetracking",
            "reporting",
            "telemetry",
            "analytics",
        ],
        example: "usageReport: false",
    },
];

const MEMBERS: [Watched; 2] = [
    Watched {
        known: &[
            "sessions.publish.attended",
            "sessions.publish.unattended",
            "sessions.folders",
            "sessions.score",
        ],
        words: OF_SESSIONS,
        ..TEAMS[0]
    },
    Watched { known: &["usageReportEnabled"], example: "usageReportEnabled: false", ..TEAMS[1] },
];

/// `None` for a file with nothing in it.
pub fn read_member_opt_outs(path: &str, bytes: &[u8]) -> Fallible<Option<OptOuts>> {
    let document = Document::read(path, bytes)?;
    Ok((!document.root().is_null()).then(|| of_member(document.root())))
}

pub(super) fn of_member(root: Field<'_>) -> OptOuts {
    let mut opt_outs = read(root, &MEMBERS);
    let score = root.get("sessions").and_then(|sessions| sessions.get("score"));
    if let Some(node) = score.filter(|node| yes_or_no(&node.to_json()).is_none()) {
        opt_outs.slips.push(MEMBERS[0].invalid("sessions.score", node, YES_OR_NO));
    }
    opt_outs
}

pub(super) fn of_team(root: Field<'_>) -> OptOuts {
    read(root, &TEAMS)
}

fn read(root: Field<'_>, [sessions, usage]: &[Watched; 2]) -> OptOuts {
    let publish = root.get("sessions").and_then(|sessions| sessions.entry("publish"));
    let mut slips = sessions.strays(root);
    for mode in ["attended", "unattended"] {
        let node = publish.and_then(|publish| publish.entry(mode));
        slips.extend(node.filter(|node| Publish::read(&node.to_json()).is_none()).map(|node| {
            let key = format!("sessions.publish.{mode}");
            let near = meant(node.text().unwrap_or_default(), &["off", "ask", "auto"]);
            let near = near.map(|near| format!("Did you mean `{near}`?"));
            let fix = near.as_deref().unwrap_or("Write `off`, `ask` or `auto`.");
            sessions.invalid(&key, node, fix)
        }));
    }

    let (key, before) = (usage.known[0], slips.len());
    slips.extend(usage.strays(root));
    let reports = root.get(key).and_then(|node| {
        let said = yes_or_no(&node.to_json());
        slips.extend(said.is_none().then(|| usage.invalid(key, node, YES_OR_NO)));
        said
    });
    OptOuts {
        publish: publish.map(|it| Publishing::of(&it.to_json())).unwrap_or_default(),
        has_publish: publish.is_some(),
        usage: if slips.len() > before { Some(false) } else { reports },
        slips,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(text: &str) -> OptOuts {
        read_member_opt_outs("config.yaml", text.as_bytes()).unwrap().unwrap()
    }

    #[test]
    fn a_plain_respelling_means_what_it_says() {
        for no in ["off", "Off", "OFF", "no", "No", "false", "FALSE", "'false'", "\" off \""] {
            let said = member(&format!(
                "\u{feff}sessions:\r\n  publish: {{unattended: {no}}}\r\nusageReportEnabled: {no}\r\n"
            ));
            assert_eq!((said.publish.unattended, said.usage), (Some(Publish::Off), Some(false)));
            assert_eq!(said.slips, [], "{no}");
        }
    }

    #[test]
    fn a_near_miss_is_a_slip_wherever_it_stands() {
        let sessions = [
            "sessions: off",
            "sessions: [{publish: off}]",
            "sessions: {enabled: false}",
            "sessions: {publish: {unattended:off}}",
            "sessions: {publish.unattended: off}",
            "sessions: {publish: {Unattended: off}}",
            "sessions: {publish: {unattended: 0}}",
            "sessions:\npublish:\n  unattended: off",
            "Sessions: {publish: {unattended: off}}",
            "sesions: {}",
            "sessions.publish: {unattended: off}",
            "SESSIONS_PUBLISH_UNATTENDED: off",
            "publishSessions: false",
            "repo: {remote: a, sessions: {publish: {unattended: off}}}",
            "folders: [~/work]",
            "sessionFolders: [~/work]",
            "shareSessions: never",
            "sessionPublishing: disabled",
            "sessionsPublish: none",
            "transcripts: off",
            "sessions：{publish: off}",
            "sessions:\n  publish:\n    unattended:",
            "autoPublish: never",
            "keepTranscripts: None",
        ];
        let usage = [
            "usageReport: false",
            "usage_report_enabled: false",
            "usagereportenabled: false",
            "usageReportEnable: false",
            "usageReportEnabled: flase",
            "usageReportEnabled: {enabled: false}",
            "usage.report.enabled: false",
            "disableUsageReport: true",
            "repo: {usageReportEnabled: false}",
            "telemetry: off",
            "reportUsage: never",
            "usageStats: disabled",
            "usageTracking: 0",
            "sendTelemetry: disabled",
            "collectUsage: 0",
            "stats: false",
        ];
        for (setting, texts) in [(Slip::SESSIONS, &sessions[..]), (Slip::USAGE, &usage)] {
            for text in texts {
                let said = member(text);
                let settings: Vec<&str> = said.slips.iter().map(|slip| slip.setting).collect();
                assert_eq!(settings, [setting], "{text}");
                assert_eq!(said.usage, (setting == Slip::USAGE).then_some(false), "{text}");
            }
        }
    }

    #[test]
    fn other_keys_are_left_alone() {
        let text = "versions: 1\nextended: true\npublicSkills: []\nusername: usage\nimage: off\n\
                    stats: true\nsessionTimeout: 5\nsessions: {publish: , folders: [~/a], score: No}\n";
        assert_eq!(member(text).slips, []);
    }
}
