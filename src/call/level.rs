//! The levels of log messages.

use crate::json::Json;

/// The severity of a log message, least severe first.
#[doc(alias = "LoggingLevel")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Detail for debugging.
    Debug,
    /// Ordinary information.
    Info,
    /// Normal but significant.
    Notice,
    /// A warning.
    Warning,
    /// An operation failed.
    Error,
    /// A component failed.
    Critical,
    /// Someone must act now.
    Alert,
    /// The system is unusable.
    Emergency,
}

/// In the order of the variants.
const LEVELS: [(Level, &str); 8] = [
    (Level::Debug, "debug"),
    (Level::Info, "info"),
    (Level::Notice, "notice"),
    (Level::Warning, "warning"),
    (Level::Error, "error"),
    (Level::Critical, "critical"),
    (Level::Alert, "alert"),
    (Level::Emergency, "emergency"),
];

impl Level {
    pub(super) fn name(self) -> &'static str {
        LEVELS[self as usize].1
    }

    pub(crate) fn read(name: Json<'_>) -> Option<Level> {
        LEVELS.iter().find(|(_, own)| name.is(own)).map(|&(level, _)| level)
    }
}
