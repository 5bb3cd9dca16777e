//! A shared file's descriptor, which the host may have closed, and whose number it may have reused.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::opening::Unusable;
use crate::model::Error;
use crate::os::file::{self, FileId, Status};
use crate::os::sync::RwLock;
use crate::os::{self, defaults, lock};
use crate::store::url::SharedFile;

pub(super) struct Descriptor {
    /// Written only inside the fork gate and without waiting, so that no child inherits a lock that stops it.
    file: RwLock<Option<File>>,
    id: FileId,
    path: PathBuf,
}

impl Descriptor {
    pub(super) fn new(file: File, path: &Path) -> io::Result<Self> {
        Ok(Self { id: file::status(&file)?.id, file: RwLock::new(Some(file)), path: path.to_owned() })
    }

    pub(super) fn id(&self) -> FileId {
        self.id
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if the descriptor no longer leads to the file.
    pub(super) fn with<T>(&self, work: impl FnOnce(&File, &Status) -> T) -> Option<T> {
        let file = self.file.read();
        let file = file.as_ref()?;
        Some(work(file, &self.status_if_own(file)?))
    }

    /// Works on the file through the descriptor or, failing that, through its path.
    pub(super) fn using<T>(&self, work: impl Fn(&File) -> io::Result<T>) -> io::Result<T> {
        self.with(|file, _| work(file)).unwrap_or_else(|| work(&self.open_again()?))
    }

    /// Whether a process that opened the path now would get this file.
    pub(super) fn is_at_its_path(&self) -> bool {
        match file::status_at(&self.path) {
            Ok(found) => found.id == self.id,
            // After a chroot or a change of user, the path may be out of sight though the file is there.
            Err(error) => {
                self.with(|_, own| !own.is_deleted).unwrap_or(error.kind() != io::ErrorKind::NotFound)
            }
        }
    }

    pub(super) fn open_again(&self) -> io::Result<File> {
        file::open_again(&self.path, self.id)
    }

    /// False if a thread is using it.
    pub(super) fn close(&self) -> bool {
        let Some(mut file) = self.file.try_write() else { return false };
        self.discard(file.take());
        true
    }

    /// A number that the host has reused is the host's to close.
    fn discard(&self, file: Option<File>) {
        std::mem::forget(file.filter(|file| self.status_if_own(file).is_none()));
    }

    fn status_if_own(&self, file: &File) -> Option<Status> {
        file::status(file).ok().filter(|found| found.id == self.id && !lock::is_keeper(file))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let file = self.file.get_mut().take();
        self.discard(file);
    }
}

pub(super) fn open_regular(wanted: &SharedFile, may_make: bool) -> Result<File, Error> {
    let path = &wanted.path;
    let refuse = |why: &str| Error::config(format!("can't use {path:?} as a shared file: {why}"));
    if wanted.is_default {
        defaults::prepare_folder(may_make)
            .map_err(|error| refuse(&format!("{error}; or use shared:///PATH")))?;
    }
    let opened = if may_make { file::open_or_create(path, wanted.mode) } else { file::open(path) };
    let opened = opened.and_then(|file| Ok((file::status(&file)?, file)));
    let (found, file) = opened.map_err(|error| match error.kind() {
        _ if path.is_symlink() => refuse("it is a symbolic link; give the real path"),
        io::ErrorKind::NotFound if !may_make => refuse("it doesn't exist"),
        io::ErrorKind::NotFound => refuse("its folder doesn't exist; make it, or give another path"),
        io::ErrorKind::PermissionDenied => refuse(&format!(
            "permission is denied to user {}; to share a file between users, make it with mode=660 in a folder of their group",
            os::user()
        )),
        io::ErrorKind::IsADirectory => refuse("it is a folder; give the path of a file in it"),
        _ => Unusable::Io(error).at(path).into(),
    })?;
    if !found.is_regular {
        return Err(refuse("it is not a regular file; give another path"));
    }
    if !may_make && found.len == 0 {
        return Err(refuse("it is empty"));
    }
    if wanted.is_default
        && let Some(owner) = file::other_owner(&file).map_err(|error| Unusable::Io(error).at(path))?
    {
        return Err(refuse(&format!(
            "it belongs to another user, {owner}; delete it, or use shared:///PATH"
        )));
    }
    Ok(file)
}
