//! Finds, sets and removes entries in a JSON document.

use super::node::{Kind, Node, append, delete, find, prepend, replace};
use crate::buffer::newline_of;
use crate::list::{Layout, List};
use crate::tree::Tree;
use crate::{Edit, Entry, Error, Marks, Select};
use jsonc_parser::ast;
use serde_json::{Value, json};

pub(super) struct Editor<'a> {
    text: &'a str,
    newline: &'static str,
    root: Option<Node<'a>>,
}

/// A container that a path led to, and the layout of the list around it.
struct Place<'e, 'a> {
    list: &'e mut List<Node<'a>>,
    outer: Layout,
}

/// Where an element is: its index in the array, or its group's index and its own in that group.
type Position = (usize, Option<usize>);

impl<'a> Editor<'a> {
    pub(super) fn new(text: &'a str, root: Option<&'a ast::Value<'a>>) -> Self {
        let root = root.map(|root| Node::untouched("", root, text));
        Editor { text, newline: newline_of(text.as_bytes()), root }
    }

    /// The text of the root value, if there is one.
    pub(super) fn into_text(self) -> Option<String> {
        self.root.map(|root| root.text())
    }

    /// The container at `path`. Given marks, it creates what is missing on the way.
    fn reach(
        &mut self,
        path: &[String],
        kind: Kind,
        mut create: Option<&mut Marks>,
    ) -> Result<Option<Place<'_, 'a>>, Error> {
        let text = self.text;
        let kind_at = |depth| if depth == path.len() { kind } else { Kind::Object };
        let empty_at = |depth| if kind_at(depth) == Kind::Object { json!({}) } else { json!([]) };
        let mut outer = Layout::new(self.newline, true);
        if let (None, Some(marks)) = (&self.root, &mut create) {
            self.root = Some(Node::new("", &empty_at(0), &outer));
            marks.containers.insert(Vec::new());
        }
        let Some(mut node) = self.root.as_mut() else { return Ok(None) };
        let mut depth = 0;
        loop {
            let offset = node.offset;
            let list = node.open(kind_at(depth)).ok_or_else(|| {
                let wanted = if kind_at(depth) == Kind::Object { "an object" } else { "an array" };
                Error::wrong_type(&path[..depth], wanted).at(text, offset)
            })?;
            let Some(key) = path.get(depth) else { return Ok(Some(Place { list, outer })) };
            let index = match (find(list, key, text)?, &mut create) {
                (Some(index), _) => index,
                (None, None) => return Ok(None),
                (None, Some(marks)) => {
                    list.mark_padding(&path[..depth], marks);
                    append(list, Some(key), &empty_at(depth + 1), &outer);
                    marks.containers.insert(path[..=depth].to_vec());
                    list.slots.len() - 1
                }
            };
            outer = list.layout(&outer);
            node = &mut list.slots[index].value;
            depth += 1;
        }
    }

    /// The container of either kind at a marked path, unless the member has put something else there.
    fn marked(&mut self, path: &[String]) -> Option<&mut List<Node<'a>>> {
        let text = self.text;
        let mut node = self.root.as_mut()?;
        for key in path {
            let list = node.open(Kind::Object)?;
            let index = find(list, key, text).ok()??;
            node = &mut list.slots[index].value;
        }
        node.children()
    }

    fn change_key(
        &mut self,
        path: &[String],
        value: Option<&Value>,
        marks: &mut Marks,
    ) -> Result<(), Error> {
        let text = self.text;
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        let place = self.reach(parent, Kind::Object, value.and(Some(&mut *marks)))?;
        let Some(Place { list, outer }) = place else { return Ok(()) };
        match (find(list, key, text)?, value) {
            (Some(index), Some(value)) => replace(list, index, value, &outer),
            (Some(index), None) => {
                delete(list, index, &outer);
                list.restore_padding(parent, marks);
            }
            (None, Some(value)) => {
                list.mark_padding(parent, marks);
                append(list, Some(key), value, &outer);
            }
            (None, None) => {}
        }
        Ok(())
    }
}

impl Tree for Editor<'_> {
    fn change(&mut self, Edit { entry, value }: Edit<'_>, marks: &mut Marks) -> Result<(), Error> {
        let Entry::Item { array, group, select, front } = entry else {
            return self.change_key(entry.path(), value, marks);
        };
        let (text, group) = (self.text, group.as_deref());
        let place = self.reach(array, Kind::Array, value.and(Some(&mut *marks)))?;
        let Some(Place { list, outer }) = place else { return Ok(()) };
        let found = matches(list, group, select, text)?;
        let Some((_, first)) = found.first() else {
            if let Some(value) = value {
                let element =
                    group.map_or_else(|| value.clone(), |group| json!({ group: [value] }));
                list.mark_padding(array, marks);
                if *front {
                    prepend(list, &element, &outer);
                } else {
                    append(list, None, &element, &outer);
                }
            }
            return Ok(());
        };
        // Backwards, so that a removal moves no position that is still to come.
        for (position, _) in found.iter().rev().filter(|(_, element)| element == first) {
            change_element(Place { list, outer: outer.clone() }, *position, group, value, text)?;
        }
        list.restore_padding(array, marks);
        Ok(())
    }

    fn get(&mut self, entry: &Entry) -> Result<Option<Value>, Error> {
        let text = self.text;
        if let Entry::Item { array, group, select, .. } = entry {
            let Some(place) = self.reach(array, Kind::Array, None)? else { return Ok(None) };
            let found = matches(place.list, group.as_deref(), select, text)?;
            return Ok(found.into_iter().next().map(|(_, element)| element));
        }
        let Some((key, parent)) = entry.path().split_last() else { return Ok(None) };
        let Some(Place { list, .. }) = self.reach(parent, Kind::Object, None)? else {
            return Ok(None);
        };
        Ok(find(list, key, text)?.map(|index| list.slots[index].value.value()))
    }

    fn prune(&mut self, marks: &mut Marks) -> Result<(), Error> {
        // In reverse order, children come before their parents.
        for path in marks.containers.clone().iter().rev() {
            match self.marked(path) {
                Some(list) if !list.slots.is_empty() => continue,
                Some(_) if !path.is_empty() => self.change_key(path, None, marks)?,
                Some(root) if root.tail.trim_ascii().is_empty() => self.root = None,
                _ => {}
            }
            marks.containers.remove(path);
        }
        marks.padding.retain(|it| self.marked(&it.path).is_some_and(|list| !list.slots.is_empty()));
        Ok(())
    }

    fn value(&self) -> Value {
        self.root.as_ref().map_or_else(|| json!({}), Node::value)
    }
}

fn matches(
    list: &mut List<Node<'_>>,
    group: Option<&str>,
    select: &Select,
    text: &str,
) -> Result<Vec<(Position, Value)>, Error> {
    let mut found = Vec::new();
    // Only values are read here, so any layout will do.
    let layout = Layout::new("\n", false);
    for (index, slot) in list.slots.iter_mut().enumerate() {
        let Some(group) = group else {
            found.push(((index, None), slot.value.value()));
            continue;
        };
        if let Some(place) = members(&mut slot.value, group, &layout, text)? {
            let slots = place.list.slots.iter().enumerate();
            found.extend(slots.map(|(inner, slot)| ((index, Some(inner)), slot.value.value())));
        }
    }
    found.retain(|(_, element)| select.matches(element));
    Ok(found)
}

/// A group's array. A group of another shape is the member's business, and holds nothing of ours.
fn members<'e, 'a>(
    group: &'e mut Node<'a>,
    name: &str,
    outer: &Layout,
    text: &str,
) -> Result<Option<Place<'e, 'a>>, Error> {
    let Some(object) = group.open(Kind::Object) else { return Ok(None) };
    let Some(index) = find(object, name, text)? else { return Ok(None) };
    let outer = object.layout(outer);
    Ok(object.slots[index].value.open(Kind::Array).map(|list| Place { list, outer }))
}

fn change_element(
    Place { list, outer }: Place<'_, '_>,
    (index, inner): Position,
    group: Option<&str>,
    value: Option<&Value>,
    text: &str,
) -> Result<(), Error> {
    if let (Some(inner), Some(group)) = (inner, group) {
        let layout = list.layout(&outer);
        let Some(place) = members(&mut list.slots[index].value, group, &layout, text)? else {
            return Ok(());
        };
        // The last element of a group takes the group with it.
        if value.is_some() || place.list.slots.len() > 1 {
            return change_element(place, (inner, None), None, value, text);
        }
    }
    match value {
        Some(value) => replace(list, index, value, &outer),
        None => delete(list, index, &outer),
    }
    Ok(())
}
