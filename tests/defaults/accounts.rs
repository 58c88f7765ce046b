//! What needs another account, and so root: other local callers, and a host with no thread to spare.

use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::ask;
use crate::client::{call, echo, listen, watched};
use crate::support::process::{Process, example};

/// An account that nothing else on the machine uses.
const STRANGER: u32 = 61_234;

/// The response that the stranger gets.
fn as_stranger(address: SocketAddr) -> String {
    let script = r#"exec 3<>"/dev/tcp/127.0.0.1/$0" && printf %s "$1" >&3 && cat <&3"#;
    let request = String::from_utf8(echo("hi").with("connection", "close").bytes()).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-c", script, &address.port().to_string(), &request]).uid(STRANGER).env_clear();
    String::from_utf8(bash.current_dir("/").output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs root"]
fn another_account_is_refused_unless_it_is_let_in() {
    let (_server, address) = Process::listen(&mut example("hello"));
    let response = as_stranger(address);
    assert!(
        response.starts_with("HTTP/1.1 403") && response.contains("--allow-local-accounts"),
        "{response}"
    );
    assert_eq!(echo("hi").send(address).status, 200);

    let (_server, address) = Process::listen(example("hello").arg("--allow-local-accounts"));
    assert!(as_stranger(address).starts_with("HTTP/1.1 200"));
}

#[test]
#[ignore = "needs root"]
fn with_no_thread_to_spare_every_request_gets_a_reply_or_an_error() {
    // The checkout may be closed to other accounts.
    let copy = std::env::temp_dir().join(format!("mcplet-ordinary-{}", std::process::id()));
    // Were it written here, another test's child could hold it open, and it would be "busy".
    let mut install = Command::new("install");
    assert!(install.arg(example("ordinary").get_program()).arg(&copy).status().unwrap().success());
    for threads in 1..=5 {
        let mut command = Command::new("prlimit");
        command.arg(format!("--nproc={threads}")).arg(&copy).uid(STRANGER + 1).current_dir("/");
        let mut server = Process::start(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        );
        let short = json!({"text": "hi"});
        let slow = json!({"text": "hi", "ms": 50});
        for request in
            [call(1, "echo", short.clone()), call(1, "echo", slow), watched(call(2, "echo", short))]
        {
            // After a slow call the function needs a thread. If there is none, that costs one call.
            let mut reply = ask(&mut server, request.clone());
            if reply["error"].to_string().contains("cannot start a thread") {
                reply = ask(&mut server, request);
            }
            assert_eq!(reply["result"]["content"][0]["text"], "hi", "{threads} threads: {reply}");
        }
        for request in
            [call(3, "nap", json!({})), call(4, "echo", json!({"text": "x".repeat(200_000)}))]
        {
            let reply = ask(&mut server, request.clone());
            assert!(
                reply["id"] == request["id"]
                    && (reply["result"].is_object() || reply["error"].is_object())
            );
        }
        server.write(format!("{}\n", listen(&[])));
        server.close_stdin();
        server.stdout.find(r#""id":1"#);
        assert!(server.wait().success(), "{threads} threads");
    }
    std::fs::remove_file(copy).unwrap();
}
