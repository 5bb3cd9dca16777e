//! A shared file's descriptor, which the host may have closed, and whose number it may have reused.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::opening::Unusable;
use crate::model::Error;
use crate::os::file::{self, FileId};
use crate::os::sync::RwLock;
use crate::os::{self};
use crate::store::url::SharedFile;

pub(super) struct Descriptor {
    /// Written only inside the fork gate and without waiting, so that no child inherits a lock that stops it.
    file: RwLock<Option<File>>,
    id: FileId,
    path: PathBuf,
}

impl Descriptor {
    pub(super) fn new(file: File, path: &Path) -> io::Result<Self> {
        Ok(Self { id: FileId::of(&file.metadata()?), file: RwLock::new(Some(file)), path: path.to_owned() })
    }

    pub(super) fn id(&self) -> FileId {
        self.id
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if the descriptor no longer leads to the file.
    pub(super) fn with<T>(&self, work: impl FnOnce(&File, &Metadata) -> T) -> Option<T> {
        let file = self.file.read();
        let file = file.as_ref()?;
        Some(work(file, &self.metadata_if_own(file)?))
    }

    /// Works on the file through the descriptor or, failing that, through its path.
    pub(super) fn using<T>(&self, work: impl Fn(&File) -> io::Result<T>) -> io::Result<T> {
        self.with(|file, _| work(file)).unwrap_or_else(|| work(&self.open_again()?))
    }

    /// Whether a process that opened the path now would get this file.
    pub(super) fn is_at_its_path(&self) -> bool {
        match self.path.symlink_metadata() {
            Ok(found) => FileId::of(&found) == self.id,
            // After a chroot or a change of user, the path may be out of sight though the file is there.
            Err(error) => {
                self.with(|_, own| !file::is_deleted(own)).unwrap_or(error.kind() != io::ErrorKind::NotFound)
            }
        }
    }

    pub(super) fn open_again(&self) -> io::Result<File> {
        let file = file::open(&self.path)?;
        if FileId::of(&file.metadata()?) == self.id {
            Ok(file)
        } else {
            Err(io::Error::other("it was replaced"))
        }
    }

    /// False if a thread is using it.
    pub(super) fn close(&self) -> bool {
        let Some(mut file) = self.file.try_write() else { return false };
        self.discard(file.take());
        true
    }

    /// A number that the host has reused is the host's to close.
    fn discard(&self, file: Option<File>) {
        std::mem::forget(file.filter(|file| self.metadata_if_own(file).is_none()));
    }

    fn metadata_if_own(&self, file: &File) -> Option<Metadata> {
        file.metadata().ok().filter(|metadata| FileId::of(metadata) == self.id)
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
    let opened = if may_make { file::open_or_create(path, wanted.mode) } else { file::open(path) };
    let opened = opened.and_then(|file| Ok((file.metadata()?, file)));
    let (metadata, file) = opened.map_err(|error| match error.kind() {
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
    if !metadata.is_file() {
        return Err(refuse("it is not a regular file; give another path"));
    }
    if !may_make && metadata.len() == 0 {
        return Err(refuse("it is empty"));
    }
    if wanted.is_default && file::owner(&metadata) != os::user() {
        let owner = file::owner(&metadata);
        return Err(refuse(&format!(
            "it belongs to another user, {owner}; delete it, or use shared:///PATH"
        )));
    }
    Ok(file)
}
