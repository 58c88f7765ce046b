//! The port and process tools, against sockets and processes that the tests make.

mod common;

use common::*;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use serde_json::json;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

#[test]
fn a_port_is_refused_then_open_then_too_busy_to_answer() {
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None);
    let listener = TcpListener::from(socket.unwrap());
    net::bind(&listener, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = listener.local_addr().unwrap();
    let mut ops = Ops::start(&[]);
    let mut check = |timeout: u32| {
        let arguments = json!({"host": "127.0.0.1", "port": address.port(), "timeout": timeout});
        let result = ops.call("check_port", arguments);
        assert_eq!(result["address"], address.to_string());
        result["outcome"].clone()
    };
    assert_eq!(check(30), "refused");
    net::listen(&listener, 0).unwrap();
    assert_eq!(check(30), "open");
    assert_eq!(check(1), "timed_out");
}

#[test]
fn listeners_show_their_owner_and_queue() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _waiting = [(); 2].map(|()| TcpStream::connect(tcp.local_addr().unwrap()).unwrap());
    let mut ops = Ops::start(&[]);
    for (protocol, address, queue) in [("tcp", tcp.local_addr(), 2), ("udp", udp.local_addr(), 0)] {
        let ports = ops.call("listening_ports", json!({"port": address.unwrap().port()}));
        let listener = row(&ports["listeners"], "protocol", protocol);
        assert_eq!(listener["pid"], std::process::id());
        assert_eq!(listener["queue"], queue);
        assert_eq!(listener["loopback_only"], true);
    }
    let owner = ops.call("list_processes", json!({"pid": std::process::id()}));
    assert_eq!(owner["matching"], 1);
    row(&owner["processes"], "pid", std::process::id());
}

#[test]
fn an_oddly_named_busy_process_is_found_and_its_arguments_are_not_shown() {
    let directory = tempfile::tempdir().unwrap();
    let script =
        directory.path().join(std::ffi::OsStr::from_bytes(b"odd) (\xff name that is long"));
    write_script(&script, "while :; do :; done");
    let busy = Owned::spawn(Command::new(&script).arg("hunter2").stdin(Stdio::null()));
    let mut ops = Ops::start(&[]);
    wait_until("it is seen using a CPU", || {
        let list = ops.call("list_processes", json!({"name": "ODD) (", "sort": "cpu"}));
        assert!(!list.to_string().contains("hunter2"));
        let process = row(&list["processes"], "pid", busy.0.id());
        assert_eq!(process["name"], "odd) (\u{fffd} name th");
        assert_eq!(process["parent"], std::process::id());
        process["cpu_percent"].as_f64().unwrap() > 1.0
    });
}

#[test]
fn placeholders_are_absent_and_an_empty_list_says_why() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let mut ops = Ops::start(&[]);
    let first =
        |result: serde_json::Value, list: &str| assert!(result[list][0].is_object(), "{result}");
    for blank in ["", " "] {
        first(ops.call("disk_usage", json!({"path": blank})), "filesystems");
        first(ops.call("list_processes", json!({"name": blank, "pid": 0})), "processes");
        assert_mentions(ops.refusal("disk_hogs", json!({"path": blank})), "absolute path");
    }
    first(ops.call("listening_ports", json!({"port": 0})), "listeners");
    first(ops.call("connections", json!({"port": 0})), "groups");
    first(ops.call("list_processes", json!({"name": "/usr/local/bin/mcplet-ops"})), "processes");
    assert_mentions(&ops.call("list_processes", json!({"name": "*"}))["note"], "not a pattern");
    assert_mentions(ops.refusal("inspect_process", json!({"pid": 1 << 30})), "no process");
}

#[test]
fn connections_are_grouped_by_state_direction_and_owner() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let connect = || (TcpStream::connect(address).unwrap(), listener.accept().unwrap().0);
    let open: Vec<_> = (0..3).map(|_| connect()).collect();
    std::io::Write::write_all(&mut &open[0].0, b"unread").unwrap();
    let _never_closed: Vec<_> = (0..25).map(|_| connect().1).collect();

    let mut ops = Ops::start(&[]);
    let mut result = json!(null);
    wait_until("every peer's close has arrived", || {
        result = ops.call("connections", json!({"port": address.port()}));
        result["by_state"]["CLOSE_WAIT"] == 25 && result["by_state"]["ESTABLISHED"] == 6
    });
    let (port, pid) = (address.port(), std::process::id());
    let leak = row(&result["groups"], "state", "CLOSE_WAIT");
    let peers = json!([{"address": "127.0.0.1", "count": 25}]);
    assert_eq!(pick(&leak, "count local_port pid peers"), json!([25, port, pid, peers]));
    assert_mentions(&result["warnings"], &format!("(pid {pid}) has not closed 25"));
    let incoming = row(&result["groups"], "unread_bytes", 6);
    assert_eq!(pick(&incoming, "count local_port peer_port"), json!([3, port, null]));
    let outgoing = result["groups"].as_array().unwrap().iter();
    // Any number of the closed ones may still be in FIN_WAIT1.
    let outgoing = outgoing.filter(|it| it["state"] == "ESTABLISHED" && it["peer_port"] == port);
    assert_eq!(outgoing.map(|it| &it["count"]).collect::<Vec<_>>(), [3]);

    let holder = ops.call("inspect_process", json!({"pid": pid}));
    assert!(holder["tcp_by_state"]["CLOSE_WAIT"].as_u64().unwrap() >= 25);
    assert!(holder["listening_ports"].as_array().unwrap().contains(&port.into()));
    assert_mentions(&ops.call("host_status", json!({}))["warnings"], "CLOSE_WAIT; see connections");
}

#[test]
fn a_unix_socket_whose_file_is_gone_has_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().canonicalize().unwrap().join("my app.sock");
    let _listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    let mut ops = Ops::start(&[]);
    let mut inspect = || ops.call("inspect_process", json!({"pid": std::process::id()}));
    let seen = inspect();
    assert_eq!(seen["listening_paths"], json!([path]));
    assert_eq!(seen["working_directory"], json!(std::env::current_dir().unwrap()));
    assert!(!seen["warnings"].to_string().contains("app.sock"), "{seen}");
    std::fs::remove_file(&path).unwrap();
    assert_mentions(&inspect()["warnings"], "my app.sock has been deleted");
}

#[test]
fn a_process_at_its_limit_of_descriptors_is_pointed_at_without_its_secrets() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = r#"exec 3<"$0" 4<&3 5<&3 6<&3 7<&3 8<&3 9<&3; ulimit -n 10; read -r _"#;
    let mut command = Command::new("sh");
    command.args(["-c", script]).arg(file.path()).arg("hunter2").env("SECRET", "hunter2");
    let full = Owned::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()));
    let (mut ops, pid) = (Ops::start(&[]), full.0.id());
    let mut seen = json!(null);
    wait_until("it has lowered its limit", || {
        seen = ops.call("inspect_process", json!({"pid": pid}));
        seen["descriptor_limit"] == 10
    });
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    assert_eq!(pick(&seen, "descriptors parent threads"), json!([open, std::process::id(), 1]));
    assert_mentions(&seen["open_files"], file.path().to_str().unwrap());
    assert!(!seen.to_string().contains("hunter2"));
    let warning = format!("has {open} of its 10 descriptors open");
    assert_mentions(&seen["warnings"], &warning);
    let warnings = &ops.call("host_status", json!({}))["warnings"];
    assert_mentions(warnings, &format!("(pid {pid}) {warning}; see inspect_process"));
}
