"""heldout beside its peers, on the same work. See docs/performance.md."""
