//! The methods that name what serves them: an entry, its completion, or an extension.

use super::ending::{Ending, no_resource};
use super::{Handled, Request};
use crate::entry::{List, completion, template};
use crate::excerpt;
use crate::json::{Json, Kind, Writer};
use crate::rpc::{Fault, Field, member};

impl Request<'_, '_> {
    /// `tools/call` and `prompts/get`.
    #[inline]
    pub(super) fn call_named(&mut self, list: List, out: &mut Writer) -> Result<Handled, Fault> {
        let name = Request::require_text(self.message.get(Field::Name), "name")?;
        #[cfg(feature = "http")]
        self.check_name_header(&name)?;
        let found = self.runtime.find(list, &name, self.peer.caller());
        let item = found.ok_or_else(|| self.unknown(list, &name))?;
        self.require_object(Field::Arguments, "arguments")?;
        #[cfg(feature = "http")]
        if !item.mirrored.is_empty() {
            self.check_parameter_headers(&item.mirrored)?;
        }
        self.run_body(item.entry, None, out)
    }

    pub(super) fn read_resource(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let uri = Request::require_text(self.message.get(Field::Uri), "uri")?;
        #[cfg(feature = "http")]
        self.check_name_header(&uri)?;
        let found = self.runtime.find_resource(&uri, self.peer.caller());
        let (entry, variables) = found.ok_or_else(|| self.unreadable(&uri))?;
        self.run_body(entry, Some(variables.as_deref().unwrap_or("{}")), out)
    }

    pub(super) fn complete(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let (runtime, message) = (self.runtime, self.message);
        let reference = message.param("ref")?;
        let (list, key) = match &*Request::require_text(member(reference, "type")?, "ref.type")? {
            "ref/prompt" => (List::Prompts, "name"),
            "ref/resource" => (List::Templates, "uri"),
            _ => return Err(Fault::params(&["`ref.type` must be ref/prompt or ref/resource"])),
        };
        let key = Request::require_text(member(reference, key)?, key)?;
        let find = |list| runtime.find(list, &key, self.peer.caller());
        let found =
            find(list).or_else(|| find(List::Resources).filter(|_| list == List::Templates));
        let unknown =
            || Fault::params(&["there is nothing to complete at `", excerpt(&key).0, "`"]);
        let entry = found.ok_or_else(unknown)?.entry;
        let Some(start) = entry.complete else {
            return self.reply_with(&completion::reply(&[]), out);
        };
        let chosen = member(message.param("context")?, "arguments")?;
        if chosen.is_some_and(|chosen| chosen.kind() != Kind::Object) {
            return Err(Fault::params(&["`context.arguments` must be an object"]));
        }
        let chosen = chosen.map_or("{}", Json::raw);
        let ending = Ending { list: List::Prompts, cache: None, arrived: None };
        self.run(entry, start, true, Some(chosen), ending, out)
    }

    /// A method that is not in the core protocol, or not in this revision.
    #[inline(never)]
    pub(super) fn serve_extension(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let mut extensions = self.runtime.extensions.iter().filter(|_| self.revision.stateless);
        let found = extensions.find(|extension| extension.methods.contains(&self.method));
        let extension = found.ok_or_else(|| self.no_such_method())?;
        if !extension.is_declared(self.message.get(Field::Capabilities)) {
            return Err(extension.missing());
        }
        let subject =
            Request::require_text(self.message.param(extension.subject)?, extension.subject)?;
        #[cfg(feature = "http")]
        self.check_name_header(&subject)?;
        let call = self.new_call(None, None)?;
        #[cfg(feature = "tasks")]
        if let Some(entry) = (extension.source)(&call, &subject) {
            self.authorize(entry)?;
        }
        let reply = (extension.serve)(&call, &subject);
        call.recycle();
        self.reply_with(&reply?, out)
    }

    #[cold]
    fn unknown(&self, list: List, key: &str) -> Fault {
        let (start, cut) = excerpt(key);
        match list {
            List::Tools => Fault::params(&["there is no tool named `", start, cut, "`"]),
            List::Prompts => Fault::params(&["there is no prompt named `", start, cut, "`"]),
            _ => no_resource(self.revision.stateless, key, "no such resource"),
        }
    }

    /// A search for `/etc` that was never made must not read as one that found nothing.
    fn unreadable(&self, uri: &str) -> Fault {
        let refused = self.runtime.catalog(List::Templates).items.iter().any(|item| {
            template::refuses(item.entry.key, uri)
                && self.runtime.shows(item.entry, self.peer.caller())
        });
        if !refused {
            return self.unknown(List::Resources, uri);
        }
        let why = "a value in the URI may not start with a slash, or hold a `..` segment or a NUL";
        no_resource(self.revision.stateless, uri, why)
    }
}
