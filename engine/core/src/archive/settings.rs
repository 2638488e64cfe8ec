//! What is written under `sessions:` and has no effect. It may have been meant as a no.

use serde_json::Value;
use teamai_schemas::{Blobs, did_you_mean, listed, printable, read_yaml, redact};

use super::policy::folder;
use crate::{Error, Install, Machine};

const TEAM_FILE: &str = "teamai.yaml";
const MODES: &[&str] = &["attended", "unattended"];

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IgnoredSetting {
    /// With its file and key.
    pub message: String,
    pub fix: String,
    pub(crate) is_of_publish: bool,
}

/// The team's file and the member's, as they are written.
pub struct SessionSettings {
    pub ignored: Vec<IgnoredSetting>,
    pub(crate) has_publish: bool,
}

impl SessionSettings {
    /// A file that cannot be read at all is reported by whatever needs it.
    pub fn of(machine: &Machine, install: &Install) -> Result<Self, Error> {
        let store = install.store()?;
        let files = store.some_files(&store.head()?, &|path| path == TEAM_FILE, None)?;
        let blobs = store.blobs()?;
        let team = files.first().and_then(|file| blobs.read(&file.id).ok());
        let mut configs = vec![install.config_file(), machine.data().join("config.yaml")];
        configs.dedup();
        let own = configs.iter().map(|path| (path.display().to_string(), std::fs::read(path).ok()));

        let mut settings = Self { ignored: Vec::new(), has_publish: false };
        for (path, bytes) in [(TEAM_FILE.to_owned(), team)].into_iter().chain(own) {
            if let Some(file) = bytes.and_then(|bytes| read_yaml::<Value>(&path, &bytes).ok()) {
                settings.has_publish |= file["sessions"].get("publish").is_some();
                Check { path: &path, ignored: &mut settings.ignored }.file(&file, machine);
            }
        }
        Ok(settings)
    }
}

struct Check<'a> {
    path: &'a str,
    ignored: &'a mut Vec<IgnoredSetting>,
}

impl Check<'_> {
    fn file(&mut self, file: &Value, machine: &Machine) {
        let is_misspelt =
            |key: &&String| *key != "sessions" && did_you_mean(key, ["sessions"]).is_some();
        keys(file).filter(is_misspelt).for_each(|key| self.unknown("", key, &["sessions"]));
        let (sessions, is_own) = (&file["sessions"], self.path != TEAM_FILE);
        let known = if is_own { &["publish", "folders", "score"][..] } else { &["publish"] };
        self.map("sessions", sessions, known);
        self.map("sessions.publish", &sessions["publish"], MODES);
        for mode in MODES {
            let value = &sessions["publish"][mode];
            if !value.is_null() && !["off", "ask", "auto"].iter().any(|word| value == word) {
                let fix = "Write `off`, `ask` or `auto`.";
                self.invalid(&format!("sessions.publish.{mode}"), value, fix.to_owned());
            }
        }
        if !is_own {
            return;
        }
        let mut refuse = |key, value: &Value, fix: &str| {
            self.add(key, &format!("cannot be {}", redact(&value.to_string())), fix.to_owned());
        };
        let folders = sessions.get("folders").into_iter();
        let folders =
            folders.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        for path in folders.filter(|path| folder(path, machine).is_none()) {
            refuse(
                "sessions.folders",
                path,
                "Write an absolute path, or one that starts with `~/`.",
            );
        }
        if let Some(score) = sessions.get("score").filter(|score| !score.is_boolean()) {
            refuse("sessions.score", score, "Write `true` or `false`.");
        }
    }

    fn map(&mut self, name: &str, value: &Value, known: &[&str]) {
        if !value.is_object() && !value.is_null() {
            let keys = Vec::from_iter(known.iter().map(|key| format!("`{key}:`")));
            self.invalid(name, value, format!("Write {} under it.", keys.join(" or ")));
        }
        for key in keys(value).filter(|key| !known.contains(&key.as_str())) {
            self.unknown(&format!("{name}."), key, known);
        }
    }

    fn unknown(&mut self, parent: &str, key: &str, known: &[&str]) {
        let fix = match did_you_mean(key, known.iter().copied()) {
            Some(meant) => format!("Did you mean `{meant}`?"),
            None => format!("It takes {} here.", listed(known.iter().map(|it| format!("`{it}`")))),
        };
        self.add(
            &format!("{parent}{}", printable(&redact(key))),
            "is unknown, and is ignored",
            fix,
        );
    }

    fn invalid(&mut self, key: &str, value: &Value, fix: String) {
        self.add(key, &format!("is {}, which is ignored", redact(&value.to_string())), fix);
    }

    fn add(&mut self, key: &str, what: &str, fix: String) {
        let is_of_publish = key == "sessions.publish" || key.starts_with("sessions.publish.");
        let message = format!("{}: {key} {what}", self.path);
        self.ignored.push(IgnoredSetting { message, fix, is_of_publish });
    }
}

fn keys(map: &Value) -> impl Iterator<Item = &String> {
    map.as_object().into_iter().flat_map(serde_json::Map::keys)
}
