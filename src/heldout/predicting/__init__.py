"""The predict stage: a member's stored weights, applied to samples."""
