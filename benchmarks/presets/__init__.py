"""The benchmark that chooses and reports the presets of `heldout init`. See docs/presets.md."""
