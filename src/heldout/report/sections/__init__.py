"""The sentences and tables of the page, a module per section. All of it is plain text."""
