//! Which store a command is for.
//!
//! Only `consume`, `peek` and `run` make any store that is missing. Setting an override may make the default file, and the
//! other commands only bring that file back from its earlier records.

use std::path::Path;
use std::sync::Arc;

use sluicegate::Store;
use sluicegate::host::{self, log};
use sluicegate::operator::{self, Location, Urgency};

use crate::failure::{self, Failure};
use crate::os;

const DEFAULT: &str = "shared://";
/// How the name of a user's folder begins, on macOS and Windows.
const PRIVATE_FOLDER: &str = "sluicegate-user-";

pub struct StoreUrl {
    url: String,
    as_json: bool,
}

impl StoreUrl {
    pub fn new(given: Option<String>, as_json: bool) -> Self {
        Self {
            url: given.filter(|url| !url.trim().is_empty()).unwrap_or_else(|| DEFAULT.to_owned()),
            as_json,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.url
    }

    pub fn locate(&self) -> Result<Location, Failure> {
        Ok(operator::locate(&self.url)?)
    }

    /// Opens it for a decision, whose log lines go to standard error.
    pub fn open(&self) -> Result<Store, Failure> {
        let as_json = self.as_json;
        log::redirect(Some(Arc::new(move |line| failure::log(line, as_json))));
        if self.locate()? == Location::Memory {
            failure::warn("a memory:// store ends with this command, so it limits nothing", as_json);
        }
        Ok(operator::open_for_one_call(&self.url)?)
    }

    /// Opens it as an application would, for as long as the process runs.
    pub fn open_to_serve(&self) -> Result<Store, Failure> {
        let as_json = self.as_json;
        log::redirect(Some(Arc::new(move |line| failure::log(line, as_json))));
        // Off Linux, the default is another store than `shared://`.
        Ok(if self.url == DEFAULT { host::open_default("") } else { Store::open(&self.url) }?)
    }

    pub fn is_remote(&self) -> Result<bool, Failure> {
        Ok(self.url != DEFAULT && self.locate()?.is_remote())
    }

    /// Opens it only if it is there. Every failure is then an error, so the log would only repeat it.
    pub fn open_existing(&self) -> Result<Store, Failure> {
        log::hold();
        if self.locate()? == Location::Memory {
            return Err(Failure::Other(
                "a memory:// store is inside one process, where no command can see it: have the application use \
                 shared:// or a server"
                    .to_owned(),
            ));
        }
        self.missing()?.map_or(Ok(()), |missing| Err(Failure::Other(missing)))?;
        let store = operator::open_existing(&self.url)?;
        // Opening may have had to rebuild the file.
        std::iter::from_fn(log::next).for_each(|line| failure::log(&line, self.as_json));
        Ok(store)
    }

    /// [`open_existing`](Self::open_existing), except that it makes the default file on a machine where no user has one.
    /// A setting can then be made before the application has first run.
    pub fn open_or_begin(&self) -> Result<Store, Failure> {
        match self.locate()? {
            Location::File(path)
                if self.locate()? == operator::locate(DEFAULT)? && default_files(&path, "").is_empty() =>
            {
                self.open()
            }
            _ => self.open_existing(),
        }
    }

    /// What to say if the store is a file that isn't there, and has no records to bring back.
    pub fn missing(&self) -> Result<Option<String>, Failure> {
        let Location::File(path) = self.locate()? else { return Ok(None) };
        // Opening says what is wrong with the folder.
        let has_bad_folder =
            self.locate()? == operator::locate(DEFAULT)? && operator::check_default_folder().is_some();
        Ok((matches!(path.try_exists(), Ok(false)) && !has_bad_folder && !operator::can_restore(&self.url)?)
            .then(|| missing(&path)))
    }

    /// Has a change to the default file outlast a reboot, however soon that comes.
    pub fn save(&self, store: &Store, urgency: Urgency) {
        operator::save(store, urgency).into_iter().for_each(|line| failure::log(&line, self.as_json));
    }
}

/// Each user's default file beside `path`, in words. A file's name has `suffix` after the user's id. Where each user has a
/// private folder, which this one can't look into, it is the other users' folders.
fn default_files(path: &Path, suffix: &str) -> Vec<String> {
    fn after<'a>(prefix: &str, path: &'a Path) -> Option<&'a str> {
        path.file_name()?.to_str()?.strip_prefix(prefix)
    }
    let private_folder = path.parent().filter(|folder| after(PRIVATE_FOLDER, folder).is_some());
    let is_default = |other: &Path| match private_folder {
        Some(own) => other != own && after(PRIVATE_FOLDER, other).is_some(),
        None => after("sluicegate-", other)
            .and_then(|rest| rest.strip_suffix(suffix))
            .is_some_and(|number| number.parse::<u32>().is_ok()),
    };
    let folder = private_folder.unwrap_or(path).parent();
    let neighbours = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut others: Vec<_> = neighbours
        .filter(|entry| is_default(&entry.path()))
        .filter_map(|entry| {
            Some(format!("{:?} is that of {}", entry.path(), os::owner(&entry.metadata().ok()?)))
        })
        .collect();
    others.sort();
    others
}

/// To end a message with; empty if there are none.
pub fn files_of_other_users(path: &Path, suffix: &str) -> String {
    let others = default_files(path, suffix);
    if others.is_empty() { String::new() } else { format!(" ({})", others.join("; ")) }
}

/// The usual cause is that the application runs as another user, and so has another default file.
fn missing(path: &Path) -> String {
    format!(
        "there is no store at {path:?}, looking as {}: run this as the application's user, or give its store with \
         --store{}",
        os::this_user(),
        files_of_other_users(path, "")
    )
}
