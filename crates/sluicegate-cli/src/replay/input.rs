//! Files and standard input, as streams of text.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::failure::Failure;
use crate::os;

const GZIP: &[u8] = b"\x1f\x8b";
const OTHER_PACKINGS: [(&[u8], &str); 4] = [
    (b"\x28\xb5\x2f\xfd", "it is packed with zstd: pipe it in through zstdcat"),
    (b"\xfd7zX", "it is packed with xz: pipe it in through xzcat"),
    (b"BZh", "it is packed with bzip2: pipe it in through bzcat"),
    (b"PK\x03\x04", "it is a zip file or a workbook: unpack it, or save it as CSV"),
];

pub struct Input {
    pub name: String,
    /// `None` is standard input.
    path: Option<PathBuf>,
    identity: Option<(u64, u64)>,
}

impl Input {
    /// Finds them all before any is read, so that a slip in the last name costs no time.
    pub fn all(paths: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        if paths.is_empty() && io::stdin().is_terminal() {
            return Err(Failure::Other("name the logs to replay, or pipe one in".to_owned()));
        }
        let mut inputs: Vec<Self> = Vec::new();
        for path in paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then_some(Path::new("-"))) {
            let input = Self::find(path)?;
            if let Some(duplicate) = inputs.iter().find(|other| other.has_identity(input.identity)) {
                let (first, second) = (&duplicate.name, input.name);
                return Err(Failure::Other(format!(
                    "{first} and {second} are the same file, whose requests would count twice: name it once"
                )));
            }
            inputs.push(input);
        }
        Ok(inputs)
    }

    fn find(path: &Path) -> Result<Self, Failure> {
        let path = (path != Path::new("-")).then(|| path.to_owned());
        let Some(file) = &path else {
            return Ok(Self { name: "standard input".to_owned(), path, identity: os::identity_of_input() });
        };
        let name = file.display().to_string();
        let metadata = fs::metadata(file).map_err(|error| unreadable(&name, error))?;
        Ok(Self { name, path, identity: os::identity(&metadata) })
    }

    /// Whether it is that file, under whichever name.
    pub fn is(&self, file: &Metadata) -> bool {
        self.has_identity(os::identity(file))
    }

    fn has_identity(&self, identity: Option<(u64, u64)>) -> bool {
        identity.is_some() && identity == self.identity
    }

    /// The text is UTF-8, or UTF-16 with a byte order mark, and may be gzipped.
    pub fn open(&self) -> io::Result<impl Read + use<>> {
        let mut source: Box<dyn Read> = match &self.path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let mut start = Vec::new();
        source.by_ref().take(4).read_to_end(&mut start)?;
        if let Some((_, advice)) = OTHER_PACKINGS.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(io::Error::other(*advice));
        }
        let is_gzip = start.starts_with(GZIP);
        let whole = Cursor::new(start).chain(source);
        let plain: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain))
    }
}

pub fn unreadable(name: &str, cause: impl Display) -> Failure {
    Failure::Other(format!("can't read {name}: {cause}"))
}
