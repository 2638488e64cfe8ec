//! Finds, sets and removes entries in a JSON document.

use super::node::{Kind, Node, append, delete, find, replace};
use crate::buffer::newline_of;
use crate::list::{List, Spacing};
use crate::tree::Tree;
use crate::{Edit, Entry, Error, Marks, Result};
use jsonc_parser::ast;
use serde_json::{Value, json};

pub(super) struct Editor<'a> {
    text: &'a str,
    newline: &'static str,
    pub(super) root: Option<Node<'a>>,
}

/// A container that a path led to, and the layout of the list around it.
type Container<'e, 'a> = (&'e mut List<Node<'a>>, Spacing);

/// Which child to take at each level: one index, or three for an element of a group.
type Route = Vec<usize>;

impl<'a> Editor<'a> {
    pub(super) fn new(text: &'a str, root: Option<&'a ast::Value<'a>>) -> Self {
        let root = root.map(|root| Node::untouched("", root, text));
        Editor { text, newline: newline_of(text.as_bytes()), root }
    }

    /// The container of an entry. Given marks, it creates what is missing on the way.
    fn reach(
        &mut self,
        entry: &Entry,
        mut create: Option<&mut Marks>,
    ) -> Result<Option<Container<'_, 'a>>> {
        let (text, path) = (self.text, entry.container());
        let kind = if matches!(entry, Entry::Item { .. }) { Kind::Array } else { Kind::Object };
        let kind_at = |depth| if depth == path.len() { kind } else { Kind::Object };
        let empty_at = |depth| if kind_at(depth) == Kind::Object { json!({}) } else { json!([]) };
        let mut outer = Spacing::new(self.newline, true);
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
            let Some(key) = path.get(depth) else { return Ok(Some((list, outer))) };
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
}

impl Tree for Editor<'_> {
    fn change(&mut self, Edit { entry, value }: Edit<'_>, marks: &mut Marks) -> Result<()> {
        let text = self.text;
        let container = self.reach(entry, value.and(Some(&mut *marks)))?;
        let Some((list, outer)) = container else { return Ok(()) };
        let found = matches(list, entry, text)?;
        if let Some((_, first)) = found.first() {
            // Backwards, so that a removal moves nothing that is still to come.
            for (route, _) in found.iter().rev().filter(|(_, element)| element == first) {
                change_child(list, route, value, &outer);
            }
            list.restore_padding(entry.container(), marks);
        } else if let Some((key, child)) = value.map(|value| entry.child(value)) {
            list.mark_padding(entry.container(), marks);
            if entry.goes_first() {
                list.insert(0, String::new(), Node::new("", &child, &list.layout(&outer)), &outer);
            } else {
                append(list, key, &child, &outer);
            }
        }
        Ok(())
    }

    fn get(&mut self, entry: &Entry) -> Result<Option<Value>> {
        let text = self.text;
        let Some((list, _)) = self.reach(entry, None)? else { return Ok(None) };
        Ok(matches(list, entry, text)?.into_iter().next().map(|(_, value)| value))
    }

    fn prune(&mut self, marks: &mut Marks) -> Result<()> {
        // In reverse order, children come before their parents.
        for path in marks.containers.clone().iter().rev() {
            match self.marked(path) {
                Some(list) if !list.slots.is_empty() => continue,
                Some(_) if !path.is_empty() => self.remove_key(path, marks)?,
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

/// Each place in its container at which the entry is, with its value there.
fn matches(list: &mut List<Node<'_>>, entry: &Entry, text: &str) -> Result<Vec<(Route, Value)>> {
    let Entry::Item { group, select, .. } = entry else {
        let index = entry.path().last().map_or(Ok(None), |key| find(list, key, text))?;
        return Ok(Vec::from_iter(index.map(|at| (vec![at], list.slots[at].value.value()))));
    };
    let mut found = Vec::new();
    for (index, slot) in list.slots.iter_mut().enumerate() {
        let Some(group) = group else {
            found.push((vec![index], slot.value.value()));
            continue;
        };
        // A group of another shape is the member's business, and holds nothing of ours.
        if let Some(object) = slot.value.open(Kind::Object)
            && let Some(at) = find(object, group, text)?
            && let Value::Array(items) = object.slots[at].value.value()
        {
            let items = items.into_iter().enumerate();
            found.extend(items.map(|(inner, item)| (vec![index, at, inner], item)));
        }
    }
    found.retain(|(_, element)| select.matches(element));
    Ok(found)
}

fn change_child(
    list: &mut List<Node<'_>>,
    route: &[usize],
    value: Option<&Value>,
    outer: &Spacing,
) {
    let layout = list.layout(outer);
    if let [index, at, inner] = *route
        && let Some(group) = list.slots[index].value.children()
        && let layout = group.layout(&layout)
        && let Some(items) = group.slots[at].value.children()
        // The last element of a group takes the group with it.
        && (value.is_some() || items.slots.len() > 1)
    {
        return change_child(items, &[inner], value, &layout);
    }
    match value {
        Some(value) => replace(list, route[0], value, outer),
        None => delete(list, route[0], outer),
    }
}
