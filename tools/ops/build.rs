//! Refuses a system other than Linux. `compile_error!` would be buried among the errors that follow.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        println!("cargo::error=mcplet-ops reads Linux's /proc and runs only there");
    }
}
