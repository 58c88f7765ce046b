//! The memory limit of this process's control group. In a container /proc/meminfo describes the
//! machine outside, and this is the figure that decides who gets killed.

use super::mounts::Mount;
use crate::text;
use std::path::Path;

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
        let group = membership.lines().find_map(|line| {
            let (controllers, group) = text::after(line, ":")?.split_once(':')?;
            let mut controllers = controllers.split(',');
            controllers.any(|name| name == version.controller).then_some(Path::new(group))
        })?;
        Some((version, mount, group))
    })?;
    let below = group.strip_prefix(&mount.root).unwrap_or(Path::new(""));
    let mut tightest: Option<Limit> = None;
    for group in below.ancestors() {
        let read = |file| text::read(&text::lossy_path(&mount.point.join(group).join(file)));
        let bytes = text::number(&read(version.limit)).unwrap_or(u64::MAX);
        if bytes < tightest.as_ref().map_or(ceiling, |limit| limit.bytes) {
            let cache = text::value(&read("memory.stat"), version.cache).and_then(text::number);
            let usage = text::number(&read(version.usage)).unwrap_or(0);
            let used = usage.saturating_sub(cache.unwrap_or(0));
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
