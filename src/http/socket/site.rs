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

pub(super) struct Site {
    pub endpoint: Arc<Endpoint>,
    pub idle: Idle,
    /// Connections past the limit, which get one light request each, while they wait for it.
    pub guests: Idle,
    /// How many connections there have been.
    pub serial: AtomicUsize,
    churn: Sender<()>,
}

impl Site {
    /// With the future that gives memory back.
    pub fn new(endpoint: Arc<Endpoint>) -> (Arc<Site>, impl Future<Output = ()>) {
        let (churn, churned) = smol::channel::bounded(1);
        let site = Site {
            endpoint,
            idle: Idle::default(),
            guests: Idle::default(),
            serial: AtomicUsize::new(0),
            churn,
        };
        (Arc::new(site), trim(churned))
    }

    /// Notes that memory has been freed, or soon will be.
    pub fn note_churn(&self) {
        let _ = self.churn.try_send(());
    }
}

/// It has no timer until something has happened, so an idle server does not wake.
async fn trim(churned: Receiver<()>) {
    while churned.recv().await.is_ok() {
        Timer::after(TRIM_DELAY).await;
        buffer::trim();
        sys::return_free_pages();
    }
}
