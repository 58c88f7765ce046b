//! Running the host's programs: fixed arguments, a clean environment, no stdin, a deadline and
//! bounded output.

use super::Result;
use crate::{mask::mask, privilege, text};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{self, PipeReader, Read};
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A program's whole PATH, and where it is looked for last: sshd leaves sbin out for most accounts.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_OUTPUT: usize = 1 << 20;

/// How long a question to a manager may take.
pub const QUERY: Duration = Duration::from_secs(10);

/// A program by its absolute path.
#[derive(Debug)]
pub struct Program(String);

impl Program {
    pub fn find(name: &str) -> Result<Self> {
        let own = std::env::var("PATH").unwrap_or_default();
        (own.split(':').chain(PATH.split(':')))
            .filter(|directory| directory.starts_with('/'))
            .find_map(|directory| Self::at(directory, name))
            .ok_or_else(|| format!("{name} is not on PATH"))
    }

    /// The executable file of this name in `directory`, if there is one.
    pub fn at(directory: &str, name: &str) -> Option<Self> {
        let path = format!("{directory}/{name}");
        let file = std::fs::metadata(&path).ok()?;
        (file.is_file() && file.permissions().mode() & 0o111 != 0).then_some(Self(path))
    }

    pub fn path(&self) -> &str {
        &self.0
    }

    /// For a caller that connects the program's input and output itself.
    pub fn command(&self) -> Command {
        command(&[self.path()])
    }
}

/// It leads a process group of its own, so the signal with which a client ends this server does not
/// reach it.
fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir("/").stdin(Stdio::null()).process_group(0);
    command.env_clear().env("PATH", PATH).env("LC_ALL", "C");
    // OpenWrt keeps its zone in /etc/TZ, which this program does not read; logread must agree.
    if !Path::new("/etc/localtime").exists() {
        command.env("TZ", "UTC0");
    }
    command
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// With its exit code, unless a signal ended it.
    Exited(Option<i32>),
    /// The reader wanted no more.
    Enough,
    Late,
}

/// What a program that ran to its end said.
#[derive(Debug, Default)]
pub struct Output {
    pub program: String,
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    /// Remarks and complaints, which are never data.
    pub stderr: String,
}

impl Output {
    /// What to tell the caller about a run that went wrong.
    pub fn complaint(&self) -> String {
        let said = format!("{}\n{}", self.stderr.trim(), self.stdout.trim());
        let said = text::excerpt(&mask(said.trim()), 1_000);
        match self.code {
            Some(code) => format!("{} exited with {code}: {said}", self.program),
            None => format!("{} was killed: {said}", self.program),
        }
    }

    /// The standard output of a run that succeeded.
    pub fn checked(&self) -> Result<&str> {
        match self.code {
            Some(0) => Ok(&self.stdout),
            _ => Err(self.complaint()),
        }
    }
}

/// Runs a command that changes nothing, and so may be killed when it is late. It has root's rights
/// in an installed server.
pub fn ask(words: &[&str]) -> Result<Output> {
    privileged(words, || gather(words, QUERY))
}

/// Like [`ask`], with a limit of the caller's and without privilege.
pub fn ask_within(words: &[&str], limit: Duration) -> Result<Output> {
    gather(words, limit).map_err(|error| format!("{}: {error}", words[0]))
}

/// Is given output as it comes, and says whether it wants more.
pub type Sink<'a> = &'a mut (dyn FnMut(&[u8]) -> bool + Send);

/// What a program's standard error is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stderr {
    Remarks,
    /// More of the data, as when an engine replays what a container wrote there.
    Data,
}

/// Like [`ask`], for output of any size. The [`Output`] holds none of what `sink` was given.
pub fn stream(words: &[&str], stderr: Stderr, sink: Sink) -> Result<(End, Output)> {
    privileged(words, || query(words, QUERY, stderr, sink))
}

fn privileged<T: Send>(words: &[&str], work: impl FnOnce() -> io::Result<T> + Send) -> Result<T> {
    privilege::as_root(work).flatten().map_err(|error| format!("{}: {error}", words[0]))
}

fn gather(words: &[&str], limit: Duration) -> io::Result<Output> {
    let mut stdout = Vec::new();
    match query(words, limit, Stderr::Remarks, &mut |bytes| keep(&mut stdout, bytes))? {
        (End::Exited(_), output) => Ok(Output { stdout: text::lossy(&stdout), ..output }),
        (End::Enough, _) => Err(io::Error::other("it printed more than 1 MiB")),
        (End::Late, _) => Err(late(limit, "killed")),
    }
}

/// Adds `bytes` to `kept` if there is room, and says whether there was.
fn keep(kept: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let fits = kept.len() + bytes.len() <= MAX_OUTPUT;
    if fits {
        kept.extend_from_slice(bytes);
    }
    fits
}

fn late(limit: Duration, fate: &str) -> io::Error {
    io::Error::other(format!("still running after {} s, and {fate}", limit.as_secs()))
}

fn query(words: &[&str], limit: Duration, stderr: Stderr, sink: Sink) -> io::Result<(End, Output)> {
    let ((data, data_in), (remarks, mut remarks_in)) = (io::pipe()?, io::pipe()?);
    if stderr == Stderr::Data {
        remarks_in = data_in.try_clone()?;
    }
    let mut child = command(words).stdout(data_in).stderr(remarks_in).spawn()?;
    let mut said = Vec::new();
    let mut hear = |bytes: &[u8]| {
        keep(&mut said, bytes);
        true
    };
    let end = follow(&mut child, limit, vec![(data, sink), (remarks, &mut hear)]);
    let code = match end {
        Ok(End::Exited(code)) => code,
        _ => {
            // A group that has just ended, or that sudo made root's, cannot be signalled.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            reap(child);
            None
        }
    };
    let stderr = text::lossy(&said);
    Ok((end?, Output { program: words[0].into(), code, stdout: String::new(), stderr }))
}

/// Runs a command that must not stop half-way: when it is late, only the waiting ends. Both of its
/// outputs are given as `stdout`.
///
/// A daemon inherits the output of its init script, and dies of SIGPIPE if nobody reads it. So a
/// shell holds the pipe open from the start, and discards what comes once this server has let go,
/// whether by returning or by dying. It ends when the last writer does.
pub fn run_to_end(words: &[&str], limit: Duration) -> Result<Output> {
    privileged(words, || {
        let ((output, output_in), (released, _hold)) = (io::pipe()?, io::pipe()?);
        let mut drain = command(&["/bin/sh", "-c", "read -r _ <&1; exec cat >/dev/null"]);
        reap(drain.stdin(output.try_clone()?).stdout(released).stderr(Stdio::null()).spawn()?);

        let mut child = command(words).stdout(output_in.try_clone()?).stderr(output_in).spawn()?;
        let mut said = Vec::new();
        let mut hear = |bytes: &[u8]| {
            keep(&mut said, bytes);
            true
        };
        let end = follow(&mut child, limit, vec![(output, &mut hear)]);
        let Ok(End::Exited(code)) = end else {
            reap(child);
            return Err(end.err().unwrap_or_else(|| late(limit, "left to finish")));
        };
        let stdout = text::lossy(&said);
        Ok(Output { program: words[0].into(), code, stdout, stderr: String::new() })
    })
}

/// Waits for `child` elsewhere. On a host that has no thread to spare, it stays a zombie.
fn reap(mut child: Child) {
    let _ = std::thread::Builder::new().spawn(move || child.wait());
}

/// Passes on what comes through `pipes` until `child` exits. Their closing is not waited for: the
/// child may have left them to a daemon.
fn follow(
    child: &mut Child,
    limit: Duration,
    mut pipes: Vec<(PipeReader, Sink)>,
) -> io::Result<End> {
    let start = Instant::now();
    let mut buffer = vec![0; 64 << 10];
    // Enough to empty the largest pipe, and an end if a daemon keeps filling it.
    let mut reads_after_exit = 0..16;
    loop {
        // Before the pipes are read, so that none of its last words is missed.
        let exit = child.try_wait()?.map(|status| End::Exited(status.code()));
        let milliseconds = match exit {
            Some(_) => 0,
            None if pipes.is_empty() => 1,
            None => 20,
        };
        let mut polled: Vec<_> =
            pipes.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::IN)).collect();
        let wait = Timespec { tv_sec: 0, tv_nsec: milliseconds * 1_000_000 };
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&wait)))?;
        let ready: Vec<bool> = polled.iter().map(|fd| !fd.revents().is_empty()).collect();
        for index in (0..ready.len()).rev().filter(|&index| ready[index]) {
            let (pipe, sink) = &mut pipes[index];
            match pipe.read(&mut buffer)? {
                0 => drop(pipes.remove(index)),
                length if sink(&buffer[..length]) => {
                    // nft writes a word at a time, and waking for each costs as much as nft does.
                    if length < 4096 && exit.is_none() {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                }
                _ => return Ok(End::Enough),
            }
        }
        match exit {
            Some(exit) if !ready.contains(&true) || reads_after_exit.next().is_none() => {
                return Ok(exit);
            }
            None if start.elapsed() >= limit => return Ok(End::Late),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    fn shell(script: &str) -> Result<Output> {
        ask_within(&["/bin/sh", "-c", script], LONG)
    }

    fn appears(file: &Path) -> bool {
        (0..6_000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            file.exists()
        })
    }

    #[test]
    fn a_program_gets_no_stdin_and_none_of_our_environment_and_its_stderr_is_kept_apart() {
        let output = shell("cat; echo \"$CARGO_PKG_NAME$LC_ALL\"; echo b >&2; exit 3").unwrap();
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(3), "C\n", "b\n"));
    }

    #[test]
    fn a_program_starts_in_the_root_with_default_signals_or_its_absence_is_reported() {
        let output = shell("pwd; kill -PIPE $$").unwrap();
        assert_eq!((output.code, &*output.stdout), (None, "/\n"));
        let absent = ask(&["/absent/sv"]).unwrap_err();
        assert!(absent.starts_with("/absent/sv: No such file"), "{absent}");
    }

    #[test]
    fn output_past_the_bound_is_an_error_and_not_a_short_answer() {
        assert!(shell("head -c 3000000 /dev/zero").unwrap_err().contains("more than 1 MiB"));
    }

    #[test]
    fn a_complaint_is_masked() {
        let complaint =
            shell("echo cannot reach db://a:hunter2@b >&2; exit 1").unwrap().complaint();
        assert_eq!(complaint, "/bin/sh exited with 1: cannot reach db://a:***@b");
    }

    #[test]
    fn a_daemon_that_keeps_the_output_is_not_waited_for_and_can_write_any_amount_to_it() {
        let directory = tempfile::tempdir().unwrap();
        let at = directory.path().display();
        let script = format!(
            "(while [ -d {at} -a ! -e {at}/go ]; do sleep 0.05; done
              head -c 3000000 /dev/zero && : >{at}/alive) & echo started"
        );
        let output = run_to_end(&["/bin/sh", "-c", &script], LONG).unwrap();
        assert_eq!(output.checked().unwrap(), "started\n");
        std::fs::write(directory.path().join("go"), "").unwrap();
        assert!(appears(&directory.path().join("alive")));
    }

    #[test]
    fn a_late_question_is_killed_and_a_late_restart_finishes_though_it_prints() {
        let directory = tempfile::tempdir().unwrap();
        let at = directory.path().display();
        let script = |name| {
            format!("until [ -e {at}/go ]; do sleep 0.05; done; echo late && : >{at}/{name}")
        };
        let question = ask_within(&["/bin/sh", "-c", &script("a")], Duration::ZERO);
        assert!(question.unwrap_err().ends_with("killed"));
        let restart = run_to_end(&["/bin/sh", "-c", &script("b")], Duration::ZERO);
        assert!(restart.unwrap_err().ends_with("left to finish"));
        std::fs::write(directory.path().join("go"), "").unwrap();
        assert!(appears(&directory.path().join("b")));
        assert!(!directory.path().join("a").exists());
    }
}
