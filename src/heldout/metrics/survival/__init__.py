"""What is measured of a time to an event."""
