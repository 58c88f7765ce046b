//! What all the calls of one instance share.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::admission::Admission;
use crate::clock::{Clock, SystemClock};
use crate::limits::{Limit, Limits};
use crate::shutdown::Shutdown;
use crate::sync::lock;
use crate::threads::{Executor, Pool, Spawner};

/// What the command line, the environment and the author chose.
pub(crate) struct Settings {
    pub limits: Limits,
    /// The secrets that open request states. The first also seals them.
    pub state_keys: Vec<Vec<u8>>,
    /// Whether callers are told apart, by this server or by something in front of it.
    pub is_authenticated: bool,
    /// This process's name among its replicas, or empty. A proxy routes by it.
    pub replica: String,
    pub ignored_arguments: Vec<String>,
    pub clock: Arc<dyn Clock>,
    pub spawner: Spawner,
}

impl Settings {
    pub fn new(limits: Limits) -> Settings {
        Settings {
            limits,
            state_keys: Vec::new(),
            is_authenticated: false,
            replica: String::new(),
            ignored_arguments: Vec::new(),
            clock: Arc::new(SystemClock),
            spawner: Spawner::default(),
        }
    }
}

/// The author's values, one of each type: application state, hooks and the like. They are dropped
/// when the instance stops, the last one given first.
#[derive(Default)]
pub(crate) struct States(Vec<Box<dyn Any + Send + Sync>>);

impl States {
    /// A later value of one type hides an earlier one.
    pub fn add(&mut self, state: impl Any + Send + Sync) {
        self.0.insert(0, Box::new(state));
    }

    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|state| state.downcast_ref())
    }
}

pub(crate) struct Context {
    server_name: &'static str,
    settings: Settings,
    /// Taken when the instance stops, whoever still holds the context.
    states: Mutex<Option<Arc<States>>>,
    /// What the seal and extensions keep. The types are theirs, so unused ones are not linked.
    parts: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    admission: Arc<Admission>,
    pool: Arc<Pool>,
    background: Arc<Executor>,
    shutdown: Arc<Shutdown>,
}

impl Context {
    pub fn new(
        server_name: &'static str,
        settings: Settings,
        states: States,
        shutdown: Arc<Shutdown>,
    ) -> Arc<Context> {
        Arc::new(Context {
            server_name,
            states: Mutex::new(Some(Arc::new(states))),
            parts: Mutex::default(),
            admission: Admission::new(settings.limits),
            pool: Pool::new(settings.spawner.clone()),
            background: Executor::new(settings.spawner.clone()),
            settings,
            shutdown,
        })
    }

    pub fn server_name(&self) -> &'static str {
        self.server_name
    }

    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    #[inline]
    pub fn admission(&self) -> &Arc<Admission> {
        &self.admission
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// Polls the futures that no connection drives.
    pub fn background(&self) -> &Arc<Executor> {
        &self.background
    }

    #[inline]
    pub fn shutdown(&self) -> &Shutdown {
        &self.shutdown
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.shutdown.is_requested()
    }

    #[inline(always)]
    pub fn limit(&self, limit: Limit) -> usize {
        self.settings.limits.get(limit)
    }

    #[inline]
    pub fn duration(&self, limit: Limit) -> Duration {
        self.settings.limits.duration(limit)
    }

    pub fn exceeded(&self, what: &str, limit: Limit) -> String {
        self.settings.limits.exceeded(what, limit)
    }

    /// Milliseconds since 1970.
    pub fn now(&self) -> u64 {
        self.settings.clock.now()
    }

    /// `None` once the instance has stopped.
    pub fn states(&self) -> Option<Arc<States>> {
        lock(&self.states).clone()
    }

    /// This instance's one `T`, made when it is first needed.
    pub fn part<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut parts = lock(&self.parts);
        let found = parts.iter().find_map(|part| part.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let part = Arc::new(make());
            parts.push(part.clone());
            part
        })
    }

    /// Drops the work that is left and ends the threads. Returns the states, which a call that is
    /// still running may share.
    pub fn close(&self) -> Option<Arc<States>> {
        self.background.close();
        self.pool.close();
        let parts = std::mem::take(&mut *lock(&self.parts));
        drop(parts);
        lock(&self.states).take()
    }
}
