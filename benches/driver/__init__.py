"""Runs Sluicegate beside its peers, and writes the results into `docs/reference/performance.md`."""
