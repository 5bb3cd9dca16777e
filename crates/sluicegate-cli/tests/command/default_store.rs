//! The default store across reboots, which here are removals of its file while nothing runs.

use std::process::Command;

use tempfile::TempDir;

use crate::process::{PROGRAM, Ran};

/// Runs a shell script that has its own `/dev/shm` and state folder, and the functions `sluicegate` and `reboot`.
fn script(lines: &str) -> String {
    let state = TempDir::new().unwrap();
    let start = "mount -t tmpfs tmpfs /dev/shm; sluicegate() { \"$PROGRAM\" \"$@\"; }; reboot() { rm -f /dev/shm/*; }";
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", &format!("{start}\n{lines}")]);
    command.env("PROGRAM", PROGRAM).env("XDG_STATE_HOME", state.path()).env_remove("SLUICEGATE_STORE");
    Ran::from(command.output().unwrap()).ending(0)
}

#[test]
fn what_each_command_changes_outlasts_a_reboot() {
    let printed = script(
        "sluicegate consume mail a 3/month >/dev/null; reboot
        sluicegate run mail b 3/month -- true; reboot
        sluicegate block login c 1d >/dev/null 2>&1; reboot
        sluicegate keys | sort; echo; reboot
        sluicegate reset mail a >/dev/null; reboot
        sluicegate clear login >/dev/null; reboot
        sluicegate keys; echo; reboot
        sluicegate clear >/dev/null; reboot
        sluicegate keys",
    );
    assert_eq!(printed, "login\tc\nmail\ta\nmail\tb\n\nmail\tb\n\n");
}

#[test]
fn a_folder_that_cannot_be_written_is_reported_once_and_by_doctor() {
    let printed = script(
        "good=$XDG_STATE_HOME; export XDG_STATE_HOME=/proc/none
        for key in a b c; do sluicegate consume mail $key 3/month; done 2>&1 | grep -c 'set XDG_STATE_HOME'
        sluicegate doctor | grep -c '^problem  saving .*/proc/none/sluicegate'
        export XDG_STATE_HOME=$good
        for run in 1 2; do sluicegate doctor | grep -c \"^problem  saving .*the application can't save them\"; done
        reboot; sluicegate consume mail a 3/month >/dev/null
        sluicegate doctor | grep -c \"^ok       saving .*$good\"",
    );
    assert_eq!(printed, "1\n".repeat(5));
}
