//! The methods, as tables.
//!
//! A server holds only the tables that its declaration asks for. A method of a capability that it
//! does not advertise is therefore unknown, and its code is not linked.

use super::{Handled, Request};
use crate::entry::List;
use crate::json::Writer;
use crate::rpc::Fault;

/// Which revisions have a method.
#[derive(PartialEq)]
pub(super) enum Era {
    Both,
    Stateless,
    Handshake,
}

type Serve = fn(&mut Request<'_, '_>, &mut Writer) -> Result<Handled, Fault>;

pub(super) type Method = (&'static str, Era, Serve);

/// The tables of one server. Those that it lacks are empty.
pub(super) struct Methods {
    pub prompts: &'static [Method],
    pub resources: &'static [Method],
    pub completion: &'static [Method],
    pub subscriptions: &'static [Method],
    pub logging: &'static [Method],
}

static CORE: &[Method] = &[
    ("tools/call", Era::Both, |request, out| request.call_named(List::Tools, out)),
    ("tools/list", Era::Both, |request, out| request.list(List::Tools, out)),
    ("server/discover", Era::Stateless, |request, out| request.discover(out)),
    ("subscriptions/listen", Era::Stateless, |request, _| request.listen()),
    ("initialize", Era::Handshake, |request, out| request.initialize(out)),
    ("ping", Era::Handshake, |request, out| request.acknowledge(out)),
];

pub(super) const PROMPTS: &[Method] = &[
    ("prompts/get", Era::Both, |request, out| request.call_named(List::Prompts, out)),
    ("prompts/list", Era::Both, |request, out| request.list(List::Prompts, out)),
];

pub(super) const RESOURCES: &[Method] = &[
    ("resources/read", Era::Both, |request, out| request.read_resource(out)),
    ("resources/list", Era::Both, |request, out| request.list(List::Resources, out)),
    ("resources/templates/list", Era::Both, |request, out| request.list(List::Templates, out)),
];

pub(super) const COMPLETION: &[Method] =
    &[("completion/complete", Era::Both, |request, out| request.complete(out))];

pub(super) const SUBSCRIPTIONS: &[Method] = &[
    ("resources/subscribe", Era::Handshake, |request, out| request.subscribe(true, out)),
    ("resources/unsubscribe", Era::Handshake, |request, out| request.subscribe(false, out)),
];

pub(super) const LOGGING: &[Method] =
    &[("logging/setLevel", Era::Handshake, |request, out| request.set_log_level(out))];

impl Methods {
    pub const CORE_ONLY: Methods =
        Methods { prompts: &[], resources: &[], completion: &[], subscriptions: &[], logging: &[] };

    #[inline]
    pub fn find(&self, name: &str) -> Option<&'static Method> {
        let Methods { prompts, resources, completion, subscriptions, logging } = self;
        for table in [&CORE, resources, prompts, completion, subscriptions, logging] {
            if let Some(method) = table.iter().find(|(own, ..)| *own == name) {
                return Some(method);
            }
        }
        None
    }
}
