//! What the connections of one instance share.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use async_io::Timer;
use smol::channel::{Receiver, Sender};

use super::idle::Idle;
use crate::http::endpoint::Endpoint;
use crate::{buffer, sys};

/// How long after heavy work its spare memory goes back to the system.
const TRIM_DELAY: Duration = Duration::from_secs(4);

pub(super) struct Shared {
    pub endpoint: Arc<Endpoint>,
    pub idle: Idle,
    /// The guests, connections accepted over the limit, that are waiting for their one request.
    pub guests: Idle,
    /// How many connections there have been.
    pub serial: AtomicUsize,
    request_trim: Sender<()>,
}

impl Shared {
    /// With the future that gives memory back.
    pub fn new(endpoint: Arc<Endpoint>) -> (Arc<Shared>, impl Future<Output = ()>) {
        let (request_trim, trim_requests) = smol::channel::bounded(1);
        let shared = Shared {
            endpoint,
            idle: Idle::default(),
            guests: Idle::default(),
            serial: AtomicUsize::new(0),
            request_trim,
        };
        (Arc::new(shared), trim(trim_requests))
    }

    /// Has spare memory go back to the system after [`TRIM_DELAY`].
    pub fn schedule_trim(&self) {
        let _ = self.request_trim.try_send(());
    }
}

/// It has no timer until something has happened, so an idle server does not wake.
async fn trim(trim_requests: Receiver<()>) {
    while trim_requests.recv().await.is_ok() {
        Timer::after(TRIM_DELAY).await;
        buffer::trim();
        sys::return_free_pages();
    }
}
