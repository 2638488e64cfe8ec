//! Adds and removes pairs inside an inline table, such as `mcp_servers = { ... }`.

use super::outline::Statement;
use super::{syntax, write};
use crate::buffer::Splice;
use crate::list::{List, Spacing};
use crate::{Marks, Result};
use serde_json::Value;

/// Sets or removes `path`, which leads into `table`.
pub(super) fn change(
    text: &str,
    newline: &'static str,
    table: &Statement,
    path: &[String],
    value: Option<&Value>,
    marks: &mut Marks,
) -> Result<Splice> {
    let pairs = table.inline.as_deref().unwrap_or_default();
    let values = pairs.iter().map(|pair| (pair.span.clone(), text[pair.span.clone()].to_owned()));
    let mut list = List::split(text, table.span.clone(), values);
    // Dotted keys can spread one entry over several pairs. A new value takes the first one's place.
    let mut found: Vec<usize> =
        (0..pairs.len()).filter(|&it| pairs[it].path.starts_with(path)).collect();
    if let Some(value) = value {
        let head = format!("{} = ", write::path(&path[table.path.len()..]));
        let value = write::value(value)?;
        if found.is_empty() {
            list.mark_padding(&table.path, marks);
            if list.slots.is_empty() && list.tail.is_empty() {
                list.tail.push(' ');
            }
            list.push(head, value, &Spacing::new(newline, false));
        } else {
            let index = found.remove(0);
            let old = std::mem::replace(&mut list.slots[index].value, value);
            if pairs[index].path != path {
                list.slots[index].head = head;
            }
            list.hoist(index, &syntax::comments(&old), newline);
        }
    }
    for &index in found.iter().rev() {
        list.remove(index, &syntax::comments(&text[pairs[index].span.clone()]), newline);
        list.restore_padding(&table.path, marks);
    }
    Ok((table.span.clone(), format!("{{{list}}}")))
}
