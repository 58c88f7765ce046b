//! The tasks extension: a tool call that returns a handle, which the client polls.
//!
//! A tool marked `task` brings [`EXTENSION`] to its server, and its generated code passes its body
//! through [`Task`].
//! <https://modelcontextprotocol.io/extensions/tasks/overview>

mod record;
mod store;

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::task::ready;

use async_io::Timer;

use crate::admission::{Kind as Held, Lease, Wanted};
use crate::base64::hex;
use crate::call::{Call, Job, Reply, ResultType, Work};
use crate::entry::{Entry, Extension, Method, MethodRequest, Tool, tool_error_reply};
use crate::error::{Error, Result};
use crate::json::{Kind, Writer};
use crate::limits::Limit;
use crate::random::random;
use crate::rpc::{Fault, Member};
use record::Record;
use store::Store;

const fn method(
    name: &'static str,
    serve: fn(&MethodRequest<'_>, &mut Writer) -> Result<()>,
) -> Method {
    Method::new(name, serve).subject("taskId").needs_declaration()
}

static EXTENSION: Extension = Extension::new("io.modelcontextprotocol/tasks")
    .methods(&[
        method("tasks/get", get),
        method("tasks/update", update),
        method("tasks/cancel", cancel),
    ])
    .listen_filter("taskIds")
    .on_shutdown(|context| Store::of(context).cancel_all(context.now()));

impl Tool {
    #[doc(hidden)]
    pub const fn task(self) -> Tool {
        self.needs(&EXTENSION)
    }
}

/// A call that will become a task if it holds a place in the store, and is ordinary otherwise.
pub struct Task(Option<[Lease; 2]>);

impl Task {
    /// Decides before any question is asked. With no room the call is an ordinary one, unless the
    /// tool must be a task.
    pub fn new(call: &Call, required: bool) -> Result<Task> {
        let reserve = || {
            if !call.info().revision.extensions || !EXTENSION.is_declared(call.message()) {
                return Err(EXTENSION.undeclared());
            }
            let (admission, holder) = (call.context().admission(), call.holder());
            let place = admission.take(holder.one(Limit::Tasks))?;
            Ok([place, admission.take(holder.bytes(Held::Detached, call.message().text.len()))?])
        };
        match reserve() {
            Err(fault) if required => Err(fault.into()),
            leases => Ok(Task(leases.ok())),
        }
    }

    /// The call that the body runs under.
    pub fn call(&self, call: &Call) -> Call {
        if self.0.is_some() { call.detach() } else { call.clone() }
    }

    /// Runs the body to its result, or starts it and returns the handle.
    pub async fn run(self, tool: &'static Entry, call: Call, body: Job) -> Result<Reply> {
        let Some(leases) = self.0 else { return body.await };
        let context = call.context().clone();
        let id = match &*context.settings().replica {
            "" => hex(&random::<16>()),
            replica => format!("{replica}.{}", hex(&random::<16>())),
        };
        let work = match tool.blocking {
            true => Work::blocking(
                &call,
                body,
                call.holder().thread(Limit::TaskThreads, tool.number()),
                false,
            ),
            false => Work::Async(body),
        };
        let (store, lifetime) = (Store::of(&context), context.duration(Limit::TaskSeconds));
        let mut reply = Reply { kind: ResultType::Interim(&"task"), ..Reply::default() };
        let mut record = Record::new(tool, call.clone(), leases, context.now(), lifetime);
        record.write(&id, &mut reply.members);
        store.insert(&id, record);

        let (key, own_store) = (id.clone(), store.clone());
        let driver = context.background().spawn(Box::pin(async move {
            let run = async {
                drive(&own_store, &key, call, work).await;
                pending().await
            };
            smol::future::or(Timer::after(lifetime), run).await;
            own_store.remove(&key);
        }));
        let driver = driver.inspect_err(|_| store.remove(&id));
        store.attach(
            &id,
            driver.map_err(|error| Error::internal(format!("cannot start the task: {error}")))?,
        );
        Ok(reply)
    }
}

/// Runs a task's body and keeps its outcome. While its client has no room for another result like
/// the last, the body waits.
async fn drive(store: &Store, id: &str, call: Call, mut work: Work) {
    let (holder, mut wanted) = (call.holder(), Wanted::default());
    let outcome = poll_fn(|cx| {
        if let Some(bytes) = store.result_room(holder).filter(|_| !work.is_on_thread()) {
            ready!(wanted.poll(
                call.context().admission(),
                holder.bytes(Held::Detached, bytes),
                cx
            ));
        }
        wanted = Wanted::default();
        Pin::new(&mut work).poll(cx)
    });
    store.finish(id, holder, outcome.await.or_else(tool_error_reply), call.context().now());
}

/// Acts on the request's task, if the caller still holds its tool's scopes.
fn with_task(
    request: &MethodRequest<'_>,
    act: &mut dyn FnMut(&mut Record, u64) -> Result<()>,
) -> Result<()> {
    let (call, now) = (request.call(), request.call().context().now());
    Store::of(call.context()).with(request.subject(), call.caller(), now, &mut |task| {
        request.authorize(task.tool())?;
        act(task, now)
    })
}

fn get(request: &MethodRequest<'_>, out: &mut Writer) -> Result<()> {
    let (call, mut size) = (request.call(), 0);
    with_task(request, &mut |task, _| {
        size = task.result_bytes();
        Ok(())
    })?;
    // A result that the client had no room for must not count as delivered.
    request.require_room(size)?;
    with_task(request, &mut |task, _| {
        task.write(request.subject(), out);
        Ok(())
    })?;
    if call.context().admission().is_short_of_bytes() {
        Store::of(call.context()).remove_delivered();
    }
    Ok(())
}

fn update(request: &MethodRequest<'_>, _: &mut Writer) -> Result<()> {
    with_task(request, &mut |task, now| {
        let answers = request
            .call()
            .message()
            .get(Member::InputResponses)
            .filter(|answers| answers.kind() == Kind::Object);
        let answers =
            answers.ok_or_else(|| Fault::params("`params` needs `inputResponses`, an object"))?;
        answers.members().for_each(|(key, answer)| task.answer(&key, answer, now));
        Ok(())
    })
}

fn cancel(request: &MethodRequest<'_>, _: &mut Writer) -> Result<()> {
    with_task(request, &mut |task, now| {
        task.cancel(now);
        Ok(())
    })
}
