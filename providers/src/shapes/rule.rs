//! A rule as a file, in each tool's form. Several tools read frontmatter line by line, so the
//! quoting of each form matters.

use itertools::Itertools;
use teamai_schemas::Rule;

use super::frontmatter::{one_line, quoted, scalar, with_head};

/// Starts the paragraph that states a rule's scope in its text.
pub(crate) const SCOPE_LEAD: &str = "This rule applies only to files matching ";
const MOST_GLOBS: usize = 1000;

/// The form of a file in a tool's rules folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RuleFile {
    Verbatim,
    /// The same file, in a tool that reads no subfolders.
    Flat,
    /// The same file, in a tool that reads `paths:` as part of the text.
    Unscoped,
    /// No frontmatter: the rule always loads.
    Body,
    FlatBody,
    Antigravity,
    Buddy,
    Copilot,
    Cursor,
    Devin,
    JoyCode,
    Kiro,
    OhMyPi,
    Qoder,
    Trae,
}

impl RuleFile {
    pub(crate) fn keeps_scope(self) -> bool {
        !matches!(self, Self::Unscoped | Self::Body | Self::FlatBody)
    }

    /// `web/style` is `web.style` where the tool does not look that deep.
    pub(crate) fn file_name(self, name: &str) -> String {
        let folders = match self {
            Self::Flat | Self::FlatBody | Self::Kiro | Self::OhMyPi => 0,
            Self::Trae => 3,
            _ => usize::MAX - 1,
        };
        let mut parts = name.splitn(folders + 1, '/').map(|part| part.replace('/', "."));
        let ending = match self {
            Self::Cursor | Self::JoyCode => "mdc",
            Self::Copilot => "instructions.md",
            _ => "md",
        };
        format!("{}.{ending}", parts.join("/"))
    }

    pub(crate) fn text(self, rule: &Rule) -> String {
        let own = rule.description.as_deref().map(one_line);
        let globs = rule.paths.join(", ");
        let description = match self {
            Self::Verbatim | Self::Flat | Self::Unscoped => return rule.text.to_string(),
            Self::Body | Self::FlatBody => return with_scope(rule),
            // Antigravity's model decides by the description, and Oh My Pi drops a rule without one.
            Self::Antigravity | Self::OhMyPi if !rule.paths.is_empty() => {
                Some(quoted(&format!("Applies when reading or editing files matching {globs}")))
            }
            // Cursor ends the frontmatter at any `---`, also inside a line.
            Self::Cursor => own.map(|text| scalar(&text.replace("---", "—"))),
            Self::Copilot | Self::Trae => own.map(|text| scalar(&text)),
            _ => None,
        };
        let described = description.map(|it| format!("description: {it}\n")).unwrap_or_default();
        let scope = if rule.paths.is_empty() { self.always() } else { &self.only(&rule.paths) };
        let head =
            if self == Self::Antigravity { [scope, &described] } else { [&described, scope] };
        with_head(&head.concat(), &rule.body)
    }

    fn always(self) -> &'static str {
        match self {
            Self::Copilot => "applyTo: \"**\"\n",
            Self::Antigravity | Self::Devin | Self::Qoder => "trigger: always_on\n",
            Self::Kiro => "inclusion: always\n",
            _ => "alwaysApply: true\n",
        }
    }

    fn only(self, paths: &[String]) -> String {
        // These take the rest of the line as it is, quotes included, and split it at every comma.
        let bare = |separator| paths.iter().flat_map(|glob| without_braces(glob)).join(separator);
        let split = |globs: String| format!("globs: {globs}\nalwaysApply: false\n");
        let list: String = paths.iter().map(|glob| format!("  - {}\n", quoted(glob))).collect();
        match self {
            Self::Antigravity => "trigger: model_decision\n".to_owned(),
            Self::Buddy => format!("alwaysApply: false\npaths:\n{list}"),
            Self::Copilot => format!("applyTo: {}\n", quoted(&paths.join(","))),
            Self::Devin => format!("trigger: glob\nglobs:\n{list}"),
            Self::Kiro => format!("inclusion: fileMatch\nfileMatchPattern:\n{list}"),
            Self::OhMyPi => format!("globs:\n{list}"),
            Self::Qoder => format!("trigger: glob\nglob: {}\n", bare(",")),
            Self::Trae => split(bare(", ")),
            Self::Cursor => split(bare(",").replace("---", "-[-][-]")),
            _ => split(bare(",")),
        }
    }
}

/// The body, for a tool that always loads it.
pub(crate) fn with_scope(rule: &Rule) -> String {
    match rule.paths[..] {
        [] => rule.body.clone(),
        _ => format!("{SCOPE_LEAD}`{}`.\n\n{}", rule.paths.join("`, `"), rule.body),
    }
}

/// `*.{c,h}` as `*.c` and `*.h`. A glob that stands for too many stays as it is.
pub(crate) fn without_braces(glob: &str) -> Vec<String> {
    let (mut done, mut open) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(next) = open.pop() {
        match first_choice(&next) {
            Some(globs) => open.extend(globs.into_iter().rev()),
            None => done.push(next),
        }
        if done.len() + open.len() > MOST_GLOBS {
            return vec![glob.to_owned()];
        }
    }
    done
}

/// One glob for each alternative of the first pair of braces that closes and holds a comma.
fn first_choice(glob: &str) -> Option<Vec<String>> {
    // For each open brace, where it and its commas are.
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut characters = glob.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '{' => groups.push(vec![at]),
            ',' => groups.last_mut().into_iter().for_each(|marks| marks.push(at)),
            '}' => {
                let mut marks = groups.pop().unwrap_or_default();
                // An outer choice goes first, or its other alternatives would come out twice.
                if marks.len() < 2 || groups.iter().any(|outer| outer.len() > 1) {
                    continue;
                }
                marks.push(at);
                let (before, after) = (&glob[..marks[0]], &glob[at + 1..]);
                let one = |pair: &[usize]| [before, &glob[pair[0] + 1..pair[1]], after].concat();
                return Some(marks.windows(2).map(one).collect());
            }
            _ => {}
        }
    }
    None
}

/// A rule with no frontmatter.
pub(crate) fn plain_rule(body: String) -> Rule {
    Rule { text: body.as_str().into(), body, description: None, paths: vec![], related: vec![] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_are_spelled_out() {
        let spelled = |glob| without_braces(glob).join(" ");
        assert_eq!(spelled("{a,b}/*.{c,h}"), "a/*.c a/*.h b/*.c b/*.h");
        assert_eq!(spelled("x.{js,{t,mt}s,}"), "x.js x.ts x.mts x.");
        for plain in ["src/**", "{one}", "a{b,c", "\\{a,b}", &"{a,b}".repeat(40)] {
            assert_eq!(spelled(plain), plain);
        }
    }
}
