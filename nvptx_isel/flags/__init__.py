"""The command line: the table of flags, and what a list of words asks for."""
