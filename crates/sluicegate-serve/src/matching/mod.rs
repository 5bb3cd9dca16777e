//! Which limits a gateway's request meets.

mod descriptors;
mod path;
mod route;
mod unit;

pub(crate) use self::descriptors::{Branch, DescriptorLimit, Domain, counted_value, join, limiter_name};
pub use self::path::{PathPattern, RequestPath};
pub(crate) use self::route::{KeySource, Route, host_name};
pub(crate) use self::unit::Unit;
