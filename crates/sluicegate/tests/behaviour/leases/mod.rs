//! In-flight limits.

mod conformance;
