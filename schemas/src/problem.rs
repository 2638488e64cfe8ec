//! What is wrong in a file, where, and how to fix it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, SourceCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr};

use crate::excerpt::Excerpt;
use crate::{Address, Kind};

/// A place in a file. Lines and columns count from 1.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Source {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
}

impl Source {
    /// A whole file or folder.
    pub fn file(path: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, column: None }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.iter().chain(&self.column).try_for_each(|number| write!(f, ":{number}"))
    }
}

/// Whether a problem holds anything back.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Something is held back, and the exit code is 1.
    Error,
    Warning,
}

/// What a problem concerns. It decides who hears of it, and what an error holds back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum About {
    /// `teamai.yaml` or a manifest: without them, nothing can be selected.
    #[default]
    Team,
    Tags,
    /// A file that lists resources, whose names are therefore unknown.
    List {
        kind: Kind,
        namespace: Option<String>,
    },
    Resource {
        address: Address,
        namespace: Option<String>,
    },
}

impl About {
    pub(crate) fn list(kind: Kind, namespace: Option<&str>) -> Self {
        Self::List { kind, namespace: namespace.map(str::to_owned) }
    }

    /// For an error in a setting whose cautious value stands in, so that nothing need be held.
    pub fn nothing_held() -> Self {
        Self::Resource { address: Address::new(Kind::Builtin, "settings"), namespace: None }
    }
}

/// The check that `validate` lists a problem under. Each doc comment is shown as its purpose.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, EnumMessage, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum CheckName {
    /// Each file parses, and its values have the right type
    #[default]
    Format,
    /// Keys, events, tools and roles are known ones
    Spelling,
    /// Each file is where it is read from
    Structure,
    /// Names are safe, and agree with their file or folder
    Naming,
    /// No member gets two resources of one name
    Duplicates,
    /// What a file names exists
    References,
    /// Each `related:` block is sound
    Related,
    /// `sessions.publish` and the scorers can be used
    Sessions,
    /// No variable is one that controls the shell
    Env,
    /// Model aliases and profiles are usable
    Models,
    /// The team's own policy allows each hook and server
    Policy,
    /// Each skill reaches someone
    Reach,
    /// No file holds a credential
    Leaks,
    /// No file holds invisible characters
    Hidden,
    /// Each workflow can run
    Workflows,
    /// No line asks an agent for something harmful
    Suspicious,
    /// Each server and package has a fixed version
    Unpinned,
}

impl CheckName {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What a repo that passes it is like.
    pub fn purpose(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}

/// A value, or the problem that kept it from being read.
pub(crate) type Fallible<T> = Result<T, Box<Problem>>;

/// An error or a warning about a file, with its place and the fix.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    #[serde(flatten)]
    pub source: Source,
    pub message: String,
    /// The fix.
    pub help: String,
    #[serde(skip)]
    pub about: About,
    #[serde(skip)]
    pub check: CheckName,
    /// A warning that a member's pull gets past, and `validate` does not.
    #[serde(skip)]
    pub(crate) strict: bool,
    #[serde(skip)]
    excerpt: Option<Arc<Excerpt>>,
}

impl Problem {
    pub fn error(source: Source, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            source,
            message: message.into(),
            help: help.into(),
            about: About::Team,
            check: CheckName::Format,
            strict: false,
            excerpt: None,
        }
    }

    pub fn warning(source: Source, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(source, message, help) }
    }

    /// An error about a whole file or folder.
    pub(crate) fn in_file(path: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::error(Source::file(path), message, help)
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn about(self, about: About) -> Self {
        Self { about, ..self }
    }

    pub fn under(self, check: CheckName) -> Self {
        Self { check, ..self }
    }

    /// The same, failing `validate` whatever its severity.
    pub(crate) fn failing(self, check: CheckName) -> Self {
        Self { check, strict: true, ..self }
    }

    /// Whether it is about a limit or an opt-out that has taken its cautious meaning.
    pub fn is_cautious(&self) -> bool {
        self.about == About::nothing_held()
    }

    pub fn fails_validation(&self) -> bool {
        self.strict || self.is_error()
    }

    /// Shows `line`, the text of the source's line, with the bytes of `span` underlined.
    pub(crate) fn with_excerpt(self, line: &str, span: Range<usize>) -> Self {
        let excerpt = Excerpt::new(&self.source.path, self.source.line.unwrap_or(1), line, span);
        Self { excerpt: excerpt.map(Arc::new), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::printable(&format!("{}: {}", self.source, self.message)))
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.is_error() { miette::Severity::Error } else { miette::Severity::Warning })
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(crate::printable(&self.help)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.excerpt.as_ref().map(|excerpt| &**excerpt as &dyn SourceCode)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let excerpt = self.excerpt.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(excerpt.span))))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_check_has_a_name_and_a_purpose() {
        let check = super::CheckName::Related;
        assert_eq!((check.name(), check.purpose()), ("related", "Each `related:` block is sound"));
    }
}
