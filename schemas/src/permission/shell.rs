//! Splits shell text into its simple commands. It expands nothing, and it reads any text: what a
//! shell would reject is split as far as it goes.

use std::mem::take;

/// How far substitutions and `sh -c` may nest.
pub(super) const DEEPEST: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Simple {
    /// As it was written.
    pub(super) text: String,
    /// Without their quotes, and without redirections.
    pub(super) words: Vec<String>,
    /// The files of `<`.
    pub(super) reads: Vec<String>,
    /// The files of `>`.
    pub(super) writes: Vec<String>,
    /// How many subshells it is in.
    pub(super) level: usize,
    /// The lowest level since the command before. Subshells above it have ended.
    pub(super) lowest: usize,
}

#[derive(Debug, Default)]
pub(super) struct Script {
    pub(super) commands: Vec<Simple>,
    /// The texts of `<<` and `<<<`.
    pub(super) inputs: Vec<String>,
    /// Some of it is nested too deeply to be read.
    pub(super) unread: bool,
    level: usize,
    lowest: usize,
}

impl Script {
    fn leave_subshell(&mut self) {
        self.level -= 1;
        self.lowest = self.lowest.min(self.level);
    }
}

pub(super) fn split(text: &str, depth: usize) -> Script {
    let mut script = Script::default();
    Reader { rest: text, script: &mut script, depth }.commands(false);
    script
}

/// The words of each simple command in a text.
pub fn simple_commands(text: &str) -> impl Iterator<Item = Vec<String>> + use<> {
    split(text, 0).commands.into_iter().map(|command| command.words)
}

struct Reader<'t, 's> {
    rest: &'t str,
    script: &'s mut Script,
    depth: usize,
}

/// A here-document whose text starts on the next line.
struct Pending {
    end: String,
    expands: bool,
}

impl Reader<'_, '_> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn until(&mut self, end: char) -> &str {
        let (inside, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        inside
    }

    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
    }

    /// Reads to the end, or if `nested` to the `)` that closes a substitution.
    fn commands(&mut self, nested: bool) {
        if self.depth > DEEPEST {
            (self.rest, self.script.unread) = ("", true);
            return;
        }
        let (mut command, mut start) = (Simple::default(), self.rest);
        let (mut pending, mut open) = (Vec::new(), 0_usize);
        loop {
            self.blanks();
            let before = self.rest;
            if self.redirection(&mut command, &mut pending) {
                continue;
            }
            let next = before.chars().next();
            if next.is_some_and(|c| !";&|()\n#".contains(c)) {
                let word = self.word();
                // The number in `2>file` is no argument.
                if !self.rest.starts_with(['<', '>']) || word.parse::<u8>().is_err() {
                    command.words.push(word);
                }
                continue;
            }
            command.text = start[..start.len() - before.len()].trim().to_owned();
            if !command.text.is_empty() {
                command.level = self.script.level;
                command.lowest = std::mem::replace(&mut self.script.lowest, command.level);
                self.script.commands.push(take(&mut command));
            }
            match self.next() {
                None => return,
                Some('(') => (open, self.script.level) = (open + 1, self.script.level + 1),
                Some(')') if open == 0 && nested => return,
                Some(')') if open > 0 => {
                    open -= 1;
                    self.script.leave_subshell();
                }
                Some('#') => {
                    self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..]
                }
                Some('\n') => take(&mut pending).iter().for_each(|next| self.here_document(next)),
                Some(_) => {}
            }
            start = self.rest;
        }
    }

    fn redirection(&mut self, command: &mut Simple, pending: &mut Vec<Pending>) -> bool {
        if self.eat("<(") || self.eat(">(") {
            self.substitution();
            return true;
        }
        let operators = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let Some(operator) = operators.into_iter().find(|operator| self.eat(operator)) else {
            return false;
        };
        self.blanks();
        let before = self.rest.len();
        let word = self.word();
        match operator {
            "<<<" => self.script.inputs.push(word),
            "<<" | "<<-" => {
                let expands = before - self.rest.len() == word.len();
                pending.push(Pending { end: word, expands });
            }
            "<&" | ">&" if word == "-" || word.parse::<u8>().is_ok() => {}
            _ if word.is_empty() => {}
            "<" => command.reads.push(word),
            _ => command.writes.push(word),
        }
        true
    }

    fn here_document(&mut self, pending: &Pending) {
        let mut length = 0;
        // With no last line, `<<` may have been arithmetic, and what follows is commands.
        let Some(last) = self.rest.split_inclusive('\n').find(|line| {
            length += line.len();
            line.trim() == pending.end
        }) else {
            return;
        };
        let text = &self.rest[..length - last.len()];
        self.rest = &self.rest[length..];
        if pending.expands {
            Reader { rest: text, script: self.script, depth: self.depth + 1 }.quoted(None);
        }
        self.script.inputs.push(text.to_owned());
    }

    fn word(&mut self) -> String {
        let mut word = String::new();
        while !self.rest.starts_with([' ', '\t', '\r', '\n', ';', '&', '|', '(', ')', '<', '>']) {
            match self.next() {
                None => break,
                Some('\'') => word += self.until('\''),
                Some('"') => word += &self.quoted(Some('"')),
                Some('$') if self.eat("'") => {
                    while let Some(c) = self.next().filter(|c| *c != '\'') {
                        word.extend(if c == '\\' { self.next() } else { Some(c) });
                    }
                }
                Some('\\') => word.extend(self.next().filter(|c| *c != '\n')),
                Some(c) => self.expansion(c, &mut word),
            }
        }
        word
    }

    /// Text in double quotes or in a here-document, where only substitutions are special.
    fn quoted(&mut self, end: Option<char>) -> String {
        let mut text = String::new();
        while let Some(c) = self.next().filter(|c| Some(*c) != end) {
            if c == '\\' && self.rest.starts_with(['$', '`', '"', '\\', '\n']) {
                text.extend(self.next().filter(|c| *c != '\n'));
            } else {
                self.expansion(c, &mut text);
            }
        }
        text
    }

    /// Adds `c` to a word, or reads the substitution that it opens.
    fn expansion(&mut self, c: char, word: &mut String) {
        match c {
            '$' if self.eat("(") => self.substitution(),
            '`' => {
                let inside = self.until('`').to_owned();
                self.script.level += 1;
                Reader { rest: &inside, script: self.script, depth: self.depth + 1 }
                    .commands(false);
                self.script.leave_subshell();
            }
            c => return word.push(c),
        }
        word.push_str("$()");
    }

    fn substitution(&mut self) {
        self.depth += 1;
        self.script.level += 1;
        self.commands(true);
        self.script.leave_subshell();
        self.depth -= 1;
    }
}
