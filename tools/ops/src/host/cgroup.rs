//! Control groups: the service or container that owns a process, and this process's memory limit.
//! In a container /proc/meminfo describes the machine outside, and the limit decides who gets killed.

use super::files;
use super::mounts::Mount;
use crate::text;
use std::path::Path;

/// What a process runs in, as far as the name of its control group tells.
#[derive(Debug, Default, PartialEq)]
pub struct Owner {
    /// A systemd unit, or an OpenRC or procd service.
    pub unit: Option<String>,
    /// The short id that Docker and Podman show, or an LXC container's name.
    pub container: Option<String>,
}

impl Owner {
    pub fn of(pid: u32) -> Self {
        Self::parse(&files::text(format!("/proc/{pid}/cgroup")))
    }

    fn parse(membership: &str) -> Self {
        let mut owner = Self::default();
        for (controllers, group) in groups(membership) {
            let mut parent = "";
            for name in group.split('/').filter(|name| !name.is_empty()) {
                // Units further down are the container's own, and unknown to this host's manager.
                if let Some(container) = container(parent, name) {
                    owner.container = Some(container.into());
                    break;
                }
                let is_unit = name.ends_with(".service") || name.ends_with(".scope");
                let is_service = parent == "services" || controllers == "name=openrc";
                let unit = name.strip_prefix("openrc.").or((is_unit || is_service).then_some(name));
                owner.unit = unit.map(String::from).or(owner.unit);
                parent = name;
            }
        }
        owner
    }
}

/// The container that a group called `name`, within one called `parent`, stands for.
fn container<'a>(parent: &str, name: &'a str) -> Option<&'a str> {
    let id = name.trim_end_matches(".scope").rsplit('-').next()?;
    let is_id = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_id {
        true => Some(&id[..12]),
        false => name.strip_prefix("lxc.payload.").or((parent == "lxc").then_some(name)),
    }
}

/// The controllers and the group on each line of /proc/PID/cgroup.
fn groups(membership: &str) -> impl Iterator<Item = (&str, &str)> {
    membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'))
}

/// The tightest limit on this process, and what counts against it.
#[derive(Debug, PartialEq)]
pub struct Limit {
    pub bytes: u64,
    /// Without the file cache that the kernel would drop first.
    pub used: u64,
}

/// Where one version of cgroups keeps the figures.
struct Version {
    kind: &'static str,
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    cache: &'static str,
}

/// Version 1 comes first: on a host with both, it is the one that controls memory.
const VERSIONS: [Version; 2] = [
    Version {
        kind: "cgroup",
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: "total_inactive_file ",
    },
    Version {
        kind: "cgroup2",
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        cache: "inactive_file ",
    },
];

/// The limit below `ceiling` bytes, if any, given the text of /proc/self/cgroup.
pub fn memory(mounts: &[Mount], membership: &str, ceiling: u64) -> Option<Limit> {
    let (version, mount, group) = VERSIONS.iter().find_map(|version| {
        let mount = mounts
            .iter()
            .rfind(|mount| mount.kind == version.kind && mount.has_option(version.controller))?;
        let (_, group) = groups(membership)
            .find(|(controllers, _)| controllers.split(',').any(|it| it == version.controller))?;
        Some((version, mount, group))
    })?;
    let below = Path::new(group).strip_prefix(&mount.root).unwrap_or(Path::new(""));
    let mut tightest: Option<Limit> = None;
    for group in below.ancestors() {
        let figure =
            |file, key| text::figure(&files::text(mount.point.join(group).join(file)), key);
        let bytes = figure(version.limit, "").unwrap_or(u64::MAX);
        if bytes < tightest.as_ref().map_or(ceiling, |limit| limit.bytes) {
            let cache = figure("memory.stat", version.cache).unwrap_or(0);
            let used = figure(version.usage, "").unwrap_or(0).saturating_sub(cache);
            tightest = Some(Limit { bytes, used });
        }
    }
    tightest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(kind: &str, root: &str, membership: &str, files: &[(&str, &str)]) -> Option<Limit> {
        let point = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(point.path().join("a/b")).unwrap();
        for (name, content) in files {
            std::fs::write(point.path().join(name), content).unwrap();
        }
        let mount = Mount {
            is_read_only: false,
            device: "0:1".into(),
            root: root.into(),
            point: point.path().into(),
            kind: kind.into(),
            source: kind.into(),
            options: "rw,memory".into(),
        };
        memory(&[mount], membership, 1 << 30)
    }

    #[test]
    fn a_groups_name_gives_the_unit_or_the_container() {
        let id = "0123456789ab".repeat(6)[..64].to_owned();
        let short = Some("0123456789ab");
        for (membership, unit, container) in [
            ("0::/system.slice/nginx.service", Some("nginx.service"), None),
            ("0::/system.slice/udev.service/udev", Some("udev.service"), None),
            ("1:name=systemd:/user.slice/session-3.scope\n0::/", Some("session-3.scope"), None),
            ("0::/openrc.nginx", Some("nginx"), None),
            ("2:name=openrc:/nginx\n1:cpu:/", Some("nginx"), None),
            ("0::/services/dnsmasq/cfg01411c", Some("dnsmasq"), None),
            ("0::/machine.slice/libpod-ID.scope/container", None, short),
            ("0::/system.slice/docker-ID.scope", None, short),
            ("4:memory:/docker/ID", None, short),
            ("0::/lxc.payload.web/system.slice/cron.service", None, Some("web")),
            ("0::/", None, None),
        ] {
            let owner = Owner::parse(&membership.replace("ID", &id));
            assert_eq!((owner.unit.as_deref(), owner.container.as_deref()), (unit, container));
        }
    }

    #[test]
    fn a_parents_tighter_limit_wins_and_cache_is_not_use() {
        let files = [
            ("memory.max", "max\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.current", "900\n"),
            ("a/memory.stat", "anon 1\ninactive_file 300\n"),
            ("a/b/memory.max", "5000\n"),
        ];
        let found = limit("cgroup2", "/", "0::/a/b\n", &files).unwrap();
        assert_eq!((found.bytes, found.used), (1000, 600));
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_mount_point() {
        let membership = "4:memory:/docker/x\n0::/\n";
        let with = |bytes| {
            let files = [("memory.limit_in_bytes", bytes)];
            limit("cgroup", "/docker/x", membership, &files).map(|limit| limit.bytes)
        };
        assert_eq!(with("4096\n"), Some(4096));
        assert_eq!(with("9223372036854771712\n"), None);
    }
}
