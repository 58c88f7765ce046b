//! Every bound on time and memory, with its name and default.

use std::time::Duration;

macro_rules! limits {
    ($($(#[$gate:meta])? $variant:ident $name:literal $default:expr, $help:literal;)*) => {
        /// A bound that [`Server::limit`](crate::Server::limit) or `--limit NAME=VALUE` can change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Limit {
            $(
                #[doc = concat!("`", $name, "`: ", $help, ". Default: `", stringify!($default), "`.")]
                $(#[$gate])?
                $variant,
            )*
        }

        /// Every limit, in the order of the variants.
        pub(crate) const ALL: &[Limit] = &[$($(#[$gate])? Limit::$variant,)*];

        /// Each limit's name and meaning, in the order of the variants.
        pub(crate) const TABLE: &[(&str, &str)] = &[$($(#[$gate])? ($name, $help),)*];

        impl Limits {
            pub const DEFAULT: Limits = Limits([$($(#[$gate])? $default,)*]);
        }
    };
}

limits! {
    MessageBytes "message-bytes" 4_194_304, "one message";
    JsonDepth "json-depth" 64, "nesting in a message";
    BufferedBytes "buffered-bytes" 33_554_432, "requests, replies and questions held for all clients";
    Calls "calls" 256, "calls in flight, and messages in a batch";
    BlockingThreads "blocking-threads" 16, "threads that run plain functions";
    PageSize "page-size" 1000, "entries in a page of a list";
    Listeners "listeners" 4096, "open listens, and remembered sessions";
    SubscriptionBytes "subscription-bytes" 8192, "URIs that one listener subscribes to";
    Rounds "rounds" 8, "rounds of questions in a call";
    QuestionSeconds "question-seconds" 600, "time to answer a call's questions";
    SpentStates "spent-states" 65_536, "used request states remembered";
    DrainSeconds "drain-seconds" 20, "time for accepted calls to finish at shutdown";
    #[cfg(feature = "http")] HeadBytes "head-bytes" 16_384, "one HTTP request line and headers";
    #[cfg(feature = "http")] Connections "connections" 4096, "open HTTP connections";
    #[cfg(feature = "http")] HeadSeconds "head-seconds" 10, "time to send an HTTP head";
    #[cfg(feature = "http")] StallSeconds "stall-seconds" 30, "time for a body or a reply to move 16 KiB";
    #[cfg(feature = "http")] IdleSeconds "idle-seconds" 120, "time a connection may sit unused";
    #[cfg(feature = "http")] KeepAliveSeconds "keep-alive-seconds" 5, "silence before a call is streamed, and between comments";
    #[cfg(feature = "http")] RequestsPerMinute "requests-per-minute" 0, "HTTP requests for each caller; 0 is no limit";
    #[cfg(feature = "tasks")] Tasks "tasks" 1024, "tasks kept";
    #[cfg(feature = "tasks")] TaskThreads "task-threads" 16, "threads that run the plain functions of tasks";
    #[cfg(feature = "tasks")] TaskSeconds "task-seconds" 3600, "time a task is kept";
}

/// No limit may be higher, so that offsets into a message fit 32 bits.
const MOST: u32 = 1 << 30;

/// The value of each limit.
#[derive(Clone, Copy)]
pub(crate) struct Limits([u32; TABLE.len()]);

impl Limits {
    #[inline(always)]
    pub fn get(&self, limit: Limit) -> usize {
        self.0[limit as usize] as usize
    }

    pub const fn set(&mut self, limit: Limit, value: u32) {
        self.0[limit as usize] = value;
    }

    pub fn duration(&self, limit: Limit) -> Duration {
        Duration::from_secs(self.0[limit as usize].into())
    }

    /// Words for a refusal: `what`, then the limit's value and the option that changes it.
    #[cold]
    pub fn exceeded(&self, what: &str, limit: Limit) -> String {
        format!("{what} (--limit {}={})", TABLE[limit as usize].0, self.get(limit))
    }

    /// Names the first limit whose value cannot work.
    pub fn check(&self) -> Result<(), String> {
        for (index, (&(name, _), &value)) in TABLE.iter().zip(&self.0).enumerate() {
            // Zero is allowed only where it is the default, and means no limit.
            let least = u32::from(Limits::DEFAULT.0[index] != 0);
            let most = if index == Limit::JsonDepth as usize {
                crate::json::MAX_DEPTH as u32
            } else {
                MOST
            };
            if !(least..=most).contains(&value) {
                return Err(format!("the limit {name} must be from {least} to {most}"));
            }
        }
        Ok(())
    }
}
