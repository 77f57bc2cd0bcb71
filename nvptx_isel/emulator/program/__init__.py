"""From the text of a module to code that the machine runs."""
