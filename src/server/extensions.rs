//! Serving a method that is not in the core protocol.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::exchange::{Handled, Outbox};
use super::request::Request;
use crate::call::EntryInfo;
use crate::entry::{Extension, List, MethodRequest};
use crate::error::Error;
use crate::json::Writer;
use crate::rpc::Fault;

#[inline(never)]
pub(super) fn serve(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let runtime = &**request.runtime;
    let own_method = |extension: &&'static Extension| {
        Some((*extension, extension.methods.iter().find(|method| method.name == request.method)?))
    };
    let found = runtime.extensions(request.revision).iter().find_map(own_method);
    let (extension, method) = found.ok_or_else(|| request.no_such_method())?;
    if method.needs_declaration && !extension.is_declared(request.message) {
        return Err(extension.undeclared());
    }
    let subject = match method.subject {
        "" => None,
        key => Some(request.require_subject(request.message.param(key)?, key)?),
    };
    let call = request.new_call(EntryInfo { name: method.name, ..EntryInfo::default() }, None)?;
    let cache = Cell::new(method.is_cacheable.then(|| runtime.list_cache(Some(List::Resources))));
    let subject = subject.as_deref().unwrap_or_default();
    let mut members = Writer::new();
    let own = MethodRequest { call: &call, subject, extension, registry: runtime, cache: &cache };
    let served = catch_unwind(AssertUnwindSafe(|| (method.serve)(&own, &mut members)));
    served.unwrap_or_else(|_| Err(Error::panicked())).map_err(Error::into_fault)?;
    if let Some(failure) = members.failure() {
        return Err(Error::internal(format!("the result {failure}")).into_fault());
    }
    call.recycle();
    request.admission().require_reply_room(request.holder(), members.bytes.len())?;
    Ok(request.reply(cache.get(), &|out| _ = out.append(&members), out))
}
