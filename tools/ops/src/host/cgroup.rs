//! The memory limit of this process's control group. In a container /proc/meminfo describes the
//! machine outside, and this is the figure that decides who gets killed.

use super::files;
use super::mounts::Mount;
use crate::text;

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
            .rfind(|mount| mount.kind() == version.kind && mount.has_option(version.controller))?;
        let group = text::lines(membership).find_map(|line| {
            let (controllers, group) = text::cut(text::after(line, ":")?, ":")?;
            text::is_listed(controllers, ",", version.controller).then_some(group)
        })?;
        Some((version, mount, group))
    })?;
    let below = files::below(group.as_bytes(), &mount.root).unwrap_or_default();
    let (point, mut group) = (text::lossy(&mount.point), str::from_utf8(below).ok()?);
    let mut tightest: Option<Limit> = None;
    loop {
        let figure = |file: &str, key| {
            text::figure(&files::text_at(format_args!("{point}{group}/{file}")), key)
        };
        let bytes = figure(version.limit, "").unwrap_or(u64::MAX);
        if bytes < tightest.as_ref().map_or(ceiling, |limit| limit.bytes) {
            let cache = figure("memory.stat", version.cache).unwrap_or(0);
            let used = figure(version.usage, "").unwrap_or(0).saturating_sub(cache);
            tightest = Some(Limit { bytes, used });
        }
        let Some((parent, _)) = text::cut_last(group, "/") else { return tightest };
        group = parent;
    }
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
            point: point.path().to_str().unwrap().into(),
            line: format!("1 0 0:1 / / rw - {kind} {kind} rw,memory"),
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
