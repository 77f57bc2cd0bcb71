"""Match each call with a form of the tables, check it against the target, and say why one is refused."""
