//! All output and all questions. Results go to stdout, and status to stderr.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style as Paint};
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, MietteDiagnostic};
use serde::Serialize;
use serde_json::Value;
use teamai_base::{Error, Machine, Result};
use teamai_core::{Network, Progress};
use teamai_plans::Style;
use teamai_schemas::{Problem, printable};
use teamai_secrets::Gate;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::words::{cells, distinct, map_strings, one_line};

pub(crate) const BOLD: Paint = Paint::new().bold();
pub(crate) const HEADING: Paint = BOLD.underline();
pub(crate) const DIM: Paint = Paint::new().dimmed();
pub(crate) const GREEN: Paint = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Paint = AnsiColor::Yellow.on_default();
pub(crate) const RED: Paint = AnsiColor::Red.on_default();

/// Work that is over sooner than this shows no progress, which would only flicker.
const REDRAW: Duration = Duration::from_millis(100);
/// Without `-v`, problems beyond these get one line each, or for warnings a count.
const SHOWN_IN_FULL: usize = 5;
const REPORT_VERSION: u32 = 1;

/// Why a result could not be written to stdout.
static UNWRITTEN: OnceLock<std::io::Error> = OnceLock::new();

/// The terminal, or a buffer that stands in for it.
pub(crate) struct Ui {
    pub(crate) json: bool,
    pub(crate) style: Style,
    /// Whether a person is there to answer questions.
    pub(crate) interactive: bool,
    /// Whether stderr is a terminal on which lines can be redrawn.
    pub(crate) shows_progress: bool,
    /// When the progress line was last drawn or the work began, and whether it is on the screen.
    progress: Mutex<(Instant, bool)>,
    /// Where results and status go in place of the terminal.
    captured: Option<Mutex<String>>,
    /// Once it is set, all output passes it.
    gate: OnceLock<Gate>,
}

impl Ui {
    pub(crate) fn new(json: bool, verbose: bool, machine: Option<&Machine>) -> Self {
        let shows_progress = std::io::stderr().is_terminal()
            && machine.is_some_and(|m| m.variable("TERM") != Some("dumb"));
        let asks = machine.is_some_and(|machine| {
            !machine.switched_on("CI") && !machine.switched_on("TEAMAI_NONINTERACTIVE")
        });
        let size = terminal_size::terminal_size_of(std::io::stdout());
        let width = size.map_or(100, |(width, _)| usize::from(width.0)).max(60);
        let home = machine.map(|machine| machine.home.clone()).unwrap_or_default();
        Self {
            json,
            style: Style { verbose, width, home },
            interactive: asks && std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
            shows_progress,
            progress: Mutex::new((Instant::now(), false)),
            captured: None,
            gate: OnceLock::new(),
        }
    }

    /// For a command that runs as a tool: it prints nothing and asks nothing.
    pub(crate) fn capturing(machine: &Machine) -> Self {
        let style = Style { verbose: true, width: 100, home: machine.home.clone() };
        Self { style, captured: Some(Mutex::default()), ..Self::new(false, true, None) }
    }

    /// What it would have printed, without colours.
    pub(crate) fn into_captured(self) -> String {
        let text = self.captured.and_then(|captured| captured.into_inner().ok());
        anstream::adapter::strip_str(&text.unwrap_or_default()).to_string()
    }

    /// Masks this machine's secrets in all output from now on. Finding them takes time, so only
    /// commands that quote the team's files do this.
    pub(crate) fn mask_secrets(&self, machine: &Machine) {
        self.gate.get_or_init(|| teamai_core::masking_gate(machine));
    }

    fn masked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.gate.get().map_or(text.into(), |gate| gate.mask_page(text).into_inner().into())
    }

    /// A value as JSON. Its strings are masked one by one, so that it stays valid.
    pub(crate) fn masked_json(&self, value: &impl Serialize) -> Result<Value> {
        let mut value = serde_json::to_value(value).map_err(not_json)?;
        map_strings(&mut value, &|text| self.masked(text).into_owned());
        Ok(value)
    }

    /// Writes to the stream, or to the buffer that stands in for it.
    fn write(&self, mut stream: impl Write, text: &str) -> std::io::Result<()> {
        let text = &self.masked(text);
        match &self.captured {
            Some(captured) => _ = captured.lock().map(|mut captured| captured.push_str(text)),
            None => return stream.write_all(text.as_bytes()).and_then(|()| stream.flush()),
        }
        Ok(())
    }

    /// Notes how a write of results went. A closed pipe is no error.
    fn note(written: std::io::Result<()>) {
        if let Some(error) = written.err().filter(|it| it.kind() != std::io::ErrorKind::BrokenPipe)
        {
            UNWRITTEN.get_or_init(|| error);
        }
    }

    /// Fails if any result was lost on its way out, as to a full disk.
    pub(crate) fn check_output(&self) -> Result<()> {
        let failed = |it: &std::io::Error| {
            Error::failed(format!("cannot write the output: {it}"), teamai_base::io_help(it))
        };
        UNWRITTEN.get().map(failed).map_or(Ok(()), Err)
    }

    /// The same, for output about another home.
    pub(crate) fn in_home(&self, home: &Path) -> Self {
        let style = Style { home: home.to_owned(), ..self.style.clone() };
        let progress = Mutex::new((Instant::now(), false));
        Self { style, progress, captured: None, gate: OnceLock::new(), ..*self }
    }

    pub(crate) fn network(&self) -> Network {
        if self.interactive { Network::Attended } else { Network::Unattended }
    }

    /// Text that is already safe for a terminal. A closed pipe is no error: the work goes on.
    pub(crate) fn print(&self, text: &str) {
        self.clear_progress();
        Self::note(self.write(anstream::stdout(), text));
    }

    /// Text for a program to read. Only a terminal gets it escaped.
    pub(crate) fn print_exactly(&self, text: &str) {
        let text = if std::io::stdout().is_terminal() { printable(text) } else { text.into() };
        Self::note(self.write(std::io::stdout(), &text));
    }

    /// One line of results, which may hold the team's text.
    pub(crate) fn line(&self, text: impl AsRef<str>) {
        self.print(&format!("{}\n", inert(text.as_ref())));
    }

    /// A line that starts with `label`, unless the text is empty.
    pub(crate) fn labelled(&self, label: &str, text: impl AsRef<str>) {
        if !text.as_ref().is_empty() {
            self.line(format!("{label}{}", text.as_ref()));
        }
    }

    pub(crate) fn title(&self, text: impl AsRef<str>) {
        self.print(&format!("{BOLD}{}{BOLD:#}\n", inert(text.as_ref())));
    }

    /// A title after a blank line.
    pub(crate) fn heading(&self, text: impl AsRef<str>) {
        self.line("");
        self.title(text);
    }

    /// A heading and its indented lines, if there are any.
    pub(crate) fn section(&self, heading: &str, lines: impl IntoIterator<Item = String>) {
        let lines = Vec::from_iter(lines);
        if !lines.is_empty() {
            self.heading(heading);
            lines.iter().for_each(|line| self.line(format!("  {line}")));
        }
    }

    /// Text of many lines, which may be the team's or a model's.
    pub(crate) fn passage(&self, text: &str) {
        self.print(&format!("{}\n", printable(text)));
    }

    /// A title and its table, if there are any rows.
    pub(crate) fn titled_table(&self, title: &str, rows: impl IntoIterator<Item = Vec<String>>) {
        let rows = Vec::from_iter(rows);
        if !rows.is_empty() {
            self.title(title);
            self.table(rows);
        }
    }

    /// A heading and its table.
    pub(crate) fn headed_table(&self, heading: &str, rows: impl IntoIterator<Item = Vec<String>>) {
        self.heading(heading);
        self.table(rows);
    }

    /// A table, or the line `none` if it has no rows.
    pub(crate) fn table_or(&self, rows: impl IntoIterator<Item = Vec<String>>, none: &str) {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() { self.line(none) } else { self.table(rows) }
    }

    /// Rows in aligned columns. The last column is dimmed, and cut to fit unless `-v` is given.
    pub(crate) fn table(&self, rows: impl IntoIterator<Item = Vec<String>>) {
        let rows = Vec::from_iter(rows);
        let width = |column: usize| {
            rows.iter().filter_map(|row| Some(inert(row.get(column)?).width())).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        let padded = |(cell, width): (&String, &usize)| {
            let cell = inert(cell);
            format!("  {cell}{}", " ".repeat(width - cell.width()))
        };
        for (last, cells) in rows.iter().filter_map(|row| row.split_last()) {
            let start: String =
                cells.iter().zip(&widths).filter(|(_, width)| **width > 0).map(padded).collect();
            let room = self.style.width.saturating_sub(start.width() + 2).max(30);
            // Masked before it is cut, since half a secret is not recognised.
            let last = cut(&inert(&one_line(&self.masked(last))), self.at_most(room));
            self.print(&if last.is_empty() {
                format!("{}\n", start.trim_end())
            } else {
                format!("{start}  {DIM}{last}{DIM:#}\n")
            });
        }
    }

    pub(crate) fn print_json(&self, value: &impl Serialize) -> Result<()> {
        let masked = self.gate.get().map(|_| self.masked_json(value)).transpose()?;
        let text = masked.map_or_else(|| to_json(value), |masked| to_json(&masked))?;
        self.clear_progress();
        Self::note(std::io::stdout().write_all(text.as_bytes()));
        Ok(())
    }

    /// What a command reports under `--json`: an object, headed by the version of its format.
    pub(crate) fn print_report(&self, fields: impl Serialize) -> Result<()> {
        #[derive(Serialize)]
        struct Report<T> {
            format_version: u32,
            #[serde(flatten)]
            fields: T,
        }
        self.print_json(&Report { format_version: REPORT_VERSION, fields })
    }

    /// How many of something to show: `usual`, or with `-v` all.
    pub(crate) fn at_most(&self, usual: usize) -> usize {
        if self.style.verbose { usize::MAX } else { usual }
    }

    /// A path as a person would write it.
    pub(crate) fn path(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.style.home);
        let short = inside.map(|inside| PathBuf::from_iter(Path::new("~").iter().chain(inside)));
        short.as_deref().unwrap_or(path).display().to_string()
    }

    /// One safe line, with the paths in it as a person would write them.
    pub(crate) fn prose(&self, text: &str) -> String {
        let home = self.style.home.join("").display().to_string();
        let short = format!(" ~{}", std::path::MAIN_SEPARATOR);
        inert(&format!(" {text}").replace(&format!(" {home}"), &short)[1..])
    }

    /// Text for stderr that is already safe for a terminal.
    pub(crate) fn status(&self, text: &str) {
        self.clear_progress();
        _ = self.write(anstream::stderr(), text);
    }

    /// The result of a command that reports nothing else. Under `--json`, stdout is not for prose.
    pub(crate) fn done(&self, text: impl AsRef<str>) {
        let line = format!("{GREEN}✔{GREEN:#} {}\n", inert(text.as_ref()));
        if self.json { self.status(&line) } else { self.print(&line) }
    }

    pub(crate) fn info(&self, text: impl AsRef<str>) {
        self.status(&format!("ℹ {}\n", inert(text.as_ref())));
    }

    pub(crate) fn warn(&self, text: impl AsRef<str>) {
        self.status(&format!("{YELLOW}⚠{YELLOW:#} {}\n", inert(text.as_ref())));
    }

    pub(crate) fn error(&self, error: &Error) {
        let help = match error {
            Error::Unreadable(problem) => return self.problems([&**problem]),
            Error::NotJoined if self.style.home.join(".teamai").join("projects").is_dir() => {
                "Join one with `teamai init REPO`. `teamai status --all` lists the projects that have."
            }
            _ => error.fix(),
        };
        // The message ends with its cause, and may quote the team's text.
        self.diagnostic(&MietteDiagnostic::new(inert(&error.to_string())).with_help(inert(help)));
    }

    /// Renders an error or a warning, with its source line if it has one.
    fn diagnostic(&self, diagnostic: &dyn Diagnostic) {
        let mut theme = GraphicalTheme::unicode();
        (theme.characters.error, theme.characters.warning) = ("✖".into(), "⚠".into());
        // A path or a command that is wrapped cannot be copied.
        let handler =
            GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_context_lines(0);
        let mut text = String::new();
        let _ = handler.render_report(&mut text, diagnostic);
        self.status(&format!("{}\n", text.trim()));
    }

    /// Each with its source line. Errors come first.
    pub(crate) fn problems<'a>(&self, problems: impl IntoIterator<Item = &'a Problem>) {
        let (errors, warnings): (Vec<&Problem>, Vec<&Problem>) =
            problems.into_iter().partition(|problem| problem.is_error());
        let in_full = self.at_most(SHOWN_IN_FULL);
        for problem in errors.iter().take(in_full).chain(warnings.iter().take(in_full)) {
            self.diagnostic(*problem);
            self.status("\n");
        }
        for problem in errors.iter().skip(in_full) {
            let line = inert(&format!("{problem}. {}", problem.help));
            self.status(&format!("{RED}✖{RED:#} {line}\n"));
        }
        if let Some(more @ 1..) = warnings.len().checked_sub(in_full) {
            self.warn(format!("{more} more warnings; add -v to see them"));
        }
    }

    /// The answer, trimmed. `None` at the end of input.
    pub(crate) fn ask(&self, question: &str) -> Option<String> {
        self.status(&format!("\n{BOLD}{}{BOLD:#} ", inert(question)));
        read_answer()
    }

    /// The same, without showing what is typed, and without trimming it.
    pub(crate) fn ask_hidden(&self, question: &str) -> Option<String> {
        self.status(&format!("{BOLD}{}{BOLD:#} ", inert(question)));
        rpassword::read_password().ok()
    }

    /// A command or a diff, indented on stderr, with nothing in it that a terminal would obey.
    pub(crate) fn quote(&self, text: &str) {
        let lines: String = printable(text).lines().map(|line| format!("    {line}\n")).collect();
        let _ = anstream::stderr().write_all(lines.as_bytes());
    }

    /// As [`Ui::ask`], but gives up once `is_over`.
    pub(crate) fn ask_until(&self, question: &str, is_over: &dyn Fn() -> bool) -> Option<String> {
        let _ = write!(anstream::stderr(), "{question} ");
        #[cfg(unix)]
        loop {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            let (stdin, tick) = (std::io::stdin(), Timespec { tv_sec: 0, tv_nsec: 50_000_000 });
            let is_ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&tick)) == Ok(1);
            if is_ready || is_over() {
                break;
            }
        }
        (!is_over()).then(read_answer)?
    }

    /// Whether the person says yes. With no terminal, nobody does.
    pub(crate) fn confirm(&self, question: &str) -> bool {
        self.interactive && self.ask(&format!("{question} [y/N]")).is_some_and(|it| is_yes(&it))
    }

    /// Lists choices with what is said about each, and asks for one by number or name. `None` for no answer.
    pub(crate) fn choose(&self, question: &str, choices: &[(&str, &str)]) -> Option<usize> {
        self.table((1..).zip(choices).map(|(at, (name, about))| cells(&[&at, name, about])));
        loop {
            let answer = self.ask(question).filter(|answer| !answer.is_empty())?;
            let numbered = answer.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            match choices.iter().position(|(name, _)| *name == answer).or(numbered) {
                Some(index) if index < choices.len() => return Some(index),
                _ => self.warn(format!("`{answer}` is not one of them.")),
            }
        }
    }

    pub(crate) fn progress(&self, progress: Progress) {
        match progress {
            Progress::Writing { done, total } => {
                let due = self.progress.lock().is_ok_and(|state| state.0.elapsed() > REDRAW);
                due.then(|| self.working(&format!("Writing {done} of {total}")));
            }
            _ => self.working("Waiting for another teamai to finish"),
        }
    }

    /// Shows a line that the next output replaces.
    pub(crate) fn working(&self, text: &str) {
        if let (true, Ok(mut state)) = (self.shows_progress, self.progress.lock()) {
            let text = cut(&format!("{}…", inert(text)), self.style.width - 2);
            let _ = write!(std::io::stderr(), "\r\x1b[K{text} ");
            *state = (Instant::now(), true);
        }
    }

    pub(crate) fn clear_progress(&self) {
        if let Ok(mut state) = self.progress.lock() {
            if state.1 {
                let _ = write!(std::io::stderr(), "\r\x1b[K");
            }
            *state = (Instant::now(), false);
        }
    }
}

fn read_answer() -> Option<String> {
    Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned())
}

pub(crate) fn is_yes(answer: &str) -> bool {
    ["y", "yes"].contains(&answer.to_lowercase().as_str())
}

/// At most `room` columns of a terminal.
fn cut(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < room
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// One line, with nothing in it that a terminal would obey.
pub(crate) fn inert(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).map(|text| with_escapes(text) + "\n").map_err(not_json)
}

fn not_json(error: serde_json::Error) -> Error {
    Error::caused("cannot write JSON", error, "Use paths in UTF-8.")
}

/// JSON need only escape the controls below a space. A terminal obeys others too, and the marks that
/// reorder text. They can stand only inside strings, so escaping them changes no value.
fn with_escapes(json: String) -> String {
    let obeyed = ['\u{7f}'..='\u{9f}', '\u{202a}'..='\u{202e}', '\u{2066}'..='\u{2069}'];
    let is_obeyed = |c: &char| obeyed.iter().any(|range| range.contains(c));
    let found = distinct(json.chars().filter(|c| *c > '~' && is_obeyed(c)));
    found.into_iter().fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What it prints, with teamai's own colours taken out.
    fn printed(print: impl FnOnce(&Ui)) -> String {
        let machine =
            Machine { home: "/home/ana".into(), cwd: "/".into(), variables: Default::default() };
        let ui = Ui::capturing(&machine);
        print(&ui);
        ui.into_captured()
    }

    #[test]
    fn an_error_is_one_inert_line_with_its_cause_once_and_its_fix() {
        let long = "word ".repeat(60);
        let error =
            Error::caused("cannot read a\x1b[2Jb\nc", "no such file", format!("{long}\x07"));
        let lines = printed(|ui| ui.error(&error));
        let [message, help] = Vec::from_iter(lines.lines()).try_into().unwrap();
        assert_eq!(message, format!("✖ cannot read a{}[2Jb\\nc: no such file", printable("\x1b")));
        assert_eq!(help, format!("  help: {long}{}", printable("\x07")));
    }

    #[test]
    fn wide_characters_keep_the_columns() {
        let rows =
            [["abcd", "First."], ["规范", "Second."]].map(|row| row.map(str::to_owned).to_vec());
        assert_eq!(printed(|ui| ui.table(rows)), "  abcd  First.\n  规范  Second.\n");
        assert_eq!(cut("规范规范", 6), "规范…");
    }

    #[test]
    fn a_known_secret_is_masked_in_lines_cut_cells_and_json() {
        let (home, secret) = (tempfile::tempdir().unwrap(), "Vq7\"made_up*4kZ9xR2");
        let variables = [("DEPLOY_TOKEN".to_owned(), secret.to_owned())].into_iter().collect();
        let machine = Machine { home: home.path().into(), cwd: home.path().into(), variables };
        let mut ui = Ui::capturing(&machine);
        (ui.style.verbose, ui.style.width) = (false, 0);
        ui.mask_secrets(&machine);
        ui.line(format!("send {secret} now"));
        ui.table([vec![format!("it takes the token {secret} and much more")]]);
        let json = ui.masked_json(&serde_json::json!({"all": [format!("a {secret}"), 7]}));
        assert_eq!(json.unwrap().to_string(), r#"{"all":["a ****",7]}"#);
        assert_eq!(ui.into_captured(), "send **** now\n  it takes the token **** and m…\n");
    }

    #[test]
    fn json_escapes_what_a_terminal_would_obey() {
        let text = "a\u{9b}b\u{202e}c";
        let json = to_json(&text).unwrap();
        assert!(json.is_ascii());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
