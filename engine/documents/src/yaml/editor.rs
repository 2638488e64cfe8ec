//! Finds, sets and removes entries in a YAML document.
//!
//! A change is made in small steps, so that lines which stay the same are not written again. The
//! document is parsed anew after each.

use super::meaning::{self, MERGE_KEY};
use super::outline::{ChildSpan, Kind, Node, Outline};
use super::splices::Splicer;
use super::write::{Style, children, holding, is_filled};
use crate::buffer::{Buffer, Splice};
use crate::tree::Tree;
use crate::{Edit, Entry, Error, Marks, Result, encoding};
use serde_json::{Map, Value};

/// The way to a value: which child to take at each level.
type Route = Vec<usize>;

/// The path of a collection, and the marks to note it in. One inside an entry leaves no marks.
type Marked<'a> = Option<(&'a [String], &'a mut Marks)>;

/// A YAML text, with what it means and where each part is written.
pub(super) struct Document {
    pub(super) text: String,
    pub(super) outline: Outline,
    pub(super) value: Value,
}

/// A value, and where it is written.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) node: &'a Node,
    pub(super) value: &'a Value,
    /// The collection around it, and its slot there.
    pub(super) holder: Option<(&'a Node, &'a ChildSpan)>,
}

impl Document {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = encoding::utf8(bytes)?;
        let mut returns = text.match_indices('\r').map(|(at, _)| at);
        if let Some(at) = returns.find(|at| bytes.get(at + 1) != Some(&b'\n')) {
            let help = "save the file with LF or CRLF line endings";
            return Err(Error::new("a line ends in a lone carriage return", help).at(text, at));
        }
        // The outline goes first: it refuses deep brackets, over which the parser would take long.
        let outline = Outline::scan(text).map_err(|at| Error::too_deep().at(text, at))?;
        outline.before_stray_brackets(text).map(meaning::value).transpose()?;
        Ok(Document { value: meaning::value(text)?, text: text.into(), outline })
    }

    pub(super) fn get(&self, entry: &Entry) -> Result<Option<Value>> {
        let first = self.find(entry)?.into_iter().next();
        first.map(|route| Ok(self.view(&route)?.value.clone())).transpose()
    }

    fn view(&self, route: &[usize]) -> Result<View<'_>> {
        let mut view = View { node: &self.outline.root, value: &self.value, holder: None };
        for &index in route {
            let node = self.open(view)?.node;
            let child = node.slots.get(index).zip(children(view.value).nth(index));
            let (slot, (_, value)) = child.ok_or_else(Error::unverified)?;
            view = View { node: &slot.node, value, holder: Some((node, slot)) };
        }
        Ok(view)
    }

    /// Refuses a collection whose children are not all written in it, or count elsewhere too.
    fn open<'a>(&self, view: View<'a>) -> Result<View<'a>> {
        let merge = position(view.value, MERGE_KEY).and_then(|index| view.node.slots.get(index));
        if let Some(at) = view.node.link.or(merge.map(|slot| slot.start)) {
            return Err(self.linked(at));
        }
        let count = view.value.as_array().map(Vec::len).or(view.value.as_object().map(Map::len));
        if view.node.slots.len() != count.unwrap_or(0) {
            return Err(Error::unverified().at(&self.text, view.node.span.start));
        }
        Ok(view)
    }

    /// Refuses to take away an anchor, an alias or a tag with the value at `route`.
    fn check_unlinked(&self, route: &[usize]) -> Result<()> {
        let View { node, holder, .. } = self.view(route)?;
        let start = holder.map_or(0, |(_, slot)| slot.start);
        let link = self.outline.links.range(start..node.span.end).next();
        link.map_or(Ok(()), |&at| Err(self.linked(at)))
    }

    fn linked(&self, at: usize) -> Error {
        let message = "the entry is written with a YAML anchor, alias, merge key or tag";
        let help = "write the values out here, without `&`, `*`, `<<` or `!`";
        Error::new(message, help).at(&self.text, at)
    }

    /// As much of the way to an entry's container as exists.
    fn reach(&self, entry: &Entry) -> Result<Route> {
        let path = entry.container();
        let mut route = Route::new();
        loop {
            let View { node, value, .. } = self.open(self.view(&route)?)?;
            let list = route.len() == path.len() && matches!(entry, Entry::Item { .. });
            if !(value.is_null() || if list { value.is_array() } else { value.is_object() }) {
                let error =
                    Error::wrong_type(&path[..route.len()], if list { "a list" } else { "a map" });
                return Err(error.at(&self.text, node.span.start));
            }
            match path.get(route.len()).and_then(|key| position(value, key)) {
                Some(index) => route.push(index),
                None => return Ok(route),
            }
        }
    }

    /// Where the entry is. Exact copies of an item count as the item.
    fn find(&self, entry: &Entry) -> Result<Vec<Route>> {
        let route = self.reach(entry)?;
        if route.len() < entry.container().len() {
            return Ok(Vec::new());
        }
        let container = self.view(&route)?.value;
        let Entry::Item { group, select, .. } = entry else {
            let index = entry.path().last().and_then(|key| position(container, key));
            return Ok(index.map(|index| below(&route, &[index])).into_iter().collect());
        };
        let mut found = Vec::new();
        for (index, (_, item)) in children(container).enumerate() {
            let Some(group) = group else {
                found.push((below(&route, &[index]), item));
                continue;
            };
            if let (Some(at), Some(items)) = (position(item, group), item[group].as_array()) {
                let items = items.iter().enumerate();
                found.extend(items.map(|(inner, item)| (below(&route, &[index, at, inner]), item)));
            }
        }
        found.retain(|(_, item)| select.matches(item));
        let first = found.first().map(|(_, item)| *item);
        Ok(found.into_iter().filter(|(_, item)| Some(*item) == first).map(|it| it.0).collect())
    }

    /// The value at a marked path, unless the member has put something else on the way.
    fn marked(&self, path: &[String]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, key| value.get(key))
    }
}

fn position(map: &Value, key: &str) -> Option<usize> {
    map.as_object()?.keys().position(|it| it == key)
}

fn below(route: &[usize], more: &[usize]) -> Route {
    [route, more].concat()
}

pub(super) struct Editor {
    pub(super) buffer: Buffer,
    document: Document,
    style: Style,
}

impl Editor {
    pub(super) fn new(buffer: Buffer) -> Result<Self> {
        let document = Document::parse(buffer.bytes())?;
        let style = Style::of(&document.text, &document.outline.root, buffer.newline);
        Ok(Editor { buffer, document, style })
    }

    /// Changes the collection at `route`.
    fn step(
        &mut self,
        route: &[usize],
        marked: Marked<'_>,
        change: impl FnOnce(Splicer<'_>) -> Vec<Splice>,
    ) -> Result<()> {
        let Editor { document, style, buffer } = self;
        let mut unused = Marks::default();
        let (path, marks) = marked.unwrap_or((&[], &mut unused));
        let view = document.open(document.view(route)?)?;
        let failed = Error::unverified().at(&document.text, view.node.span.start);
        buffer.splice(change(Splicer { document, style, view, path, marks }));
        *document = Document::parse(buffer.bytes()).map_err(|_| failed)?;
        Ok(())
    }

    fn delete(&mut self, route: &[usize], marked: Marked<'_>) -> Result<()> {
        let Some((&index, outer)) = route.split_last() else { return Ok(()) };
        self.document.check_unlinked(route)?;
        self.step(outer, marked, |step| step.delete(index))
    }

    fn update(&mut self, route: &[usize], new: &Value) -> Result<()> {
        let Some((&index, outer)) = route.split_last() else { return Ok(()) };
        let view = self.document.view(route)?;
        if view.value == new {
            return Ok(());
        }
        let by_parts = is_filled(new) && is_filled(view.value) && view.node.kind != Kind::Scalar;
        match (view.value.clone(), new) {
            (Value::Object(old), Value::Object(new)) if by_parts => {
                // New keys go in first, so that the map is never empty.
                for (key, value) in new.iter().filter(|(key, _)| !old.contains_key(*key)) {
                    self.step(route, None, |step| step.insert(usize::MAX, Some(key), value))?;
                }
                old.keys().enumerate().rev().try_for_each(|(index, key)| match new.get(key) {
                    Some(value) => self.update(&below(route, &[index]), value),
                    None => self.delete(&below(route, &[index]), None),
                })
            }
            (Value::Array(old), Value::Array(new)) if by_parts => {
                self.update_list(route, &old, new)
            }
            _ => {
                self.document.check_unlinked(route)?;
                self.step(outer, None, |step| step.replace(index, new))
            }
        }
    }

    fn update_list(&mut self, route: &[usize], mut old: &[Value], new: &[Value]) -> Result<()> {
        for (index, value) in new.iter().enumerate() {
            let here = below(route, &[index]);
            let stays = |item: &Value| new[index..].contains(item);
            while old.contains(value) && !stays(&old[0]) {
                self.delete(&here, None)?;
                old = &old[1..];
            }
            if old.first().is_some_and(|item| item == value || !stays(item)) {
                self.update(&here, value)?;
                old = &old[1..];
            } else {
                self.step(route, None, |step| step.insert(index, None, value))?;
            }
        }
        old.iter().try_for_each(|_| self.delete(&below(route, &[new.len()]), None))
    }

    /// Adds an entry, with the containers that are missing on the way to it.
    fn add(&mut self, entry: &Entry, value: &Value, marks: &mut Marks) -> Result<()> {
        let route = self.document.reach(entry)?;
        let path = entry.container();
        let (mut key, mut value) = entry.child(value);
        for depth in (route.len()..path.len()).rev() {
            value = holding(key, &value);
            key = Some(&path[depth]);
            marks.containers.insert(path[..=depth].to_vec());
        }
        let index = if entry.goes_first() && key.is_none() { 0 } else { usize::MAX };
        let marked = Some((&path[..route.len()], marks));
        self.step(&route, marked, |step| step.insert(index, key, &value))
    }

    fn remove(&mut self, entry: &Entry, marks: &mut Marks) -> Result<()> {
        let path = entry.container();
        let depth = path.len() + 1;
        // Backwards, so that a removal moves nothing that is still to come.
        for route in self.document.find(entry)?.iter().rev() {
            // The last item of a group takes the group with it.
            let siblings = self.document.view(route)?.holder.map(|(node, _)| node.slots.len());
            if route.len() > depth && siblings > Some(1) {
                self.delete(route, None)?;
            } else {
                self.delete(&route[..depth], Some((path, marks)))?;
            }
        }
        Ok(())
    }
}

impl Tree for Editor {
    fn get(&mut self, entry: &Entry) -> Result<Option<Value>> {
        self.document.get(entry)
    }

    fn change(&mut self, Edit { entry, value }: Edit<'_>, marks: &mut Marks) -> Result<()> {
        let Some(value) = value else { return self.remove(entry, marks) };
        match self.document.find(entry)?.as_slice() {
            [] => self.add(entry, value, marks),
            found => found.iter().try_for_each(|route| self.update(route, value)),
        }
    }

    fn prune(&mut self, marks: &mut Marks) -> Result<()> {
        // In reverse order, children come before their parents.
        for path in marks.containers.clone().iter().rev() {
            match self.document.marked(path) {
                Some(value) if is_filled(value) => continue,
                Some(Value::Null | Value::Object(_) | Value::Array(_)) if !path.is_empty() => {
                    self.remove_key(path, marks)?;
                }
                _ => {}
            }
            marks.containers.remove(path);
        }
        let in_use = |path: &[String]| self.document.marked(path).is_some_and(is_filled);
        marks.padding.retain(|it| in_use(&it.path));
        marks.blanks.retain(|it| in_use(&it.path));
        Ok(())
    }

    fn value(&self) -> Value {
        self.document.value.clone()
    }
}
