//! Tools for the tasks extension: slow, failing, and asking before or within the task.

use std::time::Duration;

use mcplet::smol::Timer;
use mcplet::{Ask, Call, Confirmed, Result, tool};

use super::questions::ask_name;

/// Greet someone, never as a task.
#[tool(read_only)]
pub async fn greet(
    /// Whom to greet.
    name: &str,
) -> String {
    format!("Hello, {name}!")
}

/// Take a while, and report progress each second.
#[tool(read_only, task)]
pub async fn slow_compute(
    call: &Call,
    /// How long.
    seconds: u16,
    /// A name for the work.
    #[arg(default = "work")]
    label: &str,
) -> String {
    for done in 0..seconds {
        call.progress(
            done.into(),
            Some(seconds.into()),
            &format!("{label}: {done} of {seconds} s"),
        );
        Timer::after(Duration::from_secs(1)).await;
    }
    format!("{label} took {seconds} s")
}

/// Fail after a second, with an error for the model.
#[tool(read_only, task(required))]
pub async fn failing_job() -> Result<()> {
    Timer::after(Duration::from_secs(1)).await;
    Err("this job always fails".into())
}

/// Panic, which fails the task with a protocol error.
#[tool(read_only, task)]
pub async fn protocol_error_job() {
    panic!("this job always panics");
}

/// Ask, from within a task, to delete a file. It deletes nothing.
#[tool(destructive, task(ask_inside))]
pub async fn confirm_delete(
    /// The file to name in the question.
    filename: &str,
    #[ask("Delete {filename}?")] _sure: Confirmed,
) -> String {
    format!("deletion of {filename} confirmed")
}

fn ask_two_names(ask: &mut Ask) -> Result<String> {
    let (first, second) = (ask_name(ask, "first"), ask_name(ask, "second"));
    Ok(format!("{} and {}", first?, second?))
}

/// Ask two questions at once, from within a task.
#[tool(read_only, task(ask_inside))]
pub async fn multi_input(#[ask(|ask| ask_two_names(ask))] names: String) -> String {
    greet(&names).await
}

/// Ask for a name, and only then start a task.
#[tool(read_only, task(required))]
pub async fn test_tool_with_task(#[ask(|ask| ask_name(ask, "user_name"))] name: String) -> String {
    greet(&name).await
}
