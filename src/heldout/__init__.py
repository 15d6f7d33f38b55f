"""From a data set to a model score that will hold up.

Every job is a new process, so importing this package imports nothing else.
docs/library.md lists the names that are public.
"""
