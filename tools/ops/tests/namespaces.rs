//! Hosts that only a namespace can fake: full, hung, bare or oddly connected. Also the comparison
//! with df, du, ps, ss and ip, where nothing else changes the figures meanwhile.

mod common;

use common::sandbox::*;
use common::*;
use serde_json::json;

#[test]
#[ignore = "needs root, iproute2 and mkfs.ext4"]
fn disk_figures_agree_with_df_and_du() {
    let mut host = Sandbox::new(
        "truncate -s 64M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
        mkdir -p disk/a/b disk/other; cp -a /usr/share/doc/[a-c]* disk/a || true
        head -c 100000 /dev/urandom >disk/a/b/file; ln disk/a/b/file disk/link; truncate -s 5G disk/hole
        mount -t tmpfs other disk/other; head -c 100000 /dev/zero >disk/other/elsewhere
        head -c 64M /dev/zero >disk/fill || true; sync -f disk
        df -B1 --output=size,used,avail,itotal,iused,iavail,pcent disk | tail -1 >df
        { du -xsB1 disk; du -xs --inodes disk; } >du",
    );
    let path = json!({"path": host.path("disk")});
    let usage = host.ops.call("disk_usage", path.clone());
    let keys =
        "total_bytes used_bytes free_bytes inodes_total inodes_used inodes_free used_percent";
    assert_eq!(pick(&usage["filesystems"][0], keys), host.numbers("df"));
    assert_mentions(&usage["warnings"], "% of its space");
    let hogs = host.ops.call("disk_hogs", path);
    assert_eq!(pick(&hogs, "total_bytes total_files"), host.numbers("du"));
    assert_eq!(
        hogs["notes"],
        json!([format!("mounts not entered: 1 ({})", host.path("disk/other"))])
    );
}

#[test]
#[ignore = "needs root and iproute2"]
fn space_that_a_walk_cannot_find_leads_to_the_deleted_files() {
    let mut host = Sandbox::new(
        "mkdir disk; mount -t tmpfs -o size=8M,nr_inodes=4 disk disk; touch disk/empty
        exec 7>disk/held; head -c 7M /dev/zero >&7; rm disk/held
        df --output=ipcent disk | tail -1 >df",
    );
    let path = json!({"path": host.path("disk")});
    let usage = host.ops.call("disk_usage", path.clone());
    assert_eq!(pick(&usage["filesystems"][0], "inodes_used_percent"), host.numbers("df"));
    let note = "7 MiB is used but was not found; see deleted_open_files";
    assert_eq!(host.ops.call("disk_hogs", path)["notes"], json!([note]));
}

#[test]
#[ignore = "needs root, iproute2, procps and busybox"]
fn process_and_port_figures_agree_with_ps_and_ss() {
    let mut host = Sandbox::new(
        "setpriv --reuid 4242 busybox httpd -f -p 8080 -h / & server=$!
        until ss -ltn | grep -q 8080; do sleep 0.1; done; kill -STOP $server
        until ps -o stat= -p $server | grep -q T; do sleep 0.1; done
        for _ in 1 2 3; do busybox nc 127.0.0.1 8080 & done
        until ss -ltn | grep -q 'LISTEN *3'; do sleep 0.1; done
        ss -Hltnp | awk '{ print $2, $4, $6 }' | sed 's/,fd=.*//' >ss
        ps -o pid=,ppid=,nlwp=,times=,uid=,rss= -p $server >ps",
    );
    let ports = host.ops.call("listening_ports", json!({}));
    let listener = &ports["listeners"][0];
    assert_eq!(pick(listener, "queue port pid"), host.numbers("ss"));
    assert_eq!(pick(listener, "user loopback_only"), json!(["4242", false]));
    let list = host.ops.call("list_processes", json!({}));
    let mut process = row(&list["processes"], "pid", listener["pid"].clone());
    process["uid"] = text(&process["user"]).parse::<u64>().unwrap().into();
    process["kib"] = (process["rss_bytes"].as_u64().unwrap() / 1024).into();
    assert_eq!(pick(&process, "pid parent threads cpu_seconds uid kib"), host.numbers("ps"));
}

#[test]
#[ignore = "needs root and iproute2"]
fn the_network_is_described_and_only_allowed_neighbours_are_reached() {
    // The namespace has no way out: its one link ends inside it, where nobody answers.
    let setup = "ip link add near type veth peer name far; ip address add 192.0.2.1/24 dev near
        ip address add 2001:db8::1/64 dev near nodad; ip link set near mtu 1400 up
        ip route add default via 192.0.2.254 metric 7; ip route add unreachable 192.0.2.8
        echo 'nameserver 127.0.0.1' >resolv.conf; mount --bind resolv.conf /etc/resolv.conf
        echo '127.0.0.9 db.test' >hosts; mount --bind hosts /etc/hosts";
    let allowed = "--allow-target db.test:5432 --allow-target gone.test --allow-target 192.0.2.8 \
        --allow-target 192.0.2.9";
    let mut host = Sandbox::with_launcher(setup, "\"$0\"", allowed);
    let network = host.ops.call("network_status", json!({}));
    let near = pick(&network["interfaces"][0], "name state mtu addresses");
    assert_eq!(near, json!(["near", "no_carrier", 1400, ["192.0.2.1/24", "2001:db8::1/64"]]));
    let route = json!([{"interface": "near", "gateway": "192.0.2.254", "metric": 7}]);
    assert_eq!(network["default_routes"], route);
    assert_eq!(network["resolvers"], json!(["127.0.0.1"]));
    assert_mentions(&network["warnings"], "no carrier");

    for (target, outcome, address) in [
        ("192.0.2.1", "refused", json!("192.0.2.1:5432")),
        ("DB.test", "refused", json!("127.0.0.9:5432")),
        ("192.0.2.8", "unreachable", json!("192.0.2.8:5432")),
        ("gone.test", "unresolved", json!(null)),
    ] {
        let check = host.ops.call("check_port", json!({"host": target, "port": 5432}));
        assert_eq!(pick(&check, "outcome address"), json!([outcome, address]));
    }
    let silent =
        host.ops.call("check_port", json!({"host": "192.0.2.9", "port": 80, "timeout": 1}));
    assert_mentions(&silent["detail"], "sent from 192.0.2.1/24 of near");
    let refusal = host.ops.refusal("check_port", json!({"host": "db.test", "port": 22}));
    assert_mentions(refusal, "--allow-target db.test:22");
    let refusal = host.ops.refusal("http_check", json!({"url": "http://192.0.2.2/"}));
    assert_mentions(refusal, "--allow-target 192.0.2.2:80");
}

/// Makes `root`, which holds only the program and /proc.
const BARE_ROOT: &str = "mkdir root; mount -t tmpfs -o size=4m,mode=755 bare root; mkdir root/proc
    mount -t proc proc root/proc; cp \"$0\" root/mcplet-ops";

#[test]
#[ignore = "needs root, iproute2, FUSE and a static build in MCPLET_OPS"]
fn a_hung_mount_costs_a_deadline_and_one_thread() {
    // Nobody ever reads the FUSE device.
    let setup = format!(
        "{BARE_ROOT}; mkdir root/hung; exec 7<>/dev/fuse
        mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 hung root/hung"
    );
    let mut host = Sandbox::with_launcher(&setup, "chroot root /mcplet-ops", "");
    for _ in 0..30 {
        let usage = host.ops.call("disk_usage", json!({}));
        assert_mentions(&usage["warnings"], "/hung: no answer in time");
        row(&usage["filesystems"], "mount", "/");
    }
    let list = host.ops.call("list_processes", json!({"name": "mcplet-ops"}));
    assert!(list["processes"][0]["threads"].as_u64().unwrap() < 20, "{list}");
    assert_mentions(host.ops.refusal("disk_hogs", json!({"path": "/hung"})), "hung");
    assert_eq!(host.ops.call("disk_hogs", json!({"path": "/"}))["partial"], false);
}

#[test]
#[ignore = "needs root, iproute2, busybox and a static build in MCPLET_OPS"]
fn every_tool_answers_unprivileged_in_a_full_read_only_root_of_itself_and_proc() {
    let setup = format!(
        "{BARE_ROOT}; mkdir -m 700 root/private; cat /dev/zero >root/private/fill || true
        mount -o remount,ro root; busybox httpd -p 127.0.0.1:80 -h ."
    );
    let launcher = "chroot --userspec=4242:4242 root /mcplet-ops";
    let ops = &mut Sandbox::with_launcher(&setup, launcher, "").ops;
    assert_eq!(ops.call("whoami", json!({}))["account"], "4242");
    assert_mentions(&ops.call("host_status", json!({}))["warnings"], "/ has used 100%");
    let usage = ops.call("disk_usage", json!({}));
    assert_eq!(pick(&usage["filesystems"][0], "free_bytes read_only"), json!([0, true]));
    let hogs = ops.call("disk_hogs", json!({"path": "/"}));
    assert_eq!(hogs["files"][0]["path"], "/mcplet-ops");
    assert_mentions(&hogs["notes"], "could not read: 1 (/private); that takes root");
    assert_mentions(&ops.call("list_processes", json!({"sort": "io"}))["note"], "may not see");
    let server = &ops.call("list_processes", json!({"name": "busybox"}))["processes"][0];
    let server = ops.call("inspect_process", json!({"pid": server["pid"]}));
    assert_mentions(&server["not_checked"], "sockets and waits: that takes root");
    assert_eq!(pick(&server, "tcp_by_state open_files read_bytes"), json!([null, null, null]));
    let https = ops.call("http_check", json!({"url": "https://localhost:80"}));
    assert_eq!(https["outcome"], "not_checked");
    assert_mentions(&https["detail"], "needs openssl or curl");
    assert_eq!(ops.call("dns_check", json!({}))["resolvers"][0]["outcome"], "not_listening");
    for tool in ["deleted_open_files", "listening_ports"] {
        assert_mentions(&ops.call(tool, json!({}))["note"], "may not see");
    }
    row(&ops.call("list_processes", json!({}))["processes"], "name", "busybox");
    row(&ops.call("network_status", json!({}))["interfaces"], "name", "lo");
    let check = ops.call("check_port", json!({"host": "localhost", "port": 80}));
    assert_eq!(check["outcome"], "open");
    assert_eq!(ops.call("http_check", json!({"url": "http://localhost"}))["status"], 404);
    assert_mentions(ops.refusal("read_log", json!({"source": "kernel"})), "/dev/kmsg");
    assert_mentions(ops.refusal("service_status", json!({})), "--service-manager");
    assert_mentions(ops.refusal("restart_service", json!({"name": "a"})), "--allow-restart a");
}

#[test]
#[ignore = "needs root and iproute2"]
fn the_kernel_log_shows_what_the_kernel_said_of_our_own_link() {
    let name = format!("mcplet{}", fastrand::u16(..));
    let setup =
        format!("ip link add {name} type veth peer name far; ip link set {name} promisc on");
    let arguments = json!({"source": "kernel", "contains": name});
    let log = Sandbox::new(&setup).ops.call("read_log", arguments);
    assert_mentions(&log["lines"][0], "entered promiscuous mode");
}

#[test]
#[ignore = "needs root and iproute2"]
fn the_capabilities_that_a_note_names_are_enough() {
    let setup = "head -c 8192 /dev/urandom >held; exec 7<held; rm held; sleep 600 & exec 7<&-";
    let capabilities = "+sys_ptrace,+dac_read_search";
    let launcher = format!(
        "setpriv --reuid 4242 --regid 4242 --clear-groups \
         --inh-caps {capabilities} --ambient-caps {capabilities} \"$0\""
    );
    let mut host = Sandbox::with_launcher(setup, &launcher, "");
    let deleted = host.ops.call("deleted_open_files", json!({}));
    assert_eq!(deleted["note"], json!(null));
    assert_eq!(row(&deleted["files"], "path", host.path("held"))["held_by"][0]["fd"], 7);
}

#[test]
#[ignore = "needs root, iproute2 and mkfs.ext4"]
fn a_writer_comes_first_by_io_whether_it_writes_to_a_disk_or_to_tmpfs() {
    for (mount, figure) in [
        (
            "truncate -s 64M image; mkfs.ext4 -q image; mount -o loop image disk",
            "io_bytes_per_second",
        ),
        ("mount -t tmpfs disk disk", "any_write_bytes_per_second"),
    ] {
        let mut host = Sandbox::new(&format!(
            "mkdir disk; {mount}; sleep 600 &
            while :; do printf %65536s x >disk/backup; sleep 0.02; done & echo $! >pid"
        ));
        wait_until("it is seen writing", || {
            let first = &host.ops.call("list_processes", json!({"sort": "io"}))["processes"][0];
            pick(first, "pid") == host.numbers("pid") && first[figure].as_u64() > Some(65_536)
        });
    }
}

#[test]
#[ignore = "needs root and iproute2"]
fn what_host_status_could_not_read_is_not_passed_as_healthy() {
    let mut host = Sandbox::new("mount -t proc -o subset=pid proc /proc");
    let status = host.ops.call("host_status", json!({}));
    for what in ["memory:", "load:", "TCP sockets:", "services:", "the firewall:"] {
        assert_mentions(&status["not_checked"], what);
    }
    assert_mentions(&status["warnings"], "no default route; see network_status");
    assert_mentions(host.ops.refusal("connections", json!({})), "/proc/net");
    let own = &host.ops.call("list_processes", json!({"pid": 1}))["processes"][0];
    assert!(own["cpu_percent"].as_f64().unwrap() <= 400.0, "{own}");
}

#[test]
#[ignore = "needs root and iproute2"]
fn a_process_shows_the_paths_that_are_read_only_for_it_alone() {
    let mut host = Sandbox::new(
        "mkdir -p data/state fixed; mount -t tmpfs -o ro fixed fixed
        unshare --mount sh -ec 'mount --bind data data; mount --bind data/state data/state
            mount -o remount,bind,ro data; touch ready; exec sleep 600' &
        echo $! >pid; until [ -e ready ]; do sleep 0.1; done",
    );
    let keys = "read_only_paths writable_paths";
    host.ops.call("whoami", json!({}));
    let confined = host.ops.call("inspect_process", json!({"pid": host.numbers("pid")[0]}));
    assert_eq!(pick(&confined, keys), json!([[host.path("data")], [host.path("data/state")]]));
    let free = host.ops.call("inspect_process", json!({"pid": 1}));
    assert_eq!(pick(&free, keys), json!([null, null]));
}
