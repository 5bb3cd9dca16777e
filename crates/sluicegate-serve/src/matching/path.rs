//! Matching a request's path, however its client has spelled it.
//!
//! Servers disagree on what `%2F`, a backslash or `..` means, and the gateway doesn't say which server is behind it. So a
//! path meets a pattern if any of those readings does. An odd spelling can then meet more limits, but never fewer.

use std::borrow::Cow;
use std::str::FromStr;

use percent_encoding::percent_decode;

type Segments<'a> = Vec<Cow<'a, [u8]>>;

/// A path from the file. It stands for itself and all that is under it. A segment of `*`, `:name` or `{name}` is any one segment.
#[derive(Debug)]
pub struct PathPattern(Vec<Option<Vec<u8>>>);

/// The path of a request.
#[derive(Debug)]
pub struct RequestPath<'a> {
    segments: Segments<'a>,
    /// The reading in which an encoded slash or a backslash also ends a segment, if the path may have one.
    other_segments: Option<Segments<'a>>,
    /// Whether a server may drop some segments, as it does for `.`, for `..`, and for a host after `//`.
    may_shrink: bool,
}

impl<'a> RequestPath<'a> {
    /// From a request's target, which may have a query.
    pub fn new(target: &'a [u8]) -> Self {
        let path = target.split(|&byte| byte == b'?').next().unwrap_or_default();
        let segments = path.split(|&byte| byte == b'/').map(bare).filter(|segment| !segment.is_empty());
        let segments: Segments = segments.map(|segment| percent_decode(segment).into()).collect();
        let other_segments = path.iter().any(|byte| b"%\\".contains(byte)).then(|| {
            let decoded: Vec<u8> = percent_decode(path).collect();
            let segments = decoded.split(|byte| b"/\\".contains(byte)).map(bare);
            segments.filter(|segment| !segment.is_empty()).map(|it| it.to_vec().into()).collect::<Segments>()
        });
        let may_shrink = !matches!(path, [b'/'] | [b'/', ..=b'.' | b'0'..=b'[' | b']'.., ..])
            || other_segments.as_ref().unwrap_or(&segments).iter().any(|segment| is_dots(segment));
        Self { segments, other_segments, may_shrink }
    }

    /// Whether some server would find it under the pattern.
    pub fn may_be_under(&self, pattern: &PathPattern) -> bool {
        self.readings().any(|segments| match self.may_shrink {
            true => pattern.is_among(segments),
            false => pattern.begins(segments),
        })
    }

    /// Whether every server would.
    pub fn is_surely_under(&self, pattern: &PathPattern) -> bool {
        !self.may_shrink && self.readings().all(|segments| pattern.begins(segments))
    }

    fn readings(&self) -> impl Iterator<Item = &Segments<'a>> {
        std::iter::once(&self.segments).chain(&self.other_segments)
    }
}

impl PathPattern {
    /// Whether every path under `other` is under this one.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let fits_all = |(own, it): (&Option<Vec<u8>>, &Option<Vec<u8>>)| {
            own.is_none() || it.as_ref().is_some_and(|it| fits(own.as_deref(), it))
        };
        other.0.len() >= self.0.len() && self.0.iter().zip(&other.0).all(fits_all)
    }

    fn begins(&self, segments: &Segments) -> bool {
        segments.len() >= self.0.len()
            && self.0.iter().zip(segments).all(|(own, it)| fits(own.as_deref(), it))
    }

    /// Whether dropping some of the segments can give the pattern.
    fn is_among(&self, segments: &Segments) -> bool {
        let mut rest = segments.iter();
        self.0.iter().all(|own| rest.any(|segment| fits(own.as_deref(), segment)))
    }
}

impl FromStr for PathPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.starts_with('/') || text.contains(['?', '#', ';', '\\']) {
            return Err("write a path such as \"/api\", with no host, query or parameters");
        }
        let segment = |text: &str| match percent_decode(text.as_bytes()).collect::<Vec<_>>() {
            _ if matches!(text.as_bytes(), b"*" | [b':', _, ..] | [b'{', .., b'}']) => Ok(None),
            _ if text.contains(['*', '{', '}']) => {
                Err("a * stands for one whole segment, and a path includes all that is under it")
            }
            decoded if is_dots(&decoded) => Err("write it without . and .."),
            decoded => Ok(Some(decoded)),
        };
        text.split('/').filter(|text| !text.is_empty()).map(segment).collect::<Result<_, _>>().map(Self)
    }
}

/// A segment without its parameters or a fragment.
fn bare(segment: &[u8]) -> &[u8] {
    segment.split(|byte| b";#".contains(byte)).next().unwrap_or_default()
}

fn is_dots(segment: &[u8]) -> bool {
    matches!(segment, b"." | b"..")
}

fn fits(pattern: Option<&[u8]>, segment: &[u8]) -> bool {
    pattern.is_none_or(|pattern| pattern.eq_ignore_ascii_case(segment))
}
