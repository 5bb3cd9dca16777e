//! Sluicegate's C ABI.
