//! Running a service manager's program: fixed arguments, a clean environment, no stdin, a deadline
//! and bounded output.

use super::Result;
use super::sys::spawn;
use crate::host::files;
use crate::{deadline, text};
use rustix::fd::AsFd;
use rustix::fs::{self, AtFlags, FileType, MemfdFlags, OFlags, SealFlags};
use rustix::process::{Signal, WaitOptions, kill_process_group, waitpid};
use std::io;
use std::time::{Duration, Instant};

/// A program's whole PATH, and where it is looked for last: sshd leaves sbin out for most accounts.
const PATH: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const SYSTEM_PATH: &str = PATH.split_at("PATH=".len()).1;
const MAX_OUTPUT: u64 = 1 << 20;

/// How long a question to a manager may take.
pub const QUERY: Duration = Duration::from_secs(10);

/// A program by its absolute path.
pub struct Program(String);

impl Program {
    pub fn find(name: &str) -> Result<Self> {
        for list in [&std::env::var("PATH").unwrap_or_default(), SYSTEM_PATH] {
            for directory in text::parts(list, ":").filter(|it| it.starts_with("/")) {
                if let Some(program) = Self::at(directory, name) {
                    return Ok(program);
                }
            }
        }
        Err(format!("{name} is not on PATH"))
    }

    /// The executable file of this name in `directory`, if there is one.
    pub fn at(directory: &str, name: &str) -> Option<Self> {
        let path = format!("{directory}/{name}");
        let stat = files::stat(&path, AtFlags::empty()).ok()?;
        let runs = files::kind(&stat) == FileType::RegularFile && stat.st_mode & 0o111 != 0;
        runs.then_some(Self(path))
    }

    pub fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.0);
        command.current_dir("/").env_clear().env("PATH", SYSTEM_PATH).env("LC_ALL", "C");
        command
    }

    pub fn path(&self) -> &str {
        &self.0
    }
}

/// Runs a command that changes nothing, and so may be killed when it is late.
pub fn ask(words: &[&str]) -> Result<Output> {
    run(words, QUERY, Late::Kill)
}

/// A command's two outputs, for one whose caller needs them apart.
pub struct Apart {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command that keeps to a time limit by itself.
pub fn ask_within(words: &[&str], _: Duration) -> Result<Apart> {
    let output = Program(words[0].into()).command().args(&words[1..]).output();
    let output = output.map_err(|error| format!("{}: {error}", words[0]))?;
    let (stdout, stderr) = (text::lossy(&output.stdout), text::lossy(&output.stderr));
    Ok(Apart { code: output.status.code(), stdout, stderr })
}

/// Runs a command that must not stop half-way: when it is late, only the waiting ends.
pub fn run_to_end(words: &[&str], limit: Duration) -> Result<Output> {
    run(words, limit, Late::Leave)
}

pub struct Output {
    pub program: String,
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    /// Standard output and standard error, as a terminal would show them.
    pub text: String,
    /// There was more than `text` holds.
    pub cut: bool,
}

impl Output {
    /// What to tell the caller about a run that went wrong.
    pub fn complaint(&self) -> String {
        let said = text::excerpt(self.text.trim_ascii(), 1_000);
        match self.code {
            Some(code) => format!("{} exited with {code}: {said}", self.program),
            None => format!("{} was killed: {said}", self.program),
        }
    }

    /// The text of a run that succeeded.
    pub fn checked(&self) -> Result<&str> {
        match self.code {
            Some(0) => Ok(&self.text),
            _ => Err(self.complaint()),
        }
    }
}

enum Late {
    Kill,
    Leave,
}

fn run(words: &[&str], limit: Duration, late: Late) -> Result<Output> {
    supervise(words, limit, late).map_err(|error| format!("{}: {error}", words[0]))
}

/// Output goes to a file in memory. A daemon inherits it from its init script, and a pipe would
/// then either never close or kill the daemon with SIGPIPE once this server has gone.
fn supervise(words: &[&str], limit: Duration, late: Late) -> io::Result<Output> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let capture = fs::memfd_create(c"output", flags)?;
    fs::fcntl_setfl(&capture, OFlags::APPEND)?;
    let child = spawn(words, &["LC_ALL=C", PATH], capture.as_fd())?;

    let start = Instant::now();
    let size = || fs::fstat(&capture).map_or(0, |stat| stat.st_size as u64);
    // Further writes fail with an error and no signal. Sealing twice is harmless.
    let seal = || fs::fcntl_add_seals(&capture, SealFlags::GROW);
    let status = loop {
        let status = waitpid(Some(child), WaitOptions::NOHANG)?;
        if status.is_some() || start.elapsed() >= limit {
            break status;
        }
        if size() > MAX_OUTPUT {
            seal()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    seal()?;
    let mut bytes = vec![0; size().min(MAX_OUTPUT) as usize];
    let cut = size() > MAX_OUTPUT;
    rustix::io::pread(&capture, &mut bytes[..], 0)?;
    fs::ftruncate(&capture, 0)?;

    let Some((_, status)) = status else {
        let fate = match late {
            Late::Kill => {
                kill_process_group(child, Signal::KILL)?;
                "killed"
            }
            Late::Leave => "left to finish",
        };
        deadline::detach(Box::new(move || _ = waitpid(Some(child), WaitOptions::empty())))?;
        let seconds = limit.as_secs();
        let message = format!("still running after {seconds} s, and {fate}");
        return Err(io::Error::other(message));
    };
    Ok(Output {
        program: words[0].into(),
        code: status.exit_status(),
        text: text::lossy(&bytes),
        cut,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    fn shell(script: &str, limit: Duration, late: Late) -> Result<Output> {
        run(&["/bin/sh", "-c", script], limit, late)
    }

    fn appears(file: &std::path::Path) -> bool {
        (0..6_000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            file.exists()
        })
    }

    #[test]
    fn a_program_gets_no_stdin_and_none_of_our_environment() {
        let script = "cat; echo \"$CARGO_PKG_NAME$LC_ALL\"; echo b >&2; exit 3";
        let output = shell(script, LONG, Late::Kill).unwrap();
        assert_eq!((output.code, &*output.text), (Some(3), "C\nb\n"));
    }

    #[test]
    fn a_program_starts_in_the_root_with_default_signals_or_its_absence_is_reported() {
        let output = shell("pwd; kill -PIPE $$", LONG, Late::Kill).unwrap();
        assert_eq!((output.code, &*output.text), (None, "/\n"));
        let absent = run(&["/absent/sv"], LONG, Late::Kill).err().unwrap();
        assert!(absent.starts_with("/absent/sv: No such file"), "{absent}");
    }

    #[test]
    fn output_is_bounded() {
        let output = shell("head -c 3000000 /dev/zero", LONG, Late::Kill).unwrap();
        assert_eq!((output.text.len() as u64, output.cut), (MAX_OUTPUT, true));
    }

    #[test]
    fn a_daemon_that_keeps_the_output_is_not_waited_for_and_survives_writing_to_it() {
        let directory = tempfile::tempdir().unwrap();
        let at = directory.path().display();
        let script = format!(
            "(while [ -d {at} -a ! -e {at}/go ]; do sleep 0.05; done; echo late; : >{at}/alive) &"
        );
        assert_eq!(shell(&script, LONG, Late::Kill).unwrap().code, Some(0));
        std::fs::write(directory.path().join("go"), "").unwrap();
        assert!(appears(&directory.path().join("alive")));
    }

    #[test]
    fn a_late_question_is_killed_and_a_late_restart_finishes() {
        let directory = tempfile::tempdir().unwrap();
        let at = directory.path().display();
        for (late, name, fate) in [(Late::Kill, "a", "killed"), (Late::Leave, "b", "finish")] {
            let script = format!("until [ -e {at}/go ]; do sleep 0.05; done; : >{at}/{name}");
            let error = shell(&script, Duration::ZERO, late).err().unwrap();
            assert!(error.ends_with(fate), "{error}");
        }
        std::fs::write(directory.path().join("go"), "").unwrap();
        assert!(appears(&directory.path().join("b")));
        assert!(!directory.path().join("a").exists());
    }
}
