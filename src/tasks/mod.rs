//! The tasks extension: a tool call that returns a handle, which the client polls.
//!
//! The core does not know it by name. A tool marked `task` carries [`EXTENSION`], and its
//! generated code passes its body through [`Task`].
//! <https://modelcontextprotocol.io/extensions/tasks/overview>

mod store;
mod timestamp;

use async_io::Timer;

use crate::budget::Lease;
use crate::call::{Call, Job, Reply, ResultType, Work};
use crate::entry::{Entry, Extension, Tool, settle_tool};
use crate::json::Kind;
use crate::limits::Limit;
use crate::rpc::{Fault, Field};
use crate::{Result, base64, join, random};
use store::Store;

static EXTENSION: Extension = Extension {
    id: "io.modelcontextprotocol/tasks",
    methods: &["tasks/get", "tasks/update", "tasks/cancel"],
    subject: "taskId",
    filter: "taskIds",
    source,
    serve,
    cancel_all: |context| Store::of(context).cancel_all(context),
};

impl Tool {
    #[doc(hidden)]
    pub const fn task(mut self) -> Tool {
        self.0.extension = Some(&EXTENSION);
        self
    }
}

/// A call that will become a task if it holds a place in the store, and is ordinary otherwise.
pub struct Task(Option<Lease>);

impl Task {
    /// Decides before any question is asked. A full store makes the call an ordinary one, unless
    /// the tool must be a task.
    pub fn new(call: &Call, required: bool) -> Result<Task> {
        let declared = call.0.terms.revision.stateless
            && EXTENSION.is_declared(call.message().get(Field::Capabilities));
        match declared.then(|| Store::of(call.0.context).reserve(call.0.context)) {
            None if required => Err(EXTENSION.missing().into()),
            Some(None) if required => {
                let why = call.0.context.exceeded("too many tasks; try again later", Limit::Tasks);
                Err(Fault::new(Fault::BUSY, &why).into())
            }
            place => Ok(Task(place.flatten())),
        }
    }

    /// The call that the body runs under.
    pub fn call(&self, call: &Call) -> Call {
        if self.0.is_some() { call.detach() } else { call.clone() }
    }

    /// Runs the body to its result, or starts it and returns the handle.
    pub async fn run(self, tool: &'static Entry, call: Call, body: Job) -> Result<Reply> {
        let Some(place) = self.0 else { return body.await };
        let context = call.0.context;
        let store = Store::of(context);
        let replica = &context.settings.replica;
        let id = join(&[
            replica,
            if replica.is_empty() { "" } else { "." },
            &base64::hex(&random::<16>()),
        ]);

        let mut reply = Reply { kind: ResultType::Other(&"task"), ..Reply::default() };
        store.insert(&id, tool, call, place, &mut reply.members);
        let work = if tool.blocking { Work::on(&store.threads, body) } else { Work::Here(body) };
        let key = id.clone();
        let driver = context.background.spawn(async move {
            let expiry = Timer::after(context.settings.limits.duration(Limit::TaskSeconds));
            let run = async {
                store.finish(&key, work.await.or_else(settle_tool), context);
                std::future::pending().await
            };
            smol::future::or(expiry, run).await;
            store.remove(&key);
        });
        store.attach(&id, driver);
        Ok(reply)
    }
}

fn source(request: &Call, id: &str) -> Option<&'static Entry> {
    Store::of(request.0.context).with(id, request, |task| Ok(task.tool)).ok()
}

fn serve(request: &Call, id: &str) -> Result<Reply, Fault> {
    let (message, store) = (request.message(), Store::of(request.0.context));
    let mut reply = Reply::default();
    let is = |method| message.get(Field::Method).is_some_and(|own| own.is(method));
    store.with(id, request, |task| {
        if is("tasks/get") {
            task.write(id, request.0.context, &mut reply.members);
        } else if is("tasks/cancel") {
            task.cancel(request.0.context);
        } else {
            let answers =
                message.get(Field::InputResponses).filter(|answers| answers.kind() == Kind::Object);
            let missing = || Fault::params(&["`params` needs `inputResponses`, an object"]);
            answers
                .ok_or_else(missing)?
                .members()
                .for_each(|(key, answer)| task.answer(&key, answer));
        }
        Ok(())
    })?;
    Ok(reply)
}
