//! Guests as an operator would find them, with an SSH server, and `mcplet-ops install` in them.

#![allow(dead_code, reason = "each test program uses a part")]

use crate::common::*;
use crate::guest::Guest;

/// The account's end of the connection. The guest's host key is new at each build.
pub const SSH: &str = "ssh -T -i /root/.ssh/mcplet -o BatchMode=yes -o LogLevel=ERROR \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";

/// It starts only what every test needs; a test enables the rest. Podman cannot stack an overlay on
/// the guest's own, nor set the kernel's settings.
const SYSTEMD: &str = r#"
cd /etc/systemd/system
rm -r ./*.wants /lib/systemd/system/getty.target.wants
systemctl --quiet enable nginx ssh
systemctl --quiet mask console-getty
mkdir -p /var/log/journal
printf '[storage]\ndriver="vfs"\nrunroot="/run/containers"\ngraphroot="/var/lib/containers"\n' >/etc/containers/storage.conf
printf '[containers]\ndefault_sysctls=[]\ndefault_capabilities=[]\nnetns="none"\ncgroups="disabled"\n' >/etc/containers/containers.conf
exec /lib/systemd/systemd"#;

const OPENRC: &str = r#"
printf '#!/sbin/openrc-run\ncommand=/usr/sbin/nginx\npidfile=/run/nginx.pid\n' >/etc/init.d/nginx
printf 'rc_sys=lxc\nrc_cgroup_mode=none\n' >>/etc/rc.conf
rm -f /etc/runlevels/*/*
rc-update add nginx default >/dev/null
mkdir /run/sshd
printf '%s\n' id:2:initdefault: 'si::sysinit:/sbin/openrc sysinit' 'rc:2:wait:/sbin/openrc default' \
    'lg:2:respawn:/bin/busybox syslogd -n' 'sh:2:respawn:/usr/sbin/sshd -D' >/etc/inittab
exec /sbin/init"#;

/// As near to OpenWrt as Debian comes: Dropbear, BusyBox's log in memory, ash as the only listed
/// shell, no /usr/local/libexec, and neither `sudo` nor `useradd`.
const INITD: &str = r#"
ln -s /bin/busybox /usr/bin/logread
ln -s /bin/busybox /bin/ash
echo /bin/ash >/etc/shells
rm -rf /usr/bin/sudo /usr/sbin/useradd /etc/gshadow /etc/.pwd.lock /usr/local/libexec
mkdir -p /etc/dropbear
dropbearkey -t ed25519 -f /etc/dropbear/dropbear_ed25519_host_key >/dev/null 2>&1
printf '%s\n' id:2:initdefault: 'lg:2:respawn:/bin/busybox syslogd -n -C64' \
    'db:2:respawn:/usr/sbin/dropbear -F' 'ng:2:once:/etc/init.d/nginx start' >/etc/inittab
exec /sbin/init"#;

const RUNIT: &str = r#"
rm -rf /etc/service/*
service() { mkdir -p "/etc/service/$1"; printf '#!/bin/sh\nexec %s\n' "$2" >"/etc/service/$1/run"; chmod +x "/etc/service/$1/run"; }
service nginx 'nginx -g "daemon off;"'
service sshd '/usr/sbin/sshd -D'
service syslog 'busybox syslogd -n'
mkdir /run/sshd
exec runsvdir /etc/service"#;

impl Guest {
    /// Boots a guest that serves SSH and nginx's default page, with a key in /root/.ssh/mcplet.
    pub fn host(kind: &'static str) -> Self {
        Self::host_with(kind, None)
    }

    pub fn host_with(kind: &'static str, journal: Option<&std::path::Path>) -> Self {
        let script = match kind {
            "systemd" => SYSTEMD,
            "openrc" => OPENRC,
            "initd" => INITD,
            _ => RUNIT,
        };
        let guest = Self::boot_with(kind, script, journal);
        guest.run("mkdir -pm 700 /root/.ssh; ssh-keygen -qt ed25519 -N '' -f /root/.ssh/mcplet");
        guest.wait_for(
            "curl -fs http://127.0.0.1/; ss -Hltn 'sport = 22' | grep .; test -S /dev/log",
        );
        if kind == "systemd" {
            guest.wait_for("systemctl is-active multi-user.target");
        }
        guest
    }

    /// Gives what `install` printed.
    #[track_caller]
    pub fn install(&self, options: &str) -> String {
        self.run(&format!("mcplet-ops install --key /root/.ssh/mcplet.pub {options}"))
    }

    /// Talks to the installed server over SSH.
    pub fn connect(&self) -> Ops {
        self.ops(&format!("exec {SSH} mcplet-ops@127.0.0.1"))
    }

    /// What a script that must fail prints, on stdout and stderr.
    #[track_caller]
    pub fn fails(&self, script: &str) -> String {
        self.run(&format!("if ({script}) </dev/null 2>&1; then exit 1; fi"))
    }
}
