//! The values that are known to be secrets, in each spelling that a transcript may have.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use teamai_core::{Error, Install, Machine, Secrets, Values, names_a_secret};
use teamai_schemas::{Body, Team};

/// For a value that the member stored or the team declared. A shorter one is in every text.
const SHORTEST_DECLARED: usize = 4;
const SHORTEST: usize = 8;
/// Of what a shape found. A longer value is found by its shape again.
const LONGEST_FOUND: usize = 512;
const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Each value with its label. It has no `Debug`.
#[derive(Clone, Default)]
pub(in crate::sessions) struct Known(BTreeMap<String, String>);

impl Known {
    /// Fails if a store of secrets cannot be read, since what is in it would then get through.
    pub(in crate::sessions) fn of(
        machine: &Machine,
        install: &Install,
        team: &Team,
    ) -> Result<Self, Error> {
        let (mut known, values) = (Self::default(), Values::of(machine, &install.remote)?);
        for resource in &team.resources {
            let name = resource.address.name();
            match &resource.body {
                Body::Secret(_) => {
                    // A session may have had the variable, though a stored value comes before it.
                    let both = values
                        .secret(name)
                        .into_iter()
                        .chain(machine.variable(name).map(str::to_owned));
                    both.for_each(|value| known.add(name, &value));
                }
                Body::Variable(value) if names_a_secret(name) && value.len() >= SHORTEST => {
                    known.add(name, value)
                }
                _ => {}
            }
        }
        // Another team's secrets are no less secret.
        let installs = Install::all(machine).into_iter().flatten();
        let teams = installs.map(|other| Secrets::of_team(machine, &other.remote));
        for store in teams.chain([Secrets::global(machine)]) {
            let store = store?;
            for (key, value) in store.keys().filter_map(|key| Some((key, store.get(key)?))) {
                // The store also holds the member's own values of plain variables, such as a port.
                if value.len() >= SHORTEST || names_a_secret(key) {
                    known.add(key, &value);
                }
            }
        }
        machine.secret_variables().into_iter().for_each(|(name, value)| known.add(name, value));
        Ok(known)
    }

    pub(super) fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST_DECLARED {
            return;
        }
        let quoted = serde_json::Value::from(value).to_string();
        let mut spellings = vec![
            value.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            utf8_percent_encode(value, IN_URL).to_string(),
        ];
        // A file is often shown with a number before each line.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= 2 * SHORTEST);
        spellings.extend(lines.filter(|line| !line.starts_with("-----")).map(str::to_owned));
        if value.len() >= SHORTEST {
            spellings.extend(in_base64(value));
        }
        for spelling in spellings {
            self.0.entry(spelling).or_insert_with(|| name.to_owned());
        }
    }

    /// Adds what a shape found, unless it may be a word or a piece of a program.
    pub(super) fn add_found(&mut self, label: &str, value: &str) {
        let is_name = value.chars().all(|c| c.is_alphabetic() || "_.:&' <>()[]{},".contains(c));
        if (SHORTEST..=LONGEST_FOUND).contains(&value.len())
            && (!is_name || label == "url-password")
        {
            self.add(label, value);
        }
    }

    pub(super) fn into_values(self) -> BTreeMap<String, String> {
        self.0
    }
}

/// The letters that the value alone decides, for each of the three places at which it can start.
fn in_base64(value: &str) -> impl Iterator<Item = String> {
    (0..3).map(move |before: usize| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..before], value.as_bytes()].concat());
        encoded[(before * 8).div_ceil(6)..(before + value.len()) * 8 / 6].to_owned()
    })
}

/// `text`, and then what it would be if it were in one of the spellings of [`Known::add`].
pub(super) fn with_decodings(text: &str) -> String {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let mut all = text.as_bytes().to_vec();
    if text.contains('%') {
        all.extend(percent_decode_str(text));
    }
    if text.contains('\\') {
        let escapes = [("\\\"", "\""), ("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t")];
        let plain = |piece: &str| {
            escapes.iter().fold(piece.to_owned(), |piece, (from, to)| piece.replace(from, to))
        };
        all.extend(Vec::from_iter(text.split("\\\\").map(plain)).join("\\").bytes());
    }
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    for run in runs.filter(|run| run.len() * 6 >= SHORTEST * 8) {
        // Letters before it may be no part of the encoding, and one left over holds no byte.
        for rest in (0..4).map(|skipped| &run[skipped..]) {
            let whole = &rest[..rest.len() - usize::from(rest.len() % 4 == 1)];
            all.extend(BASE64.decode(whole).unwrap_or_default());
        }
    }
    String::from_utf8_lossy(&all).into_owned()
}

/// A stored key may be any text.
pub(super) fn label(name: &str) -> String {
    let is_plain =
        name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain { name } else { "secret" }.to_owned()
}
