//! Far more keys than a table has room for.
