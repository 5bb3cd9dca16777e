//! Reading the server's files. Comparing two readings tells whether anything has changed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::settings::{Settings, Token};

const MAX_BYTES: u64 = 4 << 20;
const MAX_FOLDER_DEPTH: usize = 8;

/// A file, as it was when it was read.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    /// Its extension tells its format.
    pub path: PathBuf,
    /// All that is in it.
    pub bytes: Vec<u8>,
}

/// The limits and the secrets are loaded apart, so that a mistake in the limits doesn't keep a revoked token working.
#[derive(PartialEq, Eq)]
pub(crate) struct Files {
    pub(crate) configs: Result<Vec<File>, Error>,
    pub(crate) secrets: Result<Secrets, Error>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Secrets {
    pub(crate) token: Option<File>,
    /// The certificate and its key.
    pub(crate) identity: Option<(File, File)>,
    pub(crate) client_ca: Option<File>,
}

impl Files {
    pub(crate) fn read(settings: &Settings) -> Self {
        Self { configs: read_configs(settings), secrets: Secrets::read(settings) }
    }
}

fn read_configs(settings: &Settings) -> Result<Vec<File>, Error> {
    let mut paths = Vec::new();
    for path in &settings.configs {
        let found = if path.is_dir() { configs_in(path, 0)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(Error(format!("the folder {path:?} has no .toml, .yaml or .yml file")));
        }
        paths.extend(found);
    }
    paths.iter().map(|path| File::read(path)).collect()
}

impl Secrets {
    fn read(settings: &Settings) -> Result<Self, Error> {
        let token = match &settings.token {
            Some(Token::File(path)) => Some(File::read(path)?),
            Some(Token::Variable(text)) => {
                Some(File { path: "SLUICEGATE_TOKEN".into(), bytes: text.clone().into() })
            }
            None => None,
        };
        let tls = settings.tls.as_ref();
        Ok(Self {
            token,
            identity: tls
                .map(|tls| Ok((File::read(&tls.certificate)?, File::read(&tls.key)?)))
                .transpose()?,
            client_ca: tls.and_then(|tls| tls.client_ca.as_deref()).map(File::read).transpose()?,
        })
    }
}

impl File {
    fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(path, &error))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error(format!("{path:?} is larger than {} MB", MAX_BYTES >> 20)));
        }
        Ok(Self { path: path.into(), bytes })
    }

    pub(crate) fn is_yaml(&self) -> bool {
        has_extension(&self.path, &["yaml", "yml"])
    }

    /// From UTF-8, or from the encoding that a byte order mark names. Every line ends in `\n`.
    pub(crate) fn text(&self) -> Result<String, Error> {
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&self.bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_bad = |letter| letter == '\0' || is_damaged && letter == char::REPLACEMENT_CHARACTER;
        match text.lines().position(|line| line.contains(is_bad)) {
            Some(index) => Err(self.mistake(index + 1, "this is not UTF-8: save the file as UTF-8")),
            None => Ok(text),
        }
    }

    pub(crate) fn mistake(&self, line: usize, message: &str) -> Error {
        Error(format!("{}, line {line}: {message}", self.path.display()))
    }
}

/// Hidden names are left out: editors keep copies under them, and so does Kubernetes in a mounted ConfigMap.
fn configs_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, Error> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Error(format!("{folder:?} is more than {MAX_FOLDER_DEPTH} folders deep")));
    }
    let mut found = Vec::new();
    for entry in folder.read_dir().map_err(|error| unreadable(folder, &error))? {
        let entry = entry.map_err(|error| unreadable(folder, &error))?;
        match entry.path() {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            path if path.is_dir() => found.extend(configs_in(&path, depth + 1)?),
            path if has_extension(&path, &["toml", "yaml", "yml"]) => found.push(path),
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error(format!("can't read {path:?}: {error}"))
}
