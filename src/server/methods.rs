//! The methods, as tables.
//!
//! A server holds only the tables that its declaration asks for. A method of a capability that it
//! does not advertise is therefore unknown, and its code is not linked.

use std::sync::Arc;

use super::exchange::{Exchange, Handled, Outbox};
use super::request::Request;
use super::runtime::Runtime;
use super::{calls, lifecycle, listen, listing, lists, resources, subscriptions};
use crate::call::Sender;
use crate::entry::List;
use crate::revision::Revision;
use crate::rpc::Fault;

/// Which revisions have a method.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Revisions {
    All,
    WithSessions,
    WithoutSessions,
}

impl Revisions {
    pub fn include(self, revision: &Revision) -> bool {
        self == Revisions::All || (self == Revisions::WithSessions) == revision.sessions
    }
}

type Serve = fn(&Request<'_>, &mut Outbox) -> Result<Handled, Fault>;
type SessionStream = fn(&Arc<Runtime>, Sender<'_>) -> Result<Box<dyn Exchange>, Fault>;

pub(super) type Method = (&'static str, Revisions, Serve);

/// The tables of one server.
pub(super) struct Methods {
    pub prompts: &'static [Method],
    pub resources: &'static [Method],
    pub completion: &'static [Method],
    pub subscriptions: &'static [Method],
    pub logging: &'static [Method],
    listen: &'static [Method],
    /// Present if the server can send list changes or resource updates.
    pub session_stream: Option<SessionStream>,
}

use Revisions::{All, WithSessions, WithoutSessions};

static CORE: &[Method] = &[
    ("tools/call", All, |request, out| calls::call_by_name(request, List::Tools, out)),
    ("tools/list", All, |request, out| lists::list(request, List::Tools, out)),
    ("server/discover", WithoutSessions, lifecycle::discover),
    ("initialize", WithSessions, lifecycle::initialize),
    ("ping", WithSessions, |request, out| request.acknowledge(out)),
];

pub(super) const PROMPTS: &[Method] = &[
    ("prompts/get", All, |request, out| calls::call_by_name(request, List::Prompts, out)),
    ("prompts/list", All, |request, out| lists::list(request, List::Prompts, out)),
];

pub(super) const RESOURCES: &[Method] = &[
    ("resources/read", All, resources::read),
    ("resources/list", All, listing::list),
    ("resources/templates/list", All, |request, out| lists::list(request, List::Templates, out)),
];

// Some handshake-era clients ask for every list without looking at the capabilities, and take an
// error for a broken server.
const NO_PROMPTS: &[Method] = &[(PROMPTS[1].0, WithSessions, PROMPTS[1].2)];
const NO_RESOURCES: &[Method] = &[
    (RESOURCES[1].0, WithSessions, |request, out| lists::list(request, List::Resources, out)),
    (RESOURCES[2].0, WithSessions, RESOURCES[2].2),
];

pub(super) const COMPLETION: &[Method] = &[("completion/complete", All, calls::complete)];

pub(super) const SUBSCRIPTIONS: &[Method] = &[
    ("resources/subscribe", WithSessions, |request, out| {
        subscriptions::subscribe(request, true, out)
    }),
    ("resources/unsubscribe", WithSessions, |request, out| {
        subscriptions::subscribe(request, false, out)
    }),
];

pub(super) const LOGGING: &[Method] =
    &[("logging/setLevel", WithSessions, subscriptions::set_log_level)];

const LISTEN: &str = "subscriptions/listen";

impl Methods {
    pub const CORE_ONLY: Methods = Methods {
        prompts: NO_PROMPTS,
        resources: NO_RESOURCES,
        completion: &[],
        subscriptions: &[],
        logging: &[],
        listen: &[(LISTEN, WithoutSessions, |request, _| listen::listen(request, None))],
        session_stream: None,
    };

    /// Turns on change notifications, for `subscriptions/listen` and for sessions' streams.
    pub const fn notify(&mut self) {
        self.listen = &[(LISTEN, WithoutSessions, |request, _| {
            listen::listen(request, Some(subscriptions::watch))
        })];
        self.session_stream = Some(subscriptions::session_stream);
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<&'static Method> {
        let Methods { prompts, resources, completion, subscriptions, logging, listen, .. } = self;
        let tables = [&CORE, resources, prompts, listen, completion, subscriptions, logging];
        tables.into_iter().find_map(|table| table.iter().find(|(own, ..)| *own == name))
    }
}
