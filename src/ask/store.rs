//! A record of spent request states that replicas and restarts share.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::sync::lock;

/// Where replicas, and a process and its successor, agree on which confirmations have been used.
/// Give one to [`Setup::spent_store`](crate::Setup::spent_store).
#[doc(alias("requestState", "replay"))]
pub trait SpentStore: Send + Sync + 'static {
    /// Records `key`, which is 32 hexadecimal digits, for at least `keep_for`. Of all the calls
    /// with one key, on all replicas, exactly one may return `true`.
    ///
    /// It may block, and should give up after a few seconds. After an error the body does not run.
    fn spend(&self, key: &str, keep_for: Duration) -> Result<bool>;
}

/// The store, as the instance keeps it among its states.
pub(crate) struct SharedStore(pub Box<dyn SpentStore>);

/// A [`SpentStore`] with an empty file for each key, as `--spent-dir` uses. Replicas share it on one
/// host, or on a file system whose `O_EXCL` is atomic.
#[derive(Debug)]
pub struct SpentDirectory {
    path: PathBuf,
    last_sweep: Mutex<Option<Instant>>,
}

impl SpentDirectory {
    /// Makes the directory if it is missing, and fails unless files can be made in it.
    pub fn new(path: impl Into<PathBuf>) -> io::Result<SpentDirectory> {
        let path = path.into();
        fs::create_dir_all(&path)?;
        let probe = path.join(crate::base64::hex(&crate::random::random::<16>()));
        File::create_new(&probe).and_then(|_| fs::remove_file(&probe))?;
        Ok(SpentDirectory { path, last_sweep: Mutex::default() })
    }

    /// Removes the keys that are older than `keep_for`, at most once in that time.
    fn sweep(&self, keep_for: Duration) -> io::Result<()> {
        let mut last_sweep = lock(&self.last_sweep);
        if last_sweep.is_some_and(|last| last.elapsed() < keep_for) {
            return Ok(());
        }
        *last_sweep = Some(Instant::now());
        drop(last_sweep);
        for entry in fs::read_dir(&self.path)?.flatten() {
            let name = entry.file_name();
            let is_key =
                name.len() == 32 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
            let empty = entry.metadata().ok().filter(|file| is_key && file.len() == 0);
            if empty
                .and_then(|file| file.modified().ok()?.elapsed().ok())
                .is_some_and(|age| age > keep_for)
            {
                // Another replica may have been quicker.
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

impl SpentStore for SpentDirectory {
    fn spend(&self, key: &str, keep_for: Duration) -> Result<bool> {
        self.sweep(keep_for)?;
        match File::create_new(self.path.join(key)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            created => created?.sync_all()?,
        }
        // The name must outlast a power cut, as the body's effects may.
        #[cfg(unix)]
        File::open(&self.path)?.sync_all()?;
        Ok(true)
    }
}
