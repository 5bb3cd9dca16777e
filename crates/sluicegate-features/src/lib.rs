//! No code. napi and pyo3 each turn on more features of crates that `sluicegate` uses too, and Cargo would
//! then compile `sluicegate` once for each bridge. Every bridge depends on this, which turns on all of them.
