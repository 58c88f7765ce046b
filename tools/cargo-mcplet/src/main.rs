//! `cargo mcplet`: ships a server as a static file or as a bundle.
//!
//! `toolchain` gets what a static build needs, `recipe` holds that build's flags, and `cargo` runs
//! it. `dist` and `bundle` are the two commands. Progress goes to stderr, and the paths of the files
//! that were written go to stdout.

mod bundle;
mod cargo;
mod dist;
mod options;
mod output;
mod recipe;
mod target;
mod toolchain;

use std::process::ExitCode;

use options::Task;

fn main() -> ExitCode {
    let task = match options::parse(std::env::args_os().skip(1).collect()) {
        Ok(task) => task,
        Err(error) => {
            eprintln!("error: {error:#}\nSee `cargo mcplet --help`.");
            return ExitCode::from(2);
        }
    };
    let outcome = match task {
        Task::Print(text) => output::print(text),
        Task::Dist(build) => dist::run(&build),
        Task::Bundle(build, bundle) => bundle::run(&build, &bundle),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
