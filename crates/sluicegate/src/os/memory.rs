//! How much memory there is.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::system;

/// The bytes that this process may use: the least of the machine's memory, its container's limit and its own limits.
pub(crate) fn limit() -> u64 {
    static LIMIT: AtomicU64 = AtomicU64::new(0);
    if LIMIT.load(Relaxed) == 0 {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let of_container = cgroup_limit(Path::new("/sys/fs/cgroup"), &groups);
        LIMIT.store(system::memory().min(of_container.unwrap_or(u64::MAX)), Relaxed);
    }
    LIMIT.load(Relaxed)
}

/// The least limit of a Linux process's control group and of those above it, in either version of cgroups. A container
/// may see its own group as the root.
fn cgroup_limit(root: &Path, groups: &str) -> Option<u64> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (folder, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(folder.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::cgroup_limit;

    #[test]
    fn a_containers_limit_is_the_least_of_its_group_and_those_above() {
        let root = tempfile::TempDir::new().unwrap();
        for (file, text) in [
            ("pods/memory.max", "5000\n"),
            ("pods/api/memory.max", "max\n"),
            ("pods/small/memory.max", "2000\n"),
            ("memory/memory.limit_in_bytes", "3000\n"),
        ] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
        }
        for (groups, limit) in [
            ("0::/pods/api\n", Some(5000)),
            ("0::/pods/small\n", Some(2000)),
            ("0::/\n", None),
            ("5:cpu:/pods/small\n4:memory:/docker/unseen\n0::/\n", Some(3000)),
        ] {
            assert_eq!(cgroup_limit(root.path(), groups), limit, "{groups}");
        }
    }
}
