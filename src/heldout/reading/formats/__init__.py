"""A reader for each kind of file. `reading.tables` picks one."""
