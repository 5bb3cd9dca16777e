//! Processes that are killed while they work on one shared file.
