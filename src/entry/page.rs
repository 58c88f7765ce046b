//! The resources of a template that a function lists at request time.

use super::template;
use crate::error::{Error, Result};
use crate::json::Writer;

/// What the function of [`Resource::list`](crate::Resource::list) adds its resources to.
///
/// A function that adds everything, in the same order each time, is paged by the server. One with
/// too many for that starts from [`cursor`](Page::cursor), adds about [`room`](Page::room), and
/// calls [`set_next_cursor`](Page::set_next_cursor) if there are more.
#[derive(Debug)]
#[doc(alias("resources/list", "pagination", "nextCursor"))]
pub struct Page {
    template: &'static str,
    cursor: Option<String>,
    /// How many of the first resources earlier pages have given.
    skip: usize,
    size: usize,
    added: usize,
    kept: Vec<Listed>,
    /// Stands in for a resource that belongs to another page.
    spare: Listed,
    next_cursor: Option<String>,
}

/// One resource in a [`Page`]. It has its template's MIME type unless it is given another.
#[derive(Debug, Default)]
pub struct Listed {
    pub(crate) uri: String,
    name: String,
    title: String,
    description: String,
    mime_type: String,
    size: Option<u64>,
}

/// Where a function's list goes on: what it is given as its cursor, and how many to skip.
pub(crate) type Resume = (Option<String>, usize);

impl Page {
    pub(crate) fn new(template: &'static str, (cursor, skip): Resume, size: usize) -> Page {
        let (kept, spare) = (Vec::new(), Listed::default());
        Page { template, cursor, skip, size, added: 0, kept, spare, next_cursor: None }
    }

    /// Adds the resource whose variables have these values, in the order of the template. They are
    /// percent-encoded into its URI, and joined with `/` for its name. A query variable that is
    /// empty is left out. It fails unless there is one value for each variable.
    pub fn add(&mut self, values: &[&str]) -> Result<&mut Listed> {
        let position = self.added.checked_sub(self.skip);
        self.added += 1;
        if position.is_none_or(|position| position >= self.size) {
            return Ok(&mut self.spare);
        }
        let uri = template::expand(self.template, values).ok_or_else(|| {
            Error::internal(format!("list one value for each variable of `{}`", self.template))
        })?;
        let named: Vec<_> = values.iter().copied().filter(|value| !value.is_empty()).collect();
        let name = if named.is_empty() { uri.clone() } else { named.join("/") };
        let index = self.kept.len();
        self.kept.push(Listed { uri, name, ..Listed::default() });
        Ok(&mut self.kept[index])
    }

    /// What an earlier page gave to [`set_next_cursor`](Page::set_next_cursor). It has been through
    /// the client, so trust it no more than an argument.
    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// How many more resources fill the page, as `page-size` has it.
    pub fn room(&self) -> usize {
        self.skip.saturating_add(self.size).saturating_sub(self.added)
    }

    /// Says that there are more after those added, and where they start.
    #[doc(alias = "nextCursor")]
    pub fn set_next_cursor(&mut self, cursor: impl Into<String>) {
        self.next_cursor = Some(cursor.into());
    }

    /// The resources of this page, and where the next begins if there is one.
    pub(crate) fn finish(self) -> (Vec<Listed>, Option<Resume>) {
        let end = self.skip.saturating_add(self.size);
        let next = match self.added > end {
            true => Some((self.cursor, end)),
            false => self.next_cursor.map(|cursor| (Some(cursor), 0)),
        };
        (self.kept, next)
    }
}

impl Listed {
    /// A name in place of its values.
    pub fn name(&mut self, name: impl Into<String>) -> &mut Listed {
        self.name = name.into();
        self
    }

    /// A name for people to read.
    pub fn title(&mut self, title: impl Into<String>) -> &mut Listed {
        self.title = title.into();
        self
    }

    /// What it holds.
    pub fn description(&mut self, description: impl Into<String>) -> &mut Listed {
        self.description = description.into();
        self
    }

    /// The MIME type of its contents.
    pub fn mime_type(&mut self, mime_type: impl Into<String>) -> &mut Listed {
        self.mime_type = mime_type.into();
        self
    }

    /// Its size in bytes.
    pub fn size(&mut self, bytes: u64) -> &mut Listed {
        self.size = Some(bytes);
        self
    }

    /// Writes it as an item of `resources/list`.
    pub(crate) fn write(&self, template_type: &str, out: &mut Writer) {
        let mime_type = if self.mime_type.is_empty() { template_type } else { &self.mime_type };
        out.open_object().key("name").string(&self.name).text_member("title", &self.title);
        out.text_member("description", &self.description).key("uri").string(&self.uri);
        out.text_member("mimeType", mime_type);
        if let Some(size) = self.size {
            out.key("size").unsigned(size);
        }
        out.close_object();
    }
}
