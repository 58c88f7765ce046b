//! The memory of a call.
//!
//! A call owns a copy of its request, so it can outlive the connection's buffer and cross threads.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use super::context::{Context, States};
use super::info::CallInfo;
use super::mailbox::Mailbox;
use super::principal::Principal;
use super::sender::{Remote, Sender};
use super::turn::Turn;
use crate::admission::Lease;
use crate::buffer::{SMALL, TextBuffer};
use crate::rpc::{Member, RpcMessage, Spans};
use crate::threads::Blocking;

pub(super) struct Frame {
    pub context: Arc<Context>,
    pub info: CallInfo,
    pub text: TextBuffer,
    pub spans: Spans,
    pub principal: Option<Arc<Principal>>,
    pub session: String,
    pub remote: Option<Remote>,
    /// The request headers that the author named.
    pub headers: Vec<(String, String)>,
    pub mailbox: Mailbox,
    pub turn: Turn,
    /// The idempotency key, once something has asked for it.
    pub key: OnceLock<String>,
    /// The author's values, once something has asked for one. They live as long as the call.
    pub states: OnceLock<Option<Arc<States>>>,
    /// Its slot of `calls`, and the `buffered-bytes` of its request.
    pub leases: OnceLock<[Lease; 2]>,
}

thread_local! {
    static SPARE: Cell<Option<Arc<Frame>>> = const { Cell::new(None) };
}

impl Frame {
    /// This thread's spare frame, or else a new one, with a copy of the request.
    #[inline]
    pub fn new(
        context: &Arc<Context>,
        info: CallInfo,
        message: RpcMessage<'_>,
        variables: Option<&str>,
        sender: Sender<'_>,
        headers: Vec<(String, String)>,
    ) -> Arc<Frame> {
        let spare = SPARE.take().filter(|frame| Arc::ptr_eq(&frame.context, context));
        let mut spare = spare.unwrap_or_else(|| Frame::blank(context, info));
        // The spare is never shared, so this always succeeds.
        if let Some(frame) = Arc::get_mut(&mut spare) {
            (frame.info, frame.remote, frame.headers) = (info, sender.remote, headers);
            frame.text.set(message.text);
            frame.spans.copy_from(message.spans);
            if let Some(variables) = variables {
                frame.text.push_str(variables);
                frame.spans.set(Member::Arguments, message.text.len(), frame.text.len());
            }
            frame.principal = sender.principal.cloned();
            frame.session.clear();
            frame.session.push_str(sender.session);
        }
        spare
    }

    /// Makes it the spare, unless it is shared or holds more than memory.
    #[inline]
    pub fn recycle(mut self: Arc<Frame>) {
        let Some(frame) = Arc::get_mut(&mut self) else { return };
        if frame.text.capacity() > SMALL {
            frame.text = TextBuffer::default();
        }
        frame.states.take();
        if frame.mailbox.is_unused() && frame.key.get().is_none() && frame.leases.get().is_none() {
            SPARE.set(Some(self));
        }
    }

    #[inline(never)]
    fn blank(context: &Arc<Context>, info: CallInfo) -> Arc<Frame> {
        Arc::new(Frame {
            context: context.clone(),
            info,
            text: TextBuffer::default(),
            spans: Spans::default(),
            principal: None,
            session: String::new(),
            remote: None,
            headers: Vec::new(),
            mailbox: Mailbox::default(),
            turn: Turn::default(),
            key: OnceLock::new(),
            states: OnceLock::new(),
            leases: OnceLock::new(),
        })
    }
}

impl AsRef<Mailbox> for Frame {
    fn as_ref(&self) -> &Mailbox {
        &self.mailbox
    }
}

impl Blocking for Frame {
    fn run(&self) {
        self.turn.run(Waker::noop(), || {});
    }
}
