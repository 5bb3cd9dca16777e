//! The addon of Sluicegate's npm package.
