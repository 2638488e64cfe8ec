//! The links of a Markdown text that name files of the repo.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

pub(super) struct Link {
    /// Without its `#fragment` or `?query`.
    pub(super) written: String,
    pub(super) path: String,
    pub(super) offset: usize,
}

pub(super) fn local(body: &str) -> impl Iterator<Item = Link> {
    Parser::new(body).into_offset_iter().filter_map(|(event, range)| {
        let Event::Start(tag) = event else { return None };
        let (Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = tag
        else {
            return None;
        };
        let written = dest_url.split(['#', '?']).next().unwrap_or_default();
        // Addresses, absolute paths and the blanks of a template name no file of the repo.
        let is_elsewhere =
            written.starts_with(['/', '~']) || written.contains([':', '$', '{', '<']);
        (!written.is_empty() && !is_elsewhere && link_type != LinkType::Email).then(|| Link {
            written: written.to_owned(),
            path: percent_decode_str(written).decode_utf8_lossy().into_owned(),
            offset: range.start,
        })
    })
}

impl Link {
    /// Where it leads from a file in `folder`. `None` if that is outside the repo.
    pub(super) fn from(&self, folder: &str) -> Option<String> {
        let mut parts: Vec<&str> = folder.split('/').collect();
        for part in self.path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                part => parts.push(part),
            }
        }
        Some(parts.join("/"))
    }
}
