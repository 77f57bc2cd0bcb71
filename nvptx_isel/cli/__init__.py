"""The command: the only part of the package that prints, writes files or exits."""
