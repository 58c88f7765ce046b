//! Why a program's server did not run to its end.

use crate::error::Error;

pub(super) enum Failure {
    /// The command line, the environment or the declaration is at fault.
    Usage(Error),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure::Usage(error.into())
    }
}
