//! Concurrent calls, recorded under faults and checked against their rules.
