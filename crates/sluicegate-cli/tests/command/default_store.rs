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

/// The same, with shared files in the form that macOS and Windows use. `$own` is the user's folder.
fn portable_script(lines: &str) -> String {
    script(&format!(
        "export SLUICEGATE_TEST_PORTABLE=1; unset SLUICEGATE_METRICS; own=/dev/shm/sluicegate-user-0
        # The word that says when the machine started.
        restart() {{ dd if=/dev/zero of=$own/store bs=8 seek=43 count=1 conv=notrunc status=none; }}
        left() {{ sluicegate peek mail a 9/month --json | grep -o '\"remaining\":[0-9]*'; }}
        {lines}"
    ))
}

#[test]
fn the_portable_form_has_its_files_in_a_private_folder_and_trusts_no_other() {
    let printed = portable_script(
        "sluicegate consume mail a 9/month >/dev/null; stat -c '%a %n' $own $own/*
        refusal() { sluicegate consume mail a 9/month 2>&1 | grep -o \"can't be used ([^:]*\"; }
        chmod 770 $own; refusal
        chmod 700 $own; mv $own /dev/shm/sluicegate-user-7; ln -s sluicegate-user-7 $own; refusal
        rm -r $own $XDG_STATE_HOME/*; sluicegate keys 2>&1 | grep -o 'user-7\" is that of'",
    );
    let expected = [
        "700 /dev/shm/sluicegate-user-0",
        "600 /dev/shm/sluicegate-user-0/metrics",
        "600 /dev/shm/sluicegate-user-0/store",
        "can't be used (other users may enter it",
        "can't be used (it is a link or a file",
        "user-7\" is that of",
    ];
    assert_eq!(Vec::from_iter(printed.lines()), expected);
}

#[test]
fn a_file_on_disk_keeps_its_counts_through_a_restart_and_gets_back_what_a_power_cut_lost() {
    let printed = portable_script(
        "sluicegate consume mail a 9/month >/dev/null; cp $own/store /dev/shm/earlier
        sluicegate consume mail a 9/month --cost 4 >/dev/null
        cp /dev/shm/earlier $own/store; restart; left
        XDG_STATE_HOME=/dev/shm/elsewhere sluicegate reset mail a >/dev/null; restart; left",
    );
    assert_eq!(
        Vec::from_iter(printed.lines()),
        ["\"remaining\":4", "\"remaining\":9"],
        "a later pardon holds"
    );
}

#[test]
fn a_file_whose_pages_are_of_different_ages_after_a_power_cut_is_rebuilt() {
    let printed = portable_script(
        "export SLUICEGATE_STORE=shared://$own/store?size=64KB
        sluicegate consume api first 1/hour >/dev/null; cp $own/store /dev/shm/earlier
        sluicegate consume api second 1/hour >/dev/null
        # The index, which doesn't lead to the second key.
        dd if=/dev/shm/earlier of=$own/store bs=4096 skip=3 seek=3 count=1 conv=notrunc status=none; restart
        sluicegate consume api second 1/hour 2>&1 | grep -oiE 'was damaged|refused|allowed'",
    );
    assert_eq!(Vec::from_iter(printed.to_lowercase().lines()), ["was damaged", "refused"]);
}
