//! The native module of Sluicegate's Python package.
