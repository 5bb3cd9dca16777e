//! The values that every other part uses: decisions, errors, reports, names and keys. Nothing here does I/O.

pub(crate) mod argument;
mod decision;
mod error;
mod headers;
pub(crate) mod identity;
mod on_error;
mod overrides;
mod report;
mod spec;

pub use decision::Decision;
pub use error::{Error, ErrorKind};
pub use headers::HeaderStyle;
pub(crate) use headers::{POLICY_HEADER, Quotas};
pub use on_error::OnError;
pub use overrides::{MAX_OVERRIDES, NewOverride, Override, Target};
pub use report::{Record, Rule, Section, ShadowResult, Stats, Usage};
pub(crate) use spec::Spec;
