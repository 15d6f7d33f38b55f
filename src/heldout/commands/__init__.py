"""What each `heldout` command does. `heldout.cli` only parses their arguments."""
