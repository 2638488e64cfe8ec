//! Sets and removes entries in a TOML document, by whole lines where it can.
//!
//! The document is parsed again after each splice: these files are small, and one table may be
//! spread over many places.

use super::outline::{Outline, Statement};
use super::{inline, syntax, write};
use crate::buffer::{Buffer, Splice, line_end, over_blank_above, over_lines_above, over_newline};
use crate::tree::Tree;
use crate::{Edit, Entry, Error, Marks, Result};
use serde_json::{Map, Value};

pub(super) struct Editor {
    pub(super) buffer: Buffer,
    outline: Outline,
}

impl Editor {
    pub(super) fn new(buffer: Buffer) -> Result<Self> {
        Ok(Editor { outline: Outline::parse(buffer.bytes())?, buffer })
    }

    fn splice(&mut self, splices: impl IntoIterator<Item = Splice>) -> Result<()> {
        self.buffer.splice(splices);
        self.reparse()
    }

    fn reparse(&mut self) -> Result<()> {
        self.outline = Outline::parse(self.buffer.bytes()).map_err(|_| Error::unverified())?;
        Ok(())
    }

    /// Sets or removes `path`. A new map gets a header of its own, unless it is `nested` in an entry.
    fn change_path(
        &mut self,
        path: &[String],
        value: Option<&Value>,
        nested: bool,
        marks: &mut Marks,
    ) -> Result<()> {
        let old = self.outline.get(path)?.cloned();
        if old.as_ref() == value {
            return Ok(());
        }
        let Outline { text, statements, .. } = &self.outline;
        if let Some(table) = self.outline.inline_around(path) {
            let splice = inline::change(text, self.buffer.newline, table, path, value, marks)?;
            return self.splice([splice]);
        }
        let Some(value) = value else { return self.delete(|it| it.path.starts_with(path)) };
        if let Some(pair) = statements.iter().find(|it| !it.is_header() && it.path == path) {
            let start = self.outline.lines(pair).start;
            let comments = (start..start, self.comment_lines(start, &text[pair.span.clone()]));
            return self.splice([comments, (pair.span.clone(), write::value(value)?)]);
        }
        match (&old, value) {
            // Without a header, a table lasts only as long as it has a key.
            (Some(Value::Object(old)), Value::Object(new))
                if !new.is_empty() || self.outline.header(path).is_some() =>
            {
                // Key by key, so that the table keeps its place, its spelling and its comments.
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    let path = [path, std::slice::from_ref(key)].concat();
                    self.change_path(&path, new.get(key), true, marks)?;
                }
                return Ok(());
            }
            (Some(_), _) => self.delete(|it| it.path.starts_with(path))?,
            (None, _) => {}
        }
        self.insert(path, value, nested, marks)
    }

    fn insert(
        &mut self,
        path: &[String],
        value: &Value,
        nested: bool,
        marks: &mut Marks,
    ) -> Result<()> {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        let outline = &self.outline;
        let exists = |&len: &usize| matches!(outline.get(&path[..len]), Ok(Some(_)));
        let depth = (1..path.len()).take_while(exists).count();
        // A table made of dotted keys cannot be given a header, so it gets one more dotted key.
        let mut statements = outline.statements.iter();
        let dotted = statements.rfind(|it| it.base < depth && it.path.starts_with(&path[..depth]));
        if let (None, Value::Object(map), false) = (dotted, value, nested) {
            return self.append_table(path, map);
        }
        let (offset, indent, base) = match dotted.or_else(|| outline.section_end(parent)) {
            Some(above) => {
                let lines = outline.lines(above);
                (lines.end, indent_of(&outline.text[lines]), above.base)
            }
            None if parent.is_empty() => (self.above_first_header(), "", 0),
            None => {
                marks.containers.insert(parent.to_vec());
                return self.append_table(parent, &Map::from_iter([(key.clone(), value.clone())]));
            }
        };
        let (keys, value) = (write::path(&path[base..]), write::value(value)?);
        let line = format!("{indent}{keys} = {value}{}", self.buffer.newline);
        self.splice([(offset..offset, line)])
    }

    fn append_table(&mut self, path: &[String], pairs: &Map<String, Value>) -> Result<()> {
        let newline = self.buffer.newline;
        let mut lines = format!("[{}]{newline}", write::path(path));
        for (key, value) in pairs {
            lines += &(write::pair(key, value)? + newline);
        }
        self.buffer.append_paragraph(&lines);
        self.reparse()
    }

    /// Where the first top-level pair goes: above the first header and what belongs to it.
    fn above_first_header(&self) -> usize {
        let text = &self.outline.text;
        let Some(header) = self.outline.statements.first() else { return text.len() };
        let start = over_lines_above(text.as_bytes(), self.outline.lines(header).start, |above| {
            let line = text[above..line_end(text.as_bytes(), above)].trim_start();
            // `#:schema` speaks for the whole file, and must stay at its top.
            line.starts_with('#') && !line.starts_with("#:")
        });
        over_blank_above(text.as_bytes(), start)
    }

    /// Takes out the lines of the chosen statements, and leaves their comments.
    fn delete(&mut self, chosen: impl Fn(&Statement) -> bool) -> Result<()> {
        let text = &self.outline.text;
        let mut splices: Vec<Splice> = Vec::new();
        for statement in self.outline.statements.iter().filter(|it| chosen(it)) {
            let mut lines = self.outline.lines(statement);
            let comments = self.comment_lines(lines.start, &text[lines.clone()]);
            match splices.last_mut() {
                Some((last, kept)) if text[last.end..lines.start].trim_ascii().is_empty() => {
                    last.end = lines.end;
                    kept.push_str(&comments);
                }
                _ => {
                    if statement.is_header() && comments.is_empty() {
                        lines.start = over_blank_above(text.as_bytes(), lines.start);
                    }
                    splices.push((lines, comments));
                }
            }
        }
        // A table at the very top has no blank line above it, so the next table's goes instead.
        if let Some((first, kept)) = splices.first_mut()
            && first.start == 0
            && kept.is_empty()
            && text.starts_with('[')
            && let next = over_newline(text.as_bytes(), first.end)
            && text[next..].starts_with('[')
        {
            first.end = next;
        }
        self.splice(splices)
    }

    /// The comments in `piece`, each on a line of its own, indented like the line at `start`.
    fn comment_lines(&self, start: usize, piece: &str) -> String {
        let indent = indent_of(&self.outline.text[start..]);
        syntax::comments(piece).iter().flat_map(|it| [indent, it, self.buffer.newline]).collect()
    }
}

impl Tree for Editor {
    fn get(&mut self, entry: &Entry) -> Result<Option<Value>> {
        Ok(self.outline.get(entry.path())?.cloned())
    }

    fn change(&mut self, edit: Edit<'_>, marks: &mut Marks) -> Result<()> {
        self.change_path(edit.entry.path(), edit.value, false, marks)
    }

    fn prune(&mut self, marks: &mut Marks) -> Result<()> {
        for path in marks.containers.clone().iter().rev() {
            match self.outline.section_end(path) {
                Some(last) if !last.is_header() => continue,
                Some(_) => self.delete(|it| it.is_header() && it.path == *path)?,
                None => {}
            }
            marks.containers.remove(path);
        }
        marks.padding.retain(|it| {
            matches!(self.outline.get(&it.path), Ok(Some(Value::Object(map))) if !map.is_empty())
        });
        Ok(())
    }

    fn value(&self) -> Value {
        self.outline.value.clone()
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
