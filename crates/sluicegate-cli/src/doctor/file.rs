//! What can be wrong with a shared file.

use std::path::Path;
use std::time::Instant;

use sluicegate::{Store, operator};

use super::{Finding, Room};
use crate::failure::Failure;
use crate::store::StoreUrl;
use crate::{os, text};

const WRITABLE_BY_ALL: u32 = 0o002;

pub(super) fn examine(url: &StoreUrl, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::from_iter(permissions(path));
    match url.open_existing() {
        Ok(store) => findings.extend(use_of(&store).unwrap_or_else(|failure| {
            let fix = "resume or kill a process that is stopped in a call";
            vec![Finding::problem("reachability", failure, fix)]
        })),
        Err(failure) => {
            let fix = match path.exists() {
                true => "do what that says, and run this as the file's owner",
                false => {
                    "run this as the application's user and with its store's URL; the file is made when it first opens that"
                }
            };
            findings.push(Finding::problem("reachability", failure, fix));
        }
    }
    findings
}

fn permissions(path: &Path) -> Option<Finding> {
    let metadata = path.symlink_metadata().ok().filter(|metadata| metadata.is_file())?;
    let mode = os::mode(&metadata)?;
    let finding =
        Finding::ok("permissions", format!("it belongs to {}, with mode {mode:o}", os::owner(&metadata)));
    Some(
        finding.unless(
            mode & WRITABLE_BY_ALL != 0,
            format!("any user can change any count: chmod o-rw {path:?}"),
        ),
    )
}

fn use_of(store: &Store) -> Result<Vec<Finding>, Failure> {
    let start = Instant::now();
    store.ping()?;
    let latency = start.elapsed();
    let room = Room::of(store)?.swap_remove(0);
    let (used, size) = operator::fullness(store).unzip();
    let in_use = Room { place: String::new(), used, size };
    let usable =
        format!("its cap and its file system leave {} for keys", text::bytes(in_use.size.unwrap_or(0)));
    let mut findings = vec![
        Finding::ok("reachability", format!("{} answers", store.url())),
        Finding::ok("latency", format!("{latency:.0?} to take each of its locks in turn")),
        Finding::ok("fullness", format!("{room}; about {} is live; {usable}", text::bytes(used.unwrap_or(0)))).unless(
            in_use.is_too_full(),
            "keys that find no room share their limits: raise size= in the URL, add memory, or make room in the file's file system",
        ),
    ];
    findings.extend(operator::check_saving(store).map(|saving| match saving {
        Ok(path) => Finding::ok("saving", format!("long quotas and blocks are saved in {path:?}")),
        Err(complaint) => {
            let (detail, fix) = complaint.rsplit_once(": ").unwrap_or((&complaint, ""));
            Finding::problem("saving", detail, fix)
        }
    }));
    Ok(findings)
}
