//! Colours for a terminal. The caller strips them where they are unwanted.

use anstyle::AnsiColor;
pub(super) use anstyle::Style as Paint;
use teamai_schemas::printable;

use super::{around, join_filled};

pub(super) const PLAIN: Paint = Paint::new();
pub(super) const BOLD: Paint = Paint::new().bold();
pub(super) const DIM: Paint = Paint::new().dimmed();
pub(super) const GREEN: Paint = AnsiColor::Green.on_default();
pub(super) const YELLOW: Paint = AnsiColor::Yellow.on_default();
pub(super) const RED: Paint = AnsiColor::Red.on_default();
pub(super) const CYAN: Paint = AnsiColor::Cyan.on_default();

/// Text for a terminal, built line by line.
#[derive(Default)]
pub(super) struct Screen {
    pub(super) text: String,
    /// Whether `-v` would show more.
    pub(super) shortened: bool,
}

impl Screen {
    /// The only way onto the screen, so that no team text reaches a terminal unescaped.
    pub(super) fn line(&mut self, indent: usize, parts: &[(Paint, &str)]) {
        let painted = parts.iter().map(|(paint, text)| {
            let text = printable(text).replace('\n', "\\n");
            around(&format!("{paint}"), &text, &format!("{paint:#}"))
        });
        self.text += &format!("{:indent$}{}\n", "", join_filled(painted, " "));
    }

    pub(super) fn title(&mut self, title: &str) {
        self.text.push('\n');
        self.line(0, &[(BOLD, title)]);
    }

    /// A line below that of a resource.
    pub(super) fn detail(&mut self, paint: Paint, text: &str) {
        self.line(6, &[(paint, text)]);
    }

    /// A detail that stands for something which is left out.
    pub(super) fn abridged(&mut self, text: &str) {
        self.detail(DIM, text);
        self.shortened = true;
    }

    pub(super) fn diff<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        lines.for_each(|line| self.detail(of_diff_line(line), line));
    }
}

/// The colour of what starts with one of a plan's marks, such as `+`.
pub(super) fn of_mark(mark: char) -> Paint {
    match mark {
        '+' => GREEN,
        '-' => RED,
        '=' => CYAN,
        _ => YELLOW,
    }
}

pub(super) fn of_diff_line(line: &str) -> Paint {
    line.chars().next().filter(|mark| ['+', '-'].contains(mark)).map_or(DIM, of_mark)
}
