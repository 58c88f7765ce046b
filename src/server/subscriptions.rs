//! What clients ask to hear of, and telling them: on a listen, or on a handshake session's stream.

use std::sync::Arc;
use std::task::{Context, Poll};

use super::exchange::{Exchange, Handled, Outbox, Step};
use super::hub::{FAMILIES, Interests, Listener, Membership};
use super::request::{Request, read_level, require_text};
use super::resources;
use super::runtime::Runtime;
use super::started::no_resource;
use crate::admission::Kind;
use crate::call::{Level, Sender};
use crate::json::{Json, JsonBuf, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, FaultKind, Member, unique_member};
use crate::sync::lock;

/// A listen's filter may name no more resources than this, found or not, since each is looked up.
const MOST_URIS: usize = 1024;

/// Watches what a listen's filter asks for, and writes the members of what it honours.
pub(super) fn watch(
    request: &Request<'_>,
    filter: Json<'_>,
    agreed: &mut Writer,
) -> Result<Box<dyn Exchange>, Fault> {
    let (runtime, server) = (request.runtime, request.runtime.declaration());
    let mut interests = Interests::default();
    for (list, wanted) in FAMILIES.into_iter().zip(&mut interests.lists) {
        let key = format!("{}ListChanged", list.family());
        let is_asked = unique_member(Some(filter), &key)?.and_then(Json::as_bool) == Some(true);
        if is_asked && server.list_changes && server.offers(list) {
            *wanted = Some(false);
            agreed.key(&key).bool(true);
        }
    }
    if let Some(uris) =
        unique_member(Some(filter), "resourceSubscriptions")?.filter(|_| server.resource_updates)
    {
        if uris.items().nth(MOST_URIS).is_some() {
            return Err(too_many(request));
        }
        for uri in uris.items().filter_map(Json::as_str) {
            add_subscription(request, &mut interests, &uri)?;
        }
        agreed
            .key("resourceSubscriptions")
            .strings(interests.uris.iter().map(|(uri, _)| uri.as_str()));
    }
    let membership = runtime.hub().add(interests);
    let listener = membership.listener.clone();
    let listen = request.message.id().map(|id| (id.to_buf(), membership));
    Ok(Box::new(Changes {
        runtime: runtime.clone(),
        number: listener.take_over(),
        listener,
        listen,
    }))
}

/// The stream of a session's notifications. It ends an earlier one.
pub(super) fn session_stream(
    runtime: &Arc<Runtime>,
    sender: Sender<'_>,
) -> Result<Box<dyn Exchange>, Fault> {
    let listener = remember(runtime, sender, None)?;
    Ok(Box::new(Changes {
        runtime: runtime.clone(),
        number: listener.take_over(),
        listener,
        listen: None,
    }))
}

pub(super) fn set_log_level(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let level = read_level(request.message.param("level")?)?;
    remember(request.runtime, request.peer.sender, Some(level))?;
    request.acknowledge(out)
}

/// `resources/subscribe` if `on`, else `resources/unsubscribe`.
pub(super) fn subscribe(
    request: &Request<'_>,
    on: bool,
    out: &mut Outbox,
) -> Result<Handled, Fault> {
    let uri = require_text(request.message.get(Member::Uri), "uri")?;
    let listener = remember(request.runtime, request.peer.sender, None)?;
    let mut interests = lock(&listener.0);
    if !on {
        interests.uris.retain(|(own, _)| *own != *uri);
        interests.lease = None;
        interests.lease = Some(
            request.admission().charge(request.holder().bytes(Kind::Listen, interests.bytes())),
        );
    } else if !add_subscription(request, &mut interests, &uri)? {
        return Err(no_resource(request.revision, &uri, "no such resource"));
    }
    request.acknowledge(out)
}

fn remember(
    runtime: &Runtime,
    sender: Sender<'_>,
    level: Option<Level>,
) -> Result<Arc<Listener>, Fault> {
    if sender.remote.is_some() && sender.session.is_empty() {
        return Err(Fault::new(
            FaultKind::SessionRequired,
            "this needs the Mcp-Session-Id that `initialize` gave",
        ));
    }
    let (server, admission) = (runtime.declaration(), runtime.context().admission());
    let lists = FAMILIES.map(|list| (server.list_changes && server.offers(list)).then_some(false));
    let join = || runtime.hub().add(Interests { lists, ..Interests::default() });
    runtime.sessions().remember(admission, sender.holder(admission), level, join)
}

/// Subscribes to a resource that the caller could read. Says whether there is one.
fn add_subscription(
    request: &Request<'_>,
    interests: &mut Interests,
    uri: &str,
) -> Result<bool, Fault> {
    if resources::find(request.runtime, request.caller(), uri)?.is_none() {
        return Ok(false);
    }
    if interests.uris.iter().any(|(own, _)| own == uri) {
        return Ok(true);
    }
    interests.uris.push((uri.into(), false));
    let lease = match interests.bytes() {
        bytes if bytes > request.runtime.context().limit(Limit::SubscriptionBytes) => {
            Err(too_many(request))
        }
        bytes => request.admission().take(request.holder().bytes(Kind::Listen, bytes)),
    };
    interests.lease = Some(lease.inspect_err(|_| drop(interests.uris.pop()))?);
    Ok(true)
}

fn too_many(request: &Request<'_>) -> Fault {
    Fault::params(
        request.runtime.context().exceeded("too many subscriptions", Limit::SubscriptionBytes),
    )
}

struct Changes {
    runtime: Arc<Runtime>,
    listener: Arc<Listener>,
    /// Which of the listener's streams this is.
    number: u32,
    /// The id of the listen that carries it, whose listener lasts no longer than this.
    listen: Option<(JsonBuf, Membership)>,
}

impl Exchange for Changes {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Outbox) -> Poll<Step> {
        let mut interests = lock(&self.listener.0);
        let id = self.listen.as_ref().map(|(id, _)| id.json());
        if interests.stream != self.number {
            Poll::Ready(Step::End)
        } else if interests.collect(id, cx.waker(), &mut out.text) {
            Poll::Ready(Step::Messages)
        } else if self.runtime.context().is_stopping() {
            Poll::Ready(Step::End)
        } else {
            Poll::Pending
        }
    }

    fn is_open_ended(&self) -> bool {
        true
    }
}
