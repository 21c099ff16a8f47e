//! Control groups of our own, under which the kubelet may do as it likes.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::command::run;

const MOUNT: &str = "/sys/fs/cgroup";

/// Removes the groups once its input ends, which even SIGKILL brings about. A group stays busy for
/// a moment after its processes are killed.
const JANITOR: &str = r#"
read -r _
for _ in $(seq 100); do
  left=
  for group; do
    [ ! -d "$group" ] || find "$group" -depth -type d -exec rmdir {} + || left=yes
  done
  [ -n "$left" ] || exit 0
  sleep 0.2
done
exit 1
"#;

/// One new group in each hierarchy, below this process's own.
pub(super) struct Cgroups {
    pub groups: Vec<PathBuf>,
    janitor: Child,
}

impl Cgroups {
    pub fn create() -> Result<Self> {
        let name = format!("schoolbell-{}", std::process::id());
        let below = |(controllers, own)| Path::new(MOUNT).join(controllers).join(own).join(&name);
        let groups: Vec<_> = memberships()?.into_iter().map(below).collect();
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR, "schoolbell-janitor"])
            .args(&groups)
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        for group in &groups {
            fs::create_dir(group).with_context(|| format!("cannot make {}", group.display()))?;
            // A new cpuset is empty, and takes no process.
            for file in ["cpuset.cpus", "cpuset.mems"] {
                if group.join(file).exists() {
                    fs::write(group.join(file), fs::read(group.with_file_name(file))?)?;
                }
            }
        }
        Ok(Self { groups, janitor })
    }

    pub fn remove(mut self) -> Result<()> {
        // Waiting closes its input.
        let removed = self.janitor.wait()?.success();
        ensure!(removed, "cannot remove {:?}. Use rmdir", self.groups);
        Ok(())
    }
}

/// The first version of control groups, which has a hierarchy for each controller.
pub(super) fn is_version_1() -> bool {
    Path::new(MOUNT).join("memory/tasks").exists()
}

/// The controllers of each hierarchy that has any, and this process's group in it.
fn memberships() -> Result<Vec<(String, String)>> {
    let text = fs::read_to_string("/proc/self/cgroup")?;
    let lines = text.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let has_any = !controllers.is_empty() && !controllers.starts_with("name=");
        has_any.then(|| (controllers.to_owned(), group.to_owned()))
    });
    Ok(lines.collect())
}

/// Inside the new namespaces, replaces the host's view of the hierarchies with one of our groups.
pub(super) fn show_only_ours() -> Result<()> {
    run(&format!("umount --lazy {MOUNT}"))?;
    run(&format!("mount -t tmpfs none {MOUNT}"))?;
    for (controllers, _) in memberships()? {
        let folder = format!("{MOUNT}/{controllers}");
        fs::create_dir(&folder)?;
        run(&format!("mount -t cgroup -o {controllers} none {folder}"))?;
    }
    Ok(())
}
